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
