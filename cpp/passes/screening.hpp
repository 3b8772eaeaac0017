// Nearest instances by screening in bfloat16: see kernels/bfloat16.hpp.
#pragma once

#include "passes/block.hpp"

namespace fastmil {

/// Whether `nearest_by_screening` is the faster way for this bag, on this CPU.
bool screening_pays(const Block& block, Index bag);

/// Bags x points: the squared distance to each bag's nearest instance.
MatrixOf<float> nearest_by_screening(const Block& block, View<Matrix> points, Workers& workers);

}  // namespace fastmil
