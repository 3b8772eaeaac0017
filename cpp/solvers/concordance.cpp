#include "solvers/concordance.hpp"

#include <algorithm>
#include <numeric>

namespace fastmil {
namespace {

/// Sums over the lowest ranks (Fenwick's tree).
class RankSums {
 public:
  explicit RankSums(Index n) : sums_(n + 1) {}

  void add(Index rank, double count) {
    for (++rank; rank < Index(sums_.size()); rank += rank & -rank) sums_[rank] += count;
  }

  double below(Index rank) const {
    double sum = 0;
    for (; rank > 0; rank -= rank & -rank) sum += sums_[rank];
    return sum;
  }

 private:
  std::vector<double> sums_;
};

}  // namespace

Vector concordance(View<VectorOf<bool>> event, View<Indices> time, View<Indices> risk,
                   View<Matrix> counts, Workers& workers) {
  const Index n = event.size();
  require(time.size() == n && risk.size() == n && counts.cols() == n, "one value a bag is needed");
  require((risk.array() >= 0 && risk.array() < n).all(), "risks must be ranks");
  // From the last to leave to the first. At one time, the censored outlast the others.
  const auto leaving = [&](Index bag) { return 2 * time[bag] + !event[bag]; };
  std::vector<Index> order(n);
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](Index a, Index b) { return leaving(a) > leaving(b); });

  Vector out(counts.rows());
  workers.run(counts.rows(), 64 * double(counts.size()), [&](Workers::Tasks& tasks) {
    for (Index r; tasks.next(r);) {
      RankSums later(n);
      double agreeing = 0, comparable = 0, total = 0;
      for (Index i = 0, added = 0; i < n; ++i) {
        const Index bag = order[i];
        if (!event[bag] || counts(r, bag) == 0) continue;
        for (; leaving(order[added]) > leaving(bag); ++added) {
          later.add(risk[order[added]], counts(r, order[added]));
          total += counts(r, order[added]);
        }
        agreeing += counts(r, bag) * (later.below(risk[bag]) + later.below(risk[bag] + 1)) / 2;
        comparable += counts(r, bag) * total;
      }
      out[r] = agreeing / comparable;
    }
  });
  return out;
}

}  // namespace fastmil
