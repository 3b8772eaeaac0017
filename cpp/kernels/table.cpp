// Compiled once for each instruction set, with FASTMIL_LEVEL naming it. Exports one constant.
#include "kernels/effects.hpp"
#include "kernels/exp.hpp"
#include "kernels/nearest.hpp"
#include "kernels/pairwise.hpp"
#include "kernels/rows.hpp"
#include "kernels/scores.hpp"
#include "kernels/series.hpp"
#include "kernels/sketch.hpp"
#include "kernels/svm.hpp"
#include "kernels/top_k.hpp"

namespace fastmil {
namespace {

template <class T>
constexpr Kernels<T> make_kernels() {
  Kernels<T> k{};
  k.panel_width = kPanelVectors * kLanes<T>;
  k.load = load_tile<T>;
  k.scores = scores<T>;
  k.add_rows = add_rows<T>;
  k.summarize = summarize<T>;
  k.sketch = sketch<T>;
  k.byte_scores = byte_scores;
  k.top_k = top_k<T>;
  k.pairwise = pairwise<T>;
  k.pair_sparse = pair_sparse<T>;
  k.nearest = nearest<T>;
  k.column_min = column_min<T>;
  k.column_top = column_top<T>;
  k.sort_columns = sort_columns<T>;
  k.invert = invert<T>;
  k.decay = decay<T>;
  k.decay_sum = decay_sum<T>;
  k.min = smallest<T>;
  k.dot = dot<T>;
  k.axpy = axpy<T>;
  k.signs = signs<T>;
  k.least_two = least_two<T>;
  k.multiply_add = multiply_add<T>;
  return k;
}

constexpr SolverKernels make_solver_kernels() {
  SolverKernels k{};
  k.smo_move = smo_move;
  k.smo_partner = smo_partner;
  k.hinge_after = hinge_after;
  k.series_moments = series_moments;
  k.series_sum = series_sum;
  k.claim = claim;
  k.box_distances = box_distances;
  return k;
}

}  // namespace

#define FASTMIL_TABLE(level)                                                     \
  constexpr KernelTable kernels_##level {                                        \
    #level, make_kernels<float>(), make_kernels<double>(), make_solver_kernels() \
  }
#define FASTMIL_EXPAND_TABLE(level) FASTMIL_TABLE(level)
FASTMIL_EXPAND_TABLE(FASTMIL_LEVEL);

}  // namespace fastmil
