#include <pybind11/native_enum.h>

#include "bindings/bindings.hpp"
#include "passes/distances.hpp"
#include "passes/summary.hpp"
#include "passes/top_gradient.hpp"
#include "passes/top_instances.hpp"

namespace fastmil {
namespace {

template <class T>
using Array = py::array_t<T, py::array::c_style | py::array::forcecast>;

template <class T>
Eigen::Map<const VectorOf<T>> view(const Array<T>& array) {
  return {array.data(), array.size()};
}

Rows rows_of(const py::array& X) {
  require(X.ndim() == 2 && (X.flags() & py::array::c_style), "X must be a C-contiguous matrix");
  const char type = X.dtype().byteorder() == '>' ? '?' : X.dtype().char_();
  require(type == 'e' || type == 'f' || type == 'd', "X must be float16, float32 or float64");
  const auto storage = type == 'e'   ? Storage::float16
                       : type == 'f' ? Storage::float32
                                     : Storage::float64;
  return {X.data(), storage, X.shape(0), X.shape(1)};
}

template <class Compute>
auto without_gil(Compute compute) {
  const py::gil_scoped_release release;
  return compute();
}

/// Runs compute(a zero of the block's precision) without the GIL, and converts its result.
template <class Compute>
py::object in_precision(const Block& block, Compute compute) {
  return with_precision(
      block, [&](auto zero) { return py::cast(without_gil([&] { return compute(zero); })); });
}

using QueryArrays = std::tuple<Array<double>, Array<Index>, Array<double>, Array<double>>;

py::list answer(const Block& block, const std::vector<QueryArrays>& arrays, Workers& workers) {
  std::vector<Query> queries;
  for (const auto& [w, k, floors, weights] : arrays) {
    queries.push_back({view(w), view(k), view(floors), view(weights)});
  }
  py::list out;
  for (Answer& a : without_gil([&] { return top_pass(block, queries, workers); })) {
    out.append(py::make_tuple(std::move(a.scores), std::move(a.bags), std::move(a.cuts)));
  }
  return out;
}

}  // namespace

void bind_passes(py::module_& module) {
  py::native_enum<Metric>(module, "Metric", "enum.Enum")
      .value("sqeuclidean", Metric::sqeuclidean)
      .value("euclidean", Metric::euclidean)
      .value("chi2", Metric::chi2)
      .value("manhattan", Metric::manhattan)
      .finalize();

  py::native_enum<Loss>(module, "Loss", "enum.Enum")
      .value("linear", Loss::linear)
      .value("squared", Loss::squared)
      .value("squared_hinge", Loss::squared_hinge)
      .finalize();

  py::class_<Block>(module, "Block")
      .def(py::init(
               [](const py::array& X, Indices starts, Indices sizes, Vector center, Vector scale) {
                 return Block(rows_of(X), std::move(starts), std::move(sizes), std::move(center),
                              std::move(scale));
               }),
           py::arg("X").noconvert(), py::arg("starts"), py::arg("sizes"), py::arg("center"),
           py::arg("scale"), py::keep_alive<1, 2>())
      .def(
          "summarize",
          [](const Block& block, Workers& workers) {
            Summary s = summarize(block, workers);
            return std::tuple(std::move(s.mean), std::move(s.variance), std::move(s.min),
                              std::move(s.max));
          },
          WithoutGil())
      .def("scores", instance_scores, WithoutGil())
      .def("top_pass", answer)
      .def(
          "top_gradient",
          [](const Block& block, View<Matrix> W, View<Vector> bias, View<Indices> k,
             View<Matrix> values, View<Matrix> costs, Loss loss, Workers& workers) {
            TopGradient out = top_gradient(block, {W, bias, k, values, costs, loss}, workers);
            return std::tuple(std::move(out.scores), std::move(out.sums));
          },
          WithoutGil())
      .def("quadratic_form", quadratic_form, WithoutGil())
      .def("embed",
           [](const Block& block, View<Matrix> points, double gamma, Workers& workers) {
             return in_precision(block, [&](auto zero) {
               return embed<decltype(zero)>(block, points, gamma, workers);
             });
           })
      .def("log_density", log_density, WithoutGil())
      .def("gauss_sum", gauss_sum, WithoutGil())
      .def("distances",
           [](const Block& block, View<Matrix> points, Metric metric, Workers& workers) {
             return in_precision(block, [&](auto zero) {
               return distances<decltype(zero)>(block, points, metric, workers);
             });
           })
      .def("kernel_map",
           [](const Block& block, View<Matrix> points, Metric metric, double gamma,
              View<Matrix> projection, Workers& workers) {
             return in_precision(block, [&](auto zero) {
               return kernel_map<decltype(zero)>(block, points, metric, gamma, projection, workers);
             });
           })
      .def("nearest", [](const Block& block, View<Matrix> points, Metric metric, Workers& workers) {
        return in_precision(block, [&](auto zero) {
          return nearest<decltype(zero)>(block, points, metric, workers);
        });
      });

  module.def("bag_scores", bag_scores, WithoutGil());
  module.def("mark_top", mark_top, WithoutGil());
}

}  // namespace fastmil
