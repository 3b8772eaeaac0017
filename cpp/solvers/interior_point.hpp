// Mehrotra's predictor-corrector method for the QP of bundle_qp.hpp.
//
// It cannot be warm-started, and each of its 10 to 40 steps costs cuts x min(cuts, d)^2. But that
// count hardly depends on the conditioning, so it finishes what coordinate steps cannot: few
// features, unscaled features or a very large C.
#pragma once

#include "runtime/arrays.hpp"
#include "runtime/workers.hpp"

namespace fastmil {

/// The multiplier of each row of phi, well within a relative gap of tol. owners[c] is the bag of
/// cut c, in ascending order; those bags have a positive cost.
Vector interior_point(Matrix phi, const std::vector<Index>& owners, const Vector& sign,
                      const Vector& cost, double tol, Workers& workers);

}  // namespace fastmil
