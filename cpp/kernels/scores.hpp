// The linear scores of instances as they are stored.
#pragma once

#include "kernels/rows.hpp"

namespace fastmil {
namespace {

/// A row's last load overlaps the one before. This keeps the weights of its `count` new features.
template <class T, int W>
FASTMIL_INLINE Vec<T, W> keep_last(Vec<T, W> weights, Index count) {
  static constexpr T lane[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return load<W>(lane) >= T(W - count) ? weights : Vec<T, W>{};
}

constexpr int kRowsAddedUp = 8;  // rows whose lanes are added up together

/// out[i] = (row i of x - center) . w, for d < 2 W: two loads cover a row, so that the centre and
/// the weights stay in registers. On the `first` visit to these rows, later ones are fetched.
template <class T, int W, class Stored>
void score_narrow(const Stored* x, Index n, Index d, const T* center, const T* w, bool first,
                  T* out) {
  if constexpr (W > 1) {
    if (d < W) return score_narrow<T, W / 2>(x, n, d, center, w, first, out);
  }
  const Index last = d - W;
  const auto first_center = load<W>(center), last_center = load<W>(center + last);
  const auto first_w = load<W>(w), last_w = keep_last<T, W>(load<W>(w + last), last);
  cover<kRowsAddedUp>(0, n, [&](Index i, auto rows) __attribute__((always_inline)) {
    constexpr int R = rows.value;
    for (Index at = 0; first && at < R * d; at += 64 / sizeof(Stored)) fetch_ahead<64>(x + at);
    Vec<T, W> sums[R];
    FASTMIL_UNROLL for (int r = 0; r < R; ++r, x += d) {
      sums[r] = (load_as<T, W>(x) - first_center) * first_w;
      sums[r] += (load_as<T, W>(x + last) - last_center) * last_w;
    }
    sum_lanes<T, W, R>(sums, out + i);
  });
}

/// The same for d >= W, and P rows at a time. With `Fetch`, later rows are fetched in order.
template <class T, int P, bool Fetch, class Stored>
void score_wide(const Stored* x, Index n, Index d, const T* center, const T* w, T* out) {
  constexpr int W = kLanes<T>;
  const Index whole = d / W * W, last = d - W;
  const auto last_w = keep_last<T, W>(load<W>(w + last), d - whole);
  cover<kRowsAddedUp>(0, n, [&](Index i, auto rows) __attribute__((always_inline)) {
    constexpr int R = rows.value, Together = lesser(R, P);
    Vec<T> sums[R];
    for (int r = 0; r < R; r += Together, x += Together * d) {
      Vec<T> own[Together] = {};
      const auto add = [&](Index j, Vec<T> weights) __attribute__((always_inline)) {
        FASTMIL_UNROLL for (int p = 0; p < Together; ++p) {
          own[p] += (load_as<T, W>(x + p * d + j) - load<W>(center + j)) * weights;
        }
      };
      for (Index j = 0; j < whole; j += W) {
        if constexpr (Fetch) fetch_ahead<Together * W * sizeof(Stored)>(x + Together * j);
        add(j, load<W>(w + j));
      }
      if (whole < d) add(last, last_w);
      FASTMIL_UNROLL for (int p = 0; p < Together; ++p) sums[r + p] = own[p];
    }
    sum_lanes<T, W, R>(sums, out + i);
  });
}

/// One vector is limited by memory, which is read fastest in order. But a single chain of sums in
/// narrow registers cannot keep up: there, rows of a page or more are read side by side.
template <class T, class Stored>
void score_one(const Stored* x, Index n, Index d, const T* center, const T* w, T* out) {
  if constexpr (kVectorBytes == 64) {
    score_wide<T, 1, false>(x, n, d, center, w, out);
  } else if (d * sizeof(Stored) >= 4096) {
    score_wide<T, kRowsAddedUp, false>(x, n, d, center, w, out);
  } else {
    score_wide<T, sizeof(Stored) == sizeof(Half) ? 4 : 1, true>(x, n, d, center, w, out);
  }
}

/// out[q * stride + r] = (row r of x - center) . w[q]; d >= W. On the `first` visit to these
/// rows, later ones are fetched at the pace of reading.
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
  if (j < d) step(d - W, [=](auto weights) { return keep_last<T, W>(weights, d - j); });
  T totals[Q * R];
  sum_lanes<T, W, Q * R>(sums, totals);
  FASTMIL_UNROLL for (int s = 0; s < Q * R; ++s) out[s / R * stride + s % R] = totals[s];
}

/// Several vectors are limited by loads, which blocks of R rows by Q vectors save.
template <class T, int W, int R, int Q, class Stored>
void score_rows(const Stored* x, Index n, Index d, const T* center, const T* const* w, Index m,
                T* out, Index stride) {
  cover<R>(0, n, [=](Index i, auto rows) {
    cover<Q>(0, m, [=](Index q, auto vectors) {
      score_block<T, W, decltype(rows)::value, vectors.value>(x + i * d, d, center, w + q, q == 0,
                                                              out + q * stride + i, stride);
    });
  });
}

/// All three ways add up a row's terms in the same order, and so give the same bits.
template <class T>
void scores(Rows x, const T* center, const T* const* w, Index m, T* out, Index stride) {
  if (x.borders) return sparse_scores(x, w, m, out, stride);
  with_stored<T>(x, [=](auto data) {
    constexpr int W = kLanes<T>;
    if (x.d >= 2 * W) {
      if (m == 1) return score_one<T>(data, x.n, x.d, center, w[0], out);
      return score_rows<T, W, 4, kRegisters / 8>(data, x.n, x.d, center, w, m, out, stride);
    }
    constexpr Index cached = 256;  // rows, which all vectors score before the next ones
    for (Index i = 0; i < x.n; i += cached) {
      const Index n = lesser(cached, x.n - i);
      for (Index q = 0; q < m; ++q) {
        score_narrow<T, W>(data + i * x.d, n, x.d, center, w[q], q == 0, out + q * stride + i);
      }
    }
  });
}

}  // namespace
}  // namespace fastmil
