#include "passes/effects.hpp"

#include <cmath>
#include <limits>

#include "passes/plan.hpp"
#include "runtime/dispatch.hpp"

namespace fastmil {
namespace {

constexpr float kLeastDistance = 1e-3f;  // the slope of a root is infinite at zero
constexpr float kMostExponent = 30;      // products of smaller values become denormal, and slow
constexpr Index kPointsAtOnce = 16;      // whose signs stay in cache

/// out += a b.
void multiply_add(View<Table> a, View<Table> b, Eigen::Ref<Table> out) {
  kernels<float>().multiply_add({a.data(), a.outerStride(), 1}, a.rows(), a.cols(), b.data(),
                                b.cols(), out.data());
}

/// out += a' b.
void transposed_multiply_add(View<Table> a, View<Table> b, Eigen::Ref<Table> out) {
  kernels<float>().multiply_add({a.data(), 1, a.outerStride()}, a.cols(), a.rows(), b.data(),
                                b.cols(), out.data());
}

/// out = vectors rows'.
void products(View<Table> vectors, const Table& rows, Table& out) {
  std::vector<const float*> each(vectors.rows());
  for (Index v = 0; v < vectors.rows(); ++v) each[v] = vectors.row(v).data();
  const std::vector<float> origin(rows.cols());
  out.resize(vectors.rows(), rows.rows());
  kernels<float>().scores({rows.data(), Storage::float32, rows.rows(), rows.cols()}, origin.data(),
                          each.data(), vectors.rows(), out.data(), rows.rows());
}

/// The slope of a distance by the squared Euclidean one, which stands in for other metrics.
float square_slope(Metric metric, float distance) {
  return metric == Metric::euclidean ? 0.5f / std::max(distance, kLeastDistance) : 1;
}

/// Of |x - p|^2, only the term -2 x.p tells one point from another. These are its factors -2 p.
Table factors_of(const Block& block, const PointDistances& to) {
  require(
      to.points.rows() == 0 || (to.points.cols() == block.d() && to.distances.rows() == block.n() &&
                                to.distances.cols() == to.points.rows()),
      "the distances must be instances x points");
  return -2 * to.points.cast<float>();
}

}  // namespace

/// One thread's view of one bag at a time, with its scratch space.
class Effects::Bag {
 public:
  Bag(Effects& effects, const Block& block, View<Table> gradient)
      : effects_(effects),
        block_(block),
        gradient_(gradient),
        columns_(effects.instances_.rows()) {}

  void move_to(Index bag) {
    number = bag;
    first_ = block_.offsets[bag];
    n = block_.sizes[bag];
    shares.resize(n);
    for (Index i = 0; i < n; ++i) shares[i] = float(block_.weight(first_ + i) / block_.totals[bag]);
  }

  auto gradient() const {
    return gradient_.middleRows(gradient_.rows() > columns_ ? number * columns_ : 0, columns_);
  }
  auto instances() { return effects_.instances_.middleCols(first_, n); }
  auto features() { return effects_.features_.middleRows(number * columns_, columns_); }
  auto distances(const PointDistances& to) const { return to.distances.middleRows(first_, n); }

  /// Sets `rows` to the instances' features, about another centre than the block's.
  void load(const Vector& center) {
    rows.resize(n, block_.d());
    if (block_.X.storage != Storage::float64) return load_into(rows, center);
    precise_.resize(n, block_.d());
    load_into(precise_, center);
    rows = precise_.cast<float>();
  }

  /// Sets `values` to the instances' kernel values.
  void load_kernel(const PointDistances& to) {
    values = distances(to).cwiseMin(float(kMostExponent / to.gamma));
    kernels<float>().decay(values.data(), values.size(), float(to.gamma), false);
  }

  /// Turns those into their slopes by the squared distance.
  void differentiate_kernel(const PointDistances& to) {
    values *= -float(to.gamma);
    if (to.metric != Metric::euclidean) return;
    values.array() *= 0.5f / distances(to).array().max(kLeastDistance);
  }

  /// For a summary that is the mean of a table's rows.
  void add_to_all(const Table& table) {
    products(gradient(), table, scratch);
    instances() += scratch * shares.asDiagonal();
  }

  /// For a summary that is each column's least of sign * table, times the sign. Sets `holders` to
  /// the row of each.
  void add_to_extremes(View<Table> table, float sign) {
    const Index m = table.cols();
    least_.assign(m, std::numeric_limits<float>::max());
    next_ = least_;
    holders.assign(m, 0);
    for (std::int32_t i = 0; i < n; ++i) {
      const float* row = table.row(i).data();
      kernels<float>().least_two(row, m, sign, i, least_.data(), next_.data(), holders.data());
    }
    if (n == 1) return;
    for (Index j = 0; j < m; ++j) next_[j] = sign * (least_[j] - next_[j]);
    for (Index c = 0; c < columns_; ++c) {
      const float* slopes = gradient().row(c).data();
      float* out = instances().row(c).data();
      for (Index j = 0; j < m; ++j) out[holders[j]] += slopes[j] * next_[j];
    }
  }

  Index number = 0, n = 0;
  VectorOf<float> shares;  ///< of each instance in the bag's weight
  Table rows, values, scratch, by_point;
  std::vector<std::int32_t> holders;

 private:
  template <class T>
  void load_into(MatrixOf<T>& out, const Vector& center) const {
    Buffer<T> norms(n);
    kernels<T>().load(block_.rows(number), to_buffer<T>(center).data(),
                      to_buffer<T>(block_.scale).data(),
                      {out.data(), norms.data(), n, out.cols(), out.cols()});
  }

  Effects& effects_;
  const Block& block_;
  const View<Table> gradient_;
  const Index columns_;
  Index first_ = 0;
  Matrix precise_;
  std::vector<float> least_, next_;
};

template <class Visit>
void Effects::for_each(const Block& block, View<Table> gradient, Index entries, Workers& workers,
                       Visit visit) {
  const Index columns = instances_.rows(), rows = block.n_bags() * columns;
  require(!block.sparse() && instances_.cols() == block.n() && features_.rows() == rows &&
              features_.cols() == block.d() && features_.outerStride() == block.d(),
          "the effects are of other bags");
  require((gradient.rows() == rows || gradient.rows() == columns) && gradient.cols() == entries,
          "the gradient is of another summary");
  for_each_bag(block.offsets, (entries + block.d()) * (1 + columns), workers, [&] {
    return [&, bag = Bag(*this, block, gradient)](Index number) mutable {
      bag.move_to(number);
      visit(bag);
    };
  });
}

void Effects::add_statistic(const Block& block, Dependence dependence, View<Matrix> origins,
                            View<Table> gradient, Workers& workers) {
  require(origins.rows() == block.n_bags() && origins.cols() == block.d(),
          "each bag needs an origin");
  for_each(block, gradient, block.d(), workers, [&](Bag& bag) {
    bag.load(origins.row(bag.number));
    if (dependence == Dependence::least) return bag.add_to_extremes(bag.rows, 1);
    if (dependence == Dependence::greatest) return bag.add_to_extremes(bag.rows, -1);
    if (dependence == Dependence::square) bag.rows = bag.rows.cwiseAbs2();
    if (dependence == Dependence::sign) bag.rows = bag.rows.cwiseSign();
    bag.add_to_all(bag.rows);
  });
}

void Effects::add_nearest(const Block& block, const PointDistances& to, View<Table> gradient,
                          Workers& workers) {
  const Table factors = factors_of(block, to);
  for_each(block, gradient, factors.rows(), workers, [&](Bag& bag) {
    bag.add_to_extremes(bag.distances(to), 1);
    bag.load(block.center);
    for (Index first = 0; first < factors.rows(); first += kPointsAtOnce) {
      const Index count = std::min(kPointsAtOnce, factors.rows() - first);
      bag.by_point.resize(count, block.d());
      for (Index p = first; p < first + count; ++p) {
        const Index nearest = bag.holders[p];
        const float slope = square_slope(to.metric, bag.distances(to)(nearest, p));
        bag.by_point.row(p - first) = slope * bag.rows.row(nearest).cwiseProduct(factors.row(p));
      }
      multiply_add(bag.gradient().middleCols(first, count), bag.by_point, bag.features());
    }
  });
}

void Effects::add_mean_kernel(const Block& block, const PointDistances& to, View<Table> gradient,
                              Workers& workers) {
  const Table factors = factors_of(block, to);
  for_each(block, gradient, factors.rows(), workers, [&](Bag& bag) {
    bag.load_kernel(to);
    bag.add_to_all(bag.values);
    bag.differentiate_kernel(to);
    bag.values = bag.shares.asDiagonal() * bag.values;
    bag.load(block.center);
    bag.by_point.setZero(factors.rows(), block.d());
    transposed_multiply_add(bag.values, bag.rows, bag.by_point);
    bag.by_point.array() *= factors.array();
    multiply_add(bag.gradient(), bag.by_point, bag.features());
  });
}

void Effects::add_top(const Block& block, const PointDistances& to, View<Table> coef, double top,
                      View<Table> gradient, Workers& workers) {
  const Table factors = factors_of(block, to);
  const bool mapped = factors.rows() > 0;
  require(top > 0 && coef.cols() == (mapped ? factors.rows() : block.d()),
          "coef needs one value a point or feature");
  for_each(block, gradient, coef.rows(), workers, [&](Bag& bag) {
    const Index n = bag.n, k = top_count(top, n), d = block.d();
    bag.load(block.center);
    if (mapped) bag.load_kernel(to);
    products(coef, mapped ? bag.values : bag.rows, bag.scratch);
    if (mapped) bag.differentiate_kernel(to);

    std::vector<Index> chosen(n);
    std::vector<float> room(3 * n);
    Table inside(1, k), leads(1, k), effect(1, d), mean(1, d), slopes(mapped ? k : 0, coef.cols());
    for (Index entry = 0; entry < coef.rows(); ++entry) {
      const auto scores = bag.scratch.row(entry);
      kernels<float>().top_k(scores.data(), n, k, room.data(), chosen.data());
      double others = 0, weight_of_others = 0;
      for (Index i = 0, t = 0; i < n; ++i) {
        if (t < k && chosen[t] == i) {
          inside(t++) = bag.shares[i];
        } else {
          others += bag.shares[i] * scores[i];
          weight_of_others += bag.shares[i];
        }
      }
      inside /= inside.sum();
      const float level = k < n ? float(others / weight_of_others) : 0;
      for (Index t = 0; t < k; ++t) leads(t) = inside(t) * (scores[chosen[t]] - level);

      if (mapped) {
        for (Index t = 0; t < k; ++t) {
          slopes.row(t) = inside(t) * bag.values.row(chosen[t]).cwiseProduct(coef.row(entry));
        }
        bag.by_point.setZero(k, d);
        multiply_add(slopes, factors, bag.by_point);
        effect.setZero();
        for (Index t = 0; t < k; ++t) {
          effect += bag.by_point.row(t).cwiseProduct(bag.rows.row(chosen[t]));
        }
      } else {
        if (k < n || entry == 0) {  // all entries share the mean of a whole bag
          mean.setZero();
          for (Index t = 0; t < k; ++t) {
            kernels<float>().axpy(inside(t), bag.rows.row(chosen[t]).data(), mean.data(), d);
          }
        }
        effect = mean.cwiseProduct(coef.row(entry));
      }

      for (Index c = 0; c < instances_.rows(); ++c) {
        const float slope = bag.gradient()(c, entry);
        if (slope == 0) continue;
        for (Index t = 0; t < k; ++t) bag.instances()(c, chosen[t]) += slope * leads(t);
        bag.features().row(c) += slope * effect;
      }
    }
  });
}

Matrix share_rest(View<Table> effects, View<Vector> totals, Workers& workers) {
  require(totals.size() == effects.rows(), "each row needs a total");
  Matrix out = effects.cast<double>();
  for (Index i = 0; i < out.rows(); ++i) {
    if (i % 1024 == 0) workers.check();
    auto row = out.row(i).array();
    const double size = row.abs().sum(), rest = totals[i] - row.sum();
    if (size > 0) {
      row += row.abs() * (rest / size);
    } else {
      row += rest / double(row.size());
    }
  }
  return out;
}

Table manhattan_gradient(View<Table> rows, View<Table> points, View<Table> weights,
                         Workers& workers) {
  require(rows.rows() > 0 && points.cols() == rows.cols() && weights.rows() % rows.rows() == 0 &&
              weights.cols() == points.rows(),
          "the weights must be (rows * columns) x points, and those of one length");
  const Index columns = weights.rows() / rows.rows(), d = rows.cols();
  Table out = Table::Zero(weights.rows(), d);
  workers.run(rows.rows(), double(weights.size()) * double(d), [&](Workers::Tasks& tasks) {
    Table signs(kPointsAtOnce, d);
    for (Index i; tasks.next(i);) {
      for (Index first = 0; first < points.rows(); first += kPointsAtOnce) {
        const Index count = std::min(kPointsAtOnce, points.rows() - first);
        for (Index p = 0; p < count; ++p) {
          kernels<float>().signs(rows.row(i).data(), points.row(first + p).data(), &signs(p, 0), d);
        }
        multiply_add(weights.block(i * columns, first, columns, count), signs.topRows(count),
                     out.middleRows(i * columns, columns));
      }
    }
  });
  return out;
}

}  // namespace fastmil
