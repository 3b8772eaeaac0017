// The solvers. Each is rated by the bytes of its input, so the share of a streaming read says how
// many times it could have read them in the time: 1% is a hundred reads.
#include <limits>

#include "harness.hpp"
#include "passes/top_instances.hpp"
#include "solvers/bundle.hpp"
#include "solvers/prototype_update.hpp"
#include "solvers/svm.hpp"

using namespace fastmil;
using namespace fastmil::bench;

namespace {

Workers one;

/// For each problem, the side of a random plane on which each row lies.
Matrix make_signs(const Matrix& features, Index problems) {
  const Matrix planes = random_matrix(problems, features.cols()).array() - 0.5;
  return (planes * features.transpose()).array().sign();
}

void select(Index size, Index k) {
  const Indices sizes = Indices::Constant(scaled(4'000'000 / size), size);
  const Indices counts = Indices::Constant(sizes.size(), k);
  const Vector scores = random_matrix(sizes.sum(), 1), uniform;
  const Vector weights = random_matrix(sizes.sum(), 1).array() + 0.05;
  const std::string label = std::to_string(k) + " of " + std::to_string(size);
  report_bytes("top " + label, 8.0 * double(scores.size()),
               [&] { bag_scores(scores, sizes, counts, uniform, one); });
  report_bytes("LFP, weighted top " + label, 16.0 * double(scores.size()),
               [&] { bag_scores(scores, sizes, counts, weights, one); });
}

void convex_step() {
  const RaggedBags bags(scaled(400'000), 256, 200, Storage::float32);
  const Block& block = bags.block();
  const Index n = block.n_bags();
  const Vector sign = make_signs(random_matrix(n, 2).array() - 0.5, 1).transpose(), uniform;
  const Vector all = Vector::Constant(n, -std::numeric_limits<double>::infinity());
  const Indices k = Indices::Ones(n);
  const auto pass = [&](const Vector& w, const Vector& floors) {
    return top_pass(block, {{w, k, floors, uniform}}, one)[0];
  };
  report_bytes("bundle method to a gap of 0.1%, with its passes", bags.bytes(), [&] {
    Bundle bundle(sign, Vector::Ones(n), block.d(), 1 << 20);
    const Vector w = (random_matrix(block.d(), 1).array() - 0.5) / 4;
    Answer a = pass(w, all);
    bundle.restart(w, a.scores, a.bags, View<Matrix>(a.cuts));
    while (bundle.upper() - bundle.lower() > 1e-3 * bundle.upper()) {
      const double gap = 1 - bundle.lower() / bundle.upper();
      const Vector next = bundle.ask(0.2 * gap, one);
      a = pass(next, bundle.floors());
      bundle.tell(a.scores, a.bags, View<Matrix>(a.cuts));
    }
  });
}

void train_and_update() {
  const Index n = scaled(1000), classes = 20, each = 8;
  const Matrix features = random_matrix(n, n).array() - 0.5, gram = features * features.transpose();
  const Matrix cost = 0.01 * make_signs(features, classes), zeros = Matrix::Zero(classes, n);
  SvmSolutions solved;
  report_bytes("SMO, 20 classes on one Gram matrix", 8.0 * double(gram.size()),
               [&] { solved = svm_on_gram(gram, cost, zeros, 1e-3, one); });

  const MatrixOf<float> similarity = random_matrix(n * each, n).cast<float>();
  const Indices order = Indices::LinSpaced(n, 0, n - 1), chosen = each * order;
  const Indices offsets = Indices::LinSpaced(n + 1, 0, n * each);
  const Matrix W = solved.dual * features;
  const double flops = 2.0 * double(similarity.size() * classes);
  report_flops("primal prototype update, 20 classes", 2 * flops, Storage::float64, [&] {
    update_primal(similarity, offsets, chosen, order, W, solved.scores, cost, one);
  });
  report_flops("dual prototype update, 20 classes", flops, Storage::float64,
               [&] { update_dual(similarity, offsets, chosen, solved.dual, one); });

  const Matrix many = random_matrix(scaled(100'000), 128).array() - 0.5,
               signs = make_signs(many, 1);
  report_bytes("linear SVM, " + std::to_string(many.rows()) + " bags", 8.0 * double(many.size()),
               [&] { svm_on_features(many, 0.1 * signs, 0 * signs, 1e-3, one); });
}

}  // namespace

int main(int argc, char** argv) {
  start(argc, argv);
  select(300, 1);
  select(300, 50);
  select(10'000, 50);
  convex_step();
  train_and_update();
}
