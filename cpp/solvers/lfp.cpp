#include "solvers/lfp.hpp"

#include <cmath>

#include "runtime/dispatch.hpp"

namespace fastmil {
namespace {

template <class Array>
void grow(Array& array, Index size) {
  if (Index(array.size()) < size) array.resize(size);
}

struct Ratio {
  double value;
  double resolution;  ///< a bound on the rounding error of the value
};

template <class T>
Ratio ratio_of(const T* scores, const double* weights, const Index* top, Index k) {
  double sum = 0, magnitude = 0, total = 0;
  for (Index j = 0; j < k; ++j) {
    const double weight = weights ? weights[top[j]] : 1.0;
    sum += weight * scores[top[j]];
    magnitude += weight * std::abs(scores[top[j]]);
    total += weight;
  }
  return {sum / total, 1e-15 * double(k) * magnitude / total + 1e-300};
}

}  // namespace

template <class T>
void LfpSolver<T>::rank(const T* scores, const double* weights, Index n, Index count,
                        double value) {
  grow(top_, n);
  if (!weights) {
    grow(scratch_, 3 * n);
    kernels<T>().top_k(scores, n, count, scratch_.data(), top_.data());
    return;
  }
  grow(keys_, 4 * n);
  for (Index i = 0; i < n; ++i) keys_[i] = weights[i] * (scores[i] - value);
  kernels<double>().top_k(keys_.data(), n, count, keys_.data() + n, top_.data());
}

template <class T>
double LfpSolver<T>::solve(const T* scores, const double* weights, Index n, Index k) {
  rank(scores, nullptr, n, k, 0);
  Ratio lambda = ratio_of(scores, weights, top(), k);
  if (!weights || k == 1 || k == n) return lambda.value;
  for (;;) {
    std::swap(top_, best_);
    // Step just past lambda: a dominant weight pins it to one score, and that instance's key would
    // round to zero and never leave. Stop when lambda stops rising, as tied sets can cycle.
    rank(scores, weights, n, k, lambda.value + lambda.resolution);
    const Ratio next = ratio_of(scores, weights, top(), k);
    if (!(next.value > lambda.value)) break;
    lambda = next;
  }
  std::swap(top_, best_);
  return lambda.value;
}

template class LfpSolver<float>;
template class LfpSolver<double>;

}  // namespace fastmil
