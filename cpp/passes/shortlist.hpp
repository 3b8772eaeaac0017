// Which instances of a large bag are worth keeping for some models.
#pragma once

#include "passes/block.hpp"

namespace fastmil {

/// Each instance's best rank in its bag under any row of `scores` (models x instances), from 0.
/// Only the top `count` under a row are ranked; an instance that is never among them gets `count`.
Indices best_ranks(View<Matrix> scores, View<Indices> sizes, Index count, Workers& workers);

}  // namespace fastmil
