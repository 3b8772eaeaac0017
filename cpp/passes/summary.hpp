// Column statistics of each bag, for scaling and for pooling.
#pragma once

#include "passes/block.hpp"

namespace fastmil {

/// One row a bag, in double precision and of the stored values, whatever the block's scaling.
struct Summary {
  Matrix mean, variance, min, max;
};

Summary summarize(const Block& block, Workers& workers);

}  // namespace fastmil
