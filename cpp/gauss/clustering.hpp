// Farthest-point clustering (Gonzalez): each new centre is the point farthest from all others,
// which keeps the largest radius within twice the least possible.
#pragma once

#include "gauss/tiles.hpp"

namespace fastmil {

class Clustering {
 public:
  /// Starts with one cluster, about the points' mean. The points must outlive this.
  explicit Clustering(const View<Matrix>& points);

  void add_center();

  Index size() const { return centers_.size(); }
  const Vector& center(Index k) const { return centers_[k]; }
  /// The largest distance from a point to its centre.
  double radius() const { return std::sqrt(farthest_.value); }
  /// The cluster of each point.
  Indices owners() const;
  /// The number of points and tiles compared with a centre so far.
  double comparisons() const { return comparisons_; }

 private:
  void claim_for(Vector center);

  const View<Matrix>& points_;
  Tiles tiles_;
  std::vector<Vector> centers_;
  Buffer<double> distances_;  ///< squared, for each place of the tiles
  Buffer<Index> owners_;
  Vector tile_distances_, gaps_;  ///< of each tile's farthest point; of its box to the new centre
  std::vector<Index> tile_places_;
  Peak farthest_{};
  double comparisons_ = 0;
};

}  // namespace fastmil
