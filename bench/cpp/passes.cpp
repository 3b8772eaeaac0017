// The passes over instances. Scoring is bound by memory, and distances by arithmetic.
#include "harness.hpp"
#include "passes/distances.hpp"
#include "passes/sketch.hpp"
#include "passes/top_instances.hpp"

using namespace fastmil;
using namespace fastmil::bench;

namespace {

void score(Index d, Storage storage) {
  Workers one;
  const bool half = storage == Storage::float16;
  const RaggedBags bags(scaled(Index{1} << (half ? 28 : 27)) / d, d, 1000, storage);
  const Block& block = bags.block();
  const std::string label = ", d=" + std::to_string(d) + (half ? ", float16" : ", float32");
  const Vector w = random_matrix(d, 1), uniform, floors = Vector::Zero(block.n_bags());
  for (Index k : {1, 50}) {
    const Indices counts = block.sizes.cwiseMin(k);
    report_bytes("scores, top " + std::to_string(k) + " and cuts" + label, bags.bytes(),
                 [&] { top_pass(block, {{w, counts, floors, uniform}}, one); });
  }
  report_bytes("column statistics" + label, bags.bytes(), [&] { summarize(block, one); });
  const Matrix axes = random_matrix(64, d);
  const Vector ones = Vector::Ones(axes.rows());
  report_bytes("statistics and sketch" + label, bags.bytes(),
               [&] { sketch(block, axes, ones, one); });
}

void compare(Index d) {
  Workers one;
  const Index m = 512;
  const RaggedBags bags(scaled(40'000'000 / (d + 100)), d, 40, Storage::float32);
  const Block& block = bags.block();
  const Matrix points = random_matrix(m, d), coefficients = random_matrix(1, m);
  const auto report = [&](const std::string& name, const std::function<void()>& work) {
    report_flops(name + ", d=" + std::to_string(d), 2.0 * double(block.n() * m * d),
                 Storage::float32, work);
  };
  report("nearest instance", [&] { nearest<float>(block, points, Metric::euclidean, one); });
  report("nearest instance, chi2", [&] { nearest<float>(block, points, Metric::chi2, one); });
  report("kernel scores",
         [&] { kernel_map<float>(block, points, Metric::sqeuclidean, 0.01, coefficients, one); });
  report("log density", [&] { log_density(block, points, 0.01, one); });
}

}  // namespace

int main(int argc, char** argv) {
  start(argc, argv);
  for (Index d : {9, 166, 1024}) score(d, Storage::float32);
  score(1024, Storage::float16);
  for (Index d : {9, 64, 166, 1024}) compare(d);
}
