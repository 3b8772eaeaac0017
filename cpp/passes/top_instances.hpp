// Linear instance scores, and the bag scores and features that follow from them
// (soft-bag paper, eqs. 10 and 13). Empty `weights` are uniform; others hold one an instance.
#pragma once

#include "passes/block.hpp"

namespace fastmil {

/// The features of every instance times each row of W: W.rows() x n.
Matrix instance_scores(const Block& block, View<Matrix> W, Workers& workers);

/// A question to one pass. Each bag's score is the weighted mean of its top k[bag] instance scores
/// under w. Where that exceeds floors[bag], the pass also returns the same mean of their features:
/// the bag's cut. A floor of +infinity skips the bag.
struct Query {
  View<Vector> w;
  View<Indices> k;
  View<Vector> floors;
  View<Vector> weights;
};

struct Answer {
  Vector scores;  ///< NaN for a skipped bag
  Indices bags;   ///< the bags that have a cut, ascending
  Matrix cuts;
  SparseMatrix sparse_cuts;  ///< in their place, for sparse instances
};

/// Answers all the queries in one read of the block.
std::vector<Answer> top_pass(const Block& block, const std::vector<Query>& queries,
                             Workers& workers);

/// Each bag's score from given instance scores.
Vector bag_scores(View<Vector> scores, View<Indices> sizes, View<Indices> k, View<Vector> weights,
                  Workers& workers);

/// Marks each bag's top instances, and up to `extra` more that come closest to being among them.
VectorOf<bool> mark_top(View<Vector> scores, View<Indices> sizes, View<Indices> k, Index extra,
                        View<Vector> weights, Workers& workers);

}  // namespace fastmil
