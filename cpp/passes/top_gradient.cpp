#include "passes/top_gradient.hpp"

#include <algorithm>

#include "passes/pair_loop.hpp"
#include "solvers/lfp.hpp"

namespace fastmil {
namespace {

// Each task has sums of its own, which are added in order: few tasks, whatever the threads.
constexpr Index kMostTasks = 16, kMostSums = 1 << 23, kLeastTaskRows = 4096;

/// A bag's loss for a unit cost, and its derivative by the score.
std::pair<double, double> loss_and_slope(Loss loss, double value, double score) {
  if (loss == Loss::linear) return {-value * score, -value};
  if (loss != Loss::squared && value * score > 1) return {0, 0};
  if (loss == Loss::hinge) return {1 - value * score, -value};
  return {(score - value) * (score - value) / 2, score - value};
}

/// One thread's work on a bag, once it has the scores of all its instances.
template <class T>
class BagReducer {
 public:
  BagReducer(const Block& block, const Problems& problems, Index stride)
      : block_(block),
        problems_(problems),
        stride_(stride),
        center_(to_buffer<T>(block.center)),
        scores_(block.sizes.maxCoeff() * stride),
        highest_(std::min(problems.k.maxCoeff(), block.sizes.maxCoeff()) * stride),
        rows_(block.sizes.maxCoeff() + 1) {}

  T* scores(Index row) { return &scores_[row * stride_]; }

  void reduce(Index bag, double* bag_scores, Matrix& sums) {
    const Index n = block_.sizes[bag], m = problems_.k.size(), d = block_.d();
    const Index width = kernels<T>().panel_width;
    for (Index p = 0; p < m; p += width) {
      const Index k = std::min(n, problems_.k.segment(p, std::min(width, m - p)).maxCoeff());
      kernels<T>().column_top(&scores_[p], n, stride_, k, &highest_[p]);
    }
    for (Index p = 0; p < m; ++p) {
      const Index k = std::min(n, problems_.k[p]);
      double total = 0;
      for (Index j = 0; j < k; ++j) total += highest_[j * stride_ + p];
      const bool weighted = block_.weights.size() && k > 1;
      bag_scores[p] =
          (weighted ? solve_weighted(bag, p, k) : total / double(k)) + problems_.bias[p];
      if (problems_.offsets.size()) bag_scores[p] += problems_.offsets(bag, p);

      const double cost = problems_.costs(bag, p);
      const auto [loss, slope] =
          loss_and_slope(problems_.loss, problems_.values(bag, p), bag_scores[p]);
      if (cost * slope == 0) continue;
      const Index found = weighted ? k : find_top_rows(p, n, k);
      shares_.assign(found, T(cost * slope / double(k)));
      if (weighted) share_by_weight(bag, k, cost * slope);
      kernels<T>().add_rows(block_.rows(bag), rows_.data(), shares_.data(), found, center_.data(),
                            &sums(p, 0));
      sums(p, d) += cost * slope;
      sums(p, d + 1) += cost * loss;
    }
  }

 private:
  double solve_weighted(Index bag, Index p, Index k) {
    column_.resize(block_.sizes[bag]);
    for (Index i = 0; i < block_.sizes[bag]; ++i) column_[i] = scores_[i * stride_ + p];
    return lfp_.solve(column_.data(), block_.weights_of(bag), block_.sizes[bag], k);
  }

  /// Lists the top rows of the last `solve_weighted`, and shares the amount among them.
  void share_by_weight(Index bag, Index k, double amount) {
    const double* weights = block_.weights_of(bag);
    std::copy_n(lfp_.top(), k, rows_.begin());
    double total = 0;
    for (Index j = 0; j < k; ++j) total += weights[rows_[j]];
    for (Index j = 0; j < k; ++j) shares_[j] = T(amount * weights[rows_[j]] / total);
  }

  /// Lists k rows, or fewer if scores are NaN. Of the rows that tie for last place, the first win.
  Index find_top_rows(Index p, Index n, Index k) {
    const T last = highest_[(k - 1) * stride_ + p];
    Index count = 0;
    for (Index i = 0; i < n; ++i) {
      rows_[count] = i;
      count += scores_[i * stride_ + p] >= last;
    }
    for (Index j = count - 1; count > k && j >= 0; --j) {
      if (scores_[rows_[j] * stride_ + p] == last) rows_[j] = rows_[--count];
    }
    return count;
  }

  const Block& block_;
  const Problems& problems_;
  const Index stride_;
  Buffer<T> center_, scores_, highest_, shares_, column_;
  LfpSolver<T> lfp_;
  std::vector<Index> rows_;
};

template <class T>
TopGradient top_gradient_in(const Block& block, const Problems& problems, Workers& workers) {
  const Index m = problems.W.rows(), d = block.d();
  const PackedPoints<T> directions(problems.W, Pairing::product);
  const Index stride = directions.padded_size();
  const Buffer<T> center = to_buffer<T>(block.center);
  const Buffer<T> only = to_buffer<T>(problems.W.row(0).transpose().cwiseProduct(block.scale));
  const Index most_tasks = std::clamp<Index>(kMostSums / (m * d), 2, kMostTasks);
  const auto borders = group_bags(block.offsets, std::max(kLeastTaskRows, block.n() / most_tasks));
  std::vector<Matrix> sums(borders.size() - 1);
  TopGradient out{Matrix(block.n_bags(), m), Matrix::Zero(m, d + 2)};
  const double operations = pair_operations(block, stride);
  workers.run(Index(sums.size()), operations, [&](Workers::Tasks& tasks) {
    PairLoop<T> loop(block, directions, workers, stride);
    BagReducer<T> reducer(block, problems, stride);
    Buffer<T> scores(m == 1 ? block.sizes.maxCoeff() : 0);
    for (Index t; tasks.next(t);) {
      sums[t].setZero(m, d + 2);
      if (m == 1) {  // a panel would be all padding, and memory sets the pace
        for (Index bag = borders[t]; bag < borders[t + 1]; ++bag) {
          const T* w = only.data();
          kernels<T>().scores(block.rows(bag), center.data(), &w, 1, scores.data(), 0);
          for (Index i = 0; i < block.sizes[bag]; ++i) *reducer.scores(i) = scores[i];
          reducer.reduce(bag, &out.scores(bag, 0), sums[t]);
        }
        continue;
      }
      loop.run(block.offsets[borders[t]], block.offsets[borders[t + 1]], [&](Patch<T> p) {
        block.for_each_run(p.instance, p.instance + p.n, [&](Index bag, Rows rows, Index instance) {
          const Index row = instance - block.offsets[bag];
          for (Index i = 0; i < rows.n; ++i) {
            std::copy_n(p.row(instance - p.instance + i), stride, reducer.scores(row + i));
          }
          if (row + rows.n == block.sizes[bag]) reducer.reduce(bag, &out.scores(bag, 0), sums[t]);
        });
      });
    }
  });
  for (const Matrix& own : sums) out.sums += own;
  out.sums.leftCols(d) *= block.scale.asDiagonal();
  return out;
}

}  // namespace

TopGradient top_gradient(const Block& block, const Problems& problems, Workers& workers) {
  const Index m = problems.W.rows();
  require(m > 0 && problems.W.cols() == block.d(), "w needs one value a feature");
  require(problems.bias.size() == m && problems.k.size() == m && problems.k.minCoeff() > 0,
          "each problem needs a bias, and a k of at least 1");
  for (const View<Matrix>& table : {problems.values, problems.costs}) {
    require(block.n_bags() > 0 && table.rows() == block.n_bags() && table.cols() == m,
            "values and costs must be bags x problems");
  }
  require(problems.offsets.size() == 0 ||
              (problems.offsets.rows() == block.n_bags() && problems.offsets.cols() == m),
          "offsets must be bags x problems");
  return with_precision(block, [&](auto precision) {
    return top_gradient_in<decltype(precision)>(block, problems, workers);
  });
}

}  // namespace fastmil
