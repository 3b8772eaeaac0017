// The border between portable code and the code compiled once for each instruction set.
//
// Only pointers and sizes cross it. Matrices are row-major, `n` counts instances, `d` features and
// `m` the vectors that instances are compared with. A kernel's result for a row never depends on
// the rows around it, so callers may cut their work anywhere.
#pragma once

#include <cstdint>

namespace fastmil {

using Index = std::int64_t;

/// How instances are stored. float16 and float32 are computed in float, float64 in double.
enum class Storage { float16, float32, float64 };

/// Consecutive instances.
struct Rows {
  const void* data;
  Storage storage;
  Index n, d;
};

/// What `pairwise` computes for an instance x and a point p.
enum class Pairing {
  product,   ///< x.p
  expanded,  ///< |x|^2 + |p|^2 - 2 x.p: half the work of `direct`, but needs centred data
  direct,    ///< sum (x - p)^2: exact for near pairs, and as fast while d is small
  chi2,      ///< sum (x - p)^2 / (x + p), for x, p >= 0
};

/// Instances after `load`: `stride` apart, with their squared norms.
template <class T>
struct Tile {
  T* values;
  T* norms;
  Index n, d, stride;
};

/// `Kernels::panel_width` points, feature by feature. Features from `depth` on are not read.
template <class T>
struct Panel {
  const T* values;
  const T* norms;
  Index depth;
};

/// Running column statistics; the two sums are of x - origin.
struct ColumnSums {
  const double* origin;
  double *sum, *squares, *min, *max;
};

template <class T>
struct Kernels {
  Index panel_width;

  /// tile = (x - center) * scale.
  void (*load)(Rows x, const T* center, const T* scale, Tile<T> tile);
  /// out[j * stride + i] = (x_i - center) . w[j], for j < m. Reads x once.
  void (*scores)(Rows x, const T* center, const T* const* w, Index m, T* out, Index stride);
  /// sum += weight * (x_row - center).
  void (*add_row)(Rows x, Index row, double weight, const double* center, double* sum);
  void (*summarize)(Rows x, ColumnSums sums);

  /// The positions of the k largest values, in ascending order; of equal values the first win.
  /// `top` has room for n positions and `scratch` for 3 n values.
  void (*top_k)(const T* values, Index n, Index k, T* scratch, Index* top);

  /// out[i * stride + j] = pairing(tile row i, panel point j).
  void (*pairwise)(Pairing pairing, Tile<T> tile, Panel<T> panel, T* out, Index stride);
  /// best[j] = min(best[j], values[i * stride + j] for i < n), for j < m.
  void (*column_min)(const T* values, Index n, Index m, Index stride, T* best);
  /// values = exp(-gamma * values), or exp(-gamma * sqrt(values)) if `root`; values >= 0.
  void (*decay)(T* values, Index n, T gamma, bool root);
  /// sum weights * exp(-gamma * (values - shift)); values >= shift.
  T (*decay_sum)(const T* values, const T* weights, Index n, T gamma, T shift);

  T (*min)(const T* values, Index n);
  T (*dot)(const T* a, const T* b, Index n);
  /// y += a * x.
  void (*axpy)(T a, const T* x, T* y, Index n);
};

struct KernelTable {
  const char* name;
  Kernels<float> f32;
  Kernels<double> f64;
};

extern const KernelTable kernels_baseline, kernels_avx2, kernels_avx512;

}  // namespace fastmil
