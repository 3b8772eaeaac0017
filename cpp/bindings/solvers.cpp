#include "bindings/bindings.hpp"
#include "gauss/ifgt.hpp"
#include "solvers/bundle.hpp"
#include "solvers/concordance.hpp"
#include "solvers/cox.hpp"
#include "solvers/l1_svm.hpp"
#include "solvers/prototype_update.hpp"
#include "solvers/svm.hpp"

namespace fastmil {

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
      .def_property_readonly("lower", &Bundle::lower)
      .def_property_readonly("n_cuts", &Bundle::n_cuts);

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
  module.def("ifgt", ifgt, WithoutGil());
}

}  // namespace fastmil
