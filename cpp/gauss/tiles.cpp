#include "gauss/tiles.hpp"

#include <algorithm>
#include <numeric>

#include "runtime/dispatch.hpp"

namespace fastmil {
namespace {

struct Key {
  double value;
  Index row;
};

/// Halves the keys, in whole tiles, along the feature in which a sample of them spreads most.
void split(View<Matrix> points, Key* keys, Index n) {
  if (n <= Tiles::kSize) return;
  Eigen::RowVectorXd low = points.row(keys[0].row), high = low;
  for (Index i = n / 32; i < n; i += n / 32) {
    low = low.cwiseMin(points.row(keys[i].row));
    high = high.cwiseMax(points.row(keys[i].row));
  }
  Index widest;
  (high - low).maxCoeff(&widest);
  for (Index i = 0; i < n; ++i) keys[i].value = points(keys[i].row, widest);
  const Index half = round_up(n / 2, Tiles::kSize);
  std::nth_element(keys, keys + half, keys + n, [](Key a, Key b) { return a.value < b.value; });
  split(points, keys, half);
  split(points, keys + half, n - half);
}

}  // namespace

Tiles::Tiles(View<Matrix> points)
    : rows_(round_up(points.rows(), kSize)),
      values_(rows_.size() * points.cols()),
      low_(points.cols(), rows_.size() / kSize),
      high_(low_.rows(), low_.cols()) {
  const Index n = points.rows();
  std::vector<Key> keys(n);
  for (Index i = 0; i < n; ++i) keys[i].row = i;
  split(points, keys.data(), n);
  for (Index t = 0; t < count(); ++t) {
    Eigen::Map<Matrix> tile(&values_[t * kSize * d()], d(), kSize);
    for (Index i = 0; i < kSize; ++i) {
      const Index place = t * kSize + i;
      rows_[place] = keys[std::min(place, n - 1)].row;
      tile.col(i) = points.row(rows_[place]);
    }
    low_.col(t) = tile.rowwise().minCoeff();
    high_.col(t) = tile.rowwise().maxCoeff();
  }
}

void Tiles::distances(const double* point, Index first, Index n, double* out) const {
  solver_kernels().box_distances({&low_(0, first), n, d(), count()},
                                 {&high_(0, first), n, d(), count()}, point, out);
}

}  // namespace fastmil
