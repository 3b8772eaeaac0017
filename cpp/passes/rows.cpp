#include "passes/rows.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/dispatch.hpp"

namespace fastmil {
namespace {

constexpr Index kRowsATask = 64;
// A value this near a knot is tied with it, so that no CPU's rounding can change its rank.
constexpr double kRounding = 1e-12;
constexpr double kMostExponent = 30;  // products of smaller values become denormal, which is slow

}  // namespace

MatrixOf<float> scale_rows(View<Matrix> table, View<Matrix> knots, View<Vector> center,
                           View<Vector> scale, double limit, Workers& workers) {
  const Index n = table.rows(), d = table.cols();
  require(center.size() == d && scale.size() == d && (knots.rows() == 0 || knots.cols() == d),
          "the centre, the scale and the knots need one value a column");
  MatrixOf<float> out(n, (scale.array() > 0).count());
  const double operations = double(table.size()) * double(4 + knots.rows());
  workers.run((n + kRowsATask - 1) / kRowsATask, operations, [&](Workers::Tasks& tasks) {
    std::vector<double> ranks(d);
    for (Index t; tasks.next(t);) {
      for (Index i = t * kRowsATask; i < std::min(n, (t + 1) * kRowsATask); ++i) {
        const double* values = table.row(i).data();
        if (knots.rows()) {
          std::fill(ranks.begin(), ranks.end(), 0);
          for (Index k = 0; k < knots.rows(); ++k) {
            const double* knot = knots.row(k).data();
            for (Index j = 0; j < d; ++j) {
              const double lead = values[j] - knot[j], tie = kRounding * std::abs(knot[j]);
              ranks[j] += (lead > tie ? 1.0 : 0.0) + (lead >= -tie ? 1.0 : 0.0);
            }
          }
          values = ranks.data();
        }
        for (Index j = 0, kept = 0; j < d; ++j) {
          if (!(scale[j] > 0)) continue;
          out(i, kept++) =
              float(std::min(std::max((values[j] - center[j]) * scale[j], -limit), limit));
        }
      }
    }
  });
  return out;
}

void decay(Eigen::Ref<MatrixOf<float>> distances, double gamma) {
  for (Index i = 0; i < distances.rows(); ++i) {
    distances.row(i) = distances.row(i).cwiseMin(float(kMostExponent / gamma));
    kernels<float>().decay(distances.row(i).data(), distances.cols(), float(gamma), false);
  }
}

}  // namespace fastmil
