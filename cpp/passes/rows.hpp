// Arithmetic on tables with a row a bag.
#pragma once

#include "runtime/arrays.hpp"
#include "runtime/workers.hpp"

namespace fastmil {

/// (value - center) * scale within +-limit, without the columns of zero scale. If `knots` has rows,
/// a value is first replaced by twice the number of its column's knots below it, plus those equal.
MatrixOf<float> scale_rows(View<Matrix> table, View<Matrix> knots, View<Vector> center,
                           View<Vector> scale, double limit, Workers& workers);

/// Turns distances into exp(-gamma * distance), in their place.
void decay(Eigen::Ref<MatrixOf<float>> distances, double gamma);

}  // namespace fastmil
