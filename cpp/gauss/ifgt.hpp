// The improved fast Gauss transform (Yang, Duraiswami, Gumerov and Davis, 2003), which IS-MIL
// uses for eq. 5:
//
//   G(t) = sum_i weights_i exp(-|t - s_i|^2),   to within eps * sum |weights_i|.
//
// About a cluster's centre c, with u = s - c and v = t - c,
//
//   exp(-|t - s|^2) = exp(-|u|^2) exp(-|v|^2) sum over multi-indices a of 2^|a| / a! u^a v^a,
//
// so the cluster's sources collapse into one coefficient a term. Keeping the terms of degree below
// p errs by at most (2 |u| |v|)^p / p! exp(-(|u| - |v|)^2), which gives each cluster's order from
// its radius r; a target farther than r + sqrt(log(1 / eps)) from c skips the cluster. The number
// of clusters is the one of least predicted time.
//
// The number of terms grows as p^d, so this pays in few dimensions or at a wide bandwidth.
#pragma once

#include <optional>

#include "runtime/arrays.hpp"
#include "runtime/workers.hpp"

namespace fastmil {

/// G at each target, or nothing if no plan takes less than `budget`. Times are nanoseconds on a
/// fixed reference core, so the same input takes the same path everywhere.
std::optional<Vector> ifgt(View<Matrix> sources, View<Matrix> targets, View<Vector> weights,
                           double eps, double budget, Workers& workers);

}  // namespace fastmil
