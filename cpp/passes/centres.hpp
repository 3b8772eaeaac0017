// Small clusters of rows, whose means a model may hold in place of any one patient's row.
#pragma once

#include "runtime/arrays.hpp"
#include "runtime/workers.hpp"

namespace fastmil {

/// Each seed in turn takes its nearest free row of each of `size` different patients. No row is in
/// two clusters, so the means cannot be subtracted from each other to give a row back.
///
/// `distances` is seeds x rows, and `patients` has a number for each row. Returns clusters x size:
/// the members' rows. There are fewer clusters than seeds if the patients run out.
MatrixOf<Index> form_clusters(View<MatrixOf<float>> distances, View<Indices> patients, Index size,
                              Workers& workers);

}  // namespace fastmil
