#include "passes/top_instances.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "runtime/dispatch.hpp"
#include "solvers/lfp.hpp"

namespace fastmil {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

const double* weights_from(const View<Vector>& weights, Index instance) {
  return weights.size() ? weights.data() + instance : nullptr;
}

void require_selection(View<Indices> sizes, View<Indices> k, View<Vector> weights) {
  require(k.size() == sizes.size() && (k.array() >= 1 && k.array() <= sizes.array()).all(),
          "k must lie between 1 and each bag's size");
  require(weights.size() == 0 || weights.size() == sizes.sum(), "one weight an instance is needed");
}

/// A bag's cut: dense, or as terms by ascending column. A column may have several.
struct Cut {
  bool exists = false;
  Vector dense;
  std::vector<std::pair<std::int32_t, double>> terms;
};

/// Vectors to score with, in the block's precision and with its scale folded in.
template <class T>
struct Directions {
  Directions(const Block& block_) : block(block_), center(to_buffer<T>(block.center)) {}

  void add(View<Vector> w) {
    require(w.size() == block.d(), "w needs one value a feature");
    vectors.push_back(to_buffer<T>(w.cwiseProduct(block.scale)));
  }

  /// One row of `out` for each chosen vector.
  void score(Rows rows, const std::vector<const T*>& chosen, Buffer<T>& out) const {
    if (out.size() < chosen.size() * rows.n) out.resize(chosen.size() * rows.n);
    kernels<T>().scores(rows, center.data(), chosen.data(), chosen.size(), out.data(), rows.n);
  }

  /// Eq. 10: the weighted mean of the features of a bag's top instances.
  Cut top_mean(Index bag, const Index* top, Index k, const double* weights,
               Buffer<T>& shares) const {
    shares.assign(k, 1);
    double total = double(k);
    if (weights) {  // relative to the greatest, so that T can hold them
      double greatest = total = 0;
      for (Index j = 0; j < k; ++j) greatest = std::max(greatest, weights[top[j]]);
      for (Index j = 0; j < k; ++j) total += shares[j] = T(weights[top[j]] / greatest);
    }
    if (block.sparse()) return sparse_sum(block.rows(bag), top, shares, 1 / total);
    Vector sum = Vector::Zero(block.d());
    kernels<T>().add_rows(block.rows(bag), top, shares.data(), k, center.data(), sum.data());
    sum.array() *= block.scale.array() * (1 / total);
    return {true, std::move(sum), {}};
  }

  Cut sparse_sum(Rows x, const Index* top, const Buffer<T>& shares, double factor) const {
    Cut cut{true, {}, {}};
    for (std::size_t i = 0; i < shares.size(); ++i) {
      for (Index at = x.borders[top[i]]; at < x.borders[top[i] + 1]; ++at) {
        const double value = static_cast<const T*>(x.data)[at] * block.scale[x.columns[at]];
        cut.terms.emplace_back(x.columns[at], factor * shares[i] * value);
      }
    }
    if (shares.size() > 1) std::sort(cut.terms.begin(), cut.terms.end());
    return cut;
  }

  const Block& block;
  Buffer<T> center;
  std::vector<Buffer<T>> vectors;
};

/// Packs the cuts that exist, of one for each bag, into the answer.
void collect(const std::vector<Cut>& cuts, const Block& block, Answer& answer) {
  const Index count = std::count_if(cuts.begin(), cuts.end(), [](auto& c) { return c.exists; });
  answer.bags.resize(count);
  for (Index bag = 0, row = 0; row < count; ++bag) {
    if (cuts[bag].exists) answer.bags[row++] = bag;
  }
  if (!block.sparse()) {
    answer.cuts.resize(count, block.d());
    for (Index row = 0; row < count; ++row) answer.cuts.row(row) = cuts[answer.bags[row]].dense;
    return;
  }
  SparseMatrix& out = answer.sparse_cuts;
  out.resize(count, block.d());
  for (Index row = 0; row < count; ++row) {
    out.startVec(row);
    const auto& terms = cuts[answer.bags[row]].terms;
    for (auto term = terms.begin(); term != terms.end();) {
      const Index column = term->first;
      double sum = 0;
      for (; term != terms.end() && term->first == column; ++term) sum += term->second;
      out.insertBack(row, column) = sum;
    }
  }
  out.finalize();
}

template <class T>
std::vector<Answer> top_pass_in(const Block& block, const std::vector<Query>& queries,
                                Workers& workers) {
  const Index m = queries.size();
  Directions<T> directions(block);
  std::vector<Answer> answers(m);
  std::vector<std::vector<Cut>> cuts(m, std::vector<Cut>(block.n_bags()));
  for (Index q = 0; q < m; ++q) {
    require_selection(block.sizes, queries[q].k, queries[q].weights);
    require(queries[q].floors.size() == block.n_bags(), "one floor a bag is needed");
    directions.add(queries[q].w);
    answers[q].scores.setConstant(block.n_bags(), std::numeric_limits<double>::quiet_NaN());
  }
  for_each_bag(block.offsets, (block.row_length() + 16) * (1 + m / 4), workers, [&] {
    return [&, lfp = LfpSolver<T>(), scores = Buffer<T>(), shares = Buffer<T>(),
            chosen = std::vector<const T*>()](Index bag) mutable {
      const auto asks = [&](Index q) { return queries[q].floors[bag] < kInfinity; };
      chosen.clear();
      for (Index q = 0; q < m; ++q) {
        if (asks(q)) chosen.push_back(directions.vectors[q].data());
      }
      directions.score(block.rows(bag), chosen, scores);
      const Index n = block.sizes[bag];
      for (Index q = 0, row = 0; q < m; ++q) {
        if (!asks(q)) continue;
        const Index k = queries[q].k[bag];
        const double* weights = weights_from(queries[q].weights, block.offsets[bag]);
        answers[q].scores[bag] = lfp.solve(&scores[n * row++], weights, n, k);
        if (answers[q].scores[bag] > queries[q].floors[bag]) {
          cuts[q][bag] = directions.top_mean(bag, lfp.top(), k, weights, shares);
        }
      }
    };
  });
  for (Index q = 0; q < m; ++q) collect(std::exchange(cuts[q], {}), block, answers[q]);
  return answers;
}

/// Calls visit(bag, first instance, solver, optimal value) after solving each bag.
template <class Visit>
void solve_bags(View<Vector> scores, View<Indices> sizes, View<Indices> k, View<Vector> weights,
                Workers& workers, Visit visit) {
  const Indices offsets = offsets_of(sizes);
  require(scores.size() == sizes.sum(), "one score an instance is needed");
  require_selection(sizes, k, weights);
  for_each_bag(offsets, 16, workers, [&] {
    return [&, lfp = LfpSolver<double>()](Index bag) mutable {
      const Index first = offsets[bag];
      const double* d = weights_from(weights, first);
      visit(bag, first, lfp, lfp.solve(scores.data() + first, d, sizes[bag], k[bag]));
    };
  });
}

}  // namespace

Matrix instance_scores(const Block& block, View<Matrix> W, Workers& workers) {
  const Index m = W.rows(), n = block.n(),
              task_rows = 1 + (Index{1} << 19) / (block.row_length() + 16);
  Matrix out(m, n);
  with_precision(block, [&](auto precision) {
    using T = decltype(precision);
    Directions<T> directions(block);
    std::vector<const T*> all;
    for (Index q = 0; q < m; ++q) directions.add(W.row(q));
    for (const auto& w : directions.vectors) all.push_back(w.data());
    const double operations = double(n) * double(block.row_length() * m);
    workers.run((n + task_rows - 1) / task_rows, operations, [&](Workers::Tasks& tasks) {
      Buffer<T> scores;
      const auto score_run = [&](Index, Rows rows, Index first) {
        directions.score(rows, all, scores);
        out.middleCols(first, rows.n) =
            Eigen::Map<MatrixOf<T>>(scores.data(), m, rows.n).template cast<double>();
      };
      for (Index t; tasks.next(t);) {
        block.for_each_run(t * task_rows, std::min(n, (t + 1) * task_rows), score_run);
      }
    });
  });
  return out;
}

std::vector<Answer> top_pass(const Block& block, const std::vector<Query>& queries,
                             Workers& workers) {
  return with_precision(block, [&](auto precision) {
    return top_pass_in<decltype(precision)>(block, queries, workers);
  });
}

Vector bag_scores(View<Vector> scores, View<Indices> sizes, View<Indices> k, View<Vector> weights,
                  Workers& workers) {
  Vector out(sizes.size());
  solve_bags(scores, sizes, k, weights, workers,
             [&](Index bag, Index, auto&, double value) { out[bag] = value; });
  return out;
}

VectorOf<bool> mark_top(View<Vector> scores, View<Indices> sizes, View<Indices> k, Index extra,
                        View<Vector> weights, Workers& workers) {
  require(extra >= 0, "extra must not be negative");
  VectorOf<bool> marks = VectorOf<bool>::Zero(scores.size());
  solve_bags(
      scores, sizes, k, weights, workers, [&](Index bag, Index first, auto& lfp, double value) {
        const auto mark = [&](Index count) {
          for (Index j = 0; j < count; ++j) marks[first + lfp.top()[j]] = true;
        };
        mark(k[bag]);
        if (extra == 0) return;
        const Index count = k[bag] + std::min(extra, sizes[bag] - k[bag]);
        lfp.rank(scores.data() + first, weights_from(weights, first), sizes[bag], count, value);
        mark(count);
      });
  return marks;
}

}  // namespace fastmil
