#include "solvers/witnesses.hpp"

#include "passes/block.hpp"
#include "passes/rounded_axes.hpp"

namespace fastmil {
namespace {

constexpr Index kProblemsAtOnce = 24;  // share a read of the instances, and stay in cache

/// Scores and adds up instances of one type, on one thread.
template <class Value>
class Instances;

template <>
class Instances<float> {
 public:
  Instances(View<MatrixOf<float>> X, Index) : X_(X), origin_(X.cols()) {}

  /// out[j * n + i] = instance (first + i) . directions[j]
  void score(Index first, Index n, const float* const* directions, Index m, float* out) {
    const Rows rows{X_.row(first).data(), Storage::float32, n, X_.cols()};
    kernels<float>().scores(rows, origin_.data(), directions, m, out, n);
  }

  void add(float factor, Index instance, float* sum) const {
    kernels<float>().axpy(factor, X_.row(instance).data(), sum, X_.cols());
  }

 private:
  const View<MatrixOf<float>> X_;
  Buffer<float> origin_;
};

template <>
class Instances<std::uint8_t> {
 public:
  Instances(View<MatrixOf<std::uint8_t>> X, Index most_directions)
      : X_(X), rounded_(most_directions, X.cols()) {}

  void score(Index first, Index n, const float* const* directions, Index m, float* out) {
    for (Index j = 0; j < m; ++j) rounded_.set(j, directions[j]);
    const std::uint8_t* rows = X_.row(first).data();
    if (X_.cols() % 4) {  // the kernel reads whole words
      padded_.setZero(n, round_up(X_.cols(), 4));
      padded_.leftCols(X_.cols()) = X_.middleRows(first, n);
      rows = padded_.data();
    }
    kernels<float>().byte_scores(rows, n, rounded_.view(m), out);
  }

  void add(float factor, Index instance, float* sum) const {
    Eigen::Map<Eigen::RowVectorXf>(sum, X_.cols()).array() +=
        factor * (X_.row(instance).cast<float>().array() - 128);
  }

 private:
  const View<MatrixOf<std::uint8_t>> X_;
  RoundedAxes rounded_;
  MatrixOf<std::uint8_t> padded_;
};

template <class Value>
void require_bags(View<MatrixOf<Value>> X, View<Indices> sizes) {
  require(sizes.size() > 0 && sizes.minCoeff() > 0 && sizes.sum() == X.rows() &&
              X.outerStride() == X.cols() && X.cols() > 0,
          "the bags' sizes must add up to the rows of a contiguous X");
}

/// The rounds of some neighbouring problems, on one thread.
template <class Value>
class Rounds {
 public:
  Rounds(View<MatrixOf<Value>> X, const Indices& offsets, View<Matrix> shares, View<Indices> k,
         Witnesses& out)
      : instances_(X, kProblemsAtOnce),
        offsets_(offsets),
        shares_(shares),
        k_(k),
        out_(out),
        most_k_(k.maxCoeff()),
        longest_((offsets.tail(shares.rows()) - offsets.head(shares.rows())).maxCoeff()),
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
    instances_.score(offsets_[bag], n, directions, m, scores_.data());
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
      instances_.add(factor, offsets_[bag] + chosen(bag, p)[i], out_.directions.row(p).data());
    }
  }

  Instances<Value> instances_;
  const Indices& offsets_;
  const View<Matrix> shares_;
  const View<Indices> k_;
  Witnesses& out_;
  const Index most_k_, longest_;
  Buffer<float> scores_, scratch_;
  std::vector<Index> top_, chosen_;
};

}  // namespace

template <class Value>
Witnesses find_witnesses(View<MatrixOf<Value>> X, View<Indices> sizes, View<Matrix> shares,
                         View<MatrixOf<float>> starts, View<Indices> k, Index rounds,
                         Workers& workers) {
  const Index m = starts.rows(), n_bags = sizes.size();
  require_bags<Value>(X, sizes);
  require(m > 0 && starts.cols() == X.cols() && k.size() == m && k.minCoeff() > 0,
          "each problem needs a start, and a k of at least 1");
  require(shares.rows() == n_bags && shares.cols() == m, "shares must be bags x problems");
  const Indices offsets = offsets_of(sizes), counts = k.cwiseMin(sizes.maxCoeff());
  Witnesses out{MatrixOf<float>::Zero(m, X.cols()), Matrix::Zero(n_bags, m)};
  const double operations = double(X.size()) * double(m * (1 + rounds)) / 4;
  workers.run(
      round_up(m, kProblemsAtOnce) / kProblemsAtOnce, operations, [&](Workers::Tasks& tasks) {
        Rounds<Value> own(X, offsets, shares, counts, out);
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

template <class Value>
Matrix best_cosines(View<MatrixOf<Value>> X, View<Indices> sizes, View<VectorOf<float>> lengths,
                    View<MatrixOf<float>> directions, Workers& workers) {
  constexpr Index most = 2 * kAxesInPanel;  // directions at once
  const Index m = directions.rows();
  require_bags<Value>(X, sizes);
  require(directions.cols() == X.cols() && lengths.size() == X.rows(),
          "directions must be as wide as X, and each instance needs a length");
  const Indices offsets = offsets_of(sizes);
  const VectorOf<float> inverses = lengths.cwiseInverse();
  Matrix out(sizes.size(), m);
  workers.run(sizes.size(), double(X.size()) * double(m) / 4, [&](Workers::Tasks& tasks) {
    Instances<Value> instances(X, most);
    Buffer<float> scores(most * sizes.maxCoeff());
    for (Index bag; tasks.next(bag);) {
      const Index n = sizes[bag];
      for (Index first = 0; first < m; first += most) {
        const Index count = std::min(most, m - first);
        const float* some[most];
        for (Index j = 0; j < count; ++j) some[j] = directions.row(first + j).data();
        instances.score(offsets[bag], n, some, count, scores.data());
        for (Index j = 0; j < count; ++j) {
          const Eigen::Map<VectorOf<float>> own(&scores[j * n], n);
          out(bag, first + j) = own.cwiseProduct(inverses.segment(offsets[bag], n)).maxCoeff();
        }
      }
    }
  });
  return out;
}

#define FASTMIL_INSTANTIATE(Value)                                                                 \
  template Witnesses find_witnesses<Value>(View<MatrixOf<Value>>, View<Indices>, View<Matrix>,     \
                                           View<MatrixOf<float>>, View<Indices>, Index, Workers&); \
  template Matrix best_cosines<Value>(View<MatrixOf<Value>>, View<Indices>, View<VectorOf<float>>, \
                                      View<MatrixOf<float>>, Workers&);
FASTMIL_INSTANTIATE(float)
FASTMIL_INSTANTIATE(std::uint8_t)

}  // namespace fastmil
