// One sweep of IS-MIL's instance update (the paper's section 3.4).
//
// Row c of `similarity` is candidate c's similarity to every bag (eq. 7). Prototype k is the row
// chosen[k], and may become any row from offsets[k] up to offsets[k + 1]. That changes one feature
// of the bags, so a candidate is judged by a difference, Delta, and not by retraining. Several
// one-against-others problems may share the prototypes; their Deltas add up.
#pragma once

#include "runtime/arrays.hpp"
#include "runtime/workers.hpp"

namespace fastmil {

/// Each prototype's new row, and the Delta of the move: negative, or zero if it stays.
using Moves = std::pair<Indices, Vector>;

/// Holds the weights W (problems x prototypes) and the bias. Delta is the change in the hinge loss
/// of eq. 1, given the moves before it in `order`. Scores and signed costs are as in svm.hpp.
Moves update_primal(View<MatrixOf<float>> similarity, View<Indices> offsets, View<Indices> chosen,
                    View<Indices> order, View<Matrix> W, View<Matrix> scores,
                    View<Matrix> signed_cost, Workers& workers);

/// Holds the duals, as the paper does. Delta is eq. 9, which is the change in w_k^2, where
/// w_k = dual . similarity. No move affects another's Delta, so their order does not matter.
Moves update_dual(View<MatrixOf<float>> similarity, View<Indices> offsets, View<Indices> chosen,
                  View<Matrix> dual, Workers& workers);

}  // namespace fastmil
