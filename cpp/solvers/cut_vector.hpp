// The features of one cut of the bundle method, dense or sparse.
#pragma once

#include "runtime/arrays.hpp"
#include "runtime/dispatch.hpp"

namespace fastmil {

/// The dense vectors that it meets must be padded with zeros to `padded(d)` values.
class CutVector {
 public:
  static Index padded(Index d) { return round_up(d, 8); }  ///< whole cache lines

  CutVector(const double* values, Index d) : values_(padded(d)), size_(padded(d)) {
    std::copy_n(values, d, values_.begin());
  }

  /// Without a copy: the values must outlive it, and it may meet only cuts of its own kind.
  static CutVector borrowing(const double* values, Index d) {
    CutVector cut(values, 0);
    cut.borrowed_ = values;
    cut.size_ = d;
    return cut;
  }

  CutVector(const View<Matrix>& rows, Index row) : CutVector(rows.row(row).data(), rows.cols()) {}

  CutVector(const SparseMatrix& rows, Index row) : sparse_(true) {
    const Index first = rows.outerIndexPtr()[row], last = rows.outerIndexPtr()[row + 1];
    values_.assign(rows.valuePtr() + first, rows.valuePtr() + last);
    columns_.assign(rows.innerIndexPtr() + first, rows.innerIndexPtr() + last);
    size_ = last - first;
  }

  bool sparse() const { return sparse_; }
  Index size() const { return size_; }
  const double* values() const { return borrowed_ ? borrowed_ : values_.data(); }

  double dot(const double* w) const {
    if (!sparse_) return kernels<double>().dot(w, values(), size());
    double sum = 0;
    for (Index at = 0; at < size(); ++at) sum += values_[at] * w[columns_[at]];
    return sum;
  }

  /// With a cut of the same kind.
  double dot(const CutVector& other) const {
    if (!sparse_) return dot(other.values());
    double sum = 0;
    for (Index a = 0, b = 0; a < size() && b < other.size();) {
      const std::int32_t own = columns_[a], theirs = other.columns_[b];
      if (own == theirs) sum += values_[a] * other.values_[b];
      a += own <= theirs;
      b += theirs <= own;
    }
    return sum;
  }

  /// w += factor * this.
  void add_to(double* w, double factor) const {
    if (!sparse_) return kernels<double>().axpy(factor, values(), w, size());
    for (Index at = 0; at < size(); ++at) w[columns_[at]] += factor * values_[at];
  }

 private:
  bool sparse_ = false;
  Buffer<double> values_;
  Index size_ = 0;
  const double* borrowed_ = nullptr;
  std::vector<std::int32_t> columns_;
};

}  // namespace fastmil
