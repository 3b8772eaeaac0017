// The summaries that many models need of each bag, in one read.
//
// Nearly every model is a map of instances, a pooling and a head. A plan holds the distinct maps
// with their poolings, and takes a few bags through all of them while those bags are in cache.
#pragma once

#include <cmath>
#include <optional>

#include "passes/distances.hpp"
#include "passes/pair_loop.hpp"
#include "passes/summary.hpp"

namespace fastmil {

/// A map of instances, and how to pool it. An instance x has the features (x - center) * scale, and
/// if there are points, the kernel values exp(-gamma * distance) with each.
struct Pooling {
  Vector center, scale;
  Matrix points;
  Metric metric;
  double gamma;
  bool nearest;  ///< whether to give each point's distance to the bag's nearest instance
  bool mean;     ///< whether to give the mean of the kernel values
  Matrix coef;   ///< each row scores an instance, by its kernel values or else by its features
  Vector top;    ///< for each row, the top instances that are averaged: a count, or below 1 a share
};

/// How many of n instances are averaged, for a value of Pooling::top.
inline Index top_count(double top, Index n) {
  return Index(top < 1 ? std::ceil(top * double(n)) : std::min(top, double(n)));
}

/// Tables with a row a bag. Those that were not asked for have no columns.
template <class T>
struct Pooled {
  MatrixOf<T> nearest, mean;
  Matrix top;
  MatrixOf<float> distances;  ///< instances x points, if they are kept for the way back
};

/// A pooling, laid out for the kernels.
template <class T>
struct PackedPooling {
  PackedPooling(Pooling asked, bool sparse);

  Pooling asked;
  Buffer<T> center;
  MatrixOf<T> coef;  ///< without points, times the scale
  std::optional<PackedPoints<T>> points, outputs;
};

/// T is the precision of the blocks that it is run on.
template <class T>
class Plan {
 public:
  /// With `moments`, it also gives each feature's mean, variance, minimum and maximum.
  Plan(std::vector<Pooling> poolings, bool moments, bool sparse);

  /// The block's own centre and scale are not used. With `keep`, it also gives the distances.
  std::pair<std::vector<Pooled<T>>, Summary> run(const Block& block, bool keep,
                                                 Workers& workers) const;

 private:
  std::vector<PackedPooling<T>> poolings_;
  bool moments_, sparse_;
};

}  // namespace fastmil
