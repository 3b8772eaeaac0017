// The way back through a Plan, for explanations: from the gradient of some scores by a summary of
// each bag, to the effect of each instance and each feature on those scores.
//
// An instance's effect is about what the score would lose without it. A feature's is the gradient
// times the feature's value, which is centred. Both are right to first order.
#pragma once

#include "passes/distances.hpp"

namespace fastmil {

using Table = MatrixOf<float>;

/// How a statistic of one feature depends on each instance's value x, given the bag's origin o.
enum class Dependence {
  linear,   ///< it is a mean of x - o
  square,   ///< a mean of (x - o)^2
  sign,     ///< a mean of sign(x - o), as a quantile is near o
  least,    ///< the least x
  greatest  ///< the greatest x
};

/// Points, and the distance from each instance of a block to each of them. It may have no points.
struct PointDistances {
  Matrix points;
  Metric metric;
  double gamma;
  View<Table> distances;  ///< not owned
};

/// Adds to two tables that it does not own. A *column* is one of the scores that are explained.
///
/// Each gradient has a row for each bag and column, or one for each column if all bags share it.
/// Each block holds the same dense bags, with the centre and the scale of the summary.
class Effects {
 public:
  /// `instances` is columns x instances, and `features` (bags * columns) x features.
  Effects(Eigen::Ref<Table> instances, Eigen::Ref<Table> features)
      : instances_(instances), features_(features) {}

  /// For a statistic of each feature. `origins` is bags x features. It adds to the instances alone.
  void add_statistic(const Block& block, Dependence dependence, View<Matrix> origins,
                     View<Table> gradient, Workers& workers);

  /// For each point's least distance, which goes to the nearest instance by its lead over the next.
  void add_nearest(const Block& block, const PointDistances& to, View<Table> gradient,
                   Workers& workers);

  /// For the mean of the instances' kernel values with each point.
  void add_mean_kernel(const Block& block, const PointDistances& to, View<Table> gradient,
                       Workers& workers);

  /// For the mean of the top scores by each row of `coef`: see Pooling. A top instance is a
  /// witness, and gets its lead over the mean of the other instances.
  void add_top(const Block& block, const PointDistances& to, View<Table> coef, double top,
               View<Table> gradient, Workers& workers);

 private:
  class Bag;

  /// Calls visit(Bag&) for each bag, on several threads.
  template <class Visit>
  void for_each(const Block& block, View<Table> gradient, Index entries, Workers& workers,
                Visit visit);

  Eigen::Ref<Table> instances_, features_;
};

/// Makes each row of effects add up to its total. The entries share what is left by their sizes.
Matrix share_rest(View<Table> effects, View<Vector> totals, Workers& workers);

/// The gradient by each row of a weighted sum of its Manhattan distances to the points. `weights`
/// and the result have a row for each row and column.
Table manhattan_gradient(View<Table> rows, View<Table> points, View<Table> weights,
                         Workers& workers);

}  // namespace fastmil
