// L-BFGS on many problems in step, so that one pass over the data serves them all.
//
// It is asked for the points to try, and told what was found there. There is no line search: a step
// that fails is not taken, and the next is half as long. Matrices have a row a problem.
#pragma once

#include <deque>

#include "runtime/arrays.hpp"

namespace fastmil {

class Lbfgs {
 public:
  explicit Lbfgs(Matrix start);

  /// The points to try: first the start.
  const Matrix& ask() const { return trial_; }

  /// The objectives and gradients at those points, and the gradients times a fixed preconditioner.
  void tell(View<Vector> values, View<Matrix> gradients, View<Matrix> preconditioned);

  const Matrix& best() const { return best_; }

 private:
  /// A step, and what it did to the gradient.
  struct Memory {
    Matrix step, change, preconditioned;
    Vector inverse;  ///< of the curvature along it; 0 where that was not positive
  };

  void remember(View<Matrix> gradients, View<Matrix> preconditioned);
  void choose_trial(Index problem);

  Matrix best_, trial_, gradient_, preconditioned_;
  Vector value_, scale_, length_;
  std::deque<Memory> history_;
};

}  // namespace fastmil
