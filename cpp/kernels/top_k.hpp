// Selection of the k largest scores (the top instances of eq. 2), in linear time.
#pragma once

#include "kernels/vectors.hpp"

namespace fastmil {
namespace {

/// The k-th largest of n values, by a quickselect without branches on the data.
/// `scratch` has room for 3 n values and may start with `values`.
template <class T>
T kth_largest(const T* values, Index n, Index k, T* scratch) {
  T *above = scratch + n, *below = scratch + 2 * n, *spare = scratch;
  for (std::uint64_t state = 1;;) {
    state = state * 6364136223846793005u + 1442695040888963407u;
    const T a = values[0], b = values[n - 1], c = values[(state >> 33) % std::uint64_t(n)];
    const T pivot = n < 16 ? c : greater(lesser(a, b), lesser(greater(a, b), c));
    Index n_above = 0, n_below = 0;
    for (Index i = 0; i < n; ++i) {
      const T value = values[i];
      above[n_above] = below[n_below] = value;
      n_above += value > pivot;
      n_below += value < pivot;
    }
    if (k > n_above && k <= n - n_below) return pivot;
    const bool up = k <= n_above;
    if (!up) k -= n - n_below;
    n = up ? n_above : n_below;
    T*& side = up ? above : below;
    T* kept = side;
    side = spare;
    values = spare = kept;
  }
}

/// A value that at least k values reach, and not many more: the k-th largest of the maxima of
/// `groups` interleaved groups.
template <class T>
T top_k_threshold(const T* values, Index n, Index k, Index groups, T* scratch) {
  constexpr int W = kLanes<T>;
  for (Index g = 0; g < groups; g += W) {
    auto high = load<W>(values + g);
    for (Index i = g + groups; i + W <= n; i += groups) high = greater(high, load<W>(values + i));
    store<W>(scratch + g, high);
  }
  return kth_largest(scratch, groups, k, scratch);
}

/// The same for a k that is a large share of n, by bisection. Mostly, exactly k reach it.
template <class T>
T bisected_threshold(const T* values, Index n, Index k) {
  T low = smallest(values, n), high = largest(values, n);
  for (int step = 0; step < 14; ++step) {
    const T middle = low / 2 + high / 2;
    const auto reaches = [=](Index i, auto width) {
      constexpr int W = width.value;
      return load<W>(values + i) >= middle ? broadcast<W>(T{1}) : Vec<T, W>{};
    };
    const Index count = Index(reduce(n, T{0}, reaches, plus));
    low = count >= k ? middle : low;
    high = count >= k ? high : middle;
    if (count == k) break;
  }
  return low;
}

/// Lists the positions whose value is not below the threshold, and returns their number.
template <class T>
Index positions_reaching(const T* values, Index n, T threshold, Index* positions) {
  constexpr int W = kLanes<T>;
  Index count = 0;
  for (Index i = 0; i < n; i += W) {
    if (i + W <= n && fold<T, W>(load<W>(values + i), greater) < threshold) continue;
    for (Index j = i, end = lesser(i + W, n); j < end; ++j) {
      positions[count] = j;
      count += !(values[j] < threshold);
    }
  }
  return count;
}

/// Skips ahead in long steps, and then in short ones.
template <class T>
Index first_largest(const T* values, Index n) {
  constexpr int W = kLanes<T>;
  const T high = largest(values, n);
  Index i = 0;
  while (i + 8 * W < n && largest(values + i, 8 * W) < high) i += 8 * W;
  while (i + W < n && fold<T, W>(load<W>(values + i), greater) < high) i += W;
  while (i + 1 < n && values[i] < high) ++i;
  return i;
}

template <class T>
void top_k(const T* values, Index n, Index k, T* scratch, Index* top) {
  constexpr int W = kLanes<T>;
  const Index groups = (2 * k + W - 1) / W * W;
  Index count = n;
  if (k == 1) {
    top[0] = first_largest(values, n);
    return;
  }
  if (4 * groups <= n) {
    count = positions_reaching(values, n, top_k_threshold(values, n, k, groups, scratch), top);
  } else if (k < n && n >= 2 * W && n <= 1 << 24) {  // a float counts that far
    count = positions_reaching(values, n, bisected_threshold(values, n, k), top);
  } else {
    for (Index i = 0; i < n; ++i) top[i] = i;
  }
  if (count <= k) return;
  for (Index i = 0; i < count; ++i) scratch[i] = values[top[i]];
  const T threshold = kth_largest(scratch, count, k, scratch);
  Index ties = k;
  for (Index i = 0; i < count; ++i) ties -= values[top[i]] > threshold;
  for (Index i = 0, kept = 0; i < count; ++i) {
    const T value = values[top[i]];
    const bool tie = (value == threshold) & (ties > 0);
    top[kept] = top[i];
    kept += (value > threshold) | tie;
    ties -= tie;
  }
}

}  // namespace
}  // namespace fastmil
