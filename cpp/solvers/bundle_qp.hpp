// The quadratic program of the bundle method: an SVM in which a bag has several constraints,
// its cuts phi, that share one slack.
//
//   minimise  |w|^2 / 2 + sum_i cost_i max(0, max over cuts of bag i: 1 - sign_i (w.phi + b))
//
// With one cut a bag it is the ordinary linear SVM. In the dual, a bag's multipliers alpha lie in a
// capped simplex (alpha >= 0, sum alpha <= cost), w = sum alpha sign phi, and the free bias asks
// for sum alpha sign = 0. A proximal term (b - b_0)^2 / (2 rho), whose centre b_0 follows b, takes
// the place of that equation and so uncouples the bags. They are then solved one at a time by
// pairwise coordinate steps. Where those crawl, as at large costs, Newton's steps on the
// multipliers that are off their bounds help them on. As a last resort, an interior-point method
// takes over.
#pragma once

#include <random>

#include "runtime/arrays.hpp"
#include "runtime/workers.hpp"
#include "solvers/cut_vector.hpp"

namespace fastmil {

class BundleQp {
 public:
  /// sign is +1 or -1 and cost >= 0, for each bag. A bag of zero cost takes no part.
  ///
  /// The steps work best on centred cuts. Sparse ones cannot be centred, so their `origin` is
  /// subtracted from their products instead: the steps are then those of the dense cuts.
  BundleQp(Vector sign, Vector cost, Index d, const Vector& origin = {});

  /// Adds a cut with a multiplier of zero.
  void add_cut(Index bag, CutVector phi);
  /// Makes phi the bag's only cut.
  void set_cut(Index bag, CutVector phi, double alpha);
  /// Drops cuts that have been idle for a few solves. If more than `limit` remain, merges each
  /// bag's dense ones into their alpha-weighted mean, which is a valid cut and leaves the dual
  /// value as it is.
  void prune(Index limit);

  /// Continues from the current multipliers until the duality gap is at most tol * objective, or
  /// rounding errors stop it.
  void solve(double tol, Workers& workers);

  const Vector& sign() const { return sign_; }
  const Vector& cost() const { return cost_; }
  Index d() const { return d_; }
  /// The sum of a bag's multipliers.
  double alpha(Index bag) const;

  // The results of the last solve.
  Eigen::Map<const Vector> w() const { return {w_.data(), d_}; }
  double bias() const { return bias_; }
  /// w.phi for each bag's most violated cut; -infinity for a bag without cuts.
  const Vector& scores() const { return scores_; }
  double primal() const { return primal_; }
  /// The value of a feasible dual point: a lower bound on the optimum.
  double dual() const { return dual_; }

 private:
  struct Cut {
    CutVector phi;
    std::vector<double> products;  ///< with each cut of the same bag
    double at_origin = 0;          ///< phi.origin
    double alpha = 0;
    int idle = 0;
  };
  using Cuts = std::vector<Cut>;
  /// From a bag's largest multiplier to another that is not zero. Null is its unused cost.
  struct Direction {
    Index bag;
    Cut *from, *to;
    double spare, held;  ///< those two multipliers
  };

  void remove_cut(Cuts& cuts, std::size_t c);
  void choose_rho();
  double centred_score(const Cut& cut) const;
  double step_cost() const;
  Matrix coordinates_of(const std::vector<Cut*>& cuts) const;
  void evaluate();
  void move(Index bag, Cut& cut, double alpha);
  double improve(Index bag);
  std::vector<Direction> directions_of(Index bag);
  Index face_width() const;
  double face_cost();
  void climb_face(const std::vector<Direction>& directions, Workers& workers);
  void climb_faces(Workers& workers);
  template <class Order>
  void fetch_ahead(Index place, Index n, Order bag_at) const;
  double sweep(double gap, double most_visits, Workers& workers);
  void solve_by_interior_point(double tol, Workers& workers);

  Vector sign_, cost_;
  Index d_, n_cuts_ = 0;
  std::vector<Cuts> bags_;

  Buffer<double> w_, positive_, negative_;  ///< the last two are scratch space
  // During a sweep, w is w_ - moved_ * origin, and w_.origin is w_at_origin_.
  Buffer<double> origin_;
  double origin_norm_ = 0, moved_ = 0, w_at_origin_ = 0;
  double imbalance_ = 0;  ///< sum alpha sign
  double center_ = 0, rho_ = 1;
  Vector scores_;
  double bias_ = 0, primal_ = 0, dual_ = 0;

  bool crawling_ = false;  ///< whether some solve has taken many sweeps
  std::minstd_rand random_;
  std::vector<Index> active_;
  std::vector<double> violation_, after_;
};

}  // namespace fastmil
