// Newton's method on a face of a quadratic program: among the variables that are off their bounds.
//
//   maximise  slopes.t - t' gram t / 2
//   subject to  t_j >= -held_j,  and for each bag: the sum of its t_j <= its spare
//
// In the bundle QP, direction j moves t_j from the largest multiplier of its bag, `spare`, to
// another.
#pragma once

#include "runtime/arrays.hpp"
#include "runtime/workers.hpp"

namespace fastmil {

struct Face {
  Eigen::MatrixXd gram;  ///< may be singular
  Vector slopes, held;
  Vector spare;    ///< by the numbers in `owners`
  Indices owners;  ///< for each direction, a number that stands for its bag
};

/// Follows Newton's step to the first bound, fixes what has met it, and goes on with the rest. The
/// result is feasible, and no worse than zero.
Vector climb(Face face, Workers& workers);

}  // namespace fastmil
