// The Gauss transform: every pair against the FMA peak, and the IFGT against every pair.
#include <cstdio>

#include "gauss/ifgt.hpp"
#include "harness.hpp"
#include "passes/distances.hpp"

using namespace fastmil;
using namespace fastmil::bench;

int main(int argc, char** argv) {
  start(argc, argv);
  Workers one;
  const Index n = scaled(20'000);
  const Vector weights = Vector::Ones(n);
  for (Index d : {2, 3, 9, 166}) {
    for (double diagonal : {1, 10}) {  // of the cube that holds the points, in bandwidths
      const Matrix points = (random_matrix(n, d).array() - 0.5) * diagonal / std::sqrt(d);
      const Block block({points.data(), Storage::float64, n, d}, Indices::Zero(1),
                        Indices::Constant(1, n), Vector::Zero(d), Vector::Ones(d));
      Vector exact;
      const auto sum_pairs = [&] { exact = gauss_sum(block, points, weights, false, one); };
      report_flops("every pair, d=" + std::to_string(d) + ", " + std::to_string(int(diagonal)) +
                       " bandwidths across",
                   2.0 * double(n * n * d), Storage::float64, sum_pairs);
      std::optional<Vector> fast;
      const double time = best_time([&] { fast = ifgt(points, points, weights, 1e-3, 1e9, one); });
      if (!fast) {
        std::printf("| IFGT finds no plan under a second | %.1f | | |\n", 1e3 * time);
        continue;
      }
      const double error = (*fast - exact).cwiseAbs().maxCoeff() / double(n);
      std::printf("| IFGT at eps=1e-3, error %.0e | %.1f | | |\n", error, 1e3 * time);
      if (error > 1e-3) return 1;
    }
  }
}
