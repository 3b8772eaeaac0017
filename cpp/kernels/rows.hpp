// Kernels that read instances as they are stored. They centre each value as it is loaded: in
// float32, an offset folded into the bias would cancel the digits that matter.
#pragma once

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

// Wide rows are read as this many streams, far apart: one core fetches several faster than one.
// Prefetch instructions only get in the way of that.
constexpr int kStreams = 4;

/// out[q * R + r] = (row(r) - center) . w[q]; d >= W. A row's last load overlaps the one before.
template <class T, int W, int R, int Q, class Row>
FASTMIL_INLINE void score_block(Row row, Index d, const T* center, const T* const* w, T* out) {
  Vec<T, W> sums[Q * R] = {};
  const auto step = [&](Index j, auto weights) __attribute__((always_inline)) {
    Vec<T, W> own[Q];
    FASTMIL_UNROLL for (int q = 0; q < Q; ++q) own[q] = weights(load<W>(w[q] + j));
    FASTMIL_UNROLL for (int r = 0; r < R; ++r) {
      const Vec<T, W> value = load_as<T, W>(row(r) + j) - load<W>(center + j);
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
  sum_lanes<T, W, Q * R>(sums, out);
}

/// Memory limits wide rows, and each vector that shares a row saves a load.
template <class T, int W, class Stored>
void score_wide(const Stored* x, Index n, Index d, const T* center, const T* const* w, Index m,
                T* out, Index stride) {
  constexpr Index steps_in_cache = 4;
  const Index length = (n + kStreams - 1) / kStreams;
  for (Index first = 0; first < length; first += steps_in_cache) {
    const Index last = lesser(first + steps_in_cache, length);
    cover<kRegisters / 8>(0, m, [=](Index q, auto count) {
      constexpr int Q = count.value;
      for (Index i = first; i < last; ++i) {
        // A stream that runs past the end repeats the last row.
        const auto at = [=](int r) { return lesser(i + r * length, n - 1); };
        T sums[Q * kStreams];
        score_block<T, W, kStreams, Q>([=](int r) { return x + at(r) * d; }, d, center, w + q,
                                       sums);
        FASTMIL_UNROLL for (int s = 0; s < Q * kStreams; ++s) {
          out[(q + s / kStreams) * stride + at(s % kStreams)] = sums[s];
        }
      }
    });
  }
}

/// Adding up the lanes limits narrow rows, so many neighbours share that.
template <class T, int W, class Stored>
void score_narrow(const Stored* x, Index n, Index d, const T* center, const T* const* w, Index m,
                  T* out, Index stride) {
  if constexpr (W > 1) {
    if (d < W) return score_narrow<T, W / 2>(x, n, d, center, w, m, out, stride);
  }
  cover<8>(0, n, [=](Index i, auto count) {
    const auto row = [=](int r) { return x + (i + r) * d; };
    // Streams within one bag would be too short for the hardware to follow.
    for (Index at = 0; at < 8 * d * Index(sizeof(Stored)); at += 64) {
      __builtin_prefetch(reinterpret_cast<const void*>(std::uintptr_t(row(0)) + 4096 + at), 0, 1);
    }
    for (Index q = 0; q < m; ++q) {
      score_block<T, W, count.value, 1>(row, d, center, w + q, out + q * stride + i);
    }
  });
}

template <class T>
void scores(Rows x, const T* center, const T* const* w, Index m, T* out, Index stride) {
  with_stored<T>(x, [=](auto data) {
    if (x.d < 32) return score_narrow<T, kLanes<T>>(data, x.n, x.d, center, w, m, out, stride);
    score_wide<T, kLanes<T>>(data, x.n, x.d, center, w, m, out, stride);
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
    const auto add = [=](auto count, auto row) __attribute__((always_inline)) {
      cover<kLanes<double>>(0, x.d, [=](Index j, auto width) {
        constexpr int W = width.value;
        auto sum = load<W>(sums.sum + j), squares = load<W>(sums.squares + j);
        auto low = load<W>(sums.min + j), high = load<W>(sums.max + j);
        FASTMIL_UNROLL for (int r = 0; r < decltype(count)::value; ++r) {
          const auto value = load_as<double, W>(row(r) + j);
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
    };
    const Index length = x.n / kStreams;
    for (Index i = 0; i < length; ++i) {
      add(Width<kStreams>{}, [=](int r) { return data + (i + r * length) * x.d; });
    }
    for (Index i = kStreams * length; i < x.n; ++i) {
      add(Width<1>{}, [=](int) { return data + i * x.d; });
    }
  });
}

}  // namespace
}  // namespace fastmil
