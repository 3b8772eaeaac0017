// Points sorted into small tiles of neighbours, so that a far tile can be skipped as a whole.
#pragma once

#include "runtime/arrays.hpp"

namespace fastmil {

class Tiles {
 public:
  static constexpr Index kSize = 4 * kSeriesBatch;

  /// Splits the points as a k-d tree does. The last tile is filled up with its last point.
  explicit Tiles(View<Matrix> points);

  Index count() const { return low_.cols(); }
  Index d() const { return low_.rows(); }

  /// The row of `points` that each place holds; tile t has the places from t * kSize.
  const std::vector<Index>& rows() const { return rows_; }

  Columns tile(Index t) const { return {&values_[t * kSize * d()], kSize, d(), kSize}; }

  /// The squared distance from a point to the bounding box of each of n tiles from `first`.
  void distances(const double* point, Index first, Index n, double* out) const;

 private:
  std::vector<Index> rows_;
  Buffer<double> values_;
  Matrix low_, high_;  ///< features x tiles
};

}  // namespace fastmil
