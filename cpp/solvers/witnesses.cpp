#include "solvers/witnesses.hpp"

#include "passes/block.hpp"
#include "runtime/dispatch.hpp"

namespace fastmil {
namespace {

constexpr Index kProblemsAtOnce = 24;  // share a read of the instances, and stay in cache

/// The rounds of some neighbouring problems, on one thread.
class Rounds {
 public:
  Rounds(View<MatrixOf<float>> X, const Indices& offsets, View<Matrix> shares, View<Indices> k,
         Witnesses& out)
      : X_(X),
        offsets_(offsets),
        shares_(shares),
        k_(k),
        out_(out),
        most_k_(k.maxCoeff()),
        longest_((offsets.tail(shares.rows()) - offsets.head(shares.rows())).maxCoeff()),
        origin_(X.cols()),
        scores_(kProblemsAtOnce * longest_),
        scratch_(3 * longest_),
        top_(longest_),
        chosen_(shares.rows() * kProblemsAtOnce * most_k_) {}

  /// Lets a bag choose for the problems [first, last): under `starts` if given, for the first time.
  void choose(Index bag, Index first, Index last, const View<MatrixOf<float>>* starts) {
    const Index n = offsets_[bag + 1] - offsets_[bag];
    Index problems[kProblemsAtOnce], m = 0;
    const float* directions[kProblemsAtOnce];
    for (Index p = first; p < last; ++p) {
      if (shares_(bag, p) == 0) continue;
      if (!starts) add_witness(bag, p, -1);
      directions[m] = starts ? starts->row(p).data() : out_.directions.row(p).data();
      problems[m++] = p;
    }
    if (m == 0) return;
    const Rows rows{X_.row(offsets_[bag]).data(), Storage::float32, n, X_.cols()};
    kernels<float>().scores(rows, origin_.data(), directions, m, scores_.data(), n);
    for (Index j = 0; j < m; ++j) {
      const Index p = problems[j], k = count(bag, p);
      kernels<float>().top_k(&scores_[j * n], n, k, scratch_.data(), top_.data());
      std::copy_n(top_.data(), k, chosen(bag, p));
      double total = 0;
      for (Index i = 0; i < k; ++i) total += scores_[j * n + top_[i]];
      out_.scores(bag, p) = total / double(k);
      add_witness(bag, p, 1);
    }
  }

 private:
  Index count(Index bag, Index p) const {
    return std::min(k_[p], offsets_[bag + 1] - offsets_[bag]);
  }

  Index* chosen(Index bag, Index p) {
    return &chosen_[(bag * kProblemsAtOnce + p % kProblemsAtOnce) * most_k_];
  }

  void add_witness(Index bag, Index p, double sign) {
    const Index k = count(bag, p);
    const float factor = float(sign * shares_(bag, p) / double(k));
    for (Index i = 0; i < k; ++i) {
      const float* instance = X_.row(offsets_[bag] + chosen(bag, p)[i]).data();
      kernels<float>().axpy(factor, instance, out_.directions.row(p).data(), X_.cols());
    }
  }

  const View<MatrixOf<float>> X_;
  const Indices& offsets_;
  const View<Matrix> shares_;
  const View<Indices> k_;
  Witnesses& out_;
  const Index most_k_, longest_;
  Buffer<float> origin_, scores_, scratch_;
  std::vector<Index> top_, chosen_;
};

}  // namespace

Witnesses find_witnesses(View<MatrixOf<float>> X, View<Indices> sizes, View<Matrix> shares,
                         View<MatrixOf<float>> starts, View<Indices> k, Index rounds,
                         Workers& workers) {
  const Index m = starts.rows(), n_bags = sizes.size();
  require(n_bags > 0 && sizes.minCoeff() > 0 && sizes.sum() == X.rows() &&
              X.outerStride() == X.cols() && X.cols() > 0,
          "the bags' sizes must add up to the rows of a contiguous X");
  require(m > 0 && starts.cols() == X.cols() && k.size() == m && k.minCoeff() > 0,
          "each problem needs a start, and a k of at least 1");
  require(shares.rows() == n_bags && shares.cols() == m, "shares must be bags x problems");
  const Indices offsets = offsets_of(sizes), counts = k.cwiseMin(sizes.maxCoeff());
  Witnesses out{MatrixOf<float>::Zero(m, X.cols()), Matrix::Zero(n_bags, m)};
  const double operations = double(X.size()) * double(m * (1 + rounds)) / 4;
  workers.run(
      round_up(m, kProblemsAtOnce) / kProblemsAtOnce, operations, [&](Workers::Tasks& tasks) {
        Rounds own(X, offsets, shares, counts, out);
        for (Index task; tasks.next(task);) {
          const Index first = task * kProblemsAtOnce, last = std::min(m, first + kProblemsAtOnce);
          for (Index round = 0; round <= rounds; ++round) {
            for (Index bag = 0; bag < n_bags; ++bag) {
              workers.check();
              own.choose(bag, first, last, round ? nullptr : &starts);
            }
          }
        }
      });
  return out;
}

}  // namespace fastmil
