#include "solvers/interior_point.hpp"

#include <Eigen/Cholesky>
#include <Eigen/QR>
#include <Eigen/SparseCore>
#include <cmath>
#include <limits>

namespace fastmil {
namespace {

using Array = Eigen::ArrayXd;
using Sparse = Eigen::SparseMatrix<double, Eigen::RowMajor, Index>;

/// With u = (w, b), the constraints read  A u + G xi - target = slack >= 0.  Each bag has a row
/// sign (phi, 1) with target 1 for each cut, and a row of zeros with target 0, which says xi >= 0.
struct Constraints {
  Matrix A;
  Sparse G;  ///< rows x bags, with a one at each row's bag
  Vector target, cost;
};

Constraints constraints_of(const Matrix& phi, const std::vector<Index>& owners, const Vector& sign,
                           const Vector& cost) {
  std::vector<Eigen::Triplet<double, Index>> members;
  std::vector<double> costs;
  const Index n = phi.rows();
  for (Index c = 0; c < n; ++c) {
    if (c == 0 || owners[c] != owners[c - 1]) {
      members.emplace_back(n + costs.size(), costs.size(), 1.0);
      costs.push_back(cost[owners[c]]);
    }
    members.emplace_back(c, costs.size() - 1, 1.0);
  }
  const Index bags = costs.size();
  Constraints k{Matrix::Zero(n + bags, phi.cols() + 1), Sparse(n + bags, bags),
                Vector::Zero(n + bags), Eigen::Map<Vector>(costs.data(), bags)};
  k.G.setFromTriplets(members.begin(), members.end());
  k.target.head(n).setOnes();
  const Eigen::RowVectorXd mean = phi.colwise().mean();  // the free bias absorbs a shift
  for (Index c = 0; c < n; ++c) {
    k.A.row(c) << phi.row(c) - mean, 1.0;
    k.A.row(c) *= sign[owners[c]];
  }
  return k;
}

struct Point {
  Vector u, xi;
  Array slack, alpha;
};

/// The longest step, up to 1, that keeps slack and alpha positive.
double step_length(const Point& at, const Point& step) {
  return 1 /
         std::max({1.0, (-step.slack / at.slack).maxCoeff(), (-step.alpha / at.alpha).maxCoeff()});
}

/// Newton's equations at one point, with slack, alpha and xi eliminated.
class NewtonSystem {
 public:
  NewtonSystem(const Constraints& k, const Point& at, Workers& workers)
      : k_(k), at_(at), D_(at.alpha / at.slack), totals_(k.G.transpose() * D_.matrix()) {
    const Index d = k.A.cols() - 1, rows = k.A.rows();
    means_ =
        Sparse(totals_.cwiseInverse().asDiagonal() * k.G.transpose() * D_.matrix().asDiagonal()) *
        k.A;
    Eigen::MatrixXd H = Eigen::MatrixXd::Identity(d + 1, d + 1);
    H(d, d) = 1e-12;
    for (Index first = 0; first < rows; first += 256) {
      workers.check();
      const Index n = std::min<Index>(256, rows - first);
      Matrix spread = k.A.middleRows(first, n) - k.G.middleRows(first, n) * means_;
      spread.array().colwise() *= D_.segment(first, n).sqrt();
      H.selfadjointView<Eigen::Lower>().rankUpdate(spread.transpose());
    }
    factor_.compute(H);
    stationarity_ = -k.A.transpose() * at.alpha.matrix();
    stationarity_.head(d) += at.u.head(d);
    feasibility_ = (k.A * at.u + k.G * at.xi - k.target).array() - at.slack;
    unused_ = k.cost - k.G.transpose() * at.alpha.matrix();
  }

  /// The step after which alpha * slack would equal `products`.
  Point step(const Array& products) const {
    const Vector g = products / at_.slack - at_.alpha - D_ * feasibility_;
    const Vector excess = k_.G.transpose() * g - unused_;
    Point s;
    s.u = factor_.solve(k_.A.transpose() * g - means_.transpose() * excess - stationarity_);
    s.xi = excess.cwiseQuotient(totals_) - means_ * s.u;
    const Array moved = k_.A * s.u + k_.G * s.xi;
    s.slack = moved + feasibility_;
    s.alpha = g.array() - D_ * moved;
    return s;
  }

 private:
  const Constraints& k_;
  const Point& at_;
  Array D_, feasibility_;
  Vector totals_, stationarity_, unused_;
  Matrix means_;  ///< each bag's rows of A, averaged with the weights D
  Eigen::LDLT<Eigen::MatrixXd> factor_;
};

}  // namespace

Vector interior_point(Matrix phi, const std::vector<Index>& owners, const Vector& sign,
                      const Vector& cost, double tol, Workers& workers) {
  const Index n = phi.rows();
  if (phi.cols() > n) {  // only the products of the cuts matter, so n coordinates are enough
    const Eigen::HouseholderQR<Eigen::MatrixXd> qr(phi.transpose());
    phi = qr.matrixQR().topRows(n).triangularView<Eigen::Upper>().transpose();
  }
  const Constraints k = constraints_of(phi, owners, sign, cost);
  const Index rows = k.A.rows(), d = phi.cols();
  const Vector shares = k.cost.cwiseQuotient(k.G.transpose() * Vector::Ones(rows));
  Point at{Vector::Zero(d + 1), Vector::Constant(k.cost.size(), 2.0), 2 - k.target.array(),
           k.G * shares};
  for (int iteration = 0; iteration < 100; ++iteration) {
    const double gap = (at.alpha * at.slack).sum();
    if (gap <= std::max(1e-12, 0.1 * tol) * (0.5 * at.u.head(d).squaredNorm() + k.cost.dot(at.xi)))
      break;
    const NewtonSystem system(k, at, workers);
    const Point affine = system.step(Array::Zero(rows));
    const double reach = step_length(at, affine);
    const double left =
        ((at.alpha + reach * affine.alpha) * (at.slack + reach * affine.slack)).sum();
    const double mu = std::pow(left / gap, 3) * gap / double(rows);
    const Point step = system.step(mu - reach * affine.alpha * affine.slack);
    if (!step.alpha.allFinite() || !step.slack.allFinite()) break;
    const double length = 0.99 * step_length(at, step);
    at = {at.u + length * step.u, at.xi + length * step.xi, at.slack + length * step.slack,
          at.alpha + length * step.alpha};
  }
  // Rounding may leave a bag's multipliers just above its cost.
  const Array used = k.G.transpose() * at.alpha.matrix();
  return (at.alpha * (k.G * (k.cost.array() / used).min(1.0).matrix()).array()).head(n);
}

}  // namespace fastmil
