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
  static constexpr float ln2_high = 0x1.62e4p-1f, ln2_low = 0x1.7f7d1cp-20f;
};

template <>
struct ExpConstants<double> {
  using Bits = std::uint64_t;
  static constexpr int mantissa = 52, degree = 12;
  static constexpr double floor = -600, rounder = 0x1.8p52;
  static constexpr double ln2_high = 0x1.62e42feep-1, ln2_low = 0x1.a39ef35793c76p-33;
};

constexpr double inverse_factorial(int n) { return n < 2 ? 1 : inverse_factorial(n - 1) / n; }

/// The terms of exp's series from r^Power on, divided by r^Power.
template <class T, int W, int Power>
FASTMIL_INLINE Vec<T, W> exp_series(Vec<T, W> r) {
  constexpr T coefficient = T(inverse_factorial(Power));
  if constexpr (Power == ExpConstants<T>::degree) {
    return broadcast<W>(coefficient);
  } else {
    return exp_series<T, W, Power + 1>(r) * r + coefficient;
  }
}

/// exp(x) = 2^n exp(r) with |r| <= ln(2) / 2, to a few units in the last place.
template <class T, int W>
FASTMIL_INLINE Vec<T, W> exp_negative(Vec<T, W> x) {
  using C = ExpConstants<T>;
  using Bits = Vec<typename C::Bits, W>;
  const Vec<T, W> rounded = x * T(1.4426950408889634) + C::rounder;  // n sits in the low bits
  const Vec<T, W> n = rounded - C::rounder;
  const Vec<T, W> series = exp_series<T, W, 0>(x - n * C::ln2_high - n * C::ln2_low);
  const auto result = (Vec<T, W>)((Bits)series + ((Bits)rounded << C::mantissa));
  return x > C::floor ? result : Vec<T, W>{};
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
    store<W>(values + i, exp_negative<T, W>(-gamma * load<W>(values + i)));
  });
}

template <class T>
T decay_sum(const T* values, const T* weights, Index n, T gamma, T shift) {
  const auto term = [=](Index i, auto width) {
    constexpr int W = width.value;
    return load<W>(weights + i) * exp_negative<T, W>(gamma * (shift - load<W>(values + i)));
  };
  return reduce(n, T{0}, term, plus);
}

}  // namespace
}  // namespace fastmil
