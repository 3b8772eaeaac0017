#include "runtime/dispatch.hpp"

#include <cstdlib>
#include <stdexcept>
#include <string>

namespace fastmil {

std::vector<const KernelTable*> supported_tables() {
  std::vector<const KernelTable*> tables{&kernels_baseline};
#if defined(FASTMIL_X86_LEVELS)
  // These checks include the operating system's support. Every CPU with AVX2 has F16C.
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    tables.push_back(&kernels_avx2);
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl")) {
      tables.push_back(&kernels_avx512);
    }
  }
#endif
  return tables;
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
