#include "solvers/ridge.hpp"

#include <Eigen/LU>
#include <algorithm>

#include "runtime/dispatch.hpp"

namespace fastmil {
namespace {

/// An upper triangular R with G = R R'. LAPACK, which goes by columns, sees its transpose.
MatrixOf<float> inverse_root(View<MatrixOf<float>> gram, double penalty, View<Vector> weights,
                             const Lapack& lapack, Workers& workers) {
  const Index n = gram.rows();
  MatrixOf<float> root = (gram * float(1 / penalty)).triangularView<Eigen::Upper>();
  root.diagonal() += weights.cwiseInverse().cast<float>();
  Index failed = 0;
  lapack.potrf("L", &n, root.data(), &n, &failed);
  if (failed || !root.diagonal().allFinite()) throw NotDefinite();
  workers.check();
  lapack.trtri("L", "N", &n, root.data(), &n, &failed);
  return root;
}

/// Each row times G.
Matrix times_inverse(const MatrixOf<float>& root, const MatrixOf<float>& rows) {
  const Index n = root.rows();
  MatrixOf<float> half = MatrixOf<float>::Zero(rows.rows(), n);
  Matrix out(rows.rows(), n);
  for (Index i = 0; i < n; ++i) {
    for (Index c = 0; c < rows.rows(); ++c) {
      kernels<float>().axpy(rows(c, i), &root(i, i), &half(c, i), n - i);
    }
  }
  for (Index i = 0; i < n; ++i) {
    for (Index c = 0; c < rows.rows(); ++c) {
      out(c, i) = kernels<float>().dot(&root(i, i), &half(c, i), n - i);
    }
  }
  return out;
}

/// P_II, where g is G 1.
Matrix block_of(const MatrixOf<float>& root, const Vector& g, double total, View<Indices> bags) {
  Matrix block(bags.size(), bags.size());
  for (Index a = 0; a < bags.size(); ++a) {
    for (Index b = 0; b <= a; ++b) {
      const Index i = bags[a], j = bags[b], from = std::max(i, j);
      const double own = kernels<float>().dot(&root(i, from), &root(j, from), root.cols() - from);
      block(a, b) = block(b, a) = own - g[i] * g[j] / total;
    }
  }
  return block;
}

}  // namespace

RidgeFit kernel_ridge(View<MatrixOf<float>> gram, double penalty, View<Vector> weights,
                      View<Matrix> values, View<Indices> members, View<Indices> borders,
                      const Lapack& lapack, Workers& workers) {
  const Index n = gram.rows(), m = values.cols(), n_sets = borders.size() - 1;
  require(n > 0 && gram.cols() == n && weights.size() == n && values.rows() == n,
          "the kernel, the weights and the values must be of the same bags");
  require((members.array() >= 0 && members.array() < n).all() && n_sets >= 0 && borders[0] == 0 &&
              borders[n_sets] == members.size() && std::is_sorted(borders.begin(), borders.end()),
          "the sets must be of these bags");
  const MatrixOf<float> root = inverse_root(gram, penalty, weights, lapack, workers);
  MatrixOf<float> ones_and_values = MatrixOf<float>::Ones(1 + m, n);
  ones_and_values.bottomRows(m) = values.transpose().cast<float>();
  const Matrix solved = times_inverse(root, ones_and_values);
  const Vector g = solved.row(0);
  const double total = g.sum(), all_weights = weights.sum();
  const Vector bias = values.transpose() * g / total;
  const Matrix projected = solved.bottomRows(m).transpose() - g * bias.transpose();  // P y

  Matrix left_out(members.size(), m);
  const double operations =
      double(n) * double(members.size() * members.size()) / double(1 + n_sets);
  workers.run(n_sets, operations / 4, [&](Workers::Tasks& tasks) {
    for (Index s; tasks.next(s);) {
      const Indices bags = members.segment(borders[s], borders[s + 1] - borders[s]);
      const Matrix residuals =
          block_of(root, g, total, bags).partialPivLu().solve(projected(bags, Eigen::all).eval());
      // The training bags' residuals add up to zero, so only these move the bias.
      const Eigen::RowVectorXd shift = weights(bags).transpose() * residuals / all_weights;
      left_out.middleRows(borders[s], bags.size()) =
          (values(bags, Eigen::all) - residuals).rowwise() + shift;
    }
  });
  return {std::move(left_out), projected.transpose() / penalty, bias};
}

}  // namespace fastmil
