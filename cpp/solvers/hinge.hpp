// The hinge loss of given scores, at its best bias.
#pragma once

#include "runtime/arrays.hpp"

namespace fastmil {

struct HingeLoss {
  double bias, loss;
};

/// Minimises sum cost * max(0, 1 - sign * (score + bias)) over the bias, and takes the middle where
/// an interval is optimal. Bags of zero cost are ignored; a score may be -infinity if its sign is
/// -1.
HingeLoss best_bias(View<Vector> scores, View<Vector> sign, View<Vector> cost);

}  // namespace fastmil
