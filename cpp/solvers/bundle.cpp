#include "solvers/bundle.hpp"

#include <limits>

#include "solvers/hinge.hpp"

namespace fastmil {

Bundle::Bundle(Vector sign, Vector cost, Index d, Index max_cuts, const Vector& origin)
    : qp_(std::move(sign), std::move(cost), d, origin),
      max_cuts_(max_cuts),
      w_(Vector::Zero(d)),
      scores_(Vector::Zero(qp_.sign().size())) {
  reopen();
}

template <class Cuts>
void Bundle::require_pass(View<Vector> scores, View<Indices> bags, const Cuts& cuts) const {
  require(scores.size() == scores_.size(), "one score a bag is needed");
  require(cuts.rows() == bags.size() && cuts.cols() == qp_.d(), "the cuts have the wrong shape");
  require((bags.array() >= 0 && bags.array() < scores_.size()).all(), "a cut belongs to no bag");
}

// The problem has changed: the best point gets a new value, and the lower bound is void.
void Bundle::reopen() {
  const HingeLoss hinge = best_bias(scores_, qp_.sign(), qp_.cost());
  bias_ = hinge.bias;
  upper_ = 0.5 * w_.squaredNorm() + hinge.loss;
  lower_ = 0;
}

template <class Cuts>
void Bundle::restart(View<Vector> w, View<Vector> scores, View<Indices> bags, const Cuts& cuts) {
  require_pass(scores, bags, cuts);
  require(w.size() == qp_.d(), "w needs one value a feature");
  for (Index c = 0; c < bags.size(); ++c) {
    if (qp_.sign()[bags[c]] > 0) {
      qp_.set_cut(bags[c], {cuts, c}, qp_.alpha(bags[c]));
    } else {
      qp_.add_cut(bags[c], {cuts, c});
    }
  }
  w_ = w;
  scores_ = scores.array().isNaN().select(scores_, scores);
  reopen();
}

Vector Bundle::ask(double tol, Workers& workers) {
  qp_.solve(tol, workers);
  lower_ = std::max(lower_, qp_.dual());
  return qp_.w();
}

Vector Bundle::floors() const {
  const auto negative = qp_.sign().array() < 0 && qp_.cost().array() > 0;
  // A bag on the margin may enter the loss as soon as the bias moves, so leave it some room.
  const auto floor = qp_.scores().array().max(-1.01 - qp_.bias());
  return negative.select(floor, std::numeric_limits<double>::infinity());
}

template <class Cuts>
Index Bundle::tell(View<Vector> scores, View<Indices> bags, const Cuts& cuts) {
  require_pass(scores, bags, cuts);
  Vector all = (qp_.sign().array() > 0).select(qp_.scores(), scores);
  const HingeLoss hinge = best_bias(all, qp_.sign(), qp_.cost());
  if (const double value = 0.5 * qp_.w().squaredNorm() + hinge.loss; value < upper_) {
    w_ = qp_.w();
    scores_ = std::move(all);
    bias_ = hinge.bias;
    upper_ = value;
  }
  qp_.prune(max_cuts_);
  Index added = 0;
  for (Index c = 0; c < bags.size(); ++c) {
    // A pass in float32 may take a known cut for a new one; double precision tells them apart.
    CutVector cut(cuts, c);
    if (cut.dot(qp_.w().data()) > qp_.scores()[bags[c]] + 1e-12) {
      qp_.add_cut(bags[c], std::move(cut));
      ++added;
    }
  }
  return added;
}

template void Bundle::restart(View<Vector>, View<Vector>, View<Indices>, const View<Matrix>&);
template void Bundle::restart(View<Vector>, View<Vector>, View<Indices>, const SparseMatrix&);
template Index Bundle::tell(View<Vector>, View<Indices>, const View<Matrix>&);
template Index Bundle::tell(View<Vector>, View<Indices>, const SparseMatrix&);

}  // namespace fastmil
