// Kernel ridge regression with a free bias, and the scores of bags that are left out:
//
//   minimise  penalty * |f|^2 + sum over bags of weight * (value - f(bag) - b)^2
//
// With G = (K / penalty + 1 / weights)^-1 and P = G - G 1 1' G / 1' G 1, the dual is P y / penalty.
// The residuals of any set I that is left out are then P_II^-1 (P y)_I. The bias must be inside P:
// with centred values and G alone, a left-out value leaks into its own score.
#pragma once

#include "runtime/arrays.hpp"
#include "runtime/workers.hpp"

namespace fastmil {

/// LAPACK's spotrf and strtri. On a little-endian machine, either width of integer can read these.
struct Lapack {
  void (*potrf)(const char* uplo, const Index* n, float* a, const Index* lda, Index* info);
  void (*trtri)(const char* uplo, const char* diag, const Index* n, float* a, const Index* lda,
                Index* info);
};

struct NotDefinite : std::runtime_error {
  NotDefinite() : std::runtime_error("the kernel is not positive definite") {}
};

struct RidgeFit {
  Matrix left_out;  ///< a row for each of `members`
  Matrix dual;      ///< columns x bags
  Vector bias;
};

/// Set s is the bags from `members[borders[s]]` up to `members[borders[s + 1]]`. Its scores are
/// those of the f that was fitted without it, with the bias that then suits all bags.
RidgeFit kernel_ridge(View<MatrixOf<float>> gram, double penalty, View<Vector> weights,
                      View<Matrix> values, View<Indices> members, View<Indices> borders,
                      const Lapack& lapack, Workers& workers);

}  // namespace fastmil
