// Platt scaling: a slope and an offset that turn a model's scores into log odds.
//
//   minimise  sum over bags of weight * log loss(aim, slope * score + offset) + weak priors
//
// Tables of scores have a row a model, which holds its bags x columns one bag after the other.
#pragma once

#include "runtime/arrays.hpp"
#include "runtime/workers.hpp"

namespace fastmil {

constexpr double kLeastSlope = 0.01;   ///< scores that fall as the labels rise do so by chance
constexpr double kLeastSpread = 1e-3;  ///< scores are fitted to +-1, so less than this is rounding

class Platt {
 public:
  using Table = Eigen::Array<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

  /// `member` is 1 or 0 for bags x columns. `joint` columns are classes that compete in a softmax,
  /// and share a slope.
  Platt(View<Matrix> member, View<Matrix> weights, bool joint);

  /// The mean log loss of each model.
  Vector loss(View<MatrixOf<float>> log_odds, Workers& workers) const;

  /// The slopes and the offsets, each models x columns.
  std::pair<Matrix, Matrix> calibrate(View<Matrix> scores, Workers& workers) const;

 private:
  Table member_, weights_;
  Table aims_;  ///< stands for `member` in the fit. Short of 0 and 1, it keeps the slope finite
  bool joint_;
};

}  // namespace fastmil
