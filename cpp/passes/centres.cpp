#include "passes/centres.hpp"

#include <algorithm>

namespace fastmil {

MatrixOf<Index> form_clusters(View<MatrixOf<float>> distances, View<Indices> patients, Index size,
                              Workers& workers) {
  require(distances.cols() == patients.size() && size > 0, "each row needs a patient");
  MatrixOf<Index> clusters(distances.rows(), size);
  std::vector<Index> free(patients.size()), members;
  for (Index row = 0; row < patients.size(); ++row) free[row] = row;

  Index n_clusters = 0;
  for (; n_clusters < distances.rows(); ++n_clusters) {
    workers.check();
    const float* distance = distances.row(n_clusters).data();
    const auto nearer = [&](Index a, Index b) { return distance[a] < distance[b]; };
    members.clear();  // the nearest first
    for (const Index row : free) {
      const bool full = Index(members.size()) == size;
      if (full && !nearer(row, members.back())) continue;
      const auto same_patient = std::find_if(members.begin(), members.end(), [&](Index member) {
        return patients[member] == patients[row];
      });
      if (same_patient != members.end()) {
        if (!nearer(row, *same_patient)) continue;
        members.erase(same_patient);
      } else if (full) {
        members.pop_back();
      }
      members.insert(std::upper_bound(members.begin(), members.end(), row, nearer), row);
    }
    if (Index(members.size()) < size) break;
    for (Index place = 0; place < size; ++place) {
      clusters(n_clusters, place) = members[place];
      free.erase(std::lower_bound(free.begin(), free.end(), members[place]));
    }
  }
  return clusters.topRows(n_clusters);
}

}  // namespace fastmil
