// The proximal bundle method for one convex step of the soft-bag SVM (the paper's eq. 17).
//
// Positive bags are held at fixed features; a negative bag's score f(w) is convex, and is modelled
// from below by its cuts. The solver never sees instances: it is asked for a w, and is told what a
// pass over the negative bags found there. That gives the true objective at w, an upper bound, and
// the QP's dual is a lower bound. The caller stops when the two are close enough.
#pragma once

#include "solvers/bundle_qp.hpp"

namespace fastmil {

/// Cuts come as the rows of a View<Matrix>, or always of a SparseMatrix.
class Bundle {
 public:
  /// At most about `max_cuts` cuts are kept, but always two a bag. `origin` is as for BundleQp.
  Bundle(Vector sign, Vector cost, Index d, Index max_cuts, const Vector& origin = {});

  /// Starts a round at w, from a pass there. Its cuts become the features of positive bags, and
  /// join those of negative bags. A score of NaN means "as at the best point so far". Cuts and
  /// multipliers carry over, and upper() is then eq. 16 at w.
  template <class Cuts>
  void restart(View<Vector> w, View<Vector> scores, View<Indices> bags, const Cuts& cuts);

  /// Solves the QP to a gap of tol * objective, and returns its w.
  Vector ask(double tol, Workers& workers);

  /// For each negative bag, the score past which a cut at the last w asked for is news; +infinity
  /// for the other bags.
  Vector floors() const;

  /// Takes the pass at that w, and returns the number of cuts that improved the model.
  template <class Cuts>
  Index tell(View<Vector> scores, View<Indices> bags, const Cuts& cuts);

  // The best point of this round, and the bounds on the round's optimum.
  const Vector& w() const { return w_; }
  double bias() const { return bias_; }
  double upper() const { return upper_; }
  double lower() const { return lower_; }

 private:
  template <class Cuts>
  void require_pass(View<Vector> scores, View<Indices> bags, const Cuts& cuts) const;
  void reopen();

  BundleQp qp_;
  Index max_cuts_;
  Vector w_, scores_;
  double bias_ = 0, upper_ = 0, lower_ = 0;
};

}  // namespace fastmil
