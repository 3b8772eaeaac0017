#include "solvers/face.hpp"

#include <cmath>
#include <utility>

#include "runtime/dispatch.hpp"

namespace fastmil {
namespace {

constexpr double kRidge = 1e-7;  // of the mean diagonal: where the gram is flat, steps are long

/// Newton's step among the directions that are not fixed.
class Newton {
 public:
  Newton(const Eigen::MatrixXd& gram, const Vector& slopes)
      : lower_(gram), is_fixed_(VectorOf<bool>::Zero(gram.rows())) {
    lower_.diagonal().array() += kRidge * gram.trace() / double(gram.rows());
    step = factorise() ? solve(slopes, 0) : Vector::Zero(gram.rows());
  }

  /// Takes out what the step does along j: a Schur complement of the inverse, kept as its column.
  void fix(Index j) {
    if (std::exchange(is_fixed_[j], true)) return;
    Vector column = solve(Vector::Unit(step.size(), j), j);
    for (const Vector& earlier : columns_)
      axpy(-earlier[j], earlier.data(), column.data(), step.size());
    if (column[j] > 0) {
      step -= step[j] / column[j] * column;
      columns_.push_back(column / std::sqrt(column[j]));
    }
    step = is_fixed_.select(0, step);
  }

  Vector step;

 private:
  /// Cholesky's, row by row, since our own dot product is faster than Eigen's baseline code.
  bool factorise() {
    for (Index i = 0; i < lower_.rows(); ++i) {
      for (Index j = 0; j <= i; ++j) {
        const double rest = lower_(i, j) - dot(&lower_(i, 0), &lower_(j, 0), j);
        if (i == j && !(rest > 0)) return false;
        lower_(i, j) = i == j ? std::sqrt(rest) : rest / lower_(j, j);
      }
    }
    return true;
  }

  /// With the gram; x is zero before its `first` place.
  Vector solve(Vector x, Index first) const {
    for (Index i = first; i < x.size(); ++i) {
      x[i] = (x[i] - dot(&lower_(i, first), &x[first], i - first)) / lower_(i, i);
    }
    for (Index i = x.size(); i-- > 0;) axpy(-(x[i] /= lower_(i, i)), &lower_(i, 0), x.data(), i);
    return x;
  }

  decltype(Kernels<double>::dot) dot = kernels<double>().dot;
  decltype(Kernels<double>::axpy) axpy = kernels<double>().axpy;
  Matrix lower_;
  VectorOf<bool> is_fixed_;
  std::vector<Vector> columns_;
};

}  // namespace

Vector climb(Face face, Workers& workers) {
  const Index n = face.slopes.size();
  Vector t = Vector::Zero(n), taken(face.spare.size());
  Newton newton(face.gram, face.slopes);

  for (Index round = 0; round < n; ++round) {
    if (round % 16 == 15) workers.check();
    taken.setZero();
    for (Index j = 0; j < n; ++j) taken[face.owners[j]] += newton.step[j];
    double length = 1;
    Index met = -1;
    bool whole_bag = false;
    for (Index j = 0; j < n; ++j) {
      const Index bag = face.owners[j];
      if (face.held[j] + t[j] < -length * newton.step[j]) {
        length = (face.held[j] + t[j]) / -newton.step[j], met = j, whole_bag = false;
      }
      if (face.spare[bag] < length * taken[bag]) {
        length = face.spare[bag] / taken[bag], met = j, whole_bag = true;
      }
    }
    t = (t + length * newton.step).cwiseMax(-face.held);
    face.spare = (face.spare - length * taken).cwiseMax(0);
    if (met < 0) break;
    newton.step *= 1 - length;
    if (!whole_bag) t[met] = -face.held[met];
    for (Index j = 0; j < n; ++j) {
      if (j == met || (whole_bag && face.owners[j] == face.owners[met])) newton.fix(j);
    }
  }
  // Rounding in the inverse can spoil the steps.
  return t.dot(face.slopes - face.gram * t / 2) > 0 ? t : Vector::Zero(n);
}

}  // namespace fastmil
