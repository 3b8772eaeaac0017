#include "passes/block.hpp"

#include <algorithm>

namespace fastmil {

Block::Block(Rows X_, Indices starts_, Indices sizes_, Vector center_, Vector scale_,
             Vector weights_)
    : X(X_),
      starts(std::move(starts_)),
      sizes(std::move(sizes_)),
      offsets(offsets_of(sizes)),
      center(std::move(center_)),
      scale(std::move(scale_)),
      weights(std::move(weights_)),
      totals(sizes.cast<double>()) {
  require(X.d > 0 && center.size() == X.d && scale.size() == X.d,
          "center and scale need one value a feature");
  require(starts.size() == sizes.size(), "starts and sizes differ in length");
  require((starts.array() >= 0 && starts.array() <= X.n - sizes.array()).all(),
          "a bag lies outside X");
  require(!sparse() || center.isZero(0), "sparse instances cannot be centred");
  if (weights.size() == 0) return;
  require(weights.size() == n() && (weights.array() > 0).all(),
          "each instance needs a weight above 0");
  for (Index b = 0; b < n_bags(); ++b) totals[b] = weights.segment(offsets[b], sizes[b]).sum();
}

Rows Block::rows(Index bag, Index first, Index count) const {
  if (sparse()) return {X.data, X.storage, count, X.d, X.borders + starts[bag] + first, X.columns};
  const Index bytes = X.storage == Storage::float16 ? 2 : X.storage == Storage::float32 ? 4 : 8;
  return {static_cast<const char*>(X.data) + (starts[bag] + first) * X.d * bytes, X.storage, count,
          X.d};
}

Block Block::slice(Index first, Index last) const {
  const Index count = last - first;
  Vector own;
  if (weights.size()) own = weights.segment(offsets[first], offsets[last] - offsets[first]);
  return {X, starts.segment(first, count), sizes.segment(first, count), center, scale, own};
}

Index Block::bag_of(Index instance) const {
  return std::upper_bound(offsets.begin(), offsets.end(), instance) - offsets.begin() - 1;
}

Indices offsets_of(View<Indices> sizes) {
  require((sizes.array() > 0).all(), "a bag is empty");
  Indices offsets = Indices::Zero(sizes.size() + 1);
  for (Index b = 0; b < sizes.size(); ++b) offsets[b + 1] = offsets[b] + sizes[b];
  return offsets;
}

std::vector<Index> group_bags(const Indices& offsets, Index rows) {
  std::vector<Index> borders{0};
  for (Index b = 1; b < offsets.size(); ++b) {
    if (b + 1 == offsets.size() || offsets[b] - offsets[borders.back()] >= rows) {
      borders.push_back(b);
    }
  }
  return borders;
}

}  // namespace fastmil
