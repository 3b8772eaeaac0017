#include "gauss/clustering.hpp"

#include <limits>

#include "runtime/dispatch.hpp"

namespace fastmil {

Clustering::Clustering(const View<Matrix>& points)
    : points_(points),
      tiles_(points),
      distances_(tiles_.rows().size(), std::numeric_limits<double>::infinity()),
      owners_(distances_.size()),
      tile_distances_(Vector::Constant(tiles_.count(), distances_[0])),
      gaps_(tiles_.count()),
      tile_places_(tiles_.count()) {
  claim_for(points.colwise().mean());
}

void Clustering::add_center() { claim_for(points_.row(tiles_.rows()[farthest_.at])); }

void Clustering::claim_for(Vector center) {
  tiles_.distances(center.data(), 0, tiles_.count(), gaps_.data());
  comparisons_ += 3 * double(tiles_.count());
  for (Index t = 0; t < tiles_.count(); ++t) {
    if (gaps_[t] >= tile_distances_[t]) continue;
    const Index first = t * Tiles::kSize;
    const Peak peak = solver_kernels().claim(tiles_.tile(t), center.data(), size(),
                                             &distances_[first], &owners_[first]);
    tile_distances_[t] = peak.value;
    tile_places_[t] = first + peak.at;
    comparisons_ += Tiles::kSize;
  }
  const double largest = tile_distances_.maxCoeff();
  const auto tile = std::find(tile_distances_.begin(), tile_distances_.end(), largest);
  farthest_ = {largest, tile_places_[tile - tile_distances_.begin()]};
  centers_.push_back(std::move(center));
}

Indices Clustering::owners() const {
  Indices owners(points_.rows());
  for (Index place = 0; place < owners.size(); ++place) {
    owners[tiles_.rows()[place]] = owners_[place];
  }
  return owners;
}

}  // namespace fastmil
