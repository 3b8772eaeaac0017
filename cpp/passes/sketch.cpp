#include "passes/sketch.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/dispatch.hpp"

namespace fastmil {
namespace {

constexpr Index kTileBytes = 1 << 14;  // of rounded rows, which stay in the first cache
constexpr Index kRowsInSums = 16;      // tiles of whole multiples give `summarize`'s very bits
constexpr Index kWidest = 1 << 17;     // features, whose products still add up in 32 bits

/// Owns what a ByteAxes points to.
class RoundedAxes {
 public:
  RoundedAxes(View<Matrix> axes, View<Vector> weights)
      : words_(round_up(axes.cols(), 4) / 4),
        bytes_(4 * words_ * axes.rows()),
        sums_(axes.rows()),
        factors_(axes.rows()),
        weights_(to_buffer<float>(weights)) {
    for (Index a = 0; a < axes.rows(); ++a) {
      const double step = axes.row(a).cwiseAbs().maxCoeff() / kLargestAxisByte;
      factors_[a] = float(step);
      const Index panel = a / kAxesInPanel * kAxesInPanel * words_, place = a % kAxesInPanel;
      for (Index j = 0; step > 0 && j < axes.cols(); ++j) {
        const auto byte = std::int8_t(std::lround(axes(a, j) / step));
        bytes_[4 * (panel + j / 4 * kAxesInPanel + place) + j % 4] = byte;
        sums_[a] += byte;
      }
    }
  }

  ByteAxes view() const {
    return {bytes_.data(),       sums_.data(), factors_.data(), weights_.data(),
            Index(sums_.size()), words_,       has_vnni()};
  }

 private:
  Index words_;
  Buffer<std::int8_t> bytes_;
  Buffer<std::int32_t> sums_;
  Buffer<float> factors_, weights_;
};

}  // namespace

Sketch sketch(const Block& block, View<Matrix> axes, View<Vector> weights, Workers& workers) {
  const Index n = block.n_bags(), d = block.d(), m = axes.rows();
  require(!block.sparse() && d <= kWidest, "these instances must be dense, and not so wide");
  require(m > 0 && m % kAxesInPanel == 0 && axes.cols() == d && weights.size() == m,
          "the axes must be a multiple of 16, as wide as the bags, and have a weight each");
  require(axes.allFinite(), "the axes must be finite");
  const RoundedAxes rounded(axes, weights);
  const ByteAxes byte_axes = rounded.view();
  const bool weighted = block.weights.size();
  Sketch out{weighted ? summarize(block, workers) : Summary::of_size(n, d),
             MatrixOf<std::uint8_t>(block.n(), m), VectorOf<float>(block.n())};
  const Index tile = round_up(1 + kTileBytes / (d + m), kRowsInSums);
  with_precision(block, [&](auto precision) {
    using T = decltype(precision);
    const Buffer<T> center = to_buffer<T>(block.center), scale = to_buffer<T>(block.scale);
    for_each_bag(block.offsets, d * (2 + m / 8), workers, [&] {
      return [&, sums = BagSums<T>(block, out.summary),
              scratch = Buffer<std::uint8_t>(4 * tile * byte_axes.words)](Index bag) mutable {
        if (!weighted) sums.begin(bag);
        for (Index first = 0; first < block.sizes[bag]; first += tile) {
          workers.check();
          const Rows rows = block.rows(bag, first, std::min(tile, block.sizes[bag] - first));
          const Index at = block.offsets[bag] + first;
          if (!weighted) sums.add(bag, rows);
          kernels<T>().sketch(rows, center.data(), scale.data(), byte_axes, scratch.data(),
                              &out.bytes(at, 0), &out.oddness[at]);
        }
        if (!weighted) sums.end(bag);
      };
    });
  });
  return out;
}

}  // namespace fastmil
