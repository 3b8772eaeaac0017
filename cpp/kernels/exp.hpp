// exp for arguments of at most zero, and the loops that turn distances into kernel values.
#pragma once

#include "kernels/vectors.hpp"

namespace fastmil {
namespace {

template <class T>
struct ExpConstants;

// Below `floor` the result is zero, early enough that later products do not become denormal.
template <>
struct ExpConstants<float> {
  using Bits = std::uint32_t;
  static constexpr int mantissa = 23, degree = 6;
  static constexpr float floor = -60, rounder = 0x1.8p23f;
};

template <>
struct ExpConstants<double> {
  using Bits = std::uint64_t;
  static constexpr int mantissa = 52, degree = 12;
  static constexpr double floor = -600, rounder = 0x1.8p52;
};

constexpr double kLn2 = 0.6931471805599453;

/// The coefficient of r^n in the series of 2^r.
constexpr double coefficient_of(int n) { return n == 0 ? 1 : coefficient_of(n - 1) * kLn2 / n; }

/// The terms of that series from r^Power on, divided by r^Power.
template <class T, int W, int Power>
FASTMIL_INLINE Vec<T, W> exp_series(Vec<T, W> r) {
  constexpr T coefficient = T(coefficient_of(Power));
  if constexpr (Power == ExpConstants<T>::degree) {
    return broadcast<W>(coefficient);
  } else {
    return exp_series<T, W, Power + 1>(r) * r + coefficient;
  }
}

/// exp(-gamma * x) for x >= 0, as 2^n 2^r with |r| <= 1 / 2. The error is a few units in the last
/// place, beside that of rounding gamma.
template <class T, int W>
FASTMIL_INLINE Vec<T, W> decayed(Vec<T, W> x, T gamma) {
  using C = ExpConstants<T>;
  using Bits = Vec<typename C::Bits, W>;
  const T rate = T(gamma * (-1 / kLn2));
  const Vec<T, W> rounded = x * rate + C::rounder;  // n sits in the low bits
  const Vec<T, W> n = rounded - C::rounder;
  const Vec<T, W> series = exp_series<T, W, 0>(x * rate - n);
  const auto result = (Vec<T, W>)((Bits)series + ((Bits)rounded << C::mantissa));
  return n > T(C::floor / kLn2) ? result : Vec<T, W>{};
}

template <class T>
void decay(T* values, Index n, T gamma, bool root) {
  if (root) {
    for (Index i = 0; i < n; ++i) {
      values[i] =
          sizeof(T) == 4 ? T(__builtin_sqrtf(float(values[i]))) : T(__builtin_sqrt(values[i]));
    }
  }
  cover<kLanes<T>>(0, n, [=](Index i, auto width) {
    constexpr int W = width.value;
    store<W>(values + i, decayed<T, W>(load<W>(values + i), gamma));
  });
}

template <class T>
T decay_sum(const T* values, const T* weights, Index n, T gamma, T shift) {
  const auto term = [=](Index i, auto width) {
    constexpr int W = width.value;
    return load<W>(weights + i) * decayed<T, W>(load<W>(values + i) - shift, gamma);
  };
  return reduce(n, T{0}, term, plus);
}

}  // namespace
}  // namespace fastmil
