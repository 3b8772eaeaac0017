// Loops over one or two plain arrays.
#pragma once

#include "kernels/simd.hpp"

namespace fastmil {
namespace {

/// Combines term(position, Width) over [0, n), in four chains to hide the latency.
template <class T, class Term, class Combine>
FASTMIL_INLINE T reduce(Index n, T neutral, Term term, Combine combine) {
  constexpr int W = kLanes<T>;
  Vec<T> a = broadcast<W>(neutral), b = a, c = a, d = a;
  Index i = 0;
  for (; i + 4 * W <= n; i += 4 * W) {
    a = combine(a, term(i, Width<W>{}));
    b = combine(b, term(i + W, Width<W>{}));
    c = combine(c, term(i + 2 * W, Width<W>{}));
    d = combine(d, term(i + 3 * W, Width<W>{}));
  }
  for (; i + W <= n; i += W) a = combine(a, term(i, Width<W>{}));
  T result = fold<T, W>(combine(combine(a, b), combine(c, d)), combine);
  cover<W / 2>(i, n, [&](Index j, auto width) {
    result = combine(result, fold<T, width.value>(term(j, width), combine));
  });
  return result;
}

/// The first largest of term(position, Width) over [0, n).
template <class Term>
FASTMIL_INLINE Peak peak(Index n, Term term) {
  constexpr int W = kLanes<double>;
  constexpr double lowest = -__builtin_inf();
  // Each lane notes the position of the vector that gave its best, in two chains.
  Vec<double> best[2] = {broadcast<W>(lowest), broadcast<W>(lowest)}, where[2] = {}, here = {};
  Index i = 0;
  for (; i + 2 * W <= n; i += 2 * W, here += 2 * W) {
    FASTMIL_UNROLL for (int c = 0; c < 2; ++c) {
      const Vec<double> value = term(i + c * W, Width<W>{});
      where[c] = value > best[c] ? here : where[c];
      best[c] = greater(value, best[c]);
    }
  }
  static constexpr double lane[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  const double top = fold<double, W>(greater(best[0], best[1]), greater);
  const auto place = [&](int c) {
    return best[c] == top ? where[c] + load<W>(lane + c * W) : broadcast<W>(-lowest);
  };
  Peak result{top, Index(fold<double, W>(lesser(place(0), place(1)), lesser))};
  cover<W>(i, n, [&](Index j, auto width) {
    const auto value = term(j, width);
    for (int l = 0; l < width.value; ++l) {
      if (value[l] > result.value) result = {value[l], j + l};
    }
  });
  return result;
}

template <class T>
T dot(const T* a, const T* b, Index n) {
  const auto term = [=](Index i, auto w) { return load<w.value>(a + i) * load<w.value>(b + i); };
  return reduce(n, T{0}, term, plus);
}

template <class T>
T smallest(const T* values, Index n) {
  return reduce(n, values[0], [=](Index i, auto w) { return load<w.value>(values + i); }, lesser);
}

template <class T>
T largest(const T* values, Index n) {
  return reduce(n, values[0], [=](Index i, auto w) { return load<w.value>(values + i); }, greater);
}

template <class T>
void axpy(T a, const T* x, T* y, Index n) {
  cover<kLanes<T>>(0, n, [=](Index i, auto width) {
    constexpr int W = width.value;
    store<W>(y + i, load<W>(y + i) + a * load<W>(x + i));
  });
}

template <class T>
void column_min(const T* values, Index n, Index m, Index stride, T* best) {
  cover<kLanes<T>>(0, m, [=](Index j, auto width) {
    constexpr int W = width.value;
    auto low = load<W>(best + j);
    for (Index i = 0; i < n; ++i) low = lesser(low, load<W>(values + i * stride + j));
    store<W>(best + j, low);
  });
}

}  // namespace
}  // namespace fastmil
