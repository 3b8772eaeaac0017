#include "gauss/plan.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "gauss/clustering.hpp"

namespace fastmil {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kMaxTerms = 1 << 14, kMaxCoefficients = 1 << 25;
constexpr int kMaxOrder = 100;

// Nanoseconds for one point, as bench_gauss measures them.
constexpr double kTermTime = 0.11, kExpTime = 1.0, kFeatureTime = 0.1;

/// Predicts times from a sample of the distances between centres and tiles of targets.
class CostModel {
 public:
  CostModel(Index n_sources, const Tiles& targets, double eps)
      : n_(double(n_sources)), targets_(targets), eps_(eps) {}

  void sample(const Clustering& clusters) {
    const Index step = 1 + targets_.count() / 32;
    gaps_.clear();
    for (Index k = 0; k < clusters.size(); k += 1 + clusters.size() / 64) {
      for (Index t = k % step; t < targets_.count(); t += step) {
        targets_.distances(clusters.center(k).data(), t, 1, &gaps_.emplace_back());
      }
    }
  }

  double comparison_time() const { return kFeatureTime * double(2 * targets_.d() + 3); }

  double transform_time(double clusters, double radius) const {
    const double terms = terms_needed(radius, targets_.d(), eps_);
    if (clusters * terms > kMaxCoefficients) return kInfinity;
    const double limit = std::pow(reach(radius, eps_), 2);
    const auto near =
        std::count_if(gaps_.begin(), gaps_.end(), [=](double g) { return g < limit; });
    const double pairs = clusters * double(targets_.count());
    const double evaluations = pairs * Tiles::kSize * double(near) / double(gaps_.size());
    const double series = kExpTime + kFeatureTime * double(targets_.d()) + kTermTime * terms;
    return (evaluations + 2 * (n_ + kSeriesBatch * clusters)) * series +
           3 * pairs * comparison_time();
  }

 private:
  double n_;
  const Tiles& targets_;
  double eps_;
  std::vector<double> gaps_;
};

}  // namespace

double terms_needed(double radius, Index d, double eps) {
  double terms = 1, log_factorial = 0;
  for (int p = 1; p <= kMaxOrder && terms <= kMaxTerms; ++p) {
    log_factorial += std::log(p);
    const double worst =
        (radius + std::sqrt(radius * radius + 2 * p)) / 2;  // the target's distance
    const double log_error =
        p * std::log(2 * radius * worst) - log_factorial - std::pow(worst - radius, 2);
    if (log_error <= std::log(eps)) return terms;
    terms = std::round(terms * double(p + d) / p);
  }
  return kInfinity;
}

double sorting_time(Index n, Index d) {
  return double(n) * (10 * std::log2(2 + double(n) / Tiles::kSize) + 4 * double(d));
}

std::optional<Plan> make_plan(const View<Matrix>& sources, const Tiles& targets, double eps,
                              double budget, Workers& workers) {
  const double n = double(sources.rows());
  Clustering clusters(sources);
  CostModel model(sources.rows(), targets, eps);
  std::optional<Plan> best;
  std::vector<double> radii;
  for (double compared = 0;;) {
    const double k = double(clusters.size()), radius = clusters.radius();
    model.sample(clusters);
    if (const double time = model.transform_time(k, radius); time < budget) {
      best = Plan{{}, clusters.owners(), budget = time};
    }
    if (radius == 0) break;

    // Would more clusters do better, if the radius kept falling and each centre cost the same?
    radii.push_back(radius);
    if (radii.size() > 6) {
      const double ratio = std::min(std::pow(radius / radii[radii.size() - 5], 0.25),
                                    std::pow(1.5, -1.0 / double(sources.cols())));
      const double each = (clusters.comparisons() - compared) * model.comparison_time() / (k / 3);
      double hope = each * n + model.transform_time(n, 0);  // a cluster for every source
      for (double more = 1.5 * k, r = radius * ratio; more < n; more *= 1.5, r *= ratio) {
        // Fewer tiles are near a new centre as clusters shrink.
        const double clustering = each * (more - k) * std::pow(r / radius, 1.5);
        hope = std::min(hope, clustering + model.transform_time(more, r));
      }
      if (hope > 0.9 * budget) break;
    }
    compared = clusters.comparisons();
    if (compared * model.comparison_time() > budget) break;
    while (double(clusters.size()) < 1.5 * k && clusters.radius() > 0) {
      workers.check();
      clusters.add_center();
    }
  }
  if (best) {
    const Index count = best->owners.maxCoeff() + 1;
    for (Index k = 0; k < count; ++k) best->centers.push_back(clusters.center(k));
  }
  return best;
}

}  // namespace fastmil
