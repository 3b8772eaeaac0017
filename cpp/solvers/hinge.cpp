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
  const double flat = 1e-12 * descent;
  // Halving finds a short range of kinks that holds the lowest point, and the kink after it.
  auto at = kinks.begin(), end = kinks.end();
  double slope = -descent;
  while (end - at > 32) {
    const auto middle = at + (end - at) / 2;
    std::nth_element(at, middle, end);
    double there = slope;
    for (auto kink = at; kink != middle; ++kink) there += kink->second;
    if (there < -flat) {
      at = middle, slope = there;
    } else {
      end = middle + 1;
    }
  }
  std::sort(at, end);
  for (slope += at->second; slope < -flat && at + 1 != end;) slope += (++at)->second;
  const bool interval = slope <= flat && at + 1 != end;
  HingeLoss best{interval ? (at[0].first + at[1].first) / 2 : at->first, 0};
  for (Index i = 0; i < scores.size(); ++i) {
    if (cost[i] > 0) best.loss += cost[i] * std::max(0.0, 1 - sign[i] * (scores[i] + best.bias));
  }
  return best;
}

}  // namespace fastmil
