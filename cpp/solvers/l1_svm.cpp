#include "solvers/l1_svm.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <limits>

#include "runtime/dispatch.hpp"
#include "solvers/face.hpp"

namespace fastmil {
namespace {

constexpr int kMaxRounds = 300, kMaxHalvings = 40;
constexpr Index kBagsAtOnce = 256, kRowsAtOnce = 12;  // which stay in the nearest cache
constexpr std::size_t kLeastGrowth = 16;
constexpr double kStalled = 10;  // times the tolerance, where rounding stops the steps

/// How far a partial derivative of the loss is from what optimality asks at this weight.
double violation(double weight, double slope, double penalty) {
  if (weight == 0) return std::max(0.0, std::abs(slope) - penalty);
  return std::abs(slope + std::copysign(penalty, weight));
}

class Solver {
 public:
  Solver(View<MatrixOf<float>> columns, View<Vector> signed_cost)
      : w(Vector::Zero(columns.rows())),
        columns_(columns),
        cost_(signed_cost.array().abs()),
        sign_(signed_cost.array().sign()),
        slack_(Eigen::ArrayXd::Ones(cost_.size())) {}

  bool solve(double tol, Workers& workers) {
    for (int round = 0; round < kMaxRounds; ++round) {
      const double worst = grow();
      if (worst <= tol) return true;
      workers.check();
      if (!descend(newton_step(workers))) return worst <= kStalled * tol;
    }
    return false;
  }

  Vector w;
  double bias = 0;

 private:
  /// Makes the working set the features in use and the worst others. Returns the worst violation.
  double grow() {
    const VectorOf<float> pull = (-2 * cost_ * sign_ * slack_.max(0.0)).cast<float>();
    std::vector<std::pair<double, Index>> others;
    slopes_.resize(w.size() + 1);
    slopes_[w.size()] = pull.cast<double>().sum();
    double worst = std::abs(slopes_[w.size()]);
    working_.clear();
    for (Index j = 0; j < w.size(); ++j) {
      const double slope = kernels<float>().dot(columns_.row(j).data(), pull.data(), pull.size());
      const double amount = violation(w[j], slopes_[j] = slope, 1);
      worst = std::max(worst, amount);
      if (w[j] != 0) working_.push_back(j);
      if (w[j] == 0 && amount > 0) others.emplace_back(-amount, j);
    }
    std::sort(others.begin(), others.end());
    others.resize(std::min(others.size(), std::max(kLeastGrowth, working_.size())));
    for (const auto& other : others) working_.push_back(other.second);
    return worst;
  }

  /// The loss's second derivatives by the working weights and, last, the bias.
  Eigen::MatrixXd curvature(Workers& workers) const {
    const Index m = working_.size() + 1;
    std::vector<Index> in_loss;
    for (Index i = 0; i < slack_.size(); ++i) {
      if (slack_[i] > 0 && cost_[i] > 0) in_loss.push_back(i);
    }
    Eigen::MatrixXd sums = Eigen::MatrixXd::Zero(m, m);
    Matrix block(m, kBagsAtOnce);
    const auto dot = kernels<double>().dot;
    for (std::size_t first = 0; first < in_loss.size(); first += kBagsAtOnce) {
      workers.check();
      const Index count = std::min<Index>(kBagsAtOnce, in_loss.size() - first);
      const Index* bags = &in_loss[first];
      for (Index i = 0; i < count; ++i) block(m - 1, i) = std::sqrt(2 * cost_[bags[i]]);
      for (Index a = 0; a + 1 < m; ++a) {
        for (Index i = 0; i < count; ++i)
          block(a, i) = block(m - 1, i) * columns_(working_[a], bags[i]);
      }
      for (Index near = 0; near < m; near += kRowsAtOnce) {
        for (Index a = near; a < m; ++a) {
          for (Index b = near; b < std::min(a + 1, near + kRowsAtOnce); ++b) {
            sums(a, b) += dot(&block(a, 0), &block(b, 0), count);
          }
        }
      }
    }
    sums.diagonal().array() += 1e-12;
    return sums.selfadjointView<Eigen::Lower>();
  }

  /// Newton's step in the working weights and the bias. A weight keeps its sign, or takes the one
  /// that its slope asks for, and stops at zero.
  Vector newton_step(Workers& workers) const {
    const Index m = working_.size();
    const double unbounded = std::numeric_limits<double>::infinity();
    Vector signs(m + 1), slopes(m + 1), held(m + 1);
    for (Index a = 0; a < m; ++a) {
      const Index j = working_[a];
      signs[a] = std::copysign(1.0, w[j] != 0 ? w[j] : -slopes_[j]);
      slopes[a] = -signs[a] * slopes_[j] - 1;
      held[a] = std::abs(w[j]);
    }
    signs[m] = 1, slopes[m] = -slopes_[w.size()], held[m] = unbounded;
    const Eigen::MatrixXd gram = signs.asDiagonal() * curvature(workers) * signs.asDiagonal();
    const Vector spare = Vector::Constant(1, unbounded);
    return signs.cwiseProduct(climb({gram, slopes, held, spare, Indices::Zero(m + 1)}, workers));
  }

  /// Takes the step, halved until it gains. Returns false if no part of it does.
  bool descend(const Vector& step) {
    const Index m = working_.size();
    Eigen::ArrayXd change = Eigen::ArrayXd::Constant(slack_.size(), step[m]);
    for (Index a = 0; a < m; ++a) {
      if (step[a] != 0)
        change += step[a] * columns_.row(working_[a]).transpose().array().cast<double>();
    }
    change *= sign_;
    const auto objective = [&](double length) {
      return (cost_ * (slack_ - length * change).max(0.0).square()).sum() +
             (w(working_) + length * step.head(m)).lpNorm<1>();
    };
    const double before = objective(0);
    double length = 1;
    for (int halving = 0; halving < kMaxHalvings; ++halving, length /= 2) {
      if (!(objective(length) < before)) continue;
      w(working_) += length * step.head(m);
      bias += length * step[m];
      slack_ -= length * change;
      return true;
    }
    return false;
  }

  View<MatrixOf<float>> columns_;
  Eigen::ArrayXd cost_, sign_, slack_;
  Vector slopes_;  ///< of the loss, by each weight and last by the bias
  std::vector<Index> working_;
};

}  // namespace

std::tuple<Matrix, Vector, bool> l1_svm(View<MatrixOf<float>> columns, View<Matrix> signed_cost,
                                        double tol, Workers& workers) {
  require(signed_cost.cols() == columns.cols(), "one cost a bag is needed");
  const Index problems = signed_cost.rows();
  Matrix W(problems, columns.rows());
  Vector bias(problems);
  std::atomic<bool> converged{true};
  workers.run(problems, 100 * double(problems * columns.size()), [&](Workers::Tasks& tasks) {
    for (Index p; tasks.next(p);) {
      Solver solver(columns, signed_cost.row(p));
      if (!solver.solve(tol, workers)) converged = false;
      W.row(p) = solver.w;
      bias[p] = solver.bias;
    }
  });
  return {std::move(W), std::move(bias), converged};
}

}  // namespace fastmil
