// Bags in memory, as every pass sees them.
#pragma once

#include "runtime/arrays.hpp"
#include "runtime/workers.hpp"

namespace fastmil {

/// Bag b is `sizes[b]` rows of X from `starts[b]`; the features of a row x are
/// (x - center) * scale. X is not owned. Results for instances are listed bag after bag, so that
/// bag b has the places from `offsets[b]` to `offsets[b + 1]`. `weights` are listed so too; they
/// weigh every mean over a bag's instances, and are empty if all count alike.
struct Block {
  Block(Rows X, Indices starts, Indices sizes, Vector center, Vector scale, Vector weights = {});

  Index n_bags() const { return sizes.size(); }
  Index n() const { return offsets[n_bags()]; }
  Index d() const { return X.d; }
  bool sparse() const { return X.borders; }
  /// The stored values of an average instance.
  Index row_length() const { return sparse() ? 1 + (X.borders[X.n] - X.borders[0]) / X.n : X.d; }

  /// Null if all instances count alike.
  const double* weights_of(Index bag) const {
    return weights.size() ? &weights[offsets[bag]] : nullptr;
  }
  double weight(Index instance) const { return weights.size() ? weights[instance] : 1; }

  Rows rows(Index bag) const { return rows(bag, 0, sizes[bag]); }
  Rows rows(Index bag, Index first, Index count) const;

  /// The bags from `first` up to `last`.
  Block slice(Index first, Index last) const;

  /// The bag that holds an instance.
  Index bag_of(Index instance) const;

  /// Calls visit(bag, rows, instance) for each bag's part of the instances [begin, end).
  template <class Visit>
  void for_each_run(Index begin, Index end, Visit visit) const {
    for (Index bag = bag_of(begin); begin < end; ++bag) {
      const Index count = std::min(end, offsets[bag + 1]) - begin;
      visit(bag, rows(bag, begin - offsets[bag], count), begin);
      begin += count;
    }
  }

  Rows X;
  Indices starts, sizes, offsets;
  Vector center, scale, weights;
  Vector totals;  ///< of each bag's weights
};

/// The running sum of the sizes, from zero.
Indices offsets_of(View<Indices> sizes);

/// Cuts bags into tasks of at least `rows` instances: task t is bags [result[t], result[t + 1]).
std::vector<Index> group_bags(const Indices& offsets, Index rows);

/// Calls visit(bag) for every bag, on several threads. Each thread gets its own visit, and with it
/// its own scratch space, from make_visit(). `row_cost` is the multiply-adds spent on an instance.
template <class MakeVisit>
void for_each_bag(const Indices& offsets, Index row_cost, Workers& workers, MakeVisit make_visit) {
  const auto borders = group_bags(offsets, (Index{1} << 18) / row_cost);
  const double operations = double(offsets[offsets.size() - 1]) * double(row_cost);
  workers.run(Index(borders.size()) - 1, operations, [&](Workers::Tasks& tasks) {
    auto visit = make_visit();
    for (Index task; tasks.next(task);) {
      for (Index bag = borders[task]; bag < borders[task + 1]; ++bag) visit(bag);
    }
  });
}

/// Calls body with a zero of the type in which the block is computed.
template <class Body>
auto with_precision(const Block& block, Body body) {
  return block.X.storage == Storage::float64 ? body(0.0) : body(0.0f);
}

}  // namespace fastmil
