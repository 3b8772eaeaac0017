// Vectors of the widest size that the compiler flags allow.
//
// This header and those that include it belong to table.cpp alone. Everything has internal
// linkage and no library function is used: a symbol shared between two builds would let the linker
// hand AVX code to a CPU without it.
#pragma once

#if defined(__SSE2__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#include <type_traits>
#include <utility>

#include "kernels/table.hpp"

#define FASTMIL_INLINE inline __attribute__((always_inline))
#define FASTMIL_UNROLL _Pragma("GCC unroll 16")

namespace fastmil {
namespace {

#if defined(__AVX512F__)
constexpr int kVectorBytes = 64, kRegisters = 32;
#elif defined(__AVX2__)
constexpr int kVectorBytes = 32, kRegisters = 16;
#elif defined(__aarch64__)
constexpr int kVectorBytes = 16, kRegisters = 32;
#else
constexpr int kVectorBytes = 16, kRegisters = 16;
#endif

template <class T>
constexpr int kLanes = kVectorBytes / sizeof(T);

template <class T, int W>
struct VectorType {
  typedef T type __attribute__((vector_size(W * sizeof(T))));
  typedef T unaligned __attribute__((vector_size(W * sizeof(T)), aligned(1), may_alias));
};

template <class T, int W = kLanes<T>>
using Vec = typename VectorType<T, W>::type;

/// The bits of an IEEE float16.
using Half = std::uint16_t;

template <int W, class T>
FASTMIL_INLINE Vec<T, W> load(const T* from) {
  return *reinterpret_cast<const typename VectorType<T, W>::unaligned*>(from);
}

template <int W, class T>
FASTMIL_INLINE void store(T* to, Vec<T, W> v) {
  *reinterpret_cast<typename VectorType<T, W>::unaligned*>(to) = v;
}

template <int W, class T>
FASTMIL_INLINE Vec<T, W> broadcast(T value) {
  return value - Vec<T, W>{};
}

/// Finite float16 values as floats.
template <int W>
FASTMIL_INLINE Vec<float, W> widen(Vec<Half, W> v) {
#if defined(__AVX512F__)
  if constexpr (W == 16) return _mm512_maskz_cvtph_ps(0xffff, (__m256i)v);
#endif
#if defined(__F16C__)
  if constexpr (W == 8) return _mm256_cvtph_ps((__m128i)v);
#endif
#if defined(__aarch64__)
  if constexpr (W == 4) return (Vec<float, W>)vcvt_f32_f16((float16x4_t)v);
#endif
  using Bits = Vec<std::uint32_t, W>;
  const Bits bits = __builtin_convertvector(v, Bits);
  const auto magnitude = (Vec<float, W>)((bits & 0x7fff) << 13) * 0x1p112f;  // rebiases
  return (Vec<float, W>)((Bits)magnitude | (bits & 0x8000) << 16);
}

template <class T, int W, class Stored>
FASTMIL_INLINE Vec<T, W> load_as(const Stored* from) {
  if constexpr (sizeof(Stored) == sizeof(Half)) {
    return __builtin_convertvector(widen<W>(load<W>(from)), Vec<T, W>);
  } else {
    return __builtin_convertvector(load<W>(from), Vec<T, W>);
  }
}

/// a / b, to an error of a few units in the last place. Dividing wide vectors is slow, so there a
/// rough reciprocal is refined by a step of Newton's method.
template <class T>
FASTMIL_INLINE Vec<T> divide(Vec<T> a, Vec<T> b) {
#if defined(__AVX512F__)
  if constexpr (sizeof(T) == sizeof(float)) {
    const Vec<T> rough = _mm512_maskz_rcp14_ps(0xffff, b);
    return a * rough * (2 - b * rough);
  }
#endif
  return a / b;
}

constexpr auto plus = [](auto a, auto b) { return a + b; };
constexpr auto lesser = [](auto a, auto b) { return a < b ? a : b; };
constexpr auto greater = [](auto a, auto b) { return a > b ? a : b; };

/// Combines the lanes of a vector, half against half.
template <class T, int W, class Combine>
FASTMIL_INLINE T fold(Vec<T, W> v, Combine combine) {
  if constexpr (W == 2) {
    return combine(v[0], v[1]);
  } else if constexpr (W == 1) {
    return v[0];
  } else {
    const union {
      Vec<T, W> whole;
      Vec<T, W / 2> half[2];
    } parts{v};
    return fold<T, W / 2>(combine(parts.half[0], parts.half[1]), combine);
  }
}

/// Every other lane of a and then of b, from lane First.
template <int First, class V, int... Lane>
FASTMIL_INLINE V alternate(V a, V b, std::integer_sequence<int, Lane...>) {
#if defined(__clang__)
  return __builtin_shufflevector(a, b, (2 * Lane + First)...);
#else
  return __builtin_shuffle(a, b, decltype(a < b){(2 * Lane + First)...});
#endif
}

/// Adds neighbouring lanes of Count vectors until N sums are left, and stores those. With N = Count
/// that folds each vector, in a third of the steps, and in an order that does not depend on N.
template <class T, int W, int N, int Count = N>
FASTMIL_INLINE void sum_lanes(const Vec<T, W>* v, T* out) {
  if constexpr (W * Count == N) {
    FASTMIL_UNROLL for (int i = 0; i < Count; ++i) store<W>(out + i * W, v[i]);
#if defined(__AVX2__)
  } else if constexpr (sizeof(T) == sizeof(float) && W == 8 && N == 8 && Count == 8) {
    // The same sums, by shuffles that stay within a half of the register until the last.
    const auto pairs = [](__m256 a, __m256 b) {
      return _mm256_shuffle_ps(a, b, 0x88) + _mm256_shuffle_ps(a, b, 0xdd);
    };
    const __m256 first = pairs(pairs(v[0], v[1]), pairs(v[2], v[3]));
    const __m256 last = pairs(pairs(v[4], v[5]), pairs(v[6], v[7]));
    store<W>(out, _mm256_blend_ps(first, last, 0xf0) + _mm256_permute2f128_ps(first, last, 0x21));
#endif
  } else if constexpr (Count == 1) {
    const union {
      Vec<T, W> whole;
      Vec<T, W / 2> half[2];
    } parts{v[0]};
    sum_lanes<T, W / 2, N, 2>(parts.half, out);
  } else {
    constexpr std::make_integer_sequence<int, W> lanes;
    Vec<T, W> next[Count / 2];
    FASTMIL_UNROLL for (int i = 0; i < Count; i += 2) {
      next[i / 2] = alternate<0>(v[i], v[i + 1], lanes) + alternate<1>(v[i], v[i + 1], lanes);
    }
    sum_lanes<T, W, N, Count / 2>(next, out);
  }
}

template <int W>
struct Width {
  static constexpr int value = W;
};

/// Covers [begin, end) with calls of body(position, Width), on ever narrower vectors.
template <int W, class Body>
FASTMIL_INLINE void cover(Index begin, Index end, Body body) {
  for (; begin + W <= end; begin += W) body(begin, Width<W>{});
  if constexpr (W > 1) {
    if (begin < end) cover<W / 2>(begin, end, body);
  }
}

}  // namespace
}  // namespace fastmil
