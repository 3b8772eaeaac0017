// Products of instances and axes in bytes. The sums are exact, and so the same on every CPU.
#pragma once

#include "kernels/rows.hpp"

namespace fastmil {
namespace {

constexpr int kWords = kLanes<float>;  // groups of four bytes in a vector
using Words = Vec<std::int32_t, kWords>;

// An instance's bytes hold its rounded features plus 128, since x86 wants one factor unsigned.
#if defined(__aarch64__)
constexpr int kOffsetInProducts = 0;
#else
constexpr int kOffsetInProducts = 128;
#endif

/// Adds to each word of `sums` the four products of the bytes in the same words of x and `axes`.
/// Two products fit in 16 bits, as an axis' bytes are at most kLargestAxisByte.
template <bool Vnni>
FASTMIL_INLINE Words add_products(Words sums, Words x, Words axes) {
#if defined(__AVX512F__)
  if constexpr (Vnni) {
    // By name, so that the compiler uses it nowhere else: not all CPUs of this level have it.
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(x), "v"(axes));
    return sums;
  }
  const __m512i pairs = _mm512_maddubs_epi16((__m512i)x, (__m512i)axes);
  return sums + (Words)_mm512_madd_epi16(pairs, _mm512_set1_epi16(1));
#elif defined(__AVX2__)
  const __m256i pairs = _mm256_maddubs_epi16((__m256i)x, (__m256i)axes);
  return sums + (Words)_mm256_madd_epi16(pairs, _mm256_set1_epi16(1));
#elif defined(__aarch64__)
  const int8x16_t a = veorq_s8((int8x16_t)x, vdupq_n_s8(-128)), b = (int8x16_t)axes;
#if defined(__ARM_FEATURE_DOTPROD)
  return (Words)vdotq_s32((int32x4_t)sums, a, b);
#else
  const int16x8_t low = vmull_s8(vget_low_s8(a), vget_low_s8(b)), high = vmull_high_s8(a, b);
  return (Words)vpadalq_s16((int32x4_t)sums, vpaddq_s16(low, high));
#endif
#else
  using Signed = Vec<std::int16_t, 2 * kWords>;
  using Unsigned = Vec<std::uint16_t, 2 * kWords>;
  const Signed even = (Signed)((Unsigned)x & 255) * ((Signed)((Unsigned)axes << 8) >> 8);
  const Words pairs = (Words)(even + (Signed)((Unsigned)x >> 8) * ((Signed)axes >> 8));
  return sums + ((Words)((Vec<std::uint32_t, kWords>)pairs << 16) >> 16) + (pairs >> 16);
#endif
}

/// Stores values rounded to whole numbers from -127 to 127, plus 128.
template <class T, int W>
FASTMIL_INLINE void store_bytes(std::uint8_t* to, Vec<T, W> values) {
  values = greater(lesser(values, broadcast<W>(T(127))), broadcast<W>(T(-127)));
  const auto words = __builtin_convertvector(values + T(128.5), Vec<std::int32_t, W>);
#if defined(__AVX2__) && !defined(__AVX512F__)
  if constexpr (W == 8) {
    const __m256i all = (__m256i)words;
    const __m128i halves =
        _mm_packs_epi32(_mm256_castsi256_si128(all), _mm256_extracti128_si256(all, 1));
    return _mm_storel_epi64(reinterpret_cast<__m128i*>(to), _mm_packus_epi16(halves, halves));
  }
#endif
  store<W>(to, __builtin_convertvector(words, Vec<std::uint8_t, W>));
}

constexpr int kPanelWords = kAxesInPanel / kWords;  // the vectors that hold a word of each axis

/// Multiplies R rows of bytes by the kAxesInPanel axes from `first`. Calls use(r, products).
template <bool Vnni, int R, class Use>
FASTMIL_INLINE void multiply_panel(const std::uint8_t* bytes, const ByteAxes& axes, Index first,
                                   Use use) {
  const auto* rows = reinterpret_cast<const std::int32_t*>(bytes);
  const auto* panel = reinterpret_cast<const std::int32_t*>(axes.bytes) + first * axes.words;
  Words sums[R][kPanelWords] = {};
  for (Index j = 0; j < axes.words; ++j, panel += kAxesInPanel) {
    FASTMIL_UNROLL for (int r = 0; r < R; ++r) {
      const Words x = broadcast<kWords>(load<1>(rows + r * axes.words + j)[0]);
      FASTMIL_UNROLL for (int v = 0; v < kPanelWords; ++v) {
        sums[r][v] = add_products<Vnni>(sums[r][v], x, load<kWords>(panel + v * kWords));
      }
    }
  }
  FASTMIL_UNROLL for (int r = 0; r < R; ++r) {
    float products[kAxesInPanel];
    FASTMIL_UNROLL for (int v = 0; v < kPanelWords; ++v) {
      const Index at = first + v * kWords;
      const Words whole = sums[r][v] - kOffsetInProducts * load<kWords>(axes.sums + at);
      store<kWords>(products + v * kWords,
                    __builtin_convertvector(whole, Vec<float>) * load<kWords>(axes.factors + at));
    }
    use(r, products);
  }
}

/// Calls use(row, first, products) for each of n rows, with each panel of axes from its `first`.
template <class Use>
void multiply_bytes(const std::uint8_t* bytes, Index n, const ByteAxes& axes, Use use) {
  const auto with = [&](auto vnni) {
    for (Index first = 0; first < axes.count; first += kAxesInPanel) {
      cover<8 / kPanelWords>(0, n, [&](Index i, auto rows) {
        multiply_panel<decltype(vnni)::value, decltype(rows)::value>(
            bytes + 4 * i * axes.words, axes, first,
            [&](int r, const float* products) { use(i + r, first, products); });
      });
    }
  };
#if defined(__AVX512F__)
  if (axes.vnni) return with(Width<1>{});
#endif
  with(Width<0>{});
}

/// to[a * stride + r] = tile[r * kAxesInPanel + a]
__attribute__((noinline)) void store_turned(const float* tile, Index rows, Index count, float* to,
                                            Index stride) {
  for (Index a = 0; a < count; ++a, to += stride) {
    cover<4>(0, rows, [&](Index r, auto width) {
      constexpr int W = width.value;
      Vec<float, W> column = {};
      FASTMIL_UNROLL for (int w = 0; w < W; ++w) column[w] = tile[(r + w) * kAxesInPanel + a];
      store<W>(to + r, column);
    });
  }
}

void byte_scores(const std::uint8_t* x, Index n, const ByteAxes& axes, float* out) {
  constexpr Index line = 16;  // rows are gathered until each axis has a cache line of scores
  float tile[line][kAxesInPanel] = {};
  multiply_bytes(x, n, axes, [&](Index i, Index first, const float* products) {
    FASTMIL_UNROLL for (int a = 0; a < kAxesInPanel; a += kWords) {
      store<kWords>(tile[i % line] + a, load<kWords>(products + a));
    }
    if (i % line < line - 1 && i < n - 1) return;
    const Index count = lesser(Index{kAxesInPanel}, axes.count - first), rows = i % line + 1;
    store_turned(tile[0], rows, count, out + first * n + i + 1 - rows, n);
  });
}

template <class T>
void sketch(Rows x, const T* center, const T* scale, const ByteAxes& axes, const float* weights,
            std::uint8_t* scratch, std::uint8_t* out, float* oddness) {
  with_stored<T>(x, [&](auto row) {
    for (Index i = 0; i < x.n; ++i, row += x.d) {
      std::uint8_t* bytes = scratch + 4 * i * axes.words;
      const auto square = [=](Index j, auto width) {
        constexpr int W = width.value;
        const auto value = (load_as<T, W>(row + j) - load<W>(center + j)) * load<W>(scale + j);
        store_bytes<T, W>(bytes + j, value);
        return value * value;
      };
      oddness[i] = float(lesser(reduce(x.d, T{0}, square, plus), T(1e30)));
    }
  });
  multiply_bytes(scratch, x.n, axes, [&](Index i, Index first, const float* products) {
    Vec<float> squares = {};
    FASTMIL_UNROLL for (int a = 0; a < kAxesInPanel; a += kWords) {
      const auto values = load<kWords>(products + a);
      store_bytes<float, kWords>(out + i * axes.count + first + a, values);
      squares += values * values * load<kWords>(weights + first + a);
    }
    oddness[i] += fold<float, kWords>(squares, plus);
  });
}

}  // namespace
}  // namespace fastmil
