// Harrell's concordance index, in n log n steps.
//
// Two bags are comparable if one had its event before the other's time, or at the time at which the
// other was censored. The index is the share of such pairs in which that bag has the higher risk;
// equal risks count half.
#pragma once

#include "runtime/arrays.hpp"
#include "runtime/workers.hpp"

namespace fastmil {

/// Times and risks are ranks from 0. One index for each row of `counts`, which says how often each
/// bag counts; NaN if no pair is comparable.
Vector concordance(View<VectorOf<bool>> event, View<Indices> time, View<Indices> risk,
                   View<Matrix> counts, Workers& workers);

}  // namespace fastmil
