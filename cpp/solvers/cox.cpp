#include "solvers/cox.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace fastmil {
namespace {

constexpr double kLeastLogRisk = -100;  // below the highest: sums of risks stay above zero
constexpr int kNewtonSteps = 30;
constexpr double kLongestStep = 1, kShortestStep = 1e-3;

/// The likelihood ignores a shift, and after this one no risk overflows.
Vector from_highest(const Vector& log_risks) {
  return (log_risks.array() - log_risks.maxCoeff()).max(kLeastLogRisk);
}

/// Those who had the event at one time.
struct Deaths {
  void add(double own_weight) {
    weight += own_weight;
    count += own_weight > 0;
  }
  double weight = 0, count = 0;
};

}  // namespace

RiskSets::RiskSets(View<VectorOf<bool>> event, View<Vector> time)
    : event_(event), time_(time), order_(time.size()) {
  require(event.size() == time.size() && time.size() > 0, "one event and one time a bag");
  require(time.allFinite(), "times must be finite");
  std::iota(order_.begin(), order_.end(), 0);
  std::stable_sort(order_.begin(), order_.end(),
                   [&](Index a, Index b) { return time[a] > time[b]; });
  for (Index at = 0; at < time.size(); ++at) {
    if (at == 0 || time[order_[at]] != time[order_[at - 1]]) ties_.push_back({at, at});
    ties_.back().last = at + 1;
  }
}

double RiskSets::loss_of(const Vector& log_risks, const double* weights, double* gradient) const {
  const Vector z = from_highest(log_risks), risks = z.array().exp();
  // Each time's hazard, and the part of it that those who die then escape.
  std::vector<double> hazard(ties_.size()), escaped(ties_.size());
  double value = 0, at_risk = 0;
  for (std::size_t t = 0; t < ties_.size(); ++t) {
    Deaths deaths;
    double dying = 0;
    for (Index at = ties_[t].first; at < ties_[t].last; ++at) {
      const Index bag = order_[at];
      at_risk += weights[bag] * risks[bag];
      if (!event_[bag]) continue;
      deaths.add(weights[bag]);
      dying += weights[bag] * risks[bag];
      value -= weights[bag] * z[bag];
    }
    for (double l = 0; l < deaths.count; ++l) {
      const double gone = l / deaths.count, left = at_risk - gone * dying;
      const double weight = deaths.weight / deaths.count;
      value += weight * std::log(left);
      hazard[t] += weight / left;
      escaped[t] += weight * gone / left;
    }
  }
  double so_far = 0;
  for (std::size_t t = ties_.size(); t-- > 0;) {
    so_far += hazard[t];
    for (Index at = ties_[t].first; at < ties_[t].last; ++at) {
      const Index bag = order_[at];
      const double expected = risks[bag] * (so_far - event_[bag] * escaped[t]);
      gradient[bag] = weights[bag] * (expected - event_[bag]);
    }
  }
  return value;
}

std::pair<Vector, Matrix> RiskSets::loss(View<Matrix> log_risks, View<Matrix> weights,
                                         Workers& workers) const {
  const Index m = log_risks.rows(), n = time_.size();
  require(log_risks.cols() == n && weights.cols() == n, "one value a bag is needed");
  require(weights.rows() == 1 || weights.rows() == m, "one row of weights, or one a model");
  Vector values(m);
  Matrix gradients(m, n);
  workers.run(m, 32 * double(log_risks.size()), [&](Workers::Tasks& tasks) {
    for (Index r; tasks.next(r);) {
      const double* own = weights.row(weights.rows() == 1 ? 0 : r).data();
      values[r] = loss_of(log_risks.row(r), own, &gradients(r, 0));
    }
  });
  return {std::move(values), std::move(gradients)};
}

double RiskSets::newton_step(View<Vector> scores, View<Vector> weights, double slope) const {
  const Vector risks = weights.array() * from_highest(slope * scores).array().exp();
  Eigen::Array3d at_risk = Eigen::Array3d::Zero();  // sums of the risks times 1, x and x^2
  double rise = -slope, curvature = 1;              // the prior's
  for (const Tie& tie : ties_) {
    Deaths deaths;
    Eigen::Array3d dying = Eigen::Array3d::Zero();
    for (Index at = tie.first; at < tie.last; ++at) {
      const Index bag = order_[at];
      const double x = scores[bag];
      const Eigen::Array3d moments = risks[bag] * Eigen::Array3d(1, x, x * x);
      at_risk += moments;
      if (!event_[bag]) continue;
      deaths.add(weights[bag]);
      dying += moments;
      rise += weights[bag] * x;
    }
    for (double l = 0; l < deaths.count; ++l) {
      const Eigen::Array3d left = at_risk - l / deaths.count * dying;
      const double mean = left[1] / left[0], weight = deaths.weight / deaths.count;
      rise -= weight * mean;
      curvature += weight * (left[2] / left[0] - mean * mean);
    }
  }
  return std::clamp(rise / curvature, -kLongestStep, kLongestStep);
}

Vector RiskSets::slopes(View<Matrix> scores, View<Vector> weights, Workers& workers) const {
  require(scores.cols() == time_.size() && weights.size() == time_.size(), "one value a bag");
  Vector out = Vector::Zero(scores.rows());
  workers.run(scores.rows(), 128 * double(scores.size()), [&](Workers::Tasks& tasks) {
    for (Index r; tasks.next(r);) {
      for (int steps = 0; steps < kNewtonSteps; ++steps) {
        const double step = newton_step(scores.row(r), weights, out[r]);
        out[r] += step;
        if (std::abs(step) < kShortestStep) break;
      }
    }
  });
  return out;
}

std::pair<Vector, Vector> RiskSets::baseline(View<Vector> log_risks, View<Vector> weights) const {
  require(log_risks.size() == time_.size() && weights.size() == time_.size(), "one value a bag");
  const Vector risks = from_highest(log_risks).array().exp();
  std::vector<double> times, steps;
  double at_risk = 0;
  for (const Tie& tie : ties_) {
    std::vector<Index> dead;
    double surviving = at_risk;
    for (Index at = tie.first; at < tie.last; ++at) {
      const Index bag = order_[at];
      at_risk += weights[bag] * risks[bag];
      if (event_[bag] && weights[bag] > 0) {
        dead.push_back(bag);
      } else {
        surviving += weights[bag] * risks[bag];
      }
    }
    if (dead.empty()) continue;
    // The step h solves: sum over the dead of weight * risk / (exp(h risk) - 1) = surviving.
    // Newton's method rises to it from Breslow's step. If none survive, it just ends far up.
    double h = weights(dead).sum() / at_risk;
    for (int step = 0; step < kNewtonSteps; ++step) {
      double excess = -surviving, fall = 0;
      for (const Index bag : dead) {
        const double odds = 1 / std::expm1(h * risks[bag]);
        excess += weights[bag] * risks[bag] * odds;
        fall += weights[bag] * risks[bag] * risks[bag] * odds * (1 + odds);
      }
      if (excess <= 1e-9 * h * fall) break;
      h += excess / fall;
    }
    times.push_back(time_[dead[0]]);
    steps.push_back(h * std::exp(-log_risks.maxCoeff()));
  }
  Vector ascending(times.size()), hazard(times.size());
  std::copy(times.rbegin(), times.rend(), ascending.begin());
  std::partial_sum(steps.rbegin(), steps.rend(), hazard.begin());
  return {std::move(ascending), std::move(hazard)};
}

}  // namespace fastmil
