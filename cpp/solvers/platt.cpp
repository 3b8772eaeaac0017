#include "solvers/platt.hpp"

#include <algorithm>

#include "runtime/dispatch.hpp"

namespace fastmil {
namespace {

using Table = Platt::Table;
using Row = Eigen::Array<double, 1, Eigen::Dynamic>;  // a value a column

// Weak priors, for scores of unit spread. They decide only where bags are very few.
constexpr double kUsualSlope = 1.5, kPrecision = 0.1;
constexpr int kMostSteps = 30;
constexpr double kLongestStep = 2, kShortestStep = 0.02;

template <class Terms>
Row column_sums(const Terms& terms) {
  const Table table = terms;
  if (table.cols() == 1) return Row::Constant(1, table.template cast<double>().sum());
  Row sums = Row::Zero(table.cols());
  for (Index bag = 0; bag < table.rows(); ++bag) sums += table.row(bag).template cast<double>();
  return sums;
}

/// The weighted log loss of log odds z, and the probabilities that they stand for.
double log_loss(const Table& z, const Table& aims, const Table& weights, bool joint, Table& p) {
  if (joint) {
    const Table below = (-z).colwise() + z.rowwise().maxCoeff();
    p = below;
    kernels<float>().decay(p.data(), p.size(), 1, false);
    const Eigen::ArrayXf totals = p.rowwise().sum(), logs = totals.log();
    p.colwise() /= totals;
    return column_sums(aims * weights * (below.colwise() + logs)).sum();
  }
  Table small = z.abs();
  kernels<float>().decay(small.data(), small.size(), 1, false);
  p = (z > 0).select(1.0f, small) / (1 + small);
  return column_sums(weights * (z.max(0.0f) + (1 + small).log() - aims * z)).sum();
}

/// Columns that share one slope, with their scores standardised.
struct Problem {
  Table x, aims, weights;
  bool joint;
};

/// The objective at a slope and offsets, and Newton's step from there.
struct Point {
  double slope;
  Row offsets;
  double value = 0, by_slope = 0;
  Row by_offsets{};
};

/// A softmax's offsets are treated as if they were apart, with a bound on their curvature.
Point evaluate(const Problem& problem, Point at) {
  const auto& [scores, aims, weights, joint] = problem;
  const double off_usual = at.slope - kUsualSlope;
  const Table z = (float(at.slope) * scores).rowwise() + at.offsets.cast<float>();
  Table p, x = scores;
  at.value = log_loss(z, aims, weights, joint, p) +
             kPrecision * (off_usual * off_usual + at.offsets.square().sum()) / 2;
  const Table errors = (p - aims) * weights;
  Table curvature = p * weights, apart;
  if (joint) {
    x.colwise() -= (p * scores).rowwise().sum();
    apart = curvature * (2 * (1 - p)).min(1.0f);
  } else {
    apart = curvature *= 1 - p;
  }
  const double g_slope = column_sums(errors * x).sum() + kPrecision * off_usual;
  const Row g_offsets = column_sums(errors) + kPrecision * at.offsets;
  const Row h_offsets = column_sums(apart) + kPrecision, h_both = column_sums(curvature * x);
  const double h_slope = (column_sums(curvature * x * x) - h_both.square() / h_offsets).sum();
  const double step =
      ((h_both * g_offsets / h_offsets).sum() - g_slope) / (std::max(h_slope, 0.0) + kPrecision);
  at.by_slope = std::min(std::max({step, -kLongestStep, kLeastSlope - at.slope}), kLongestStep);
  at.by_offsets =
      (-(g_offsets + h_both * at.by_slope) / h_offsets).max(-kLongestStep).min(kLongestStep);
  return at;
}

Point solve(const Problem& problem, Workers& workers) {
  Point best = evaluate(problem, {kUsualSlope, Row::Zero(problem.x.cols())});
  for (int steps = 0; steps < kMostSteps; ++steps) {
    if (std::max(std::abs(best.by_slope), best.by_offsets.abs().maxCoeff()) < kShortestStep) break;
    workers.check();
    Point next = evaluate(problem, {best.slope + best.by_slope, best.offsets + best.by_offsets});
    if (next.value < best.value) {
      best = std::move(next);
    } else {
      best.by_slope /= 2;
      best.by_offsets /= 2;
    }
  }
  return {best.slope + best.by_slope, best.offsets + best.by_offsets};
}

}  // namespace

Platt::Platt(View<Matrix> member, View<Matrix> weights, bool joint)
    : member_(member.cast<float>()), joint_(joint) {
  const Index n = member.rows(), m = member.cols();
  require(n > 0 && m > joint && weights.rows() == n && weights.cols() == m,
          "member and weights must both be bags x columns");
  weights_ = (weights.array().rowwise() / weights.array().colwise().mean()).cast<float>();
  const Row ones = member.colwise().sum();
  aims_.resize(n, m);
  for (Index bag = 0; bag < n; ++bag) {
    const auto own = member.row(bag).array();
    const double doubt = 1 / ((own * ones).sum() + 2);  // of this bag's class
    const Row high = joint ? Row::Constant(m, 1 - doubt) : Row((ones + 1) / (ones + 2));
    const Row low =
        joint ? Row::Constant(m, doubt / double(m - 1)) : Row(1 / (double(n) - ones + 2));
    aims_.row(bag) = (own * high + (1 - own) * low).cast<float>();
  }
}

Vector Platt::loss(View<MatrixOf<float>> log_odds, Workers& workers) const {
  require(log_odds.cols() == member_.size(), "each model needs bags x columns of scores");
  Vector out(log_odds.rows());
  workers.run(out.size(), 32 * double(log_odds.size()), [&](Workers::Tasks& tasks) {
    Table z, p;
    for (Index model; tasks.next(model);) {
      z = Eigen::Map<const Table>(log_odds.row(model).data(), member_.rows(), member_.cols());
      out[model] = log_loss(z, member_, weights_, joint_, p);
    }
  });
  return out / double(joint_ ? member_.rows() : member_.size());
}

std::pair<Matrix, Matrix> Platt::calibrate(View<Matrix> scores, Workers& workers) const {
  require(scores.cols() == member_.size(), "each model needs bags x columns of scores");
  const Index n = member_.rows(), m = member_.cols(), width = joint_ ? m : 1, parts = m / width;
  Matrix slopes(scores.rows(), m), offsets(scores.rows(), m);
  workers.run(scores.rows() * parts, 256 * double(scores.size()), [&](Workers::Tasks& tasks) {
    for (Index task; tasks.next(task);) {
      const Index model = task / parts, first = task % parts;
      const Eigen::Map<const Matrix> all(scores.row(model).data(), n, m);
      const Row mean = all.middleCols(first, width).colwise().mean();
      const Table x = (all.middleCols(first, width).array().rowwise() - mean).cast<float>();
      const double spread = std::sqrt(column_sums(x * x).sum() / double(x.size())) + kLeastSpread;
      const Point found = solve({x / float(spread), aims_.middleCols(first, width),
                                 weights_.middleCols(first, width), joint_},
                                workers);
      slopes.row(model).segment(first, width).setConstant(found.slope / spread);
      offsets.row(model).segment(first, width) = found.offsets - found.slope / spread * mean;
    }
  });
  return {std::move(slopes), std::move(offsets)};
}

}  // namespace fastmil
