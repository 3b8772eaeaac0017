// The metrics that rank bags, for many resamples at once.
//
// Scores are given as ranks from 0, which equal ones share. `counts` has a row a resample, which
// says how often each bag counts. A metric is NaN where it is undefined.
#pragma once

#include "runtime/arrays.hpp"
#include "runtime/workers.hpp"

namespace fastmil {

/// The area under the ROC curve, and the average precision.
std::pair<Vector, Vector> ranking_areas(View<VectorOf<bool>> member, View<Indices> ranks,
                                        View<Matrix> counts, Workers& workers);

/// Spearman's correlation.
Vector rank_correlation(View<Indices> first, View<Indices> second, View<Matrix> counts,
                        Workers& workers);

}  // namespace fastmil
