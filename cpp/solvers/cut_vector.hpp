// The features of one cut of the bundle method, dense or sparse.
#pragma once

#include "runtime/arrays.hpp"
#include "runtime/dispatch.hpp"

namespace fastmil {

/// The dense vectors that it meets must be padded with zeros to `padded(d)` values.
class CutVector {
 public:
  static Index padded(Index d) { return round_up(d, 8); }  ///< whole cache lines

  CutVector(const double* values, Index d) : sparse_(false), values_(padded(d)) {
    std::copy_n(values, d, values_.begin());
  }

  CutVector(const View<Matrix>& rows, Index row) : CutVector(rows.row(row).data(), rows.cols()) {}

  CutVector(const SparseMatrix& rows, Index row) : sparse_(true) {
    const Index first = rows.outerIndexPtr()[row], last = rows.outerIndexPtr()[row + 1];
    values_.assign(rows.valuePtr() + first, rows.valuePtr() + last);
    columns_.assign(rows.innerIndexPtr() + first, rows.innerIndexPtr() + last);
  }

  bool sparse() const { return sparse_; }
  Index size() const { return values_.size(); }
  Index column(Index at) const { return sparse_ ? columns_[at] : at; }
  double value(Index at) const { return values_[at]; }

  double dot(const double* w) const {
    if (!sparse_) return kernels<double>().dot(w, values_.data(), size());
    double sum = 0;
    for (Index at = 0; at < size(); ++at) sum += values_[at] * w[columns_[at]];
    return sum;
  }

  /// With a cut of the same kind.
  double dot(const CutVector& other) const {
    if (!sparse_) return dot(other.values_.data());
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
    if (!sparse_) return kernels<double>().axpy(factor, values_.data(), w, size());
    for (Index at = 0; at < size(); ++at) w[columns_[at]] += factor * values_[at];
  }

 private:
  bool sparse_;
  Buffer<double> values_;
  std::vector<std::int32_t> columns_;
};

}  // namespace fastmil
