// The core against brute force, with no Python: for compilers and systems where pytest cannot run.
// FASTMIL_ISA chooses the instruction set.
#include <cstdio>
#include <random>

#include "gauss/ifgt.hpp"
#include "passes/distances.hpp"
#include "passes/summary.hpp"
#include "passes/top_gradient.hpp"
#include "passes/top_instances.hpp"
#include "runtime/dispatch.hpp"
#include "solvers/bundle.hpp"
#include "solvers/concordance.hpp"
#include "solvers/l1_svm.hpp"
#include "solvers/svm.hpp"

using namespace fastmil;

namespace {

std::mt19937_64 engine;
int checks = 0, failures = 0;

Matrix uniform(Index rows, Index columns) {
  return Matrix::NullaryExpr(rows, columns, [] { return double(engine() >> 40) * 0x1p-24; });
}

void expect(const char* what, const Matrix& found, const Matrix& expected, double tolerance) {
  const double error = (found - expected).norm() / (1 + expected.norm());
  ++checks;
  if (error <= tolerance) return;
  ++failures;
  std::printf("FAILED: %s is off by %g\n", what, error);
}

Matrix squared_distances(const Matrix& X, const Matrix& points) {
  return Matrix::NullaryExpr(X.rows(), points.rows(), [&](Index i, Index p) {
    return (X.row(i) - points.row(p)).squaredNorm();
  });
}

template <class T>
void check_passes(Index d, Workers& workers) {
  const Index n_bags = 40, m = 70, k = 3;
  const Indices sizes = Indices::NullaryExpr(n_bags, [] { return Index(k + engine() % 120); });
  const Indices offsets = offsets_of(sizes);
  const Matrix X = uniform(offsets[n_bags], d), points = uniform(m, d), w = uniform(1, d);
  const MatrixOf<T> stored = X.cast<T>();
  const Storage storage = sizeof(T) == 4 ? Storage::float32 : Storage::float64;
  const Block block({stored.data(), storage, X.rows(), d}, offsets.head(n_bags), sizes,
                    Vector::Zero(d), Vector::Ones(d));

  const Matrix squares = squared_distances(X, points), kernel = (-0.5 * squares).array().exp();
  const Matrix chi2 = Matrix::NullaryExpr(X.rows(), m, [&](Index i, Index p) {
    return ((X.row(i) - points.row(p)).array().square() / (X.row(i) + points.row(p)).array()).sum();
  });
  Matrix least(n_bags, m), means(n_bags, d), top(n_bags, 1);
  for (Index b = 0; b < n_bags; ++b) {
    least.row(b) = squares.middleRows(offsets[b], sizes[b]).colwise().minCoeff();
    means.row(b) = X.middleRows(offsets[b], sizes[b]).colwise().mean();
    Vector scores = X.middleRows(offsets[b], sizes[b]) * w.transpose();
    std::sort(scores.begin(), scores.end());
    top(b) = scores.tail(k).mean();
  }

  const double tolerance = sizeof(T) == 4 ? 1e-4 : 1e-11;
  const auto check = [&](const char* what, const auto& found, const Matrix& expected) {
    expect(what, found.template cast<double>(), expected, tolerance);
  };
  check("nearest", nearest<T>(block, points, Metric::sqeuclidean, workers), least);
  check("chi2", distances<T>(block, points, Metric::chi2, workers), chi2);
  for (Index r : {1, 5}) {
    const Matrix projection = uniform(r, m);
    check("kernel map", kernel_map<T>(block, points, Metric::sqeuclidean, 0.5, projection, workers),
          kernel * projection.transpose());
  }
  check("log density", log_density(block, points, 0.5, workers),
        kernel.rowwise().mean().array().log());
  check("means", summarize(block, workers).mean, means);
  check("observed means", summarize_observed(block, workers).first.mean, means);

  const Vector direction = w.transpose(), floors = Vector::Constant(n_bags, -1), no_weights;
  const Indices counts = Indices::Constant(n_bags, k);
  const Answer answer = top_pass(block, {{direction, counts, floors, no_weights}}, workers)[0];
  check("top scores", answer.scores, top);
  check("cuts", (answer.cuts * direction).eval(), top);
  for (Index copies : {1, 3}) {
    const Matrix W = w.replicate(copies, 1), ones = Matrix::Ones(n_bags, copies), no_offsets;
    const Vector bias = Vector::Zero(copies);
    const TopGradient out = top_gradient(
        block, {W, bias, counts.head(copies), ones, ones, Loss::linear, no_offsets}, workers);
    check("batched top scores", out.scores, top.replicate(1, copies));
  }
}

/// Three solvers of one SVM agree, and the one-norm SVM keeps the one feature that matters.
void check_solvers(Workers& workers) {
  const Index n = 80, d = 6;
  const Matrix Z = uniform(n, d).array() - 0.5, start = Matrix::Zero(1, n);
  const Vector sign = (Z.col(0) + 0.2 * uniform(n, 1)).array().sign();
  const Matrix cost = sign.transpose();
  const SvmSolutions by_gram = svm_on_gram(Z * Z.transpose(), cost, start, 1e-8, workers);
  expect("the SVM on features", svm_on_features(Z, cost, start, 1e-10, workers).dual * Z,
         by_gram.dual * Z, 1e-4);
  const Indices all = Indices::LinSpaced(n, 0, n - 1);
  Bundle bundle(sign, Vector::Ones(n), d, 1000, Z.colwise().mean().transpose());
  bundle.restart(Vector::Zero(d), Vector::Zero(n), all, SparseMatrix(Z.sparseView()));
  expect("the bundle's QP", bundle.ask(1e-10, workers).transpose(), by_gram.dual * Z, 1e-4);
  const Matrix W = std::get<0>(l1_svm(Z.transpose().cast<float>(), 0.1 * cost, 1e-4, workers));
  expect("the one-norm SVM", W.cwiseSign(), Matrix::Identity(1, d), 0);

  const VectorOf<bool> event = VectorOf<bool>::Ones(n);
  expect("concordance", concordance(event, all, all.reverse(), Matrix::Ones(1, n), workers),
         Matrix::Ones(1, 1), 0);
}

void check_gauss_transform(Workers& workers) {
  const Matrix sources = 3 * uniform(900, 2), targets = 3 * uniform(700, 2);
  const Vector weights = Vector::Constant(900, 1.0 / 900);
  const Matrix expected = (-squared_distances(targets, sources)).array().exp().matrix() * weights;
  expect("the IFGT", ifgt(sources, targets, weights, 1e-7, 1e10, workers).value(), expected, 1e-6);
}

}  // namespace

int main() {
  Workers workers(2);
  for (Index d : {1, 3, 9, 24, 37, 130}) {
    check_passes<float>(d, workers);
    check_passes<double>(d, workers);
  }
  check_solvers(workers);
  check_gauss_transform(workers);
  std::printf("%s: %d of %d checks failed\n", active_table().name, failures, checks);
  return failures > 0;
}
