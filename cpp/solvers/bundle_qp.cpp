#include "solvers/bundle_qp.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "runtime/dispatch.hpp"
#include "solvers/face.hpp"
#include "solvers/hinge.hpp"
#include "solvers/interior_point.hpp"

namespace fastmil {
namespace {

constexpr int kIdleSolves = 2;
constexpr Index kShortCut = 1024;
constexpr Index kWidestFace = 512, kCachedValues = 1 << 17;
constexpr double kRhoShare = 0.02, kRounding = 1e-14;
// In visits to each cut: a solve that takes so many is crawling, and then sweeps are cut short.
constexpr double kCrawling = 30, kLongSweep = 20, kShortSweep = 4;

}  // namespace

BundleQp::BundleQp(Vector sign, Vector cost, Index d, const Vector& origin)
    : sign_(std::move(sign)),
      cost_(std::move(cost)),
      d_(d),
      bags_(sign_.size()),
      scores_(Vector::Constant(sign_.size(), -std::numeric_limits<double>::infinity())) {
  require(d > 0 && cost_.size() == sign_.size(), "one sign and one cost a bag are needed");
  require((sign_.array().abs() == 1 && cost_.array() >= 0).all() && cost_.allFinite(),
          "signs must be +1 or -1, and costs finite and not negative");
  w_.resize(CutVector::padded(d));
  if (origin.size() == 0) return;
  require(origin.size() == d, "the origin needs one value a feature");
  origin_ = to_buffer<double>(origin);
  origin_.resize(w_.size());
  origin_norm_ = origin.squaredNorm();
}

void BundleQp::add_cut(Index bag, CutVector phi) {
  Cuts& cuts = bags_[bag];
  Cut cut{std::move(phi), {}};
  if (!origin_.empty()) cut.at_origin = cut.phi.dot(origin_.data());
  const auto product = [&](const Cut& other) {
    return cut.phi.dot(other.phi) + (origin_norm_ - cut.at_origin - other.at_origin);
  };
  for (Cut& other : cuts) {
    cut.products.push_back(product(other));
    other.products.push_back(cut.products.back());
  }
  cut.products.push_back(product(cut));
  cuts.push_back(std::move(cut));
  ++n_cuts_;
}

void BundleQp::set_cut(Index bag, CutVector phi, double alpha) {
  n_cuts_ -= bags_[bag].size();
  bags_[bag].clear();
  add_cut(bag, std::move(phi));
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

void BundleQp::prune(Index limit) {
  for (Cuts& cuts : bags_) {
    for (std::size_t c = cuts.size(); c-- > 0;) {
      cuts[c].idle = cuts[c].alpha > 0 ? 0 : cuts[c].idle + 1;
      if (cuts[c].idle > kIdleSolves && cuts.size() > 1) remove_cut(cuts, c);
    }
  }
  for (Index bag = 0; bag < sign_.size() && n_cuts_ > limit; ++bag) {
    Cuts& cuts = bags_[bag];
    const double total = alpha(bag);
    while (total == 0 && cuts.size() > 1) remove_cut(cuts, 0);
    if (cuts.size() < 2 || cuts[0].phi.sparse()) continue;
    Buffer<double> mean(w_.size());
    for (Cut& cut : cuts) cut.phi.add_to(mean.data(), cut.alpha / total);
    set_cut(bag, {mean.data(), d_}, total);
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

// Many bags outgrow the cache. A bag's list, cuts and values are each found through the one before.
template <class Order>
inline __attribute__((always_inline)) void BundleQp::fetch_ahead(Index place, Index n,
                                                                 Order bag_at) const {
  if (n_cuts_ * d_ < kCachedValues || place + 12 >= n) return;
  __builtin_prefetch(&bags_[bag_at(place + 12)]);
  for (const Cut& cut : bags_[bag_at(place + 8)]) {
    __builtin_prefetch(&cut.phi);
    __builtin_prefetch(&cut.idle);
  }
  for (const Cut& cut : bags_[bag_at(place + 4)]) {
    __builtin_prefetch(cut.products.data());
    for (Index at = 0; at < std::min<Index>(cut.phi.size(), 64); at += 8) {
      __builtin_prefetch(cut.phi.values() + at);
    }
  }
}

// Rebuilds w from the multipliers, and computes both bounds.
void BundleQp::evaluate() {
  // The sums of alpha phi, over negative and over positive bags.
  negative_.assign(w_.size(), 0);
  positive_.assign(w_.size(), 0);
  const Eigen::Map<Vector> negative(negative_.data(), d_), positive(positive_.data(), d_);
  double mass[2] = {0, 0};
  for (Index bag = 0; bag < sign_.size(); ++bag) {
    fetch_ahead(bag, sign_.size(), [](Index place) { return place; });
    const int side = sign_[bag] > 0;
    for (const Cut& cut : bags_[bag]) {
      if (cut.alpha > 0) cut.phi.add_to((side ? positive_ : negative_).data(), cut.alpha);
      mass[side] += cut.alpha;
    }
  }
  Eigen::Map<Vector>(w_.data(), d_) = positive - negative;
  imbalance_ = mass[1] - mass[0];
  if (!origin_.empty()) {
    kernels<double>().axpy(-imbalance_, origin_.data(), w_.data(), d_);
    w_at_origin_ = kernels<double>().dot(w_.data(), origin_.data(), d_);
    moved_ = 0;
  }

  // Shrinking the heavier side until the two balance gives a feasible point of the true dual.
  const double balanced = std::min(mass[0], mass[1]);
  dual_ =
      balanced > 0
          ? 2 * balanced -
                0.5 * (balanced / mass[1] * positive - balanced / mass[0] * negative).squaredNorm()
          : 0;

  for (Index bag = 0; bag < sign_.size(); ++bag) {
    fetch_ahead(bag, sign_.size(), [](Index place) { return place; });
    double margin = std::numeric_limits<double>::infinity();
    for (const Cut& cut : bags_[bag]) {
      margin = std::min(margin, sign_[bag] * cut.phi.dot(w_.data()));
    }
    scores_[bag] = sign_[bag] * margin;
  }
  const HingeLoss hinge = best_bias(scores_, sign_, cost_);
  bias_ = hinge.bias;
  primal_ = 0.5 * w().squaredNorm() + hinge.loss;
}

double BundleQp::centred_score(const Cut& cut) const {
  return cut.phi.dot(w_.data()) - (w_at_origin_ + moved_ * (cut.at_origin - origin_norm_));
}

// Gives a cut a new multiplier, and keeps w in step.
void BundleQp::move(Index bag, Cut& cut, double alpha) {
  const double change = sign_[bag] * (alpha - cut.alpha);
  if (change == 0) return;
  cut.alpha = alpha;
  cut.phi.add_to(w_.data(), change);
  imbalance_ += change;
  moved_ += change;
  w_at_origin_ += change * cut.at_origin;
}

// Pairwise steps within one bag's capped simplex. The unused part of the cost is one more
// multiplier, `none`, of a cut that is never violated. Returns the bag's share of the duality gap
// before the steps.
double BundleQp::improve(Index bag) {
  Cuts& cuts = bags_[bag];
  const std::size_t none = cuts.size();
  const double sign = sign_[bag], b = center_ + rho_ * imbalance_;
  violation_.assign(none + 1, 0.0);
  after_.resize(none);
  double unused = cost_[bag], worst = 0, gap = 0;
  for (std::size_t c = 0; c < none; ++c) {
    violation_[c] = 1 - sign * (centred_score(cuts[c]) + b);
    after_[c] = cuts[c].alpha;
    unused -= cuts[c].alpha;
    worst = std::max(worst, violation_[c]);
  }
  if (unused < kRounding * cost_[bag]) unused = 0;
  const auto alpha = [&](std::size_t c) -> double& { return c == none ? unused : after_[c]; };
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
    const double mass = slope < curvature * alpha(down) ? slope / curvature : alpha(down);
    alpha(up) += mass;
    alpha(down) -= mass;
    for (std::size_t c = 0; c < none; ++c) {
      violation_[c] -= mass * (product(c, up) - product(c, down));
    }
  }
  for (std::size_t c = 0; c < none; ++c) move(bag, cuts[c], after_[c]);
  return gap;
}

// Visits the bags in random order, again and again, leaving out those that are content, until the
// rest make up less than `gap`. Returns the number of cuts read.
double BundleQp::sweep(double gap, double most_visits, Workers& workers) {
  active_.clear();
  for (Index bag = 0; bag < sign_.size(); ++bag) {
    if (!bags_[bag].empty() && cost_[bag] > 0) active_.push_back(bag);
  }
  double work = 0;
  for (double seen = gap + 1;
       seen > gap && !active_.empty() && work < most_visits * double(n_cuts_);) {
    seen = 0;
    std::size_t kept = 0;
    for (std::size_t i = 0; i < active_.size(); ++i) {
      std::swap(active_[i], active_[i + random_() % (active_.size() - i)]);
    }
    for (std::size_t i = 0; i < active_.size(); ++i) {
      if (i % 4096 == 0) workers.check();
      fetch_ahead(i, active_.size(), [&](Index place) { return active_[place]; });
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

std::vector<BundleQp::Direction> BundleQp::directions_of(Index bag) {
  std::vector<Direction> found;
  Cut* largest = nullptr;
  double spare = cost_[bag] - alpha(bag);
  for (Cut& cut : bags_[bag]) {
    if (cut.alpha == 0) continue;
    Direction next{bag, nullptr, &cut, 0, cut.alpha};
    if (cut.alpha > spare) std::swap(next.to, largest), std::swap(next.held, spare);
    if (next.held > kRounding * cost_[bag]) found.push_back(next);
  }
  for (Direction& own : found) own.from = largest, own.spare = spare;
  return found;
}

// At most d + 1 directions stay free after a step, so this leaves room for as many new ones.
Index BundleQp::face_width() const { return std::min(kWidestFace, 2 * d_ + 16); }

// In the units of the budget below.
double BundleQp::face_cost() {
  double free = 0;
  for (Index bag = 0; bag < sign_.size(); ++bag) free += double(directions_of(bag).size());
  const double width = std::min(free, double(face_width()));
  return 0.05 * free * width * (width + double(std::min(d_, kShortCut))) / step_cost();
}

void BundleQp::climb_face(const std::vector<Direction>& directions, Workers& workers) {
  const Index n = directions.size();
  const double b = center_ + rho_ * imbalance_;
  Face face{Eigen::MatrixXd(n, n), Vector(n), Vector(n), Vector::Zero(n), Indices(n)};
  const auto violation = [&](Index bag, const Cut* cut) {
    return cut ? 1 - sign_[bag] * (centred_score(*cut) + b) : 0;
  };
  const auto product = [&](const Cut* x, const Cut* y) {
    return x && y ? x->phi.dot(y->phi) + (origin_norm_ - x->at_origin - y->at_origin) + rho_ : 0;
  };
  for (Index j = 0; j < n; ++j) {
    const auto [bag, from, to, spare, held] = directions[j];
    face.owners[j] = j > 0 && directions[j - 1].bag == bag ? face.owners[j - 1] : j;
    face.spare[j] = spare;
    face.held[j] = held;
    face.slopes[j] = violation(bag, to) - violation(bag, from);
    for (Index i = 0; i <= j; ++i) {
      const Direction& other = directions[i];
      face.gram(i, j) = face.gram(j, i) = sign_[bag] * sign_[other.bag] *
                                          (product(to, other.to) - product(to, other.from) -
                                           product(from, other.to) + product(from, other.from));
    }
  }
  const Vector t = climb(std::move(face), workers);
  double taken = 0;  // from the bag's largest multiplier
  for (Index j = 0; j < n; ++j) {
    const auto [bag, from, to, spare, held] = directions[j];
    if (to) move(bag, *to, held + t[j]);
    taken += t[j];
    if (j + 1 < n && directions[j + 1].bag == bag) continue;
    const double left = spare - std::exchange(taken, 0);
    if (from) move(bag, *from, left < kRounding * cost_[bag] ? 0 : left);
  }
}

// Takes the bags a faceful at a time. Those that stay free also join the next face.
void BundleQp::climb_faces(Workers& workers) {
  std::vector<Direction> face, earlier;
  const auto join = [&](Index bag) {
    for (const Direction& own : directions_of(bag)) face.push_back(own);
  };
  for (Index bag = 0; bag < sign_.size();) {
    earlier = std::exchange(face, {});
    for (std::size_t j = 0; j < earlier.size() && 3 * Index(face.size()) < 2 * face_width(); ++j) {
      if (j == 0 || earlier[j].bag != earlier[j - 1].bag) join(earlier[j].bag);
    }
    while (bag < sign_.size() && Index(face.size()) < face_width()) join(bag++);
    workers.check();
    if (!face.empty()) climb_face(face, workers);
  }
  center_ += rho_ * imbalance_;
}

// Dense rows with the same products as the cuts. Wide sparse cuts are never filled in.
Matrix BundleQp::coordinates_of(const std::vector<Cut*>& cuts) const {
  const Index n = cuts.size();
  if (n > 0 && cuts[0]->phi.sparse() && d_ > n) {
    Eigen::MatrixXd gram(n, n);
    for (Index a = 0; a < n; ++a) {
      for (Index b = 0; b <= a; ++b) gram(a, b) = cuts[a]->phi.dot(cuts[b]->phi);
    }
    const Eigen::LDLT<Eigen::MatrixXd> factor(gram);
    const Eigen::MatrixXd L = factor.matrixL();
    return factor.transpositionsP().transpose() *
           (L * factor.vectorD().cwiseMax(0).cwiseSqrt().asDiagonal()).eval();
  }
  Matrix phi = Matrix::Zero(n, w_.size());
  for (Index c = 0; c < n; ++c) cuts[c]->phi.add_to(&phi(c, 0), 1);
  return phi.leftCols(d_);
}

// In the units of the budget below. A short cut costs what reaching it does, however sparse.
double BundleQp::step_cost() const {
  double values = 0;
  for (const Cuts& cuts : bags_) {
    for (const Cut& cut : cuts) values += double(std::min(d_, cut.phi.size()));
  }
  const double mean = values / double(std::max<Index>(n_cuts_, 1));
  return 0.5 * std::max(mean, double(std::min(d_, kShortCut))) + 60;
}

void BundleQp::solve_by_interior_point(double tol, Workers& workers) {
  std::vector<Cut*> all;
  std::vector<Index> owners;
  for (Index bag = 0; bag < sign_.size(); ++bag) {
    if (cost_[bag] == 0) continue;
    for (Cut& cut : bags_[bag]) all.push_back(&cut), owners.push_back(bag);
  }
  const Vector alphas = interior_point(coordinates_of(all), owners, sign_, cost_, tol, workers);
  for (Index c = 0; c < alphas.size(); ++c) all[c]->alpha = alphas[c];
}

void BundleQp::solve(double tol, Workers& workers) {
  choose_rho();
  evaluate();
  // Give the coordinate steps about the time that the interior-point method would take.
  const double n = double(n_cuts_), d = double(d_), rank = std::min(n, d) + 1;
  const double budget = (3 * n * rank * (rank + 40) + 2e4) / step_cost();
  double work = 0, climbed_at = 0;
  for (double share = 0.7; primal_ - dual_ > tol * primal_; share = std::max(0.1, 0.7 * share)) {
    if (work > budget) {
      solve_by_interior_point(tol, workers);
      evaluate();
      center_ = bias_ + w_at_origin_;
      break;
    }
    crawling_ = crawling_ || work > kCrawling * n;
    work +=
        sweep(share * (tol * primal_), crawling_ ? kShortSweep : kLongSweep, workers) + 2 * n + 1;
    if (const double cost = crawling_ ? face_cost() : work; work - climbed_at > cost) {
      climb_faces(workers);
      climbed_at = work += cost;
    }
    evaluate();
  }
}

}  // namespace fastmil
