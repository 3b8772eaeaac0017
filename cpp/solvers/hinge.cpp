#include "solvers/hinge.hpp"

#include <algorithm>
#include <cmath>

namespace fastmil {

HingeLoss best_bias(View<Vector> scores, View<Vector> sign, View<Vector> cost) {
  // The slope starts at minus the cost of the positive bags, and each bag's kink raises it.
  std::vector<std::pair<double, double>> kinks;
  kinks.reserve(scores.size());
  double descent = 0;
  for (Index i = 0; i < scores.size(); ++i) {
    if (cost[i] == 0) continue;
    require(!std::isnan(scores[i]), "a bag's score is not a number: are the features too large?");
    if (std::isfinite(scores[i])) kinks.emplace_back(sign[i] - scores[i], cost[i]);
    if (sign[i] > 0) descent += cost[i];
  }
  if (kinks.empty()) return {0, 0};
  std::sort(kinks.begin(), kinks.end());
  const double flat = 1e-12 * descent;
  std::size_t at = 0;
  double slope = kinks[0].second - descent;
  while (slope < -flat && at + 1 < kinks.size()) slope += kinks[++at].second;
  const bool interval = slope <= flat && at + 1 < kinks.size();
  HingeLoss best{interval ? (kinks[at].first + kinks[at + 1].first) / 2 : kinks[at].first, 0};
  for (Index i = 0; i < scores.size(); ++i) {
    if (cost[i] > 0) best.loss += cost[i] * std::max(0.0, 1 - sign[i] * (scores[i] + best.bias));
  }
  return best;
}

}  // namespace fastmil
