// Kernels that read sparse instances, at a cost in proportion to their stored values.
#pragma once

#include "kernels/pairwise.hpp"

namespace fastmil {
namespace {

template <class T>
void sparse_scores(Rows x, const T* const* w, Index m, T* out, Index stride) {
  const T* values = static_cast<const T*>(x.data);
  for (Index q = 0; q < m; ++q) {
    for (Index i = 0; i < x.n; ++i) {
      T sum = 0;
      for (Index at = x.borders[i]; at < x.borders[i + 1]; ++at) {
        sum += values[at] * w[q][x.columns[at]];
      }
      out[q * stride + i] = sum;
    }
  }
}

template <class T>
void add_sparse_rows(Rows x, const Index* rows, const T* weights, Index k, double* sum) {
  const T* values = static_cast<const T*>(x.data);
  for (Index i = 0; i < k; ++i) {
    for (Index at = x.borders[rows[i]]; at < x.borders[rows[i] + 1]; ++at) {
      sum[x.columns[at]] += weights[i] * values[at];
    }
  }
}

template <class T>
void pair_sparse(Pairing pairing, Rows x, const T* scale, Panel<T> panel, T* norms, T* out,
                 Index stride) {
  constexpr int W = kLanes<T>;
  const T* values = static_cast<const T*>(x.data);
  for (Index i = 0; i < x.n; ++i) {
    Vec<T> sums[kPanelVectors] = {};
    T norm = 0;
    for (Index at = x.borders[i]; at < x.borders[i + 1]; ++at) {
      const Index j = x.columns[at];
      const T value = values[at] * scale[j];
      norm += value * value;
      FASTMIL_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
        sums[v] += value * load<W>(panel.values + (j * kPanelVectors + v) * W);
      }
    }
    norms[i] = norm;
    FASTMIL_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
      if (pairing == Pairing::expanded) {
        sums[v] = expand<T>(sums[v], norm + load<W>(panel.norms + v * W));
      }
      store<W>(out + i * stride + v * W, sums[v]);
    }
  }
}

}  // namespace
}  // namespace fastmil
