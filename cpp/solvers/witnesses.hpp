// Finds the instances that set some bags apart from the others, from a rough direction.
//
// A bag's *witness* is the mean of its k top instances, and the direction is the sum of the bags'
// witnesses times their shares. The bags take turns to choose their witnesses anew, each under the
// direction of the *other* bags. With its own share left in, a bag would choose the same instances
// for ever: in hundreds of dimensions, nothing is as like an instance as itself. Lawrence and
// others (Science, 1993) find a motif in protein sequences in the same way.
#pragma once

#include "runtime/arrays.hpp"
#include "runtime/workers.hpp"

namespace fastmil {

struct Witnesses {
  MatrixOf<float> directions;  ///< problems x features
  Matrix scores;  ///< bags x problems: the last witness under the others' direction; 0 if unused
};

/// X holds whitened instances, bag after bag: floats, or a sketch's bytes, in which 128 stands for
/// 0. Directions are then rounded to bytes too, whose products are several times faster.
///
/// `shares` is bags x problems, and a bag of share 0 takes no part. Each problem has a row of
/// `starts`, under which the first round chooses, and a k.
template <class Value>
Witnesses find_witnesses(View<MatrixOf<Value>> X, View<Indices> sizes, View<Matrix> shares,
                         View<MatrixOf<float>> starts, View<Indices> k, Index rounds,
                         Workers& workers);

/// Bags x directions: the highest of the instances' products, each divided by its `lengths`.
template <class Value>
Matrix best_cosines(View<MatrixOf<Value>> X, View<Indices> sizes, View<VectorOf<float>> lengths,
                    View<MatrixOf<float>> directions, Workers& workers);

}  // namespace fastmil
