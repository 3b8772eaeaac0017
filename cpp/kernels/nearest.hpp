// The nearest of a bag's instances to each point, for few features. Storing every distance would
// then cost as much as computing it, so the minimum is kept in registers.
#pragma once

#include "kernels/pairwise.hpp"

namespace fastmil {
namespace {

/// low = min(low, each row's value). `direct` gives the squared distance. `expanded` gives that
/// less the point's squared norm, and halved, in half the steps.
template <class T, Pairing P>
FASTMIL_INLINE void lower(Tile<T> tile, const T* panel, Vec<T>* low) {
  constexpr int W = kLanes<T>;
  cover<kRegisters / 4>(0, tile.n, [&](Index first, auto rows) __attribute__((always_inline)) {
    constexpr int R = rows.value;
    Vec<T> sums[R][kPanelVectors];
    FASTMIL_UNROLL for (int r = 0; r < R; ++r) {
      const T start = P == Pairing::direct ? 0 : tile.norms[first + r] / 2;
      FASTMIL_UNROLL for (int v = 0; v < kPanelVectors; ++v) sums[r][v] = broadcast<W>(start);
    }
    const T* x = tile.values + first * tile.stride;
    for (Index j = 0; j < tile.d; ++j) {
      FASTMIL_UNROLL for (int r = 0; r < R; ++r) {
        FASTMIL_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
          const Vec<T> term =
              pair_term<T, P>(x[r * tile.stride + j], load<W>(panel + (j * kPanelVectors + v) * W));
          sums[r][v] = P == Pairing::direct ? sums[r][v] + term : sums[r][v] - term;
        }
      }
    }
    FASTMIL_UNROLL for (int r = 0; r < R; ++r) {
      FASTMIL_UNROLL for (int v = 0; v < kPanelVectors; ++v) low[v] = lesser(low[v], sums[r][v]);
    }
  });
}

template <class T>
void nearest(Tile<T> tile, Panel<T> points, Index count, T* best) {
  constexpr int W = kLanes<T>, width = kPanelVectors * W;
  // Below this share of a point's squared norm, the expanded form has lost too many digits.
  constexpr T near = T(0.004), far = T(__builtin_inf());
  for (Index p = 0; p < count * width; p += width) {
    Vec<T> low[kPanelVectors], margin = broadcast<W>(far);
    FASTMIL_UNROLL for (int v = 0; v < kPanelVectors; ++v) low[v] = broadcast<W>(far);
    lower<T, Pairing::expanded>(tile, points.values + p * tile.d, low);
    FASTMIL_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
      const Vec<T> norms = load<W>(points.norms + p + v * W);
      low[v] = 2 * low[v] + norms;
      margin = lesser(margin, low[v] - near * norms);
    }
    if (!(fold<T, W>(margin, lesser) >= 0)) {
      Vec<T> exact[kPanelVectors];
      FASTMIL_UNROLL for (int v = 0; v < kPanelVectors; ++v) exact[v] = broadcast<W>(far);
      lower<T, Pairing::direct>(tile, points.values + p * tile.d, exact);
      FASTMIL_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
        low[v] = low[v] >= near * load<W>(points.norms + p + v * W) ? low[v] : exact[v];
      }
    }
    FASTMIL_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
      store<W>(best + p + v * W, lesser(low[v], load<W>(best + p + v * W)));
    }
  }
}

}  // namespace
}  // namespace fastmil
