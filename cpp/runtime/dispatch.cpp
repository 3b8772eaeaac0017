#include "runtime/dispatch.hpp"

#if defined(FASTMIL_X86_LEVELS)
#include <cpuid.h>
#endif

#include <cstdlib>
#include <stdexcept>
#include <string>

namespace fastmil {

std::vector<const KernelTable*> supported_tables() {
  std::vector<const KernelTable*> tables{&kernels_baseline};
#if defined(FASTMIL_X86_LEVELS)
  // __builtin_cpu_supports needs a runtime library that Clang does not link on Windows.
  const auto has = [](unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; };
  unsigned a, b, c, d, saved;
  if (!__get_cpuid(1, &a, &b, &c, &d) || !has(c, bit_OSXSAVE | bit_AVX | bit_FMA | bit_F16C))
    return tables;
  // The registers that the system saves between threads.
  constexpr unsigned ymm = 0x06, zmm = 0xe6;
  __asm__("xgetbv" : "=a"(saved), "=d"(d) : "c"(0));
  if (!__get_cpuid_count(7, 0, &a, &b, &c, &d) || !has(b, bit_AVX2) || !has(saved, ymm))
    return tables;
  tables.push_back(&kernels_avx2);
  if (has(b, bit_AVX512F | bit_AVX512DQ | bit_AVX512BW | bit_AVX512VL) && has(saved, zmm))
    tables.push_back(&kernels_avx512);
#endif
  return tables;
}

bool has_vnni() {
#if defined(FASTMIL_X86_LEVELS)
  static const bool found = [] {
    unsigned a, b, c, d;
    return __get_cpuid_count(7, 0, &a, &b, &c, &d) && (c & bit_AVX512VNNI);
  }();
  return found;
#else
  return false;
#endif
}

namespace {

const KernelTable& choose_table() {
  const auto tables = supported_tables();
  const char* forced = std::getenv("FASTMIL_ISA");
  if (!forced || !*forced) return *tables.back();
  std::string names;
  for (const KernelTable* table : tables) {
    if (std::string(forced) == table->name) return *table;
    names += (names.empty() ? "" : ", ") + std::string(table->name);
  }
  throw std::invalid_argument("FASTMIL_ISA is '" + std::string(forced) +
                              "', but this CPU runs only: " + names);
}

}  // namespace

const KernelTable& active_table() {
  static const KernelTable& table = choose_table();
  return table;
}

}  // namespace fastmil
