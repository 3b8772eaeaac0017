#include "solvers/bundle_qp.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "runtime/dispatch.hpp"
#include "solvers/hinge.hpp"
#include "solvers/interior_point.hpp"

namespace fastmil {
namespace {

constexpr int kIdleSolves = 2;
constexpr double kRhoShare = 0.02;

}  // namespace

BundleQp::BundleQp(Vector sign, Vector cost, Index d)
    : sign_(std::move(sign)),
      cost_(std::move(cost)),
      d_(d),
      padded_d_(round_up(d, 8)),
      bags_(sign_.size()),
      scores_(Vector::Constant(sign_.size(), -std::numeric_limits<double>::infinity())) {
  require(d > 0 && cost_.size() == sign_.size(), "one sign and one cost a bag are needed");
  require((sign_.array().abs() == 1 && cost_.array() >= 0).all() && cost_.allFinite(),
          "signs must be +1 or -1, and costs finite and not negative");
  w_.resize(padded_d_);
}

void BundleQp::add_cut(Index bag, const double* phi) {
  Cuts& cuts = bags_[bag];
  Cut cut{Buffer<double>(padded_d_), {}};
  std::copy_n(phi, d_, cut.phi.begin());
  for (Cut& other : cuts) {
    cut.products.push_back(kernels<double>().dot(cut.phi.data(), other.phi.data(), padded_d_));
    other.products.push_back(cut.products.back());
  }
  cut.products.push_back(kernels<double>().dot(cut.phi.data(), cut.phi.data(), padded_d_));
  cuts.push_back(std::move(cut));
  ++n_cuts_;
}

void BundleQp::set_cut(Index bag, const double* phi, double alpha) {
  n_cuts_ -= bags_[bag].size();
  bags_[bag].clear();
  add_cut(bag, phi);
  bags_[bag][0].alpha = std::clamp(alpha, 0.0, cost_[bag]);
}

void BundleQp::remove_cut(Cuts& cuts, std::size_t c) {
  cuts.erase(cuts.begin() + c);
  for (Cut& cut : cuts) cut.products.erase(cut.products.begin() + c);
  --n_cuts_;
}

double BundleQp::alpha(Index bag) const {
  double sum = 0;
  for (const Cut& cut : bags_[bag]) sum += cut.alpha;
  return sum;
}

void BundleQp::scale_costs(double factor) {
  require(factor > 0 && std::isfinite(factor), "the factor must be positive");
  cost_ *= factor;
  if (factor >= 1) return;
  for (Cuts& cuts : bags_) {
    for (Cut& cut : cuts) cut.alpha *= factor;
  }
}

void BundleQp::prune(Index limit) {
  for (Cuts& cuts : bags_) {
    for (std::size_t c = cuts.size(); c-- > 0;) {
      cuts[c].idle = cuts[c].alpha > 0 ? 0 : cuts[c].idle + 1;
      if (cuts[c].idle > kIdleSolves && cuts.size() > 1) remove_cut(cuts, c);
    }
  }
  Vector mean(d_);
  for (Index bag = 0; bag < sign_.size() && n_cuts_ > limit; ++bag) {
    Cuts& cuts = bags_[bag];
    const double total = alpha(bag);
    while (total == 0 && cuts.size() > 1) remove_cut(cuts, 0);
    if (cuts.size() < 2) continue;
    mean.setZero();
    for (Cut& cut : cuts)
      kernels<double>().axpy(cut.alpha / total, cut.phi.data(), mean.data(), d_);
    set_cut(bag, mean.data(), total);
  }
}

// The bias acts as one more feature, of size sqrt(rho). A large one slows the coordinate steps; a
// small one slows the bias, which must be able to move by about 1 when a few multipliers do.
void BundleQp::choose_rho() {
  double norms = 0, costs = 0, count = 0;
  for (Index bag = 0; bag < sign_.size(); ++bag) {
    if (bags_[bag].empty() || cost_[bag] == 0) continue;
    norms += bags_[bag][0].products[0];
    costs += cost_[bag];
    ++count;
  }
  if (count > 0) rho_ = kRhoShare * (norms / count + 0.1 * count / costs);
}

// Rebuilds w from the multipliers, and computes both bounds.
void BundleQp::evaluate() {
  const auto& kernel = kernels<double>();
  Matrix sides = Matrix::Zero(2, d_);  // sum alpha phi, over negative and over positive bags
  double mass[2] = {0, 0};
  for (Index bag = 0; bag < sign_.size(); ++bag) {
    const int side = sign_[bag] > 0;
    for (const Cut& cut : bags_[bag]) {
      if (cut.alpha > 0) kernel.axpy(cut.alpha, cut.phi.data(), &sides(side, 0), d_);
      mass[side] += cut.alpha;
    }
  }
  Eigen::Map<Eigen::RowVectorXd>(w_.data(), d_) = sides.row(1) - sides.row(0);
  imbalance_ = mass[1] - mass[0];

  // Shrinking the heavier side until the two balance gives a feasible point of the true dual.
  const double balanced = std::min(mass[0], mass[1]);
  dual_ = balanced > 0 ? 2 * balanced - 0.5 * (balanced / mass[1] * sides.row(1) -
                                               balanced / mass[0] * sides.row(0))
                                                  .squaredNorm()
                       : 0;

  for (Index bag = 0; bag < sign_.size(); ++bag) {
    double margin = std::numeric_limits<double>::infinity();
    for (const Cut& cut : bags_[bag]) {
      margin = std::min(margin, sign_[bag] * kernel.dot(w_.data(), cut.phi.data(), padded_d_));
    }
    scores_[bag] = sign_[bag] * margin;
  }
  const HingeLoss hinge = best_bias(scores_, sign_, cost_);
  bias_ = hinge.bias;
  primal_ = 0.5 * w().squaredNorm() + hinge.loss;
}

// Pairwise steps within one bag's capped simplex. The unused part of the cost is one more
// multiplier, `none`, of a cut that is never violated. Returns the bag's share of the duality gap
// before the steps.
double BundleQp::improve(Index bag) {
  const auto& kernel = kernels<double>();
  Cuts& cuts = bags_[bag];
  const std::size_t none = cuts.size();
  const double sign = sign_[bag], b = center_ + rho_ * imbalance_;
  violation_.assign(none + 1, 0.0);
  before_.resize(none);
  double unused = cost_[bag], worst = 0, gap = 0;
  for (std::size_t c = 0; c < none; ++c) {
    violation_[c] = 1 - sign * (kernel.dot(w_.data(), cuts[c].phi.data(), padded_d_) + b);
    before_[c] = cuts[c].alpha;
    unused -= cuts[c].alpha;
    worst = std::max(worst, violation_[c]);
  }
  if (unused < 1e-14 * cost_[bag]) unused = 0;
  const auto alpha = [&](std::size_t c) -> double& { return c == none ? unused : cuts[c].alpha; };
  const auto product = [&](std::size_t c, std::size_t e) {
    return c == none || e == none ? 0.0 : cuts[c].products[e] + rho_;
  };
  for (std::size_t c = 0; c <= none; ++c) gap += alpha(c) * (worst - violation_[c]);
  if (gap == 0) return 0;

  for (std::size_t step = 0; step < none; ++step) {
    std::size_t up = none, down = none + 1;
    for (std::size_t c = 0; c <= none; ++c) {
      if (violation_[c] > violation_[up]) up = c;
      if (alpha(c) > 0 && (down > none || violation_[c] < violation_[down])) down = c;
    }
    if (down > none || !(violation_[up] > violation_[down])) break;
    const double curvature = product(up, up) + product(down, down) - 2 * product(up, down);
    const double slope = violation_[up] - violation_[down];
    const double move = slope < curvature * alpha(down) ? slope / curvature : alpha(down);
    alpha(up) += move;
    alpha(down) -= move;
    for (std::size_t c = 0; c < none; ++c) {
      violation_[c] -= move * (product(c, up) - product(c, down));
    }
  }
  for (std::size_t c = 0; c < none; ++c) {
    const double change = sign * (cuts[c].alpha - before_[c]);
    if (change != 0) kernel.axpy(change, cuts[c].phi.data(), w_.data(), padded_d_);
    imbalance_ += change;
  }
  return gap;
}

// Visits the bags in random order, again and again, leaving out those that are content, until the
// rest make up less than `gap`. Returns the number of cuts read.
double BundleQp::sweep(double gap, Workers& workers) {
  active_.clear();
  for (Index bag = 0; bag < sign_.size(); ++bag) {
    if (!bags_[bag].empty() && cost_[bag] > 0) active_.push_back(bag);
  }
  double work = 0;
  for (double seen = gap + 1; seen > gap && !active_.empty() && work < 20.0 * double(n_cuts_);) {
    seen = 0;
    std::size_t kept = 0;
    for (std::size_t i = 0; i < active_.size(); ++i) {
      if (i % 4096 == 0) workers.check();
      std::swap(active_[i], active_[i + random_() % (active_.size() - i)]);
      const Index bag = active_[i];
      const double share = improve(bag);
      work += double(bags_[bag].size());
      seen += share;
      if (share > 0) active_[kept++] = bag;
    }
    active_.resize(kept);
    center_ += rho_ * imbalance_;
    seen += std::abs(imbalance_);
  }
  return work;
}

void BundleQp::solve_by_interior_point(Workers& workers) {
  std::vector<Cut*> all;
  std::vector<Index> owners;
  for (Index bag = 0; bag < sign_.size(); ++bag) {
    if (cost_[bag] == 0) continue;
    for (Cut& cut : bags_[bag]) all.push_back(&cut), owners.push_back(bag);
  }
  Matrix phi(all.size(), d_);
  for (Index c = 0; c < phi.rows(); ++c) std::copy_n(all[c]->phi.data(), d_, &phi(c, 0));
  const Vector alphas = interior_point(std::move(phi), owners, sign_, cost_, workers);
  for (Index c = 0; c < alphas.size(); ++c) all[c]->alpha = alphas[c];
}

void BundleQp::solve(double tol, Workers& workers) {
  choose_rho();
  evaluate();
  // Give the coordinate steps about the time that the interior-point method would take.
  const double n = double(n_cuts_), d = double(d_), rank = std::min(n, d) + 1;
  const double budget = (3 * n * rank * (rank + 40) + 2e4) / (0.5 * d + 60);
  double work = 0;
  for (double share = 0.7; primal_ - dual_ > tol * primal_; share = std::max(0.1, 0.7 * share)) {
    if (work > budget) {
      solve_by_interior_point(workers);
      evaluate();
      center_ = bias_;
      break;
    }
    work += sweep(share * (tol * primal_), workers) + 2 * n + 1;
    evaluate();
  }
}

}  // namespace fastmil
