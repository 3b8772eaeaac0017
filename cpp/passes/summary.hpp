// Column statistics of each bag, for scaling and for pooling.
#pragma once

#include "passes/block.hpp"
#include "runtime/dispatch.hpp"

namespace fastmil {

/// One row a bag, in double precision and of the stored values, whatever the block's scaling.
template <class Table>
struct SummaryIn {
  static SummaryIn of_size(Index n, Index d) {
    return {Table(n, d), Table(n, d), Table(n, d), Table(n, d)};
  }

  Table mean, variance, min, max;
};
using Summary = SummaryIn<Matrix>;

/// One thread's way to a dense, unweighted bag's row of a Summary: begin, add its rows, and end.
template <class T>
class BagSums {
 public:
  BagSums(const Block& block, Summary& out)
      : block_(block), out_(out), zero_(block.d()), origin_(block.d()) {}

  /// Sums about the first row lose no digits to an offset, and are zero in a constant column.
  void begin(Index bag) {
    const Index first = 0;
    const T one = 1;
    origin_.setZero();
    kernels<T>().add_rows(block_.rows(bag), &first, &one, 1, zero_.data(), origin_.data());
    out_.mean.row(bag).setZero();
    out_.variance.row(bag).setZero();
    out_.min.row(bag) = out_.max.row(bag) = origin_;
  }

  void add(Index bag, Rows rows) {
    kernels<T>().summarize(rows, {origin_.data(), &out_.mean(bag, 0), &out_.variance(bag, 0),
                                  &out_.min(bag, 0), &out_.max(bag, 0)});
  }

  void end(Index bag) {
    auto mean = out_.mean.row(bag), variance = out_.variance.row(bag);
    const double share = 1.0 / double(block_.sizes[bag]);
    mean *= share;
    variance = (variance * share - mean.cwiseAbs2()).cwiseMax(0.0);
    mean += origin_;
  }

 private:
  const Block& block_;
  Summary& out_;
  Buffer<T> zero_;
  Eigen::RowVectorXd origin_;
};

Summary summarize(const Block& block, Workers& workers);

/// For instances in which NaN means "not measured". Also gives the share of each bag's weight that
/// is measured; where that is zero, the four statistics are NaN.
std::pair<Summary, Matrix> summarize_observed(const Block& block, Workers& workers);

/// Bags x (each share's features): the least measured value that has this share of the weight at or
/// below it. Where that is the share exactly, the middle between it and the next, as for the median
/// of an even count. Without `gaps` or weights, it is many times faster.
Matrix quantiles(const Block& block, View<Vector> shares, bool gaps, Workers& workers);

/// For sparse instances. The tables have one pattern, the columns that each bag has values in.
struct SparseSummary : SummaryIn<Vector> {
  Indices borders;
  VectorOf<std::int32_t> columns;
};

SparseSummary summarize_sparse(const Block& block, Workers& workers);

}  // namespace fastmil
