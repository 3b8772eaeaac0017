// Column statistics of each bag, for scaling and for pooling.
#pragma once

#include "passes/block.hpp"

namespace fastmil {

/// One row a bag, in double precision and of the stored values, whatever the block's scaling.
template <class Table>
struct SummaryIn {
  Table mean, variance, min, max;
};
using Summary = SummaryIn<Matrix>;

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
