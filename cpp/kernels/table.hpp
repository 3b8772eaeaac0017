// The border between portable code and the code compiled once for each instruction set.
//
// Only pointers and sizes cross it. Matrices are row-major, `n` counts instances, `d` features and
// `m` the vectors that instances are compared with. A kernel's result for a row never depends on
// the rows around it, so callers may cut their work anywhere.
#pragma once

#include <cstddef>
#include <cstdint>

namespace fastmil {

/// The same type as Eigen's. `int64_t` is another one on macOS.
using Index = std::ptrdiff_t;
static_assert(sizeof(Index) == sizeof(std::int64_t), "fastmil needs a 64-bit system");

/// How instances are stored. float16 and float32 are computed in float, float64 in double.
enum class Storage { float16, float32, float64 };

/// Consecutive instances. If they are sparse, row i is the values from `data[borders[i]]` up to
/// `data[borders[i + 1]]`, in the ascending `columns` at the same places. Those are never centred.
struct Rows {
  const void* data;
  Storage storage;
  Index n, d;
  const Index* borders = nullptr;
  const std::int32_t* columns = nullptr;
};

/// What `pairwise` computes for an instance x and a point p.
enum class Pairing {
  product,   ///< x.p
  expanded,  ///< |x|^2 + |p|^2 - 2 x.p: half the work of `direct`, but needs centred data
  direct,    ///< sum (x - p)^2: exact for near pairs, and as fast while d is small
  chi2,      ///< sum (x - p)^2 / (x + p) of absolute values, once Kernels::invert has seen both
  absolute,  ///< sum |x - p|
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

/// A matrix whose entry (i, k) is values[i * row_stride + k * column_stride].
template <class T>
struct Strided {
  const T* values;
  Index row_stride, column_stride;
};

/// Running column statistics; the two sums are of x - origin.
struct ColumnSums {
  const double* origin;
  double *sum, *squares, *min, *max;
};

constexpr int kAxesInPanel = 16, kLargestAxisByte = 63;

/// Axes that are rounded to bytes. A *word* is an axis' bytes for four features. Each panel of
/// kAxesInPanel axes has their first words, then their second ones, and so on.
struct ByteAxes {
  const std::int8_t* bytes;
  const std::int32_t* sums;  ///< of each axis' bytes
  const float* factors;      ///< by which those were divided
  Index count, words;
  bool vnni;  ///< whether the CPU has AVX-512's products of bytes
};

template <class T>
struct Kernels {
  Index panel_width;

  /// tile = (x - center) * scale.
  void (*load)(Rows x, const T* center, const T* scale, Tile<T> tile);
  /// out[j * stride + i] = (x_i - center) . w[j], for j < m. Reads x once.
  void (*scores)(Rows x, const T* center, const T* const* w, Index m, T* out, Index stride);
  /// sum += weights[i] * (x[rows[i]] - center), for i < k.
  void (*add_rows)(Rows x, const Index* rows, const T* weights, Index k, const T* center,
                   double* sum);
  void (*summarize)(Rows x, ColumnSums sums);
  /// See passes/sketch.hpp. `scratch` has room for each row's words.
  void (*sketch)(Rows x, const T* center, const T* scale, const ByteAxes& axes,
                 const float* weights, std::uint8_t* scratch, std::uint8_t* out, float* oddness);
  /// out[a * n + i] = (row i of x - 128) . axis a. Each of the n rows is `axes.words` long.
  void (*byte_scores)(const std::uint8_t* x, Index n, const ByteAxes& axes, float* out);

  /// The positions of the k largest values, in ascending order; of equal values the first win.
  /// `top` has room for n positions and `scratch` for 3 n values.
  void (*top_k)(const T* values, Index n, Index k, T* scratch, Index* top);

  /// out[i * stride + j] = pairing(tile row i, panel point j).
  void (*pairwise)(Pairing pairing, Tile<T> tile, Panel<T> panel, T* out, Index stride);
  /// The same for sparse rows times `scale`, and `product` or `expanded`. Also gives their norms.
  void (*pair_sparse)(Pairing pairing, Rows x, const T* scale, Panel<T> panel, T* norms, T* out,
                      Index stride);
  /// best[j] = min(best[j], the squared distance from point j to a row of the tile), for narrow
  /// rows. `points` is the first of `count` panels that follow each other.
  void (*nearest)(Tile<T> tile, Panel<T> points, Index count, T* best);
  /// best[j] = min(best[j], values[i * stride + j] for i < n), for j < m.
  void (*column_min)(const T* values, Index n, Index m, Index stride, T* best);
  /// For `panel_width` columns: row j of `highest` gets each one's j-th largest value, for j < k.
  void (*column_top)(const T* values, Index n, Index stride, Index k, T* highest);
  /// Sorts each of the `panel_width` columns of n rows that follow each other.
  void (*sort_columns)(T* values, Index n);
  /// values = exp(-gamma * values), or exp(-gamma * sqrt(values)) if `root`; values >= 0.
  void (*decay)(T* values, Index n, T gamma, bool root);
  /// Prepares a row for Pairing::chi2, and returns what stands for its norm.
  T (*invert)(T* values, Index n);
  /// sum weights * exp(-gamma * (values - shift)); values >= shift.
  T (*decay_sum)(const T* values, const T* weights, Index n, T gamma, T shift);

  T (*min)(const T* values, Index n);
  T (*dot)(const T* a, const T* b, Index n);
  /// y += a * x.
  void (*axpy)(T a, const T* x, T* y, Index n);
  /// out = sign(x - p).
  void (*signs)(const T* x, const T* p, T* out, Index n);
  /// Takes sign * values into each column's least value and its next, and `id` with a new least.
  void (*least_two)(const T* values, Index n, T sign, std::int32_t id, T* least, T* next,
                    std::int32_t* holders);
  /// out += a b, where a is m x depth, and b and out have contiguous rows of n values.
  void (*multiply_add)(Strided<T> a, Index m, Index depth, const T* b, Index n, T* out);
};

/// The largest of some values, and its position.
struct Peak {
  double value;
  Index at;
};

/// The state of SMO, one entry a bag. `up` is 0 where sign * alpha may rise and -infinity
/// elsewhere; `down` is 0 where it may fall and +infinity elsewhere.
struct SmoState {
  double* residual;  ///< sign - score
  const double *up, *down, *diagonal;
  Index n;
};

/// Points stored feature by feature: feature j of point i is values[j * stride + i].
struct Columns {
  const double* values;
  Index n, d, stride;
};

/// A Taylor series about `center`. With u = x - center, term 0 is exp(-|u|^2), and term t is term
/// parent[t] times u[feature[t]].
struct Series {
  const double* center;
  const std::int32_t *parent, *feature;
  Index terms;
};

/// Series are computed for this many points at once, or a divisor of it. Their kernels take a
/// multiple of it, and scratch space for kSeriesBatch * (2 terms + d) values.
constexpr Index kSeriesBatch = 16;

struct SolverKernels {
  /// residual -= step * (a - b). Returns the peak of residual + up.
  Peak (*smo_move)(SmoState state, double step, const double* a, const double* b);
  /// The partner that gains most from a step with bag i, whose row of the Gram matrix is given, and
  /// differs from it in residual by more than tol. A value of zero means that there is none.
  Peak (*smo_partner)(SmoState state, Index i, const double* row, double tol);
  /// sum max(0, slack - step * a * b).
  double (*hinge_after)(const double* slack, double step, const double* a, const double* b,
                        Index n);

  /// moments[t] = sum weights[i] * term t at point i.
  void (*series_moments)(Series series, Columns x, const double* weights, double* scratch,
                         double* moments);
  /// out[i] += sum coefficients[t] * term t at point i.
  void (*series_sum)(Series series, Columns x, const double* coefficients, double* scratch,
                     double* out);
  /// Where a point's squared distance to `center` is below `distance`, stores it there and `id` in
  /// `owner`. Returns the peak of `distance`.
  Peak (*claim)(Columns x, const double* center, Index id, double* distance, Index* owner);
  /// The squared distance from `point` to each box, given by its lowest and its highest corner.
  void (*box_distances)(Columns low, Columns high, const double* point, double* out);
};

struct KernelTable {
  const char* name;
  Kernels<float> f32;
  Kernels<double> f64;
  SolverKernels solver;
};

extern const KernelTable kernels_baseline, kernels_avx2, kernels_avx512;

}  // namespace fastmil
