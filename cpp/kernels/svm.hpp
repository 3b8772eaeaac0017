// The inner loops of SMO and of the prototype update.
#pragma once

#include "kernels/vectors.hpp"

namespace fastmil {
namespace {

Peak smo_move(SmoState s, double step, const double* a, const double* b) {
  return peak(s.n, [=](Index i, auto width) {
    constexpr int W = width.value;
    const auto residual = load<W>(s.residual + i) - step * (load<W>(a + i) - load<W>(b + i));
    store<W>(s.residual + i, residual);
    return residual + load<W>(s.up + i);
  });
}

Peak smo_partner(SmoState s, Index i, const double* row, double tol) {
  const double residual = s.residual[i], diagonal = s.diagonal[i];
  return peak(s.n, [=](Index j, auto width) {
    constexpr int W = width.value;
    const auto slope = residual - load<W>(s.residual + j) - load<W>(s.down + j);
    const auto curvature = diagonal + load<W>(s.diagonal + j) - 2 * load<W>(row + j);
    const auto gain = slope * slope / greater(curvature, broadcast<W>(1e-12));
    return slope > tol ? gain : Vec<double, W>{};
  });
}

double hinge_after(const double* slack, double step, const double* a, const double* b, Index n) {
  const auto term = [=](Index i, auto width) {
    constexpr int W = width.value;
    return greater(load<W>(slack + i) - step * load<W>(a + i) * load<W>(b + i), Vec<double, W>{});
  };
  return reduce(n, 0.0, term, plus);
}

}  // namespace
}  // namespace fastmil
