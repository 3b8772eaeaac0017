#include "passes/shortlist.hpp"

#include <algorithm>

#include "solvers/lfp.hpp"

namespace fastmil {

Indices best_ranks(View<Matrix> scores, View<Indices> sizes, Index count, Workers& workers) {
  const Indices offsets = offsets_of(sizes);
  require(scores.rows() > 0 && scores.cols() == offsets[sizes.size()] && count > 0,
          "each instance needs a score");
  Indices ranks = Indices::Constant(scores.cols(), count);
  for_each_bag(offsets, 16 * scores.rows(), workers, [&] {
    return [&, lfp = LfpSolver<double>(), top = std::vector<Index>()](Index bag) mutable {
      const Index k = std::min(count, sizes[bag]);
      for (Index model = 0; model < scores.rows(); ++model) {
        const double* own = scores.row(model).data() + offsets[bag];
        lfp.solve(own, nullptr, sizes[bag], k);
        top.assign(lfp.top(), lfp.top() + k);
        std::stable_sort(top.begin(), top.end(), [&](Index a, Index b) { return own[a] > own[b]; });
        for (Index rank = 0; rank < k; ++rank) {
          Index& best = ranks[offsets[bag] + top[rank]];
          best = std::min(best, rank);
        }
      }
    };
  });
  return ranks;
}

}  // namespace fastmil
