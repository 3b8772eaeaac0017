#include "solvers/l1_svm.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>

#include "runtime/dispatch.hpp"

namespace fastmil {
namespace {

constexpr int kMaxRounds = 300, kMaxSweeps = 500;
constexpr std::size_t kLeastGrowth = 16;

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
      double worst = grow();
      if (round > 0 && worst <= tol && last_ <= tol) return true;
      const double goal = std::max(tol / 2, worst / 10);
      for (int sweep = 0; sweep < kMaxSweeps && (sweep == 0 || last_ > goal); ++sweep) {
        workers.check();
        last_ = step(sign_, bias, 0);
        for (Index j : working_) {
          column_ = sign_ * columns_.row(j).transpose().array().cast<double>();
          last_ = std::max(last_, step(column_, w[j], 1));
        }
      }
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
    double worst = 0;
    working_.clear();
    for (Index j = 0; j < w.size(); ++j) {
      const double slope = kernels<float>().dot(columns_.row(j).data(), pull.data(), pull.size());
      const double amount = violation(w[j], slope, 1);
      worst = std::max(worst, amount);
      if (w[j] != 0) working_.push_back(j);
      if (w[j] == 0 && amount > 0) others.emplace_back(-amount, j);
    }
    std::sort(others.begin(), others.end());
    others.resize(std::min(others.size(), std::max(kLeastGrowth, working_.size())));
    for (const auto& other : others) working_.push_back(other.second);
    return worst;
  }

  /// A Newton step in one weight, halved until it gains. Returns the violation before it.
  double step(const Eigen::ArrayXd& signed_column, double& weight, double penalty) {
    double slope = 0, curvature = 1e-12, loss = 0;
    for (Index i = 0; i < slack_.size(); ++i) {
      const double cost = slack_[i] > 0 ? cost_[i] : 0;
      slope -= 2 * cost * slack_[i] * signed_column[i];
      curvature += 2 * cost * signed_column[i] * signed_column[i];
      loss += cost * slack_[i] * slack_[i];
    }
    const double before = violation(weight, slope, penalty), free = weight - slope / curvature;
    double move = std::copysign(std::max(0.0, std::abs(free) - penalty / curvature), free) - weight;
    for (int halving = 0; halving < 50 && move != 0; ++halving, move /= 2) {
      const double after = (cost_ * (slack_ - move * signed_column).max(0.0).square()).sum();
      if (after + penalty * std::abs(weight + move) > loss + penalty * std::abs(weight)) continue;
      weight += move;
      slack_ -= move * signed_column;
      break;
    }
    return before;
  }

  View<MatrixOf<float>> columns_;
  Eigen::ArrayXd cost_, sign_, slack_, column_;
  std::vector<Index> working_;
  double last_ = 0;  ///< the worst violation in the last sweep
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
