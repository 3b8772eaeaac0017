// Kernels that read instances as they are stored. They centre each value as it is loaded: in
// float32, an offset folded into the bias would cancel the digits that matter.
#pragma once

#include "kernels/sparse.hpp"
#include "kernels/vectors.hpp"

namespace fastmil {
namespace {

/// Calls body with a typed pointer to the rows, which are to be computed in T.
template <class T, class Body>
FASTMIL_INLINE void with_stored(Rows x, Body body) {
  if constexpr (sizeof(T) == sizeof(float)) {
    if (x.storage == Storage::float16) return body(static_cast<const Half*>(x.data));
  }
  body(static_cast<const T*>(x.data));
}

template <class T>
void load_tile(Rows x, const T* center, const T* scale, Tile<T> tile) {
  with_stored<T>(x, [=](auto row) {
    for (Index i = 0; i < x.n; ++i, row += x.d) {
      T* out = tile.values + i * tile.stride;
      const auto square = [=](Index j, auto width) {
        constexpr int W = width.value;
        const auto value = (load_as<T, W>(row + j) - load<W>(center + j)) * load<W>(scale + j);
        store<W>(out + j, value);
        return value * value;
      };
      tile.norms[i] = reduce(x.d, T{0}, square, plus);
    }
  });
}

constexpr int kAhead = 4096, kSecondCache = 2;  // bytes, and a level for __builtin_prefetch

/// Asks for later bytes. The hardware guesses them better, but only if the loads come in order.
template <int Bytes>
FASTMIL_INLINE void fetch_ahead(const void* from) {
  FASTMIL_UNROLL for (int at = 0; at < Bytes; at += 64) {
    __builtin_prefetch(reinterpret_cast<const void*>(std::uintptr_t(from) + kAhead + at), 0,
                       kSecondCache);
  }
}

// So many rows are summed in T, and those sums in double.
constexpr Index kRowsInSum = 16;

/// total = combine(total, v), in pieces that fit a register.
template <class T, int W, class Combine>
FASTMIL_INLINE void merge_as_doubles(Vec<T, W> v, double* total, Combine combine) {
  constexpr int piece = lesser(W, kLanes<double>);
  T values[W];
  store<W>(values, v);
  FASTMIL_UNROLL for (int j = 0; j < W; j += piece) {
    store<piece>(total + j, combine(load<piece>(total + j), load_as<double, piece>(values + j)));
  }
}

template <class T>
void add_rows(Rows x, const Index* rows, const T* weights, Index k, const T* center, double* sum) {
  if (x.borders) return add_sparse_rows(x, rows, weights, k, sum);
  with_stored<T>(x, [=](auto data) {
    for (Index first = 0; first < k; first += kRowsInSum) {
      cover<4 * kLanes<T>>(0, x.d, [=](Index j, auto width) {
        constexpr int W = lesser(width.value, kLanes<T>), V = width.value / W;
        Vec<T, W> sums[V] = {};
        for (Index i = first; i < lesser(first + kRowsInSum, k); ++i) {
          const auto* row = data + rows[i] * x.d + j;
          FASTMIL_UNROLL for (int v = 0; v < V; ++v) {
            sums[v] += weights[i] * (load_as<T, W>(row + v * W) - load<W>(center + j + v * W));
          }
        }
        FASTMIL_UNROLL for (int v = 0; v < V; ++v)
            merge_as_doubles<T, W>(sums[v], sum + j + v * W, plus);
      });
    }
  });
}

/// Adds a few rows of the N columns from j to the sums, by way of sums in S. It fetches as many
/// values from `ahead`, so that the next rows are read from memory in order.
template <class T, class S, int N, class Stored>
FASTMIL_INLINE void summarize_patch(const Stored* x, Index rows, Index d, Index j,
                                    std::uintptr_t ahead, ColumnSums sums) {
  constexpr int W = lesser(N, kLanes<T>), U = lesser(N, kLanes<S>);
  Vec<T, W> low[N / W], high[N / W];
  Vec<S, U> origin[N / U], sum[N / U] = {}, squares[N / U] = {};
  FASTMIL_UNROLL for (int v = 0; v < N / W; ++v) low[v] = high[v] = load_as<T, W>(x + v * W);
  FASTMIL_UNROLL for (int v = 0; v < N / U; ++v) origin[v] = load_as<S, U>(sums.origin + j + v * U);
  for (Index i = 0; i < rows; ++i, x += d) {
    FASTMIL_UNROLL for (int at = 0; at < N; at += 64 / sizeof(Stored)) __builtin_prefetch(
        reinterpret_cast<const void*>(ahead + (i * N + at) * sizeof(Stored)), 0, kSecondCache);
    FASTMIL_UNROLL for (int v = 0; v < N / W; ++v) {
      low[v] = lesser(low[v], load_as<T, W>(x + v * W));
      high[v] = greater(high[v], load_as<T, W>(x + v * W));
    }
    FASTMIL_UNROLL for (int v = 0; v < N / U; ++v) {
      const auto shifted = load_as<S, U>(x + v * U) - origin[v];
      sum[v] += shifted;
      squares[v] += shifted * shifted;
    }
  }
  FASTMIL_UNROLL for (int v = 0; v < N / U; ++v) {
    merge_as_doubles<S, U>(sum[v], sums.sum + j + v * U, plus);
    merge_as_doubles<S, U>(squares[v], sums.squares + j + v * U, plus);
  }
  FASTMIL_UNROLL for (int v = 0; v < N / W; ++v) {
    merge_as_doubles<T, W>(low[v], sums.min + j + v * W, lesser);
    merge_as_doubles<T, W>(high[v], sums.max + j + v * W, greater);
  }
}

template <class T>
void summarize(Rows x, ColumnSums sums) {
  with_stored<T>(x, [=](auto data) {
    // A float has the digits and the range for a few float16 values, but not for floats.
    using S = std::conditional_t<sizeof(*data) == sizeof(Half), float, double>;
    for (Index first = 0; first < x.n; first += kRowsInSum) {
      const Index rows = lesser(kRowsInSum, x.n - first);
      const auto* top = data + first * x.d;
      const auto next =
          std::uintptr_t(top) + greater(kRowsInSum * x.d * Index(sizeof(*data)), Index{kAhead});
      cover<2 * kLanes<T>>(0, x.d, [=](Index j, auto width) {
        summarize_patch<T, S, width.value>(top + j, rows, x.d, j, next + j * rows * sizeof(*data),
                                           sums);
      });
    }
  });
}

}  // namespace
}  // namespace fastmil
