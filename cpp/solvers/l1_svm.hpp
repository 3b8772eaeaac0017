// The one-norm SVM of MILES, with a squared hinge and a free bias:
//
//   minimise  |w|_1 + sum_i cost_i max(0, 1 - sign_i (w.z_i + b))^2.
//
// Newton's method on a working set, which grows by the features that violate optimality most.
#pragma once

#include "runtime/arrays.hpp"
#include "runtime/workers.hpp"

namespace fastmil {

/// `columns` is features x bags, best centred, and each row of `signed_cost` is a problem as in
/// svm.hpp. Returns W (problems x features), the biases, and whether every partial derivative came
/// within tol of optimality.
std::tuple<Matrix, Vector, bool> l1_svm(View<MatrixOf<float>> columns, View<Matrix> signed_cost,
                                        double tol, Workers& workers);

}  // namespace fastmil
