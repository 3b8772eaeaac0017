// The inner loops of the improved fast Gauss transform, each across several points.
#pragma once

#include "kernels/exp.hpp"

namespace fastmil {
namespace {

constexpr int kSeriesLanes = kLanes<double>, kSeriesPoints = 2 * kSeriesLanes;
static_assert(kSeriesBatch % kSeriesPoints == 0);

/// Calls visit(t, half, term t) for the two vectors of points from `first`.
template <class Visit>
FASTMIL_INLINE void for_each_term(Series s, Columns x, Index first, double* scratch, Visit visit) {
  constexpr int W = kSeriesLanes;
  double *u = scratch, *terms = scratch + x.d * kSeriesPoints;
  FASTMIL_UNROLL for (int half = 0; half < 2; ++half) {
    Vec<double> squares = {};
    for (Index j = 0; j < x.d; ++j) {
      const Vec<double> offset = load<W>(x.values + j * x.stride + first + half * W) - s.center[j];
      store<W>(u + j * kSeriesPoints + half * W, offset);
      squares += offset * offset;
    }
    const Vec<double> term = decayed<double, W>(squares, 1);
    store<W>(terms + half * W, term);
    visit(0, half, term);
  }
  for (Index t = 1; t < s.terms; ++t) {
    const double* parent = terms + s.parent[t] * kSeriesPoints;
    const double* factor = u + s.feature[t] * kSeriesPoints;
    FASTMIL_UNROLL for (int half = 0; half < 2; ++half) {
      const Vec<double> term = load<W>(parent + half * W) * load<W>(factor + half * W);
      store<W>(terms + t * kSeriesPoints + half * W, term);
      visit(t, half, term);
    }
  }
}

void series_moments(Series s, Columns x, const double* weights, double* scratch, double* moments) {
  constexpr int W = kSeriesLanes;
  double* sums = scratch + (x.d + s.terms) * kSeriesPoints;
  for (Index i = 0; i < s.terms * W; ++i) sums[i] = 0;
  for (Index i = 0; i < x.n; i += kSeriesPoints) {
    const Vec<double> weight[] = {load<W>(weights + i), load<W>(weights + i + W)};
    for_each_term(s, x, i, scratch, [&](Index t, int half, Vec<double> term) {
      store<W>(sums + t * W, load<W>(sums + t * W) + weight[half] * term);
    });
  }
  for (Index t = 0; t < s.terms; ++t) moments[t] = fold<double, W>(load<W>(sums + t * W), plus);
}

void series_sum(Series s, Columns x, const double* coefficients, double* scratch, double* out) {
  constexpr int W = kSeriesLanes;
  for (Index i = 0; i < x.n; i += kSeriesPoints) {
    Vec<double> sum[] = {load<W>(out + i), load<W>(out + i + W)};
    for_each_term(s, x, i, scratch, [&](Index t, int half, Vec<double> term) {
      sum[half] += coefficients[t] * term;
    });
    store<W>(out + i, sum[0]);
    store<W>(out + i + W, sum[1]);
  }
}

Peak claim(Columns x, const double* center, Index id, double* distance, Index* owner) {
  return peak(x.n, [=](Index i, auto width) {
    constexpr int W = width.value;
    Vec<double, W> squares = {};
    for (Index j = 0; j < x.d; ++j) {
      const auto offset = load<W>(x.values + j * x.stride + i) - center[j];
      squares += offset * offset;
    }
    const auto before = load<W>(distance + i), after = lesser(squares, before);
    store<W>(owner + i, squares < before ? broadcast<W>(id) : load<W>(owner + i));
    store<W>(distance + i, after);
    return after;
  });
}

void box_distances(Columns low, Columns high, const double* point, double* out) {
  cover<kSeriesLanes>(0, low.n, [=](Index i, auto width) {
    constexpr int W = width.value;
    Vec<double, W> squares = {};
    for (Index j = 0; j < low.d; ++j) {
      const auto below = load<W>(low.values + j * low.stride + i) - point[j];
      const auto above = point[j] - load<W>(high.values + j * high.stride + i);
      const auto outside = greater(greater(below, above), Vec<double, W>{});
      squares += outside * outside;
    }
    store<W>(out + i, squares);
  });
}

}  // namespace
}  // namespace fastmil
