// The inner loops of explanations.
#pragma once

#include "kernels/simd.hpp"

namespace fastmil {
namespace {

template <class T>
void signs(const T* x, const T* p, T* out, Index n) {
  cover<kLanes<T>>(0, n, [=](Index i, auto width) {
    constexpr int W = width.value;
    const auto own = load<W>(x + i), other = load<W>(p + i), one = broadcast<W>(T{1});
    const Vec<T, W> none = {};
    store<W>(out + i, (own > other ? one : none) - (own < other ? one : none));
  });
}

template <class T>
void least_two(const T* values, Index n, T sign, std::int32_t id, T* least, T* next,
               std::int32_t* holders) {
  cover<kLanes<T>>(0, n, [=](Index i, auto width) {
    constexpr int W = width.value;
    const auto value = sign * load<W>(values + i), held = load<W>(least + i);
    const auto is_lower = __builtin_convertvector(value < held, Vec<std::int32_t, W>);
    store<W>(holders + i, (is_lower & id) | (~is_lower & load<W>(holders + i)));
    store<W>(next + i, lesser(load<W>(next + i), greater(held, value)));
    store<W>(least + i, lesser(held, value));
  });
}

/// R rows and V vectors of the product, whose sums stay in registers.
template <class T, int W, int R, int V>
FASTMIL_INLINE void multiply_patch(Strided<T> a, Index depth, const T* b, Index n, T* out) {
  Vec<T, W> sums[R * V];
  FASTMIL_UNROLL for (int s = 0; s < R * V; ++s) sums[s] = load<W>(out + s / V * n + s % V * W);
  for (Index k = 0; k < depth; ++k, b += n, a.values += a.column_stride) {
    FASTMIL_UNROLL for (int r = 0; r < R; ++r) {
      const T factor = a.values[r * a.row_stride];
      FASTMIL_UNROLL for (int v = 0; v < V; ++v) sums[r * V + v] += factor * load<W>(b + v * W);
    }
  }
  FASTMIL_UNROLL for (int s = 0; s < R * V; ++s) store<W>(out + s / V * n + s % V * W, sums[s]);
}

template <class T>
void multiply_add(Strided<T> a, Index m, Index depth, const T* b, Index n, T* out) {
  constexpr Index cached = 64;  // rows of b, which all rows of a meet before the next ones
  for (Index first = 0; first < depth; first += cached) {
    cover<2 * kLanes<T>>(0, n, [=](Index j, auto width) {
      constexpr int W = lesser(width.value, kLanes<T>), V = width.value / W;
      cover<6>(0, m, [=](Index i, auto rows) {
        Strided<T> part = a;
        part.values += i * a.row_stride + first * a.column_stride;
        multiply_patch<T, W, rows.value, V>(part, lesser(cached, depth - first), b + first * n + j,
                                            n, out + i * n + j);
      });
    });
  }
}

}  // namespace
}  // namespace fastmil
