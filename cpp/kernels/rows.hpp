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

/// Asks for later bytes. The hardware guesses them better, but only if the loads come in order.
template <int Bytes>
FASTMIL_INLINE void fetch_ahead(const void* from) {
  constexpr int kAhead = 8192, kSecondCache = 2;
  FASTMIL_UNROLL for (int at = 0; at < Bytes; at += 64) {
    __builtin_prefetch(reinterpret_cast<const void*>(std::uintptr_t(from) + kAhead + at), 0,
                       kSecondCache);
  }
}

// So many rows are summed in T, and those sums in double.
constexpr Index kRowsInSum = 16;

/// total += v, in pieces that fit a register.
template <class T, int W>
FASTMIL_INLINE void add_as_doubles(Vec<T, W> v, double* total) {
  constexpr int piece = lesser(W, kLanes<double>);
  T values[W];
  store<W>(values, v);
  FASTMIL_UNROLL for (int j = 0; j < W; j += piece) {
    store<piece>(total + j, load<piece>(total + j) + load_as<double, piece>(values + j));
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
        FASTMIL_UNROLL for (int v = 0; v < V; ++v) add_as_doubles<T, W>(sums[v], sum + j + v * W);
      });
    }
  });
}

template <class T>
void summarize(Rows x, ColumnSums sums) {
  with_stored<T>(x, [=](auto data) {
    cover<4>(0, x.n, [=](Index i, auto rows) {
      constexpr int R = rows.value;
      cover<kLanes<double>>(0, x.d, [=](Index j, auto width) {
        constexpr int W = width.value;
        fetch_ahead<R * W * sizeof(*data)>(data + (i + R) * x.d + R * j);
        auto sum = load<W>(sums.sum + j), squares = load<W>(sums.squares + j);
        auto low = load<W>(sums.min + j), high = load<W>(sums.max + j);
        FASTMIL_UNROLL for (int r = 0; r < R; ++r) {
          const auto value = load_as<double, W>(data + (i + r) * x.d + j);
          const auto shifted = value - load<W>(sums.origin + j);
          sum += shifted;
          squares += shifted * shifted;
          low = lesser(low, value);
          high = greater(high, value);
        }
        store<W>(sums.sum + j, sum);
        store<W>(sums.squares + j, squares);
        store<W>(sums.min + j, low);
        store<W>(sums.max + j, high);
      });
    });
  });
}

}  // namespace
}  // namespace fastmil
