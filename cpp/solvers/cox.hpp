// Cox's partial likelihood, with Efron's rule for tied times, and the baseline hazard.
//
// With risks r = weight * exp(log risk), an event time with d deaths D among those at risk R adds
//
//     sum over D of weight * log risk - mean weight of D * sum over l < d of log(r(R) - l/d r(D))
#pragma once

#include "runtime/arrays.hpp"
#include "runtime/workers.hpp"

namespace fastmil {

class RiskSets {
 public:
  RiskSets(View<VectorOf<bool>> event, View<Vector> time);

  /// For each row of `log_risks`, the negative log likelihood and its derivative by each bag, which
  /// is minus the martingale residual. `weights` has a row for each, or one for all.
  std::pair<Vector, Matrix> loss(View<Matrix> log_risks, View<Matrix> weights,
                                 Workers& workers) const;

  /// For each row of standardised scores, the factor that fits it best under a unit normal prior.
  Vector slopes(View<Matrix> scores, View<Vector> weights, Workers& workers) const;

  /// The times of events, and the cumulative hazard at each for a log risk of 0. This is
  /// Kalbfleisch and Prentice's estimate, which for equal risks is Kaplan and Meier's, ties or not.
  std::pair<Vector, Vector> baseline(View<Vector> log_risks, View<Vector> weights) const;

 private:
  /// The bags of one time are `order_[first]` up to `order_[last]`.
  struct Tie {
    Index first, last;
  };

  double loss_of(const Vector& log_risks, const double* weights, double* gradient) const;
  double newton_step(View<Vector> scores, View<Vector> weights, double slope) const;

  VectorOf<bool> event_;
  Vector time_;
  std::vector<Index> order_;  ///< latest first, so that those at risk are a prefix
  std::vector<Tie> ties_;
};

}  // namespace fastmil
