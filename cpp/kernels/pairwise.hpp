// A tile of instances against a panel of points: the register-blocked core of every distance.
#pragma once

#include "kernels/vectors.hpp"

namespace fastmil {
namespace {

constexpr int kPanelVectors = 2;
constexpr int kBlockRows = kRegisters == 32 ? 8 : kVectorBytes == 32 ? 6 : 4;

/// Prepares a row for chi2, and returns its sum. A term is x + p - 4 / (1 / x + 1 / p), so the
/// values become their reciprocals. The product of two of those stays finite.
template <class T>
T invert(T* values, Index n) {
  constexpr T tiny = sizeof(T) == 4 ? T(1e-18) : T(1e-150);
  const auto term = [=](Index j, auto width) {
    constexpr int W = width.value;
    const Vec<T, W> size = greater(load<W>(values + j), -load<W>(values + j));
    store<W>(values + j, 1 / (size + tiny));
    return size;
  };
  return reduce(n, T{0}, term, plus);
}

template <class T, Pairing P>
FASTMIL_INLINE Vec<T> pair_term(T x, Vec<T> p) {
  if constexpr (P == Pairing::direct) {
    return (x - p) * (x - p);
  } else if constexpr (P == Pairing::chi2) {
    return 1 / (x + p);
  } else if constexpr (P == Pairing::absolute) {
    using Bits = decltype(p < p);
    return (Vec<T>)((Bits)(x - p) & ~(Bits)(-Vec<T>{}));
  } else {
    return x * p;
  }
}

/// Squared distances from products, and the sums of the two squared norms.
template <class T>
FASTMIL_INLINE Vec<T> expand(Vec<T> products, Vec<T> norms) {
  // This form cannot tell a distance so small, relative to the norms, from zero.
  constexpr T noise = sizeof(T) == 4 ? T(1e-6) : T(2e-15);
  const Vec<T> value = norms - 2 * products;
  return value < noise * norms ? Vec<T>{} : value;
}

/// Rows past the tile's end repeat its last one, so that every row takes the same code.
template <class T, Pairing P>
void pair_blocks(Tile<T> tile, Panel<T> panel, T* out, Index stride) {
  constexpr int W = kLanes<T>;
  for (Index first = 0; first < tile.n; first += kBlockRows) {
    const T* rows[kBlockRows];
    FASTMIL_UNROLL for (int r = 0; r < kBlockRows; ++r) {
      rows[r] = tile.values + lesser(first + r, tile.n - 1) * tile.stride;
    }
    Vec<T> sums[kBlockRows][kPanelVectors] = {};
    Index j = 0;
    // Division limits chi2, so two terms share one, and the two ways to divide share the work.
    for (; P == Pairing::chi2 && j + 2 <= panel.depth; j += 2) {
      FASTMIL_UNROLL for (int r = 0; r < kBlockRows; ++r) {
        FASTMIL_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
          const T* p = panel.values + (j * kPanelVectors + v) * W;
          const Vec<T> a = rows[r][j] + load<W>(p);
          const Vec<T> b = rows[r][j + 1] + load<W>(p + kPanelVectors * W);
          sums[r][v] += v ? divide<T>(a + b, a * b) : (a + b) / (a * b);
        }
      }
    }
    for (; j < panel.depth; ++j) {
      FASTMIL_UNROLL for (int r = 0; r < kBlockRows; ++r) {
        FASTMIL_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
          const Vec<T> p = load<W>(panel.values + (j * kPanelVectors + v) * W);
          sums[r][v] += pair_term<T, P>(rows[r][j], p);
        }
      }
    }
    FASTMIL_UNROLL for (int r = 0; r < kBlockRows; ++r) {
      const Index row = lesser(first + r, tile.n - 1);
      FASTMIL_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
        Vec<T> value = sums[r][v];
        if constexpr (P == Pairing::chi2) value *= 2;
        if constexpr (P == Pairing::expanded || P == Pairing::chi2) {
          value = expand<T>(value, tile.norms[row] + load<W>(panel.norms + v * W));
        }
        store<W>(out + row * stride + v * W, value);
      }
    }
  }
}

template <class T>
void pairwise(Pairing pairing, Tile<T> tile, Panel<T> panel, T* out, Index stride) {
  switch (pairing) {
    case Pairing::product:
      return pair_blocks<T, Pairing::product>(tile, panel, out, stride);
    case Pairing::expanded:
      return pair_blocks<T, Pairing::expanded>(tile, panel, out, stride);
    case Pairing::direct:
      return pair_blocks<T, Pairing::direct>(tile, panel, out, stride);
    case Pairing::chi2:
      return pair_blocks<T, Pairing::chi2>(tile, panel, out, stride);
    case Pairing::absolute:
      return pair_blocks<T, Pairing::absolute>(tile, panel, out, stride);
  }
}

/// Batcher's odd-even merge sort, whose comparisons do not depend on the values: all lanes at once.
template <class T>
void sort_columns(T* values, Index n) {
  constexpr int W = kLanes<T>, width = kPanelVectors * W;
  for (Index run = 1; run < n; run *= 2) {
    for (Index gap = run; gap > 0; gap /= 2) {
      for (Index first = gap % run; first + gap < n; first += 2 * gap) {
        if ((first ^ (first + gap)) >= 2 * run) continue;  // they lie in two merges
        T* const end = values + lesser(first + gap, n - gap) * width;
        for (T* low = values + first * width; low < end; low += W) {
          const Vec<T> a = load<W>(low), b = load<W>(low + gap * width);
          store<W>(low, lesser(a, b));
          store<W>(low + gap * width, greater(a, b));
        }
      }
    }
  }
}

/// An insertion sort in every lane: each value sinks through the k highest so far.
template <class T>
void column_top(const T* values, Index n, Index stride, Index k, T* highest) {
  constexpr int W = kLanes<T>;
  for (Index i = 0; i < n; ++i) {
    FASTMIL_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
      Vec<T> value = load<W>(values + i * stride + v * W);
      for (Index j = 0; j < lesser(i, k); ++j) {
        T* place = highest + j * stride + v * W;
        const Vec<T> held = load<W>(place);
        store<W>(place, greater(held, value));
        value = lesser(held, value);
      }
      if (i < k) store<W>(highest + i * stride + v * W, value);
    }
  }
}

}  // namespace
}  // namespace fastmil
