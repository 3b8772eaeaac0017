// The array types of the portable code.
#pragma once

#include <Eigen/Core>
#include <Eigen/SparseCore>
#include <new>
#include <stdexcept>
#include <vector>

#include "kernels/table.hpp"

namespace fastmil {

template <class T>
using MatrixOf = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
template <class T>
using VectorOf = Eigen::Matrix<T, Eigen::Dynamic, 1>;

using Matrix = MatrixOf<double>;
using Vector = VectorOf<double>;
using Indices = VectorOf<Index>;
using SparseMatrix = Eigen::SparseMatrix<double, Eigen::RowMajor>;

template <class Array>
using View = Eigen::Ref<const Array>;

/// Aligns to a cache line, so that no vector load straddles two.
template <class T>
struct LineAllocator {
  using value_type = T;
  static constexpr std::align_val_t line{64};

  LineAllocator() = default;
  template <class U>
  LineAllocator(const LineAllocator<U>&) {}
  T* allocate(std::size_t n) { return static_cast<T*>(::operator new(n * sizeof(T), line)); }
  void deallocate(T* p, std::size_t) { ::operator delete(p, line); }
  bool operator==(const LineAllocator&) const { return true; }
  bool operator!=(const LineAllocator&) const { return false; }
};

template <class T>
using Buffer = std::vector<T, LineAllocator<T>>;

template <class T, class Expression>
Buffer<T> to_buffer(const Expression& values) {
  Buffer<T> buffer(values.size());
  Eigen::Map<VectorOf<T>>(buffer.data(), values.size()) = values.template cast<T>();
  return buffer;
}

inline Index round_up(Index n, Index multiple) { return (n + multiple - 1) / multiple * multiple; }

/// Guards every entry to the core against sizes that do not belong together.
inline void require(bool condition, const char* message) {
  if (!condition) throw std::invalid_argument(message);
}

}  // namespace fastmil
