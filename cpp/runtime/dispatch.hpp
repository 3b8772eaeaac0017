// Chooses the kernels for this CPU, once.
#pragma once

#include <type_traits>
#include <vector>

#include "kernels/table.hpp"

namespace fastmil {

/// The levels that this CPU can run, slowest first.
std::vector<const KernelTable*> supported_tables();

/// Whether the CPU has AVX-512's products of bytes, which only the level avx512 uses.
bool has_vnni();

/// The fastest supported level, or the one that the variable FASTMIL_ISA names.
const KernelTable& active_table();

template <class T>
const Kernels<T>& kernels() {
  if constexpr (std::is_same_v<T, float>) {
    return active_table().f32;
  } else {
    return active_table().f64;
  }
}

inline const SolverKernels& solver_kernels() { return active_table().solver; }

}  // namespace fastmil
