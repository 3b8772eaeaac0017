#include "solvers/lbfgs.hpp"

namespace fastmil {
namespace {

constexpr int kHistory = 6;
constexpr double kFirstStep = 0.2;  // times the gradient, until a step has shown the curvature
constexpr double kLeastCurvature =
    1e-10;  // of the objective: a step that finds less teaches nothing

}  // namespace

Lbfgs::Lbfgs(Matrix start)
    : best_(start),
      trial_(std::move(start)),
      scale_(Vector::Constant(best_.rows(), kFirstStep)),
      length_(Vector::Ones(best_.rows())) {}

void Lbfgs::tell(View<Vector> values, View<Matrix> gradients, View<Matrix> preconditioned) {
  for (const View<Matrix>& table : {gradients, preconditioned}) {
    require(table.rows() == best_.rows() && table.cols() == best_.cols() &&
                values.size() == best_.rows(),
            "each problem needs a value and a gradient");
  }
  const bool first = value_.size() == 0;
  if (first) {
    value_ = values;
    gradient_ = gradients;
    preconditioned_ = preconditioned;
  } else {
    remember(gradients, preconditioned);
  }
  for (Index p = 0; p < best_.rows(); ++p) {
    if (first || values[p] < value_[p]) {
      best_.row(p) = trial_.row(p);
      value_[p] = values[p];
      gradient_.row(p) = gradients.row(p);
      preconditioned_.row(p) = preconditioned.row(p);
      length_[p] = 1;
    } else {
      length_[p] /= 2;
    }
    choose_trial(p);
  }
}

void Lbfgs::remember(View<Matrix> gradients, View<Matrix> preconditioned) {
  if (history_.size() == kHistory) history_.pop_front();
  history_.push_back({trial_ - best_, gradients - gradient_, preconditioned - preconditioned_,
                      Vector::Zero(best_.rows())});
  Memory& last = history_.back();
  for (Index p = 0; p < best_.rows(); ++p) {
    const double curvature = last.step.row(p).dot(last.change.row(p));
    const double size = last.change.row(p).dot(last.preconditioned.row(p));
    if (curvature > kLeastCurvature * value_[p] && size > 0) {
      last.inverse[p] = 1 / curvature;
      scale_[p] = curvature / size;
    }
  }
}

/// The two loops of Nocedal (1980). The preconditioner is linear, so it is carried along.
void Lbfgs::choose_trial(Index p) {
  Eigen::RowVectorXd plain = gradient_.row(p), direction = preconditioned_.row(p);
  double shares[kHistory];
  for (std::size_t h = history_.size(); h-- > 0;) {
    const Memory& old = history_[h];
    shares[h] = old.inverse[p] * old.step.row(p).dot(plain);
    plain -= shares[h] * old.change.row(p);
    direction -= shares[h] * old.preconditioned.row(p);
  }
  direction *= scale_[p];
  for (std::size_t h = 0; h < history_.size(); ++h) {
    const Memory& old = history_[h];
    direction += (shares[h] - old.inverse[p] * old.change.row(p).dot(direction)) * old.step.row(p);
  }
  trial_.row(p) = best_.row(p) - length_[p] * direction;
}

}  // namespace fastmil
