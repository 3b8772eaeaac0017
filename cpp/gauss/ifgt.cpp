#include "gauss/ifgt.hpp"

#include <algorithm>

#include "gauss/plan.hpp"
#include "runtime/dispatch.hpp"

namespace fastmil {
namespace {

/// The first `count` monomials in d features, by degree, so that a lower order is a prefix.
struct Monomials {
  Monomials(Index d, Index count) : parent{0}, feature{0}, factor{1} {
    std::vector<int> power{0};  // of the term's last feature
    for (std::int32_t t = 0; Index(parent.size()) < count; ++t) {
      for (std::int32_t j = feature[t]; j < d; ++j) {
        parent.push_back(t);
        feature.push_back(j);
        power.push_back(j == feature[t] ? power[t] + 1 : 1);
        factor.push_back(factor[t] * 2 / power.back());
      }
    }
  }

  std::vector<std::int32_t> parent, feature;
  std::vector<double> factor;  ///< 2^|a| / a!
};

struct Cluster {
  Series series(const Monomials& monomials) const {
    return {center.data(), monomials.parent.data(), monomials.feature.data(), coefficients.size()};
  }

  Vector center, coefficients;
  double radius = 0;
  std::vector<Index> sources;
};

std::vector<Cluster> make_clusters(Plan plan, View<Matrix> sources, double eps) {
  std::vector<Cluster> clusters(plan.centers.size());
  for (Index i = 0; i < sources.rows(); ++i) clusters[plan.owners[i]].sources.push_back(i);
  for (std::size_t k = 0; k < clusters.size(); ++k) {
    Cluster& c = clusters[k];
    c.center = std::move(plan.centers[k]);
    for (Index i : c.sources) {
      c.radius = std::max(c.radius, (sources.row(i) - c.center.transpose()).squaredNorm());
    }
    c.radius = std::sqrt(c.radius);
    // The plan's radius was rounded differently, which must not tip this one over the limit.
    c.coefficients.resize(Index(terms_needed(c.radius * (1 - 1e-12), sources.cols(), eps)));
  }
  return clusters;
}

void expand(Cluster& c, const Monomials& monomials, View<Matrix> sources, View<Vector> weights,
            double* scratch) {
  const Index n = round_up(c.sources.size(), kSeriesBatch);
  Matrix x = c.center.replicate(1, n);
  Vector own = Vector::Zero(n);
  for (std::size_t i = 0; i < c.sources.size(); ++i) {
    x.col(i) = sources.row(c.sources[i]);
    own[i] = weights[c.sources[i]];
  }
  solver_kernels().series_moments(c.series(monomials), {x.data(), n, x.rows(), n}, own.data(),
                                  scratch, c.coefficients.data());
  for (Index t = 0; t < c.coefficients.size(); ++t) c.coefficients[t] *= monomials.factor[t];
}

}  // namespace

std::optional<Vector> ifgt(View<Matrix> sources, View<Matrix> targets, View<Vector> weights,
                           double eps, double budget, Workers& workers) {
  const Index d = sources.cols();
  require(sources.size() > 0 && targets.rows() > 0 && targets.cols() == d &&
              weights.size() == sources.rows(),
          "sources, targets and weights do not fit together");
  require(eps > 0 && eps < 1, "eps must lie between 0 and 1");
  const double sorting = sorting_time(sources.rows(), d) + sorting_time(targets.rows(), d);
  if (2.5 * sorting > budget) return std::nullopt;  // even looking for a plan is too dear
  const Tiles tiles(targets);
  auto plan = make_plan(sources, tiles, eps, budget, workers);
  if (!plan) return std::nullopt;

  const double operations = 10 * plan->time;
  std::vector<Cluster> clusters = make_clusters(std::move(*plan), sources, eps);
  Index terms = 1;
  for (const Cluster& c : clusters) terms = std::max(terms, c.coefficients.size());
  const Monomials monomials(d, terms);
  const Index scratch_size = kSeriesBatch * (2 * terms + d);
  workers.run(clusters.size(), double(sources.rows() * terms), [&](Workers::Tasks& tasks) {
    Buffer<double> scratch(scratch_size);
    for (Index k; tasks.next(k);) expand(clusters[k], monomials, sources, weights, scratch.data());
  });

  constexpr Index group = 32;  // tiles to a task
  Buffer<double> sums(tiles.rows().size());
  workers.run((tiles.count() + group - 1) / group, operations, [&](Workers::Tasks& tasks) {
    Buffer<double> scratch(scratch_size), gaps(group);
    for (Index task; tasks.next(task);) {
      const Index first = task * group, count = std::min(group, tiles.count() - first);
      for (const Cluster& c : clusters) {
        if (c.coefficients.size() > 500) workers.check();
        tiles.distances(c.center.data(), first, count, gaps.data());
        const double limit = std::pow(reach(c.radius, eps), 2);
        for (Index t = first; t < first + count; ++t) {
          if (gaps[t - first] >= limit) continue;
          solver_kernels().series_sum(c.series(monomials), tiles.tile(t), c.coefficients.data(),
                                      scratch.data(), &sums[t * Tiles::kSize]);
        }
      }
    }
  });
  Vector out(targets.rows());
  for (Index place = 0; place < out.size(); ++place) out[tiles.rows()[place]] = sums[place];
  return out;
}

}  // namespace fastmil
