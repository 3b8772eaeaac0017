#include "bindings/bindings.hpp"
#include "gauss/ifgt.hpp"
#include "solvers/bundle.hpp"
#include "solvers/concordance.hpp"
#include "solvers/cox.hpp"
#include "solvers/l1_svm.hpp"
#include "solvers/lbfgs.hpp"
#include "solvers/platt.hpp"
#include "solvers/prototype_update.hpp"
#include "solvers/rankings.hpp"
#include "solvers/ridge.hpp"
#include "solvers/svm.hpp"
#include "solvers/witnesses.hpp"

namespace fastmil {
namespace {

/// SciPy's own routines. Its Python wrappers of them would hold the GIL.
Lapack scipy_lapack() {
  const py::dict routines = py::module_::import("scipy.linalg.cython_lapack").attr("__pyx_capi__");
  const auto find = [&](const char* name) { return py::capsule(routines[name]).get_pointer(); };
  return {reinterpret_cast<decltype(Lapack::potrf)>(find("spotrf")),
          reinterpret_cast<decltype(Lapack::trtri)>(find("strtri"))};
}

template <class Value>
void bind_witnesses(py::module_& module) {
  module.def(
      "find_witnesses",
      [](View<MatrixOf<Value>> X, View<Indices> sizes, View<Matrix> shares,
         View<MatrixOf<float>> starts, View<Indices> k, Index rounds, Workers& workers) {
        Witnesses found = find_witnesses<Value>(X, sizes, shares, starts, k, rounds, workers);
        return std::tuple(std::move(found.directions), std::move(found.scores));
      },
      py::arg("X").noconvert(), py::arg("sizes"), py::arg("shares"), py::arg("starts"),
      py::arg("k"), py::arg("rounds"), py::arg("workers"), WithoutGil());
  module.def("best_cosines", best_cosines<Value>, py::arg("X").noconvert(), py::arg("sizes"),
             py::arg("lengths"), py::arg("directions"), py::arg("workers"), WithoutGil());
}

}  // namespace

void bind_solvers(py::module_& module) {
  py::class_<Bundle>(module, "Bundle")
      .def(py::init<Vector, Vector, Index, Index>())
      .def(py::init<Vector, Vector, Index, Index, Vector>())
      .def("restart", &Bundle::restart<View<Matrix>>, WithoutGil())
      .def("restart", &Bundle::restart<SparseMatrix>, WithoutGil())
      .def("ask", &Bundle::ask, WithoutGil())
      .def("floors", &Bundle::floors)
      .def("tell", &Bundle::tell<View<Matrix>>, WithoutGil())
      .def("tell", &Bundle::tell<SparseMatrix>, WithoutGil())
      .def_property_readonly("w", [](const Bundle& bundle) { return bundle.w(); })
      .def_property_readonly("bias", &Bundle::bias)
      .def_property_readonly("upper", &Bundle::upper)
      .def_property_readonly("lower", &Bundle::lower);

  py::class_<SvmSolutions>(module, "SvmSolutions")
      .def_readonly("dual", &SvmSolutions::dual)
      .def_readonly("scores", &SvmSolutions::scores)
      .def_readonly("bias", &SvmSolutions::bias)
      .def_readonly("objective", &SvmSolutions::objective)
      .def_readonly("converged", &SvmSolutions::converged);
  module.def("svm_on_gram", svm_on_gram, py::arg("gram"), py::arg("signed_cost"), py::arg("start"),
             py::arg("tol"), py::arg("workers"), py::arg("offsets") = Vector(), WithoutGil());
  module.def("svm_on_features", svm_on_features, WithoutGil());
  module.def("l1_svm", l1_svm, WithoutGil());
  module.def("update_primal", update_primal, WithoutGil());
  module.def("update_dual", update_dual, WithoutGil());
  module.def("concordance", concordance, WithoutGil());
  py::class_<RiskSets>(module, "RiskSets")
      .def(py::init<View<VectorOf<bool>>, View<Vector>>())
      .def("loss", &RiskSets::loss, WithoutGil())
      .def("slopes", &RiskSets::slopes, WithoutGil())
      .def("baseline", &RiskSets::baseline, WithoutGil());
  module.attr("LEAST_SLOPE") = kLeastSlope;
  module.attr("LEAST_SPREAD") = kLeastSpread;
  py::class_<Platt>(module, "Platt")
      .def(py::init<View<Matrix>, View<Matrix>, bool>())
      .def("loss", &Platt::loss, WithoutGil())
      .def("calibrate", &Platt::calibrate, WithoutGil());
  py::class_<Lbfgs>(module, "Lbfgs")
      .def(py::init<Matrix>())
      .def("ask", &Lbfgs::ask)
      .def("tell", &Lbfgs::tell, WithoutGil())
      .def("best", &Lbfgs::best);
  py::register_exception<NotDefinite>(module, "NotDefinite",
                                      py::module_::import("numpy.linalg").attr("LinAlgError"));
  module.def("kernel_ridge", [](View<MatrixOf<float>> gram, double penalty, View<Vector> weights,
                                View<Matrix> values, View<Indices> members, View<Indices> borders,
                                Workers& workers) {
    const Lapack lapack = scipy_lapack();
    const py::gil_scoped_release release;
    RidgeFit fit = kernel_ridge(gram, penalty, weights, values, members, borders, lapack, workers);
    return std::tuple(std::move(fit.left_out), std::move(fit.dual), std::move(fit.bias));
  });
  bind_witnesses<float>(module);
  bind_witnesses<std::uint8_t>(module);
  module.def("ranking_areas", ranking_areas, WithoutGil());
  module.def("rank_correlation", rank_correlation, WithoutGil());
  module.def("ifgt", ifgt, WithoutGil());
}

}  // namespace fastmil
