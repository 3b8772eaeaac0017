// Loops behind explanations. A table has a row an instance, bag after bag.
#pragma once

#include "runtime/arrays.hpp"
#include "runtime/workers.hpp"

namespace fastmil {

using Table = MatrixOf<float>;

/// Bags x columns: the row of the bag's least value of sign * table, and its lead over the next.
std::pair<MatrixOf<Index>, Table> least_two(View<Table> table, View<Indices> sizes, float sign,
                                            Workers& workers);

/// For each row of the table, its product with the row of `vectors` for its bag.
Vector bag_products(View<Table> table, View<Indices> sizes, View<Table> vectors, Workers& workers);

/// For each row, the gradient of a weighted sum of its Manhattan distances to the points.
Table manhattan_gradient(View<Table> rows, View<Table> points, View<Table> weights,
                         Workers& workers);

}  // namespace fastmil
