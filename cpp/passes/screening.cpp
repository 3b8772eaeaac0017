#include "passes/screening.hpp"

#include <limits>

#include "passes/pair_loop.hpp"

namespace fastmil {
namespace {

constexpr Index kLeastRows = 64, kLeastFeatures = 64;

/// Points in panels, both rounded and exact, and padded with zeros.
class RoundedPoints {
 public:
  explicit RoundedPoints(View<Matrix> points)
      : width_(kernels<float>().panel_width),
        depth_((points.cols() + 1) / 2),
        exact_(MatrixOf<float>::Zero(round_up(points.rows(), width_), points.cols())),
        pairs_(exact_.rows() * depth_) {
    exact_.topRows(points.rows()) = points.cast<float>();
    norms_ = exact_.rowwise().squaredNorm();
    Buffer<RoundedPair> row(depth_);
    for (Index p = 0; p < points.rows(); ++p) {
      active_table().screening.round(&exact_(p, 0), points.cols(), row.data());
      RoundedPair* column = &pairs_[p / width_ * width_ * depth_ + p % width_];
      for (Index j = 0; j < depth_; ++j) column[j * width_] = row[j];
    }
  }

  Rounded panel(Index first) {
    const Index d = exact_.cols();
    return {{&exact_(first, 0), &norms_[first], width_, d, d}, &pairs_[first * depth_]};
  }

 private:
  Index width_, depth_;
  MatrixOf<float> exact_;
  VectorOf<float> norms_;
  Buffer<RoundedPair> pairs_;
};

/// One thread's scratch space.
class Screener {
 public:
  Screener(const Block& block, const PackedPoints<float>& packed, RoundedPoints& rounded)
      : block_(block),
        packed_(packed),
        rounded_(rounded),
        width_(kernels<float>().panel_width),
        stride_(spread<float>(block.d())),
        center_(to_buffer<float>(block.center)),
        scale_(to_buffer<float>(block.scale)),
        values_(kTileRows * stride_),
        norms_(kTileRows),
        patch_(kTileRows * width_),
        pairs_(kTileRows * stride_) {}

  void find_nearest(Index bag, float* out, Workers& workers) {
    constexpr float far = std::numeric_limits<float>::infinity();
    best_.assign(packed_.size(), far);
    best_.resize(packed_.padded_size(), -far);  // so the padding is never measured
    screens_.assign(packed_.padded_size() / width_, true);
    for (Index first = 0; first < block_.sizes[bag]; first += kTileRows) {
      workers.check();
      lower(load(block_.rows(bag, first, std::min(kTileRows, block_.sizes[bag] - first))));
    }
    std::copy_n(best_.data(), packed_.size(), out);
  }

 private:
  Rounded load(Rows rows) {
    const Tile<float> tile{values_.data(), norms_.data(), rows.n, rows.d, stride_};
    kernels<float>().load(rows, center_.data(), scale_.data(), tile);
    for (Index i = 0; i < rows.n; ++i) {
      active_table().screening.round(&values_[i * stride_], rows.d, &pairs_[i * stride_]);
    }
    return {tile, pairs_.data()};
  }

  /// A panel that gives up, as among copies of one instance, is exact for the rest of the bag.
  void lower(Rounded rows) {
    for (Index p = 0; p < packed_.size(); p += width_) {
      if (screens_[p / width_] &&
          active_table().screening.nearest(rows, rounded_.panel(p), &best_[p]))
        continue;
      screens_[p / width_] = false;
      packed_.pair(rows.exact, p, width_, patch_.data(), width_);
      kernels<float>().column_min(patch_.data(), rows.exact.n, width_, width_, &best_[p]);
    }
  }

  const Block& block_;
  const PackedPoints<float>& packed_;
  RoundedPoints& rounded_;
  const Index width_, stride_;
  Buffer<float> center_, scale_, values_, norms_, patch_, best_;
  Buffer<RoundedPair> pairs_;
  std::vector<bool> screens_;
};

}  // namespace

bool screening_pays(const Block& block, Index bag) {
  if (!has_fast_bfloat16() || block.sparse() || block.X.storage == Storage::float64) return false;
  return block.d() >= kLeastFeatures && block.sizes[bag] >= kLeastRows;
}

MatrixOf<float> nearest_by_screening(const Block& block, View<Matrix> points, Workers& workers) {
  require(points.rows() > 0 && points.cols() == block.d(), "points and bags differ in width");
  const PackedPoints<float> packed(points, Pairing::expanded);
  RoundedPoints rounded(points);
  MatrixOf<float> out(block.n_bags(), points.rows());
  for_each_bag(block.offsets, 1 + points.size() / 8, workers, [&] {
    return [&, screener = Screener(block, packed, rounded)](Index bag) mutable {
      screener.find_nearest(bag, &out(bag, 0), workers);
    };
  });
  return out;
}

}  // namespace fastmil
