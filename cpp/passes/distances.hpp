// Distances between instances and points, each fused with what is wanted of it. Points are rows of
// features, that is, already centred and scaled. T is the block's precision.
#pragma once

#include "passes/block.hpp"

namespace fastmil {

enum class Metric {
  sqeuclidean,
  euclidean,
  chi2,  ///< sum (x - p)^2 / (x + p); the block must not be centred
  manhattan,
};

/// How the kernels compute a metric; for `euclidean`, its square.
Pairing pairing_for(Metric metric, Index d, bool sparse);

/// Whether the rows are so short that `nearest` has a faster loop for them than the usual one.
bool is_narrow(const Block& block, Metric metric);

/// The plain n x m matrix, for small samples.
template <class T>
MatrixOf<T> distances(const Block& block, View<Matrix> points, Metric metric, Workers& workers);

/// exp(-gamma distance(x, points)) times the transpose of `projection` (r x m): n x r. This is the
/// Nystroem map if the projection whitens the kernel, and a kernel model's scores if it holds
/// coefficients.
template <class T>
MatrixOf<T> kernel_map(const Block& block, View<Matrix> points, Metric metric, double gamma,
                       View<Matrix> projection, Workers& workers);

/// For each instance, the log of the mean over points of exp(-gamma * squared distance): a
/// kernel density up to a constant (IS-MIL paper, eq. 5). It never underflows.
Vector log_density(const Block& block, View<Matrix> points, double gamma, Workers& workers);

/// For each instance, the sum over points of weight * exp(-squared distance). `direct` subtracts
/// before squaring whatever d is, for data that span too many bandwidths for the faster form.
Vector gauss_sum(const Block& block, View<Matrix> points, View<Vector> weights, bool direct,
                 Workers& workers);

/// Bags x points: the distance to the nearest instance of each bag (IS-MIL paper, eq. 7).
template <class T>
MatrixOf<T> nearest(const Block& block, View<Matrix> points, Metric metric, Workers& workers);

}  // namespace fastmil
