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

/// Asks for the bytes that lie a page ahead: the hardware's own guesses stop at a page's end.
template <int Bytes>
FASTMIL_INLINE void fetch_ahead(const void* from) {
  FASTMIL_UNROLL for (int at = 0; at < Bytes; at += 64) {
    __builtin_prefetch(reinterpret_cast<const void*>(std::uintptr_t(from) + 4096 + at));
  }
}

/// out[q * stride + r] = (row r of x - center) . w[q]; d >= W. A row's last load overlaps the one
/// before. On the `first` visit to these rows, later ones are fetched at the pace of reading.
template <class T, int W, int R, int Q, class Stored>
FASTMIL_INLINE void score_block(const Stored* x, Index d, const T* center, const T* const* w,
                                bool first, T* out, Index stride) {
  Vec<T, W> sums[Q * R] = {};
  const auto step = [&](Index j, auto weights) __attribute__((always_inline)) {
    if (first) fetch_ahead<R * W * sizeof(Stored)>(x + R * (d + j));
    Vec<T, W> own[Q];
    FASTMIL_UNROLL for (int q = 0; q < Q; ++q) own[q] = weights(load<W>(w[q] + j));
    FASTMIL_UNROLL for (int r = 0; r < R; ++r) {
      const Vec<T, W> value = load_as<T, W>(x + r * d + j) - load<W>(center + j);
      FASTMIL_UNROLL for (int q = 0; q < Q; ++q) sums[q * R + r] += value * own[q];
    }
  };
  Index j = 0;
  for (; j + W <= d; j += W) step(j, [](auto weights) { return weights; });
  if (j < d) {
    static constexpr T lane[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    const auto fresh = load<W>(lane) >= T(W - (d - j));
    step(d - W, [=](auto weights) { return fresh ? weights : Vec<T, W>{}; });
  }
  T totals[Q * R];
  sum_lanes<T, W, Q * R>(sums, totals);
  FASTMIL_UNROLL for (int s = 0; s < Q * R; ++s) out[s / R * stride + s % R] = totals[s];
}

/// Scores in blocks of R rows by Q vectors.
template <class T, int W, int R, int Q, class Stored>
void score_rows(const Stored* x, Index n, Index d, const T* center, const T* const* w, Index m,
                T* out, Index stride) {
  if constexpr (W > 1 && R == 8) {  // only narrow rows can be shorter than a register
    if (d < W) return score_rows<T, W / 2, R, Q>(x, n, d, center, w, m, out, stride);
  }
  cover<R>(0, n, [=](Index i, auto rows) {
    cover<Q>(0, m, [=](Index q, auto vectors) {
      score_block<T, W, decltype(rows)::value, vectors.value>(x + i * d, d, center, w + q, q == 0,
                                                              out + q * stride + i, stride);
    });
  });
}

/// Adding up the lanes limits narrow rows, so many share that. Memory limits a single vector, and
/// is read fastest in order. Several vectors are limited by loads, which a larger block saves.
template <class T>
void scores(Rows x, const T* center, const T* const* w, Index m, T* out, Index stride) {
  if (x.borders) return sparse_scores(x, w, m, out, stride);
  with_stored<T>(x, [=](auto data) {
    constexpr int W = kLanes<T>;
    if (x.d < 32) return score_rows<T, W, 8, 1>(data, x.n, x.d, center, w, m, out, stride);
    if (m == 1) return score_rows<T, W, 2, 1>(data, x.n, x.d, center, w, m, out, stride);
    score_rows<T, W, 4, kRegisters / 8>(data, x.n, x.d, center, w, m, out, stride);
  });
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

/// The squares of float16 values cannot overflow a float, so a few rows are summed in that.
void summarize_halves(const Half* data, Index n, Index d, ColumnSums sums) {
  for (Index first = 0; first < n; first += kRowsInSum) {
    const Index last = lesser(first + kRowsInSum, n);
    cover<kLanes<float>>(0, d, [=](Index j, auto width) {
      constexpr int W = width.value;
      const auto origin = load_as<float, W>(sums.origin + j);
      Vec<float, W> sum = {}, squares = {};
      auto low = load_as<float, W>(sums.min + j), high = load_as<float, W>(sums.max + j);
      for (Index i = first; i < last; ++i) {
        __builtin_prefetch(data + last * d + j * kRowsInSum + (i - first) * W);
        const auto value = load_as<float, W>(data + i * d + j), shifted = value - origin;
        sum += shifted;
        squares += shifted * shifted;
        low = lesser(low, value);
        high = greater(high, value);
      }
      add_as_doubles<float, W>(sum, sums.sum + j);
      add_as_doubles<float, W>(squares, sums.squares + j);
      for (int lane = 0; lane < W; ++lane) sums.min[j + lane] = low[lane];
      for (int lane = 0; lane < W; ++lane) sums.max[j + lane] = high[lane];
    });
  }
}

template <class T>
void summarize(Rows x, ColumnSums sums) {
  with_stored<T>(x, [=](auto data) {
    if constexpr (sizeof(*data) == sizeof(Half)) return summarize_halves(data, x.n, x.d, sums);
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
