// One read that gives each bag's exact statistics, and a few bytes for each instance.
//
// An instance's features are rounded to whole numbers from -127 to 127, so the block's scale should
// make a deviation about 16. Each axis is rounded too, with its largest entry at 63. The products
// of the two then cost a half to a quarter of those of floats.
#pragma once

#include "passes/summary.hpp"

namespace fastmil {

struct Sketch {
  Summary summary;
  MatrixOf<std::uint8_t> bytes;  ///< instances x axes: the products, rounded and clipped, plus 128
  VectorOf<float> oddness;       ///< |features|^2 + the sum of weights * products^2
};

/// The number of axes is a multiple of kAxesInPanel, and there is a weight for each.
Sketch sketch(const Block& block, View<Matrix> axes, View<Vector> weights, Workers& workers);

}  // namespace fastmil
