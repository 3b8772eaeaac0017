// The linear SVM with a free bias (IS-MIL paper, eq. 1 with the prototypes held), for several
// problems over the same bags:
//
//   minimise  |w|^2 / 2 + sum_i cost_i max(0, 1 - sign_i (w.z_i + b)).
//
// A problem is a row of `signed_cost`, sign_i cost_i; a bag of zero cost takes no part, but is
// scored. Solutions are dual: w = sum_i dual_i z_i, with dual_i = sign_i alpha_i. `start` holds
// duals to go on from: zeros, or a solution for other features or for costs no larger.
#pragma once

#include "runtime/arrays.hpp"
#include "runtime/workers.hpp"

namespace fastmil {

struct SvmSolutions {
  Matrix dual, scores;  ///< problems x bags; a score is w.z + b
  Vector bias, objective;
  VectorOf<bool> converged;  ///< false where the steps ran out, or rounding errors stopped them
};

/// SMO on the bags' inner products, until no pair of bags violates optimality by more than tol.
/// The faster way while the matrix fits in memory, since a step costs no more for many features.
/// Any `offsets`, one a bag, are added to the scores, which gives each bag a margin of its own.
SvmSolutions svm_on_gram(View<Matrix> gram, View<Matrix> signed_cost, View<Matrix> start,
                         double tol, Workers& workers, const Vector& offsets = {});

/// The bundle method's QP with one cut a bag, to a relative duality gap of tol. Memory is linear in
/// the bags. Centre the features (bags x features) first.
SvmSolutions svm_on_features(View<Matrix> features, View<Matrix> signed_cost, View<Matrix> start,
                             double tol, Workers& workers);

}  // namespace fastmil
