// What the parts of the module `fastmil._core` share. python/fastmil/_core.pyi gives its types.
#pragma once

#include <pybind11/eigen.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

namespace fastmil {

namespace py = pybind11;
using WithoutGil = py::call_guard<py::gil_scoped_release>;

void bind_passes(py::module_& module);
void bind_solvers(py::module_& module);

}  // namespace fastmil
