#include "passes/distances.hpp"

#include <array>
#include <cmath>
#include <limits>

#include "passes/pair_loop.hpp"

namespace fastmil {
namespace {

template <class T>
constexpr T kFar = std::numeric_limits<T>::infinity();

template <class T>
PackedPoints<T> pack(const Block& block, View<Matrix> points, Metric metric, bool direct = false) {
  require(points.rows() > 0 && points.cols() == block.d(), "points and bags differ in width");
  return {points, direct ? Pairing::direct : pairing_for(metric, block.d(), block.sparse())};
}

template <class T>
auto as_matrix(const Patch<T>& patch) {
  using Stride = Eigen::OuterStride<>;
  return Eigen::Map<MatrixOf<T>, 0, Stride>(patch.values, patch.n, patch.m, Stride(patch.stride));
}

/// Squared distances, for rows of kLeastNarrow to kMostNarrow features. With fewer, most nearest
/// instances are so near that they would be measured twice.
constexpr Index kLeastNarrow = 5, kMostNarrow = 24;

template <class T>
MatrixOf<T> nearest_narrow(const Block& block, View<Matrix> points, Workers& workers) {
  const auto packed = pack<T>(block, points, Metric::sqeuclidean);
  const Buffer<T> center = to_buffer<T>(block.center), scale = to_buffer<T>(block.scale);
  const Index d = block.d(), m = points.rows();
  MatrixOf<T> out(block.n_bags(), m);
  for_each_bag(block.offsets, 1 + m * d / 8, workers, [&] {
    return [&, values = Buffer<T>(kTileRows * d), norms = Buffer<T>(kTileRows),
            best = Buffer<T>(packed.padded_size())](Index bag) mutable {
      std::fill(best.begin(), best.end(), kFar<T>);
      for (Index first = 0; first < block.sizes[bag]; first += kTileRows) {
        if (first > 0) workers.check();
        const Index n = std::min(kTileRows, block.sizes[bag] - first);
        const Tile<T> tile{values.data(), norms.data(), n, d, d};
        kernels<T>().load(block.rows(bag, first, n), center.data(), scale.data(), tile);
        packed.lower(tile, best.data());
      }
      std::copy_n(best.data(), m, &out(bag, 0));
    };
  });
  return out;
}

/// A single row of the projection would fill a whole panel with zeros.
template <class T>
MatrixOf<T> kernel_scores(const Block& block, const PackedPoints<T>& points, double gamma,
                          View<Matrix> coefficients, Workers& workers) {
  const Buffer<T> factors = to_buffer<T>(coefficients.row(0).transpose());
  MatrixOf<T> out = MatrixOf<T>::Zero(block.n(), 1);
  for_each_patch(block, points, kPatchWidth, workers, [&] {
    return [&](Patch<T> p) {
      for (Index i = 0; i < p.n; ++i) {
        out(p.instance + i) +=
            kernels<T>().decay_sum(p.row(i), &factors[p.point], p.m, T(gamma), 0);
      }
    };
  });
  return out;
}

}  // namespace

bool is_narrow(const Block& block, Metric metric) {
  const bool euclidean = metric == Metric::sqeuclidean || metric == Metric::euclidean;
  return euclidean && !block.sparse() && block.d() >= kLeastNarrow && block.d() <= kMostNarrow;
}

Pairing pairing_for(Metric metric, Index d, bool sparse) {
  const bool euclidean = metric == Metric::sqeuclidean || metric == Metric::euclidean;
  require(euclidean || !sparse, "this metric needs dense instances");
  if (euclidean) return d <= 16 && !sparse ? Pairing::direct : Pairing::expanded;
  return metric == Metric::chi2 ? Pairing::chi2 : Pairing::absolute;
}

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
  if (projection.rows() == 1 && metric != Metric::euclidean)
    return kernel_scores(block, packed, gamma, projection, workers);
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
  require(!direct || !block.sparse(), "these instances must be dense");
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
  if (is_narrow(block, metric)) {
    MatrixOf<T> squares = nearest_narrow<T>(block, points, workers);
    if (metric == Metric::euclidean) squares = squares.cwiseSqrt();
    return squares;
  }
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

#define FASTMIL_INSTANTIATE(T)                                                              \
  template MatrixOf<T> distances(const Block&, View<Matrix>, Metric, Workers&);             \
  template MatrixOf<T> kernel_map(const Block&, View<Matrix>, Metric, double, View<Matrix>, \
                                  Workers&);                                                \
  template MatrixOf<T> nearest(const Block&, View<Matrix>, Metric, Workers&)
FASTMIL_INSTANTIATE(float);
FASTMIL_INSTANTIATE(double);

}  // namespace fastmil
