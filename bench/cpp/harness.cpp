#include "harness.hpp"

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <random>

#if defined(__linux__)
#include <sys/mman.h>
#endif

#include "runtime/dispatch.hpp"

namespace fastmil::bench {
namespace {

bool quick = false;
double flops_a_second;
Buffer<char> stream;
volatile float sink;
std::mt19937_64 engine;

constexpr Index kFmaSteps = 1 << 22;
constexpr int kChains = 12, kStreams = 4;

template <class Vec>
struct Loops {
  static constexpr Index Bytes = sizeof(Vec);

  /// Independent chains of multiply-adds. Returns their flops.
  static inline __attribute__((always_inline)) double multiply() {
    const Vec factor = Vec{} + (sink * 0 + 0.999f);
    Vec sums[kChains];
    for (int c = 0; c < kChains; ++c) sums[c] = factor * float(c);
    for (Index step = 0; step < kFmaSteps; ++step) {
      _Pragma("GCC unroll 16") for (int c = 0; c < kChains; ++c) sums[c] =
          sums[c] * factor + factor;
    }
    for (int c = 1; c < kChains; ++c) sums[0] += sums[c];
    sink = sums[0][0];
    return 2.0 * kFmaSteps * kChains * Bytes / sizeof(float);
  }

  /// Sums the buffer as one stream, or as several: machines differ in which is faster.
  static inline __attribute__((always_inline)) void read(const Buffer<char>& buffer, bool several) {
    const auto* values = reinterpret_cast<const Vec*>(buffer.data());
    const Index n = buffer.size() / Bytes / kStreams;
    const Index step = several ? 1 : kStreams, apart = several ? n : 1;
    Vec sums[kStreams] = {};
    for (Index i = 0; i < n; ++i) {
      for (int s = 0; s < kStreams; ++s) sums[s] += values[i * step + s * apart];
    }
    sink = (sums[0] + sums[1] + sums[2] + sums[3])[0];
  }
};

struct Level {
  double (*multiply)();
  void (*read)(const Buffer<char>&, bool);
};

#define FASTMIL_LEVEL(name, bytes, ...)                                             \
  typedef float name##_vector __attribute__((vector_size(bytes)));                  \
  __VA_ARGS__ double multiply_##name() { return Loops<name##_vector>::multiply(); } \
  __VA_ARGS__ void read_##name(const Buffer<char>& buffer, bool several) {          \
    Loops<name##_vector>::read(buffer, several);                                    \
  }                                                                                 \
  constexpr Level name { multiply_##name, read_##name }

FASTMIL_LEVEL(baseline, 16, );
#if defined(__x86_64__)
FASTMIL_LEVEL(avx2, 32, __attribute__((target("avx2,fma"))));
FASTMIL_LEVEL(avx512, 64, __attribute__((target("avx512f"))));
#endif

Level active_level() {
#if defined(__x86_64__)
  if (std::strcmp(active_table().name, "avx2") == 0) return avx2;
  if (std::strcmp(active_table().name, "avx512") == 0) return avx512;
#endif
  return baseline;
}

double seconds(const std::function<void()>& work) {
  const auto begin = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - begin).count();
}

/// Zeros on huge pages, which numpy too asks for when an array is large.
Buffer<char> allocate(Index bytes) {
  Buffer<char> buffer;
  buffer.reserve(bytes);
#if defined(__linux__)
  const auto page = reinterpret_cast<std::uintptr_t>(buffer.data()) & ~std::uintptr_t{4095};
  madvise(reinterpret_cast<void*>(page), bytes, MADV_HUGEPAGE);
#endif
  buffer.resize(bytes);
  return buffer;
}

/// Bytes a second of one streaming read, in the faster of the two ways.
double read_rate() {
  const auto time = [](bool several) {
    return seconds([=] { active_level().read(stream, several); });
  };
  return double(stream.size()) / std::min(time(false), time(true));
}

Block make_block(const Buffer<char>& values, Index n, Index d, Index mean_size, Storage storage) {
  std::vector<Index> list;
  for (Index left = n; left > 0; left -= list.back()) {
    list.push_back(std::min(left, Index(1 + engine() % (2 * mean_size - 1))));
  }
  const Indices sizes = Eigen::Map<Indices>(list.data(), list.size());
  return {{values.data(), storage, n, d},
          offsets_of(sizes).head(sizes.size()),
          sizes,
          Vector::Ones(d),
          Vector::Ones(d)};
}

}  // namespace

void start(int argc, char** argv) {
  quick = argc == 2 && std::strcmp(argv[1], "--quick") == 0;
  if (argc > 1 && !quick) {
    std::fprintf(stderr, "usage: [FASTMIL_ISA=level] %s [--quick]\n", argv[0]);
    std::exit(2);
  }
  const Level level = active_level();
  flops_a_second = level.multiply() / best_time(level.multiply);
  stream = allocate(scaled(Index{1} << 29));
  for (std::size_t at = 0; at < stream.size(); at += 4096)
    stream[at] = char(engine());  // no two pages alike, which a hypervisor could merge
  std::printf("| %s, one thread | ms | Rate | Of %.0f GB/s, or of %.0f GFLOP/s in float32 |\n",
              active_table().name, read_rate() / 1e9, flops_a_second / 1e9);
  std::printf("| --- | --- | --- | --- |\n");
}

Index scaled(Index size) { return quick ? std::max<Index>(size / 64, 8) : size; }

double best_time(const std::function<void()>& work) {
  double best = 1e300, total = 0;
  for (int run = 0; run < (quick ? 1 : 7) && total < 3; ++run) {
    const double time = seconds(work);
    best = std::min(best, time);
    total += time;
  }
  return best;
}

// Bandwidth is shared with other machines' work, so each run is set against a read just before it.
void report_bytes(const std::string& name, double bytes, const std::function<void()>& work) {
  std::vector<std::pair<double, double>> runs;  // share, time
  for (double total = 0; runs.size() < (quick ? 1u : 15u) && total < 3;
       total += runs.back().second) {
    const double rate = read_rate(), time = seconds(work);
    runs.emplace_back(bytes / time / rate, time);
  }
  std::sort(runs.begin(), runs.end());
  const auto [share, time] = runs[runs.size() / 2];
  std::printf("| %s | %.1f | %.1f GB/s | %.0f%% |\n", name.c_str(), 1e3 * time, bytes / time / 1e9,
              100 * share);
}

void report_flops(const std::string& name, double flops, Storage storage,
                  const std::function<void()>& work) {
  const double time = best_time(work);
  const double peak = flops_a_second / (storage == Storage::float64 ? 2 : 1);
  std::printf("| %s | %.1f | %.0f GFLOP/s | %.0f%% |\n", name.c_str(), 1e3 * time,
              flops / time / 1e9, 100 * flops / time / peak);
}

Matrix random_matrix(Index rows, Index columns) {
  return Matrix::NullaryExpr(rows, columns, [] { return double(engine() >> 11) * 0x1p-53; });
}

RaggedBags::RaggedBags(Index n, Index d, Index mean_size, Storage storage)
    : width_(storage == Storage::float16   ? 2
             : storage == Storage::float32 ? 4
                                           : 8),
      values_(allocate(round_up(n * d * width_, 8))),
      block_(make_block(values_, n, d, mean_size, storage)) {
  // The exponent of one over a random mantissa, for as many values as fit a word.
  const auto [one, mantissa] = width_ == 2   ? std::pair(0x3c003c003c003c00u, 0x03ff03ff03ff03ffu)
                               : width_ == 4 ? std::pair(0x3f8000003f800000u, 0x007fffff007fffffu)
                                             : std::pair(0x3ff0000000000000u, 0x000fffffffffffffu);
  for (std::size_t at = 0; at < values_.size(); at += 8) {
    const std::uint64_t word = one | (engine() & mantissa);
    std::memcpy(&values_[at], &word, 8);
  }
}

}  // namespace fastmil::bench
