// The error bound of the IFGT, and the choice of clusters that follows from it.
#pragma once

#include <optional>

#include "gauss/tiles.hpp"
#include "runtime/workers.hpp"

namespace fastmil {

/// The number of terms that keeps the error below eps for sources within `radius` of the centre,
/// wherever the target is; infinity if that is too many to hold.
double terms_needed(double radius, Index d, double eps);

/// How far from its centre a cluster matters.
inline double reach(double radius, double eps) { return radius + std::sqrt(-std::log(eps)); }

struct Plan {
  std::vector<Vector> centers;
  Indices owners;  ///< the cluster of each source
  double time;     ///< predicted, for expansion and evaluation
};

/// The time to sort n points into tiles.
double sorting_time(Index n, Index d);

/// Adds clusters while that promises a faster transform. Nothing if none is within the budget.
std::optional<Plan> make_plan(const View<Matrix>& sources, const Tiles& targets, double eps,
                              double budget, Workers& workers);

}  // namespace fastmil
