#include "passes/sketch.hpp"

#include <algorithm>

#include "passes/rounded_axes.hpp"

namespace fastmil {
namespace {

constexpr Index kTileBytes = 1 << 14;  // of rounded rows, which stay in the first cache
constexpr Index kRowsInSums = 16;      // tiles of whole multiples give `summarize`'s very bits
constexpr Index kWidest = 1 << 17;     // features, whose products still add up in 32 bits

}  // namespace

Sketch sketch(const Block& block, View<Matrix> axes, View<Vector> weights, Workers& workers) {
  const Index n = block.n_bags(), d = block.d(), m = axes.rows();
  require(!block.sparse() && d <= kWidest, "these instances must be dense, and not so wide");
  require(m > 0 && m % kAxesInPanel == 0 && axes.cols() == d && weights.size() == m,
          "the axes must be a multiple of 16, as wide as the bags, and have a weight each");
  require(axes.allFinite(), "the axes must be finite");
  RoundedAxes rounded(m, d);
  for (Index a = 0; a < m; ++a) rounded.set(a, axes.row(a).data());
  const ByteAxes byte_axes = rounded.view(m);
  const Buffer<float> axis_weights = to_buffer<float>(weights);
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
          kernels<T>().sketch(rows, center.data(), scale.data(), byte_axes, axis_weights.data(),
                              scratch.data(), &out.bytes(at, 0), &out.oddness[at]);
        }
        if (!weighted) sums.end(bag);
      };
    });
  });
  return out;
}

}  // namespace fastmil
