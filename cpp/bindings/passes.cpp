#include <pybind11/native_enum.h>

#include "bindings/bindings.hpp"
#include "passes/centres.hpp"
#include "passes/distances.hpp"
#include "passes/effects.hpp"
#include "passes/plan.hpp"
#include "passes/rows.hpp"
#include "passes/shortlist.hpp"
#include "passes/sketch.hpp"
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

Storage storage_of(const py::array& values) {
  require(values.flags() & py::array::c_style, "X must be C-contiguous");
  const char type = values.dtype().byteorder() == '>' ? '?' : values.dtype().char_();
  require(type == 'e' || type == 'f' || type == 'd', "X must be float16, float32 or float64");
  return type == 'e' ? Storage::float16 : type == 'f' ? Storage::float32 : Storage::float64;
}

/// A matrix, or the data, indices, indptr and width of a canonical CSR matrix. Nothing is copied.
Rows rows_of(const py::object& X) {
  if (py::isinstance<py::array>(X)) {
    const auto dense = X.cast<py::array>();
    require(dense.ndim() == 2, "X must be a matrix");
    return {dense.data(), storage_of(dense), dense.shape(0), dense.shape(1)};
  }
  const auto [values, columns, borders, d] =
      X.cast<std::tuple<py::array, py::array, py::array, Index>>();
  require(Array<std::int32_t>::check_(columns) && Array<Index>::check_(borders) &&
              storage_of(values) != Storage::float16,
          "a sparse X needs int32 columns, int64 borders, and float32 or float64 values");
  const Rows rows{values.data(),
                  storage_of(values),
                  borders.size() - 1,
                  d,
                  static_cast<const Index*>(borders.data()),
                  static_cast<const std::int32_t*>(columns.data())};
  require(rows.n > 0 && rows.borders[rows.n] <= std::min(values.size(), columns.size()),
          "a sparse row lies outside the values");
  return rows;
}

template <class Table>
auto as_tuple(SummaryIn<Table>& s) {
  return std::tuple(std::move(s.mean), std::move(s.variance), std::move(s.min), std::move(s.max));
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
    const auto cuts = block.sparse() ? py::cast(a.sparse_cuts) : py::cast(std::move(a.cuts));
    out.append(py::make_tuple(std::move(a.scores), std::move(a.bags), cuts));
  }
  return out;
}

template <class T>
void bind_plan(py::module_& module, const char* name) {
  py::class_<Plan<T>>(module, name)
      .def(py::init<std::vector<Pooling>, bool, bool>())
      .def("run", [](const Plan<T>& plan, const Block& block, bool keep, Workers& workers) {
        auto [pooled, moments] = without_gil([&] { return plan.run(block, keep, workers); });
        py::list tables;
        for (Pooled<T>& own : pooled) {
          tables.append(py::make_tuple(std::move(own.nearest), std::move(own.mean),
                                       std::move(own.top), std::move(own.distances)));
        }
        return py::make_tuple(tables, as_tuple(moments));
      });
}

void bind_effects(py::module_& module) {
  py::native_enum<Dependence>(module, "Dependence", "enum.Enum")
      .value("linear", Dependence::linear)
      .value("square", Dependence::square)
      .value("sign", Dependence::sign)
      .value("least", Dependence::least)
      .value("greatest", Dependence::greatest)
      .finalize();

  // These two hold views of their arguments, which must therefore need no conversion.
  py::class_<PointDistances>(module, "PointDistances")
      .def(py::init<Matrix, Metric, double, View<Table>>(), py::arg(), py::arg(), py::arg(),
           py::arg().noconvert(), py::keep_alive<1, 5>());
  py::class_<Effects>(module, "Effects")
      .def(py::init<Eigen::Ref<Table>, Eigen::Ref<Table>>(), py::keep_alive<1, 2>(),
           py::keep_alive<1, 3>())
      .def("add_statistic", &Effects::add_statistic, WithoutGil())
      .def("add_nearest", &Effects::add_nearest, WithoutGil())
      .def("add_mean_kernel", &Effects::add_mean_kernel, WithoutGil())
      .def("add_top", &Effects::add_top, WithoutGil());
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
      .value("hinge", Loss::hinge)
      .finalize();

  py::class_<Block>(module, "Block")
      .def(py::init([](const py::object& X, Indices starts, Indices sizes, Vector center,
                       Vector scale, Vector weights) {
             return Block(rows_of(X), std::move(starts), std::move(sizes), std::move(center),
                          std::move(scale), std::move(weights));
           }),
           py::arg("X"), py::arg("starts"), py::arg("sizes"), py::arg("center"), py::arg("scale"),
           py::arg("weights") = Vector(), py::keep_alive<1, 2>())
      .def(
          "summarize",
          [](const Block& block, Workers& workers) {
            Summary s = summarize(block, workers);
            return as_tuple(s);
          },
          WithoutGil())
      .def(
          "summarize_observed",
          [](const Block& block, Workers& workers) {
            auto [s, shares] = summarize_observed(block, workers);
            return std::tuple(as_tuple(s), std::move(shares));
          },
          WithoutGil())
      .def(
          "summarize_sparse",
          [](const Block& block, Workers& workers) {
            SparseSummary s = summarize_sparse(block, workers);
            return std::tuple(as_tuple(s), std::move(s.columns), std::move(s.borders));
          },
          WithoutGil())
      .def("quantiles", quantiles, WithoutGil())
      .def("scores", instance_scores, WithoutGil())
      .def("top_pass", answer)
      .def(
          "top_gradient",
          [](const Block& block, View<Matrix> W, View<Vector> bias, View<Indices> k,
             View<Matrix> values, View<Matrix> costs, Loss loss, Workers& workers,
             View<Matrix> offsets) {
            TopGradient out =
                top_gradient(block, {W, bias, k, values, costs, loss, offsets}, workers);
            return std::tuple(std::move(out.scores), std::move(out.sums));
          },
          py::arg("W"), py::arg("bias"), py::arg("k"), py::arg("values"), py::arg("costs"),
          py::arg("loss"), py::arg("workers"), py::arg("offsets") = Matrix(), WithoutGil())
      .def(
          "sketch",
          [](const Block& block, View<Matrix> axes, View<Vector> weights, Workers& workers) {
            Sketch s = sketch(block, axes, weights, workers);
            return std::tuple(as_tuple(s.summary), std::move(s.bytes), std::move(s.oddness));
          },
          WithoutGil())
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

  py::class_<Pooling>(module, "Pooling")
      .def(py::init<Vector, Vector, Matrix, Metric, double, bool, bool, Matrix, Vector>());
  bind_plan<float>(module, "Plan32");
  bind_plan<double>(module, "Plan64");
  bind_effects(module);

  module.def("scale_rows", scale_rows, WithoutGil());
  module.def("form_clusters", form_clusters, WithoutGil());
  module.def("decay", decay, WithoutGil());
  module.def("share_rest", share_rest, WithoutGil());
  module.def("manhattan_gradient", manhattan_gradient, WithoutGil());
  module.def("best_ranks", best_ranks, WithoutGil());
  module.def("bag_scores", bag_scores, WithoutGil());
  module.def("mark_top", mark_top, WithoutGil());
}

}  // namespace fastmil
