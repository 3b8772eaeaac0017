#include "passes/distances.hpp"

#include <array>
#include <cmath>
#include <limits>

#include "passes/pair_loop.hpp"

namespace fastmil {
namespace {

template <class T>
constexpr T kFar = std::numeric_limits<T>::infinity();

/// For `euclidean`, the pairing gives the square.
template <class T>
PackedPoints<T> pack(const Block& block, View<Matrix> points, Metric metric, bool direct = false) {
  require(points.rows() > 0 && points.cols() == block.d(), "points and bags differ in width");
  if (block.sparse()) {
    require(metric == Metric::sqeuclidean || metric == Metric::euclidean,
            "this metric needs dense instances");
    return {points, Pairing::expanded};
  }
  if (metric == Metric::chi2) return {points, Pairing::chi2};
  if (metric == Metric::manhattan) return {points, Pairing::absolute};
  return {points, direct || block.d() <= 16 ? Pairing::direct : Pairing::expanded};
}

template <class T>
auto as_matrix(const Patch<T>& patch) {
  using Stride = Eigen::OuterStride<>;
  return Eigen::Map<MatrixOf<T>, 0, Stride>(patch.values, patch.n, patch.m, Stride(patch.stride));
}

}  // namespace

template <class T>
MatrixOf<T> distances(const Block& block, View<Matrix> points, Metric metric, Workers& workers) {
  MatrixOf<T> out(block.n(), points.rows());
  for_each_patch(block, pack<T>(block, points, metric), kPatchWidth, workers, [&] {
    return [&](Patch<T> p) { out.block(p.instance, p.point, p.n, p.m) = as_matrix(p); };
  });
  if (metric == Metric::euclidean) out = out.cwiseSqrt();
  return out;
}

template <class T>
MatrixOf<T> kernel_map(const Block& block, View<Matrix> points, Metric metric, double gamma,
                       View<Matrix> projection, Workers& workers) {
  const auto packed = pack<T>(block, points, metric);
  require(projection.cols() == points.rows(), "the projection needs one column a point");
  const PackedPoints<T> outputs(projection, Pairing::product);
  const Index r = outputs.size(), stride = outputs.padded_size();
  MatrixOf<T> out(block.n(), r);
  for_each_patch(block, packed, packed.padded_size(), workers, [&] {
    return [&, mapped = Buffer<T>(kTileRows * stride)](Patch<T> p) mutable {
      for (Index i = 0; i < p.n; ++i) {
        kernels<T>().decay(p.row(i), packed.padded_size(), T(gamma), metric == Metric::euclidean);
      }
      outputs.pair({p.values, nullptr, p.n, p.m, p.stride}, 0, r, mapped.data(), stride);
      out.middleRows(p.instance, p.n) = as_matrix(Patch<T>{mapped.data(), 0, p.n, 0, r, stride});
    };
  });
  return out;
}

Vector log_density(const Block& block, View<Matrix> points, double gamma, Workers& workers) {
  Vector out(block.n());
  with_precision(block, [&](auto precision) {
    using T = decltype(precision);
    const Buffer<T> ones(kPatchWidth, 1);
    const Index m = points.rows();
    for_each_patch(block, pack<T>(block, points, Metric::sqeuclidean), kPatchWidth, workers, [&] {
      // Each sum is kept relative to the nearest point so far, whose term is one.
      return [&, low = std::array<T, kTileRows>(),
              sum = std::array<double, kTileRows>()](Patch<T> p) mutable {
        for (Index i = 0; i < p.n; ++i) {
          const T patch_low = kernels<T>().min(p.row(i), p.m);
          if (p.point == 0 || patch_low < low[i]) {
            sum[i] = p.point == 0 ? 0 : sum[i] * std::exp(gamma * (patch_low - low[i]));
            low[i] = patch_low;
          }
          sum[i] += kernels<T>().decay_sum(p.row(i), ones.data(), p.m, T(gamma), low[i]);
          if (p.point + p.m == m) {
            out[p.instance + i] = std::log(sum[i] / double(m)) - gamma * low[i];
          }
        }
      };
    });
  });
  return out;
}

Vector gauss_sum(const Block& block, View<Matrix> points, View<Vector> weights, bool direct,
                 Workers& workers) {
  require(weights.size() == points.rows(), "one weight a point is needed");
  Vector out = Vector::Zero(block.n());
  with_precision(block, [&](auto precision) {
    using T = decltype(precision);
    const auto packed = pack<T>(block, points, Metric::sqeuclidean, direct);
    const Buffer<T> factors = to_buffer<T>(weights);
    for_each_patch(block, packed, kPatchWidth, workers, [&] {
      return [&](Patch<T> p) {
        for (Index i = 0; i < p.n; ++i) {
          out[p.instance + i] += kernels<T>().decay_sum(p.row(i), &factors[p.point], p.m, 1, 0);
        }
      };
    });
  });
  return out;
}

template <class T>
MatrixOf<T> nearest(const Block& block, View<Matrix> points, Metric metric, Workers& workers) {
  MatrixOf<T> out(block.n_bags(), points.rows());
  for_each_bag_patch(block, pack<T>(block, points, metric), workers, [&](Index bag, Patch<T> p) {
    T* best = &out(bag, p.point);
    if (p.instance == block.offsets[bag]) std::fill_n(best, p.m, kFar<T>);
    kernels<T>().column_min(p.values, p.n, p.m, p.stride, best);
    if (metric == Metric::euclidean && p.instance + p.n == block.offsets[bag + 1]) {
      out.row(bag).segment(p.point, p.m) = out.row(bag).segment(p.point, p.m).cwiseSqrt();
    }
  });
  return out;
}

template <class T>
std::pair<MatrixOf<T>, MatrixOf<T>> embed(const Block& block, View<Matrix> points, double gamma,
                                          Workers& workers) {
  const auto packed = pack<T>(block, points, Metric::sqeuclidean);
  MatrixOf<T> least = MatrixOf<T>::Constant(block.n_bags(), points.rows(), kFar<T>);
  MatrixOf<T> mean = MatrixOf<T>::Zero(block.n_bags(), points.rows());
  for_each_bag_patch(block, packed, workers, [&](Index bag, Patch<T> p) {
    kernels<T>().column_min(p.values, p.n, p.m, p.stride, &least(bag, p.point));
    for (Index i = 0; i < p.n; ++i) {
      kernels<T>().decay(p.row(i), p.m, T(gamma), false);
      const T share = T(block.weight(p.instance + i) / block.totals[bag]);
      kernels<T>().axpy(share, p.row(i), &mean(bag, p.point), p.m);
    }
  });
  return {std::move(least), std::move(mean)};
}

Vector quadratic_form(const Block& block, View<Matrix> axes, View<Vector> weights, double base,
                      Workers& workers) {
  require(axes.rows() > 0 && axes.cols() == block.d(), "axes and bags differ in width");
  require(weights.size() == axes.rows(), "one weight an axis is needed");
  Vector out(block.n());
  with_precision(block, [&](auto precision) {
    using T = decltype(precision);
    const PackedPoints<T> packed(axes, Pairing::product);
    const Buffer<T> factors = to_buffer<T>(weights);
    for_each_patch(block, packed, packed.padded_size(), workers, [&] {
      return [&](Patch<T> p) {
        as_matrix(p) = as_matrix(p).cwiseAbs2();
        for (Index i = 0; i < p.n; ++i) {
          out[p.instance + i] = base * p.norms[i] + kernels<T>().dot(p.row(i), factors.data(), p.m);
        }
      };
    });
  });
  return out;
}

#define FASTMIL_INSTANTIATE(T)                                                              \
  template MatrixOf<T> distances(const Block&, View<Matrix>, Metric, Workers&);             \
  template MatrixOf<T> kernel_map(const Block&, View<Matrix>, Metric, double, View<Matrix>, \
                                  Workers&);                                                \
  template std::pair<MatrixOf<T>, MatrixOf<T>> embed(const Block&, View<Matrix>, double,    \
                                                     Workers&);                             \
  template MatrixOf<T> nearest(const Block&, View<Matrix>, Metric, Workers&)
FASTMIL_INSTANTIATE(float);
FASTMIL_INSTANTIATE(double);

}  // namespace fastmil
