#include "bindings/bindings.hpp"
#include "solvers/bundle.hpp"

namespace fastmil {

void bind_solvers(py::module_& module) {
  py::class_<Bundle>(module, "Bundle")
      .def(py::init<Vector, Vector, Index, Index>())
      .def("restart", &Bundle::restart, WithoutGil())
      .def("ask", &Bundle::ask, WithoutGil())
      .def("floors", &Bundle::floors)
      .def("tell", &Bundle::tell, WithoutGil())
      .def("scale_costs", &Bundle::scale_costs)
      .def("copy", [](const Bundle& bundle) { return bundle; })
      .def_property_readonly("w", [](const Bundle& bundle) { return bundle.w(); })
      .def_property_readonly("bias", &Bundle::bias)
      .def_property_readonly("upper", &Bundle::upper)
      .def_property_readonly("lower", &Bundle::lower)
      .def_property_readonly("n_cuts", &Bundle::n_cuts);
}

}  // namespace fastmil
