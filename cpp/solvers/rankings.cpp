#include "solvers/rankings.hpp"

#include <cmath>

namespace fastmil {
namespace {

void check_ranks(View<Indices> ranks, Index n) {
  require(ranks.size() == n && (ranks.array() >= 0 && ranks.array() < n).all(),
          "each bag needs a rank");
}

/// Each bag's place in a resample, less the middle one. Equal bags get the mean of their places.
Vector centred_places(View<Indices> ranks, View<Vector> counts) {
  Vector places = Vector::Zero(ranks.size());
  for (Index bag = 0; bag < ranks.size(); ++bag) places[ranks[bag]] += counts[bag];
  double below = -counts.sum() / 2;
  for (double& place : places) {
    const double tied = place;
    place = below + tied / 2;
    below += tied;
  }
  return places(ranks);
}

}  // namespace

std::pair<Vector, Vector> ranking_areas(View<VectorOf<bool>> member, View<Indices> ranks,
                                        View<Matrix> counts, Workers& workers) {
  const Index n = counts.cols();
  check_ranks(ranks, n);
  require(member.size() == n, "one value a bag is needed");
  Vector auc(counts.rows()), precision(counts.rows());
  workers.run(counts.rows(), 16 * double(counts.size()), [&](Workers::Tasks& tasks) {
    Matrix at_rank(n, 2);  // the others, and the members
    for (Index r; tasks.next(r);) {
      at_rank.setZero();
      for (Index bag = 0; bag < n; ++bag) at_rank(ranks[bag], member[bag]) += counts(r, bag);
      double others = 0, hits = 0, pairs = 0, precisions = 0;
      for (Index rank = n - 1; rank >= 0; --rank) {
        pairs += at_rank(rank, 0) * (hits + at_rank(rank, 1) / 2);
        others += at_rank(rank, 0);
        hits += at_rank(rank, 1);
        if (at_rank(rank, 1) > 0) precisions += at_rank(rank, 1) * hits / (hits + others);
      }
      auc[r] = pairs / (hits * others);
      precision[r] = precisions / hits;
    }
  });
  return {std::move(auc), std::move(precision)};
}

Vector rank_correlation(View<Indices> first, View<Indices> second, View<Matrix> counts,
                        Workers& workers) {
  check_ranks(first, counts.cols());
  check_ranks(second, counts.cols());
  Vector out(counts.rows());
  workers.run(counts.rows(), 16 * double(counts.size()), [&](Workers::Tasks& tasks) {
    for (Index r; tasks.next(r);) {
      const Eigen::ArrayXd own = counts.row(r);
      const Eigen::ArrayXd a = centred_places(first, counts.row(r));
      const Eigen::ArrayXd b = centred_places(second, counts.row(r));
      out[r] = (own * a * b).sum() / std::sqrt((own * a * a).sum() * (own * b * b).sum());
    }
  });
  return out;
}

}  // namespace fastmil
