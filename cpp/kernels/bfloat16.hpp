// The nearest of many wide instances to each point. Products of values rounded to bfloat16 take
// half the time, and bound each distance from below. Only the instances that may then be nearest
// are measured exactly.
#pragma once

#include "kernels/pairwise.hpp"

namespace fastmil {
namespace {

constexpr int kPairLanes = kLanes<float>;
// Rounding and adding up move a squared distance by less than this share of the two squared norms.
constexpr float kRoundingShare = 0x1.1p-7f;
constexpr Index kExactCost = 12;  // of one distance, over that of one among a panel's

void round_row(const float* values, Index d, RoundedPair* pairs) {
  const auto high_half = [=](Index j) {
    std::uint32_t bits;
    __builtin_memcpy(&bits, values + j, sizeof bits);
    return (bits + 0x8000) & 0xffff0000;
  };
  for (Index j = 0; j < d / 2; ++j) pairs[j] = high_half(2 * j) | high_half(2 * j + 1) >> 16;
  if (d % 2) pairs[d / 2] = high_half(d - 1);
}

/// bounds[i][j] is at most the squared distance from row i to point j.
void lower_bounds(Rounded rows, Rounded points, Vec<float> (*bounds)[kPanelVectors]) {
  constexpr int W = kPairLanes;
  const Index n = rows.exact.n, depth = (rows.exact.d + 1) / 2;
  for (Index first = 0; first < n; first += kBlockRows) {
    const RoundedPair* x[kBlockRows];
    FASTMIL_UNROLL for (int r = 0; r < kBlockRows; ++r) {
      x[r] = rows.pairs + lesser(first + r, n - 1) * rows.exact.stride;
    }
    Vec<float> sums[kBlockRows][kPanelVectors] = {};
    for (Index j = 0; j < depth; ++j) {
      FASTMIL_UNROLL for (int r = 0; r < kBlockRows; ++r) {
        FASTMIL_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
          const auto p = load<W>(points.pairs + (j * kPanelVectors + v) * W);
          Vec<float> sum = sums[r][v];
          // The intrinsic would need an instruction set of its own.
          __asm__("vdpbf16ps %2, %1, %0" : "+v"(sum) : "v"(broadcast<W>(x[r][j])), "v"(p));
          sums[r][v] = sum;
        }
      }
    }
    FASTMIL_UNROLL for (int r = 0; r < kBlockRows; ++r) {
      const Index i = lesser(first + r, n - 1);
      FASTMIL_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
        const Vec<float> norms = rows.exact.norms[i] + load<W>(points.exact.norms + v * W);
        bounds[i][v] = (1 - kRoundingShare) * norms - 2 * sums[r][v];
      }
    }
  }
}

float squared_distance(const float* a, const float* b, Index d) {
  const auto term = [=](Index j, auto width) {
    const auto difference = load<width.value>(a + j) - load<width.value>(b + j);
    return difference * difference;
  };
  return reduce(d, 0.0f, term, plus);
}

bool nearest_by_screening(Rounded rows, Rounded points, float* best) {
  constexpr int W = kPairLanes;
  const Tile<float> x = rows.exact, p = points.exact;
  Vec<float> bounds[kTileRows][kPanelVectors];
  lower_bounds(rows, points, bounds);
  Index allowed = kTileRows * kPanelVectors * W / kExactCost;

  for (int v = 0; v < kPanelVectors; ++v) {
    // Measures the rows that `row_of` gives for the lanes whose bound is below the best so far.
    const auto measure = [&](Vec<float> bound, auto row_of) {
      unsigned open = _mm512_cmplt_ps_mask(bound, load<W>(best + v * W));
      for (; open; open &= open - 1, --allowed) {
        const Index lane = __builtin_ctz(open), i = row_of(lane), j = v * W + lane;
        const float exact = squared_distance(x.values + i * x.stride, p.values + j * p.stride, x.d);
        best[j] = lesser(exact, best[j]);
        bounds[i][v][lane] = exact;
      }
    };
    // The row of the least bound goes first, since it rules out most others.
    Vec<float> least = bounds[0][v], where = {};
    for (Index i = 1; i < x.n; ++i) {
      where = bounds[i][v] < least ? broadcast<W>(float(i)) : where;
      least = lesser(bounds[i][v], least);
    }
    measure(least, [&](Index lane) { return Index(where[lane]); });
    for (Index i = 0; i < x.n; ++i) {
      measure(bounds[i][v], [=](Index) { return i; });
      if (allowed < 0) return false;
    }
  }
  return true;
}

}  // namespace
}  // namespace fastmil
