#include "passes/effects.hpp"

#include <limits>

#include "runtime/dispatch.hpp"

namespace fastmil {
namespace {

/// Calls body(bag, its first row) for each bag of a table, on several threads.
template <class Body>
void for_each_run(View<Table> table, View<Indices> sizes, Workers& workers, Body body) {
  require((sizes.array() > 0).all() && sizes.sum() == table.rows(),
          "the sizes must be positive, and add up to the rows");
  std::vector<Index> firsts(sizes.size() + 1);
  for (Index bag = 0; bag < sizes.size(); ++bag) firsts[bag + 1] = firsts[bag] + sizes[bag];
  workers.run(sizes.size(), double(table.size()), [&](Workers::Tasks& tasks) {
    for (Index bag; tasks.next(bag);) body(bag, firsts[bag]);
  });
}

}  // namespace

std::pair<MatrixOf<Index>, Table> least_two(View<Table> table, View<Indices> sizes, float sign,
                                            Workers& workers) {
  const Index m = table.cols();
  MatrixOf<Index> rows(sizes.size(), m);
  Table leads(sizes.size(), m);
  for_each_run(table, sizes, workers, [&](Index bag, Index first) {
    std::vector<float> least(m, std::numeric_limits<float>::max()), next(least);
    std::vector<std::int32_t> where(m);
    for (std::int32_t i = 0; i < sizes[bag]; ++i) {
      const float* values = table.row(first + i).data();
      for (Index j = 0; j < m; ++j) {
        const float value = sign * values[j], held = least[j];
        where[j] += (value < held) * (i - where[j]);
        next[j] = std::min(next[j], std::max(held, value));
        least[j] = std::min(held, value);
      }
    }
    for (Index j = 0; j < m; ++j) {
      rows(bag, j) = first + where[j];
      leads(bag, j) = sizes[bag] > 1 ? next[j] - least[j] : 0;
    }
  });
  return {std::move(rows), std::move(leads)};
}

Vector bag_products(View<Table> table, View<Indices> sizes, View<Table> vectors, Workers& workers) {
  require(vectors.rows() == sizes.size() && vectors.cols() == table.cols(),
          "each bag needs a vector as long as a row");
  Vector out(table.rows());
  for_each_run(table, sizes, workers, [&](Index bag, Index first) {
    for (Index i = first; i < first + sizes[bag]; ++i) {
      out[i] = kernels<float>().dot(table.row(i).data(), vectors.row(bag).data(), table.cols());
    }
  });
  return out;
}

Table manhattan_gradient(View<Table> rows, View<Table> points, View<Table> weights,
                         Workers& workers) {
  require(points.cols() == rows.cols() && weights.rows() == rows.rows() &&
              weights.cols() == points.rows(),
          "the weights must be rows x points, and those of one length");
  Table out = Table::Zero(rows.rows(), rows.cols());
  workers.run(rows.rows(), double(rows.rows()) * double(points.size()), [&](Workers::Tasks& tasks) {
    for (Index i; tasks.next(i);) {
      for (Index p = 0; p < points.rows(); ++p) {
        kernels<float>().add_signs(weights(i, p), rows.row(i).data(), points.row(p).data(),
                                   out.row(i).data(), rows.cols());
      }
    }
  });
  return out;
}

}  // namespace fastmil
