// The top instances of one bag (soft-bag paper, eqs. 14 and 15):
//
//   maximise  sum(h d s) / sum(h d)   over h in [0, 1]^n with sum(h) = k,
//
// for instance scores s and weights d > 0. The Charnes-Cooper substitution makes this a linear
// program whose dual has one free variable, lambda, the optimal value: it is the root of
//
//   F(lambda) = the sum of the k largest of d (s - lambda).
//
// F is convex, falling and piecewise linear, so Newton's method (Dinkelbach's) reaches the root
// exactly, at one top-k selection a step, and the optimal h is integral (Theorem 4).
#pragma once

#include "runtime/arrays.hpp"

namespace fastmil {

/// Keeps its scratch space from bag to bag. Scores are float or double; sums are double.
template <class T>
class LfpSolver {
 public:
  /// Returns the optimal value. Null weights are uniform; 1 <= k <= n.
  double solve(const T* scores, const double* weights, Index n, Index k);

  /// The k positions where h is one, in ascending order.
  const Index* top() const { return top_.data(); }

  /// Given the optimal value, makes top() the `count` positions with the largest d (s - value):
  /// a solution, and the instances closest to entering it.
  void rank(const T* scores, const double* weights, Index n, Index count, double value);

 private:
  std::vector<Index> top_, best_;
  std::vector<T> scratch_;
  std::vector<double> keys_;
};

}  // namespace fastmil
