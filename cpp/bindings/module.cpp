#include "bindings/bindings.hpp"
#include "runtime/dispatch.hpp"
#include "runtime/workers.hpp"

namespace fastmil {
namespace {

void raise_pending_signal() {
  const py::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

py::dict build_info() {
  py::list supported;
  for (const KernelTable* table : supported_tables()) supported.append(table->name);
  using namespace py::literals;
  return py::dict(
      "isa"_a = active_table().name, "supported"_a = supported, "compiler"_a = __VERSION__,
      "eigen"_a = py::make_tuple(EIGEN_WORLD_VERSION, EIGEN_MAJOR_VERSION, EIGEN_MINOR_VERSION));
}

}  // namespace

PYBIND11_MODULE(_core, module) {
  active_table();  // a bad FASTMIL_ISA fails the import
  module.def("build_info", build_info);
  py::register_exception<Cancelled>(module, "Cancelled");
  py::class_<Workers>(module, "Workers")
      .def(py::init([](int threads, double seconds) {
             return new Workers(threads, raise_pending_signal, seconds);
           }),
           py::arg("threads"), py::arg("seconds") = Workers::kForever)
      .def_property_readonly("seconds_left", &Workers::seconds_left)
      .def_property_readonly("threads", &Workers::threads)
      .def("cancel", &Workers::cancel)
      .def("check", &Workers::check);
  bind_passes(module);
  bind_solvers(module);
}

}  // namespace fastmil
