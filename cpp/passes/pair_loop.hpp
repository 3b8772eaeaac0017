// The one loop that compares instances with points. It hands small patches of the
// instances x points matrix to a reduction while they are in cache; the whole never exists.
#pragma once

#include "passes/block.hpp"
#include "runtime/dispatch.hpp"

namespace fastmil {

/// Points laid out in panels for Kernels::pairwise, padded with zeros.
template <class T>
class PackedPoints {
 public:
  PackedPoints(View<Matrix> points, Pairing pairing)
      : pairing_(pairing),
        m_(points.rows()),
        d_(points.cols()),
        width_(kernels<T>().panel_width),
        values_(round_up(m_, width_) * d_),
        norms_(round_up(m_, width_)),
        depths_(norms_.size() / width_, pairing == Pairing::product ? 0 : d_) {
    VectorOf<T> point(d_);
    for (Index p = 0; p < m_; ++p) {
      point = points.row(p).template cast<T>();
      norms_[p] = pairing == Pairing::chi2 ? kernels<T>().invert(point.data(), d_)
                                           : kernels<T>().dot(point.data(), point.data(), d_);
      T* column = &values_[p / width_ * width_ * d_ + p % width_];
      for (Index j = 0; j < d_; ++j) column[j * width_] = point[j];
      // A product may skip trailing zeros, which halves the work for a triangular matrix.
      Index depth = d_;
      while (depth > depths_[p / width_] && point[depth - 1] == 0) --depth;
      depths_[p / width_] = std::max(depth, depths_[p / width_]);
    }
  }

  Pairing pairing() const { return pairing_; }
  Index size() const { return m_; }
  Index padded_size() const { return norms_.size(); }

  /// See Kernels::nearest. `best` has `padded_size()` values.
  void lower(Tile<T> tile, T* best) const {
    kernels<T>().nearest(tile, {values_.data(), norms_.data(), d_}, padded_size() / width_, best);
  }

  /// Pairs the tile with `count` points from `first`, which starts a panel. Writes whole panels.
  void pair(Tile<T> tile, Index first, Index count, T* out, Index stride) const {
    for (Index p = first; p < first + count; p += width_) {
      const Panel<T> panel{&values_[p * d_], &norms_[p], depths_[p / width_]};
      kernels<T>().pairwise(pairing_, tile, panel, out + (p - first), stride);
    }
  }

  /// The same for sparse rows, whose squared norms it also gives.
  void pair(Rows rows, const T* scale, T* norms, Index first, Index count, T* out,
            Index stride) const {
    for (Index p = first; p < first + count; p += width_) {
      const Panel<T> panel{&values_[p * d_], &norms_[p], d_};
      kernels<T>().pair_sparse(pairing_, rows, scale, panel, norms, out + (p - first), stride);
    }
  }

 private:
  Pairing pairing_;
  Index m_, d_, width_;
  Buffer<T> values_, norms_;
  std::vector<Index> depths_;
};

/// The values of `n` instances from `instance` against `m` points from `point`. A reduction may
/// overwrite them. The patches of the same instances come one after another, in order of `point`.
template <class T>
struct Patch {
  T* row(Index i) const { return values + i * stride; }

  T* values;
  Index instance, n, point, m, stride;
  const T* norms = nullptr;  ///< the instances' squared norms
};

constexpr Index kTileRows = 96, kPatchWidth = 512;

/// One thread's scratch space for the loop.
template <class T>
class PairLoop {
 public:
  PairLoop(const Block& block, const PackedPoints<T>& points, Workers& workers, Index patch_width)
      : block_(block),
        points_(points),
        workers_(workers),
        rows_(block.d() <= 32 ? kTileRows / 4 : kTileRows),
        width_(std::min(patch_width, points.padded_size())),
        tile_stride_(spread(block.d())),
        center_(to_buffer<T>(block.center)),
        scale_(to_buffer<T>(block.scale)),
        tile_(block.sparse() ? 0 : rows_ * tile_stride_),
        norms_(rows_),
        patch_(rows_ * spread(width_)) {}

  /// Calls reduce(Patch) until the instances [begin, end) have met every point.
  template <class Reduce>
  void run(Index begin, Index end, Reduce reduce) {
    for (; begin < end; begin += rows_) {
      workers_.check();
      const Index n = std::min(rows_, end - begin);
      if (!block_.sparse()) load(begin, n);
      for (Index point = 0; point < points_.size(); point += width_) {
        const Index m = std::min(width_, points_.size() - point);
        pair(begin, n, point, m);
        reduce(Patch<T>{patch_.data(), begin, n, point, m, spread(width_), norms_.data()});
      }
    }
  }

 private:
  /// A row stride of an odd number of cache lines, so that rows do not compete for one cache set.
  static Index spread(Index length) {
    constexpr Index line = 64 / sizeof(T);
    return (round_up(length, line) / line | 1) * line;
  }

  void load(Index begin, Index n) {
    block_.for_each_run(begin, begin + n, [&](Index, Rows rows, Index instance) {
      kernels<T>().load(rows, center_.data(), scale_.data(), tile(instance - begin, rows.n));
    });
    if (points_.pairing() != Pairing::chi2) return;
    for (Index i = 0; i < n; ++i) {
      norms_[i] = kernels<T>().invert(&tile_[i * tile_stride_], block_.d());
    }
  }

  void pair(Index begin, Index n, Index point, Index m) {
    const Index stride = spread(width_);
    if (!block_.sparse()) return points_.pair(tile(0, n), point, m, patch_.data(), stride);
    block_.for_each_run(begin, begin + n, [&](Index, Rows rows, Index instance) {
      const Index i = instance - begin;
      points_.pair(rows, scale_.data(), &norms_[i], point, m, &patch_[i * stride], stride);
    });
  }

  Tile<T> tile(Index first, Index n) {
    return {&tile_[first * tile_stride_], &norms_[first], n, block_.d(), tile_stride_};
  }

  const Block& block_;
  const PackedPoints<T>& points_;
  Workers& workers_;
  const Index rows_, width_, tile_stride_;
  Buffer<T> center_, scale_, tile_, norms_, patch_;
};

/// The work of meeting m points, by which Workers decides on threads. A pair has the overhead of
/// some features, and a multiply-add on cached values costs a part of one on streamed values.
inline double pair_operations(const Block& block, Index m) {
  constexpr double overhead = 16, part = 0.25;
  return part * double(block.n()) * double(m) * (double(block.row_length()) + overhead);
}

/// Runs the loop over all instances on several threads, each with its own make_reduce().
template <class T, class MakeReduce>
void for_each_patch(const Block& block, const PackedPoints<T>& points, Index patch_width,
                    Workers& workers, MakeReduce make_reduce) {
  const Index n = block.n();
  const double operations = pair_operations(block, points.size());
  workers.run((n + kTileRows - 1) / kTileRows, operations, [&](Workers::Tasks& tasks) {
    PairLoop<T> loop(block, points, workers, patch_width);
    auto reduce = make_reduce();
    for (Index t; tasks.next(t);) {
      loop.run(t * kTileRows, std::min(n, (t + 1) * kTileRows), std::ref(reduce));
    }
  });
}

/// The same, but a patch's rows are of one bag, and a bag stays on one thread: reduce(bag, patch).
template <class T, class Reduce>
void for_each_bag_patch(const Block& block, const PackedPoints<T>& points, Workers& workers,
                        Reduce reduce) {
  const auto split = [&](Patch<T> p) {
    block.for_each_run(p.instance, p.instance + p.n, [&](Index bag, Rows rows, Index instance) {
      reduce(bag, Patch<T>{p.row(instance - p.instance), instance, rows.n, p.point, p.m, p.stride});
    });
  };
  const auto borders = group_bags(block.offsets, 4 * kTileRows);
  const double operations = double(block.n()) * double(points.size() * block.row_length()) / 4;
  workers.run(Index(borders.size()) - 1, operations, [&](Workers::Tasks& tasks) {
    PairLoop<T> loop(block, points, workers, kPatchWidth);
    for (Index t; tasks.next(t);) {
      loop.run(block.offsets[borders[t]], block.offsets[borders[t + 1]], split);
    }
  });
}

}  // namespace fastmil
