#include "solvers/svm.hpp"

#include <limits>

#include "runtime/dispatch.hpp"
#include "solvers/bundle_qp.hpp"
#include "solvers/hinge.hpp"

namespace fastmil {
namespace {

constexpr double kStalled = 10;  // times the gap that was asked for

Vector signs_of(View<Vector> signed_cost) {
  return (signed_cost.array() > 0).select(Vector::Ones(signed_cost.size()), -1);
}

/// Fills in each row's dual and scores by solve(row, out), which says if it converged.
template <class Solve>
SvmSolutions solve_rows(Index n, View<Matrix> signed_cost, View<Matrix> start, double operations,
                        Workers& workers, Solve solve) {
  const Index rows = signed_cost.rows();
  require(n > 0 && signed_cost.cols() == n && start.rows() == rows && start.cols() == n,
          "costs and starts need one value a problem and bag");
  require(signed_cost.allFinite(), "the costs must be finite");
  SvmSolutions out{start, Matrix(rows, n), Vector(rows), Vector(rows), VectorOf<bool>(rows)};
  workers.run(rows, double(rows) * operations, [&](Workers::Tasks& tasks) {
    for (Index r; tasks.next(r);) {
      out.converged[r] = solve(r, out);
      const auto hinge =
          best_bias(out.scores.row(r), signs_of(signed_cost.row(r)), signed_cost.row(r).cwiseAbs());
      out.objective[r] = out.dual.row(r).dot(out.scores.row(r)) / 2 + hinge.loss;
      out.bias[r] = hinge.bias;
      out.scores.row(r).array() += hinge.bias;
    }
  });
  return out;
}

/// Platt's sequential minimal optimisation, with the second-order choice of Fan, Chen and Lin.
bool smo(View<Matrix> gram, const Vector& diagonal, View<Vector> signed_cost, const Vector& offsets,
         double tol, double* dual, double* scores, Workers& workers) {
  const Index n = gram.rows();
  const auto row = [&](Index i) { return gram.row(i).data(); };
  const auto ceiling = [&](Index i) { return std::max(signed_cost[i], 0.0); };
  const auto floor = [&](Index i) { return std::min(signed_cost[i], 0.0); };
  const Vector sign = signs_of(signed_cost);
  Buffer<double> residual = to_buffer<double>(sign - offsets), up(n), down(n);
  const auto set_dual = [&](Index i, double value) {
    dual[i] = value;
    up[i] = value < ceiling(i) ? 0 : -std::numeric_limits<double>::infinity();
    down[i] = value > floor(i) ? 0 : std::numeric_limits<double>::infinity();
  };
  for (Index i = 0; i < n; ++i) {
    set_dual(i, dual[i]);
    if (dual[i] != 0) kernels<double>().axpy(-dual[i], row(i), residual.data(), n);
  }

  const auto& kernel = solver_kernels();
  const SmoState state{residual.data(), up.data(), down.data(), diagonal.data(), n};
  Peak first = kernel.smo_move(state, 0, row(0), row(0));
  // Rounding can stall the steps at extreme costs, so their number is bounded.
  const Index most_steps = 100'000 + 2000 * n;
  Index steps = 0;
  for (; std::isfinite(first.value) && steps < most_steps; ++steps) {
    if (steps % 1024 == 1023) workers.check();
    const Index i = first.at;
    const auto [gain, j] = kernel.smo_partner(state, i, row(i), tol);
    if (gain == 0) break;
    const double room_i = ceiling(i) - dual[i], room_j = dual[j] - floor(j);
    const double step = std::min({gain / (residual[i] - residual[j]), room_i, room_j});
    set_dual(i, step == room_i ? ceiling(i) : dual[i] + step);
    set_dual(j, step == room_j ? floor(j) : dual[j] - step);
    first = kernel.smo_move(state, step, row(i), row(j));
  }
  for (Index i = 0; i < n; ++i) scores[i] = sign[i] - residual[i];
  return steps < most_steps;
}

}  // namespace

SvmSolutions svm_on_gram(View<Matrix> gram, View<Matrix> signed_cost, View<Matrix> start,
                         double tol, Workers& workers, const Vector& offsets) {
  require(offsets.size() == 0 || offsets.size() == gram.rows(), "one offset a bag is needed");
  const Vector shifts = offsets.size() ? offsets : Vector::Zero(gram.rows());
  require(gram.rows() == gram.cols(), "the Gram matrix must be square");
  const Vector diagonal = gram.diagonal();
  const double operations = 20 * double(gram.size());
  SvmSolutions solved =
      solve_rows(gram.rows(), signed_cost, start, operations, workers, [&](Index r, auto& out) {
        return smo(gram, diagonal, signed_cost.row(r), shifts, tol, &out.dual(r, 0),
                   &out.scores(r, 0), workers);
      });
  solved.objective -= solved.dual * shifts / 2;  // the offsets are no part of |w|^2
  return solved;
}

SvmSolutions svm_on_features(View<Matrix> features, View<Matrix> signed_cost, View<Matrix> start,
                             double tol, Workers& workers) {
  const Index n = features.rows();
  const double operations = 100 * double(features.size());
  return solve_rows(n, signed_cost, start, operations, workers, [&](Index r, auto& out) {
    BundleQp qp(signs_of(signed_cost.row(r)), signed_cost.row(r).cwiseAbs(), features.cols());
    for (Index i = 0; i < n; ++i) {
      if (qp.cost()[i] > 0)
        qp.set_cut(i, CutVector::borrowing(features.row(i).data(), features.cols()),
                   std::abs(start(r, i)));
    }
    qp.solve(tol, workers);
    for (Index i = 0; i < n; ++i) out.dual(r, i) = qp.sign()[i] * qp.alpha(i);
    out.scores.row(r) = features * qp.w();
    return qp.primal() - qp.dual() <= kStalled * tol * qp.primal();
  });
}

}  // namespace fastmil
