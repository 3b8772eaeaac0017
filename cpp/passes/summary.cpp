#include "passes/summary.hpp"

#include "runtime/dispatch.hpp"

namespace fastmil {

Summary summarize(const Block& block, Workers& workers) {
  const Index n = block.n_bags(), d = block.d();
  Summary out{Matrix(n, d), Matrix(n, d), Matrix(n, d), Matrix(n, d)};
  with_precision(block, [&](auto precision) {
    using T = decltype(precision);
    const auto& kernel = kernels<T>();
    const Buffer<T> zero(d);
    const Index first = 0;
    const T one = 1;
    for_each_bag(block.offsets, 2 * d, workers, [&] {
      return [&, origin = Eigen::RowVectorXd(d)](Index bag) mutable {
        // Sums about the first row lose no digits to an offset, and are zero in a constant column.
        origin.setZero();
        kernel.add_rows(block.rows(bag), &first, &one, 1, zero.data(), origin.data());
        auto mean = out.mean.row(bag), variance = out.variance.row(bag);
        mean.setZero();
        variance.setZero();
        out.min.row(bag) = out.max.row(bag) = origin;
        kernel.summarize(block.rows(bag), {origin.data(), mean.data(), variance.data(),
                                           &out.min(bag, 0), &out.max(bag, 0)});
        const double share = 1.0 / double(block.sizes[bag]);
        mean *= share;
        variance = (variance * share - mean.cwiseAbs2()).cwiseMax(0.0);
        mean += origin;
      };
    });
  });
  return out;
}

}  // namespace fastmil
