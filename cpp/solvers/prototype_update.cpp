#include "solvers/prototype_update.hpp"

#include "runtime/dispatch.hpp"

namespace fastmil {
namespace {

constexpr double kLeastGain = 1e-9;  // relative; a smaller one may be rounding error

void require_pool(Index candidates, View<Indices> offsets, View<Indices> chosen) {
  const Index m = chosen.size();
  require(offsets.size() == m + 1 && offsets[0] == 0 && offsets[m] == candidates &&
              (offsets.head(m).array() <= chosen.array()).all() &&
              (chosen.array() < offsets.tail(m).array()).all(),
          "each prototype must be one of its own candidates");
}

/// Moves prototype k to the candidate of least cost(candidate), given the present one's.
template <class Cost>
void choose(Index k, View<Indices> offsets, double present, Cost cost, Moves& moves) {
  auto& [chosen, deltas] = moves;
  const Index old = chosen[k];
  for (Index c = offsets[k]; c < offsets[k + 1]; ++c) {
    if (c == old) continue;
    if (const double delta = cost(c) - present; delta < deltas[k] - kLeastGain * present) {
      chosen[k] = c;
      deltas[k] = delta;
    }
  }
}

}  // namespace

Moves update_primal(View<MatrixOf<float>> similarity, View<Indices> offsets, View<Indices> chosen,
                    View<Indices> order, View<Matrix> W, View<Matrix> scores,
                    View<Matrix> signed_cost, Workers& workers) {
  const Index n = similarity.cols(), problems = W.rows();
  require_pool(similarity.rows(), offsets, chosen);
  require((order.array() >= 0 && order.array() < chosen.size()).all(), "the order is out of range");
  require(W.cols() == chosen.size() && scores.rows() == problems && scores.cols() == n &&
              signed_cost.rows() == problems && signed_cost.cols() == n,
          "weights, scores and costs do not fit together");
  Matrix slack = signed_cost.array().abs() - signed_cost.array() * scores.array();
  Eigen::RowVectorXd change(n);
  const auto set_change = [&](Index k, Index candidate) {
    change = similarity.row(candidate).cast<double>() - similarity.row(chosen[k]).cast<double>();
  };
  Moves moves{chosen, Vector::Zero(chosen.size())};
  double loss = slack.cwiseMax(0.0).sum();
  for (Index k : order) {
    workers.check();
    const auto loss_with = [&](Index candidate) {
      set_change(k, candidate);
      double sum = 0;
      for (Index p = 0; p < problems; ++p) {
        sum += solver_kernels().hinge_after(&slack(p, 0), W(p, k), signed_cost.row(p).data(),
                                            change.data(), n);
      }
      return sum;
    };
    choose(k, offsets, loss, loss_with, moves);
    if (moves.first[k] == chosen[k]) continue;
    loss = loss_with(moves.first[k]);
    for (Index p = 0; p < problems; ++p) {
      slack.row(p) -= W(p, k) * signed_cost.row(p).cwiseProduct(change);
    }
  }
  return moves;
}

Moves update_dual(View<MatrixOf<float>> similarity, View<Indices> offsets, View<Indices> chosen,
                  View<Matrix> dual, Workers& workers) {
  const Index n = similarity.cols();
  require_pool(similarity.rows(), offsets, chosen);
  require(dual.cols() == n, "one dual a bag is needed");
  Moves moves{chosen, Vector::Zero(chosen.size())};
  const double operations = double(similarity.size() * dual.rows());
  workers.run(chosen.size(), operations, [&](Workers::Tasks& tasks) {
    Vector feature(n);
    const auto squared_weights = [&](Index candidate) {
      feature = similarity.row(candidate).cast<double>();
      double sum = 0;
      for (Index p = 0; p < dual.rows(); ++p) {
        sum += std::pow(kernels<double>().dot(dual.row(p).data(), feature.data(), n), 2);
      }
      return sum;
    };
    for (Index k; tasks.next(k);) {
      choose(k, offsets, squared_weights(chosen[k]), squared_weights, moves);
    }
  });
  return moves;
}

}  // namespace fastmil
