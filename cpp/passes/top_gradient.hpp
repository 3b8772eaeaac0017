// The loss of many linear soft-bag models and its gradient, in one read.
//
// Problem p scores a bag by s, the mean of its k[p] highest instance scores under row p of W (the
// soft-bag paper's eq. 13), plus bias[p]. The gradient of s is the mean of those instances'
// features (eq. 10). All problems' instance scores are one matrix product, so many classes and
// folds cost little more than one. It suits a small k: selection takes k steps an instance.
#pragma once

#include "passes/block.hpp"

namespace fastmil {

/// What a bag with the target value v adds to the loss, times its cost.
enum class Loss {
  linear,         ///< -v s: the gradient is then a weighted sum of top instances
  squared,        ///< (v - s)^2 / 2
  squared_hinge,  ///< the same for v = +-1, but nothing where v s > 1
  hinge,          ///< max(0, 1 - v s)
};

/// `values` and `costs` are bags x problems. A bag of zero cost is only scored.
struct Problems {
  View<Matrix> W;
  View<Vector> bias;
  View<Indices> k;
  View<Matrix> values, costs;
  Loss loss;
  View<Matrix> offsets;  ///< what each bag's covariates add to its scores; or empty
};

struct TopGradient {
  Matrix scores;  ///< bags x problems
  Matrix sums;    ///< problems x (d + 2): the gradient by w, that by the bias, and the loss
};

TopGradient top_gradient(const Block& block, const Problems& problems, Workers& workers);

}  // namespace fastmil
