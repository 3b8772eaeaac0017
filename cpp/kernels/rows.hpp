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

// Rows are read as this many streams, far apart: one core fetches several faster than one.
constexpr int kStreams = 4;
constexpr Index kPrefetchBytes = 512;

/// The rows `at` against Q vectors; d >= W. The last load of a row overlaps the one before.
template <class T, int W, int Q, class Stored>
FASTMIL_INLINE void score_block(const Stored* x, const Index* at, Index d, const T* center,
                                const T* const* w, T* out, Index stride) {
  Vec<T, W> sums[kStreams][Q] = {};
  const auto step = [&](Index j, auto keep) __attribute__((always_inline)) {
    FASTMIL_UNROLL for (int r = 0; r < kStreams; ++r) {
      const Stored* from = x + at[r] * d + j;
      __builtin_prefetch(reinterpret_cast<const void*>(std::uintptr_t(from) + kPrefetchBytes));
      const Vec<T, W> value = keep(load_as<T, W>(from) - load<W>(center + j));
      FASTMIL_UNROLL for (int q = 0; q < Q; ++q) sums[r][q] += value * load<W>(w[q] + j);
    }
  };
  Index j = 0;
  for (; j + W <= d; j += W) step(j, [](auto value) { return value; });
  if (j < d) {
    static constexpr T lane[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    const auto fresh = load<W>(lane) >= T(W - (d - j));
    step(d - W, [=](auto value) { return fresh ? value : Vec<T, W>{}; });
  }
  FASTMIL_UNROLL for (int r = 0; r < kStreams; ++r) {
    FASTMIL_UNROLL for (int q = 0; q < Q; ++q) out[q * stride + at[r]] =
        fold<T, W>(sums[r][q], plus);
  }
}

template <class T, int W, class Stored>
void score_rows(const Stored* x, Index n, Index d, const T* center, const T* const* w, Index m,
                T* out, Index stride) {
  if constexpr (W > 1) {
    if (d < W) return score_rows<T, W / 2>(x, n, d, center, w, m, out, stride);
  }
  constexpr Index steps_in_cache = 4;
  const Index length = (n + kStreams - 1) / kStreams;
  const bool narrow = d * Index(sizeof(Stored)) < 128;  // then arithmetic is the limit, not memory
  const Index step = narrow ? kStreams : 1, apart = narrow ? 1 : length;
  for (Index first = 0; first < length; first += steps_in_cache) {
    const Index last = lesser(first + steps_in_cache, length);
    cover<kRegisters / 8>(0, m, [=](Index q, auto count) {
      for (Index i = first; i < last; ++i) {
        Index at[kStreams];  // a stream that runs past the end repeats the last row
        FASTMIL_UNROLL for (int r = 0; r < kStreams; ++r) at[r] =
            lesser(i * step + r * apart, n - 1);
        score_block<T, W, count.value>(x, at, d, center, w + q, out + q * stride, stride);
      }
    });
  }
}

template <class T>
void scores(Rows x, const T* center, const T* const* w, Index m, T* out, Index stride) {
  with_stored<T>(
      x, [=](auto data) { score_rows<T, kLanes<T>>(data, x.n, x.d, center, w, m, out, stride); });
}

template <class T>
void add_row(Rows x, Index row, double weight, const double* center, double* sum) {
  with_stored<T>(x, [=](auto data) {
    cover<kLanes<double>>(0, x.d, [=](Index j, auto width) {
      constexpr int W = width.value;
      const auto value = load_as<double, W>(data + row * x.d + j) - load<W>(center + j);
      store<W>(sum + j, load<W>(sum + j) + weight * value);
    });
  });
}

template <class T>
void summarize(Rows x, ColumnSums sums) {
  with_stored<T>(x, [=](auto data) {
    cover<4>(0, x.n, [=](Index i, auto count) {
      cover<kLanes<double>>(0, x.d, [=](Index j, auto width) {
        constexpr int W = width.value;
        auto sum = load<W>(sums.sum + j), squares = load<W>(sums.squares + j);
        auto low = load<W>(sums.min + j), high = load<W>(sums.max + j);
        __builtin_prefetch(data + (i + 8) * x.d + 4 * j);
        __builtin_prefetch(data + (i + 8) * x.d + 4 * j + 2 * W);
        FASTMIL_UNROLL for (int r = 0; r < decltype(count)::value; ++r) {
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
