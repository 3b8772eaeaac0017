#include "passes/summary.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "runtime/dispatch.hpp"

namespace fastmil {
namespace {

/// The statistics of weighted values, one at a time (West, 1979).
struct Running {
  void add(double value, double weight) {
    const double step = value - mean;
    total += weight;
    mean += step * (weight / total);
    squares += weight * step * (value - mean);
    min = std::min(min, value);
    max = std::max(max, value);
    ++count;
  }

  template <class Table>
  void write(SummaryIn<Table>& out, Index at) const {
    const double none = std::numeric_limits<double>::quiet_NaN();
    out.mean.data()[at] = count ? mean : none;
    out.variance.data()[at] = count ? std::max(0.0, squares / total) : none;
    out.min.data()[at] = count ? min : none;
    out.max.data()[at] = count ? max : none;
  }

  double total = 0, mean = 0, squares = 0;
  double min = std::numeric_limits<double>::infinity(), max = -min;
  Index count = 0;
};

/// Calls visit(column, value, weight) for the values of a dense bag that are not NaN.
template <class T>
class Observed {
 public:
  explicit Observed(const Block& block)
      : block_(block), zero_(block.d()), one_(block.d(), 1), row_(block.d()) {
    require(!block.sparse(), "these instances must be dense");
  }

  template <class Visit>
  void each(Index bag, Visit visit) {
    // Some kernels widen a float16's NaN to a number past that type's range.
    const T most = block_.X.storage == Storage::float16 ? 65504 : std::numeric_limits<T>::max();
    const Index d = block_.d();
    for (Index i = 0; i < block_.sizes[bag]; ++i) {
      T norm;
      kernels<T>().load(block_.rows(bag, i, 1), zero_.data(), one_.data(),
                        {row_.data(), &norm, 1, d, d});
      const double weight = block_.weight(block_.offsets[bag] + i);
      for (Index j = 0; j < d; ++j) {
        if (std::abs(row_[j]) <= most) visit(j, row_[j], weight);
      }
    }
  }

 private:
  const Block& block_;
  Buffer<T> zero_, one_, row_;
};

using Weighted = std::vector<std::pair<double, double>>;  ///< values, each with its weight

/// Of sorted values.
double quantile_of(const Weighted& values, double share) {
  double total = 0, below = 0;
  for (const auto& [value, weight] : values) total += weight;
  const double wanted = share * total, rounding = 1e-12 * total;
  for (std::size_t i = 0; i < values.size(); ++i) {
    below += values[i].second;
    if (below > wanted + rounding || i + 1 == values.size()) return values[i].first;
    if (below >= wanted - rounding) return (values[i].first + values[i + 1].first) / 2;
  }
  return std::numeric_limits<double>::quiet_NaN();
}

/// One thread's quantiles of bags without gaps or weights.
template <class T>
class PlainQuantiles {
 public:
  explicit PlainQuantiles(const Block& block)
      : block_(block), zero_(block.d()), one_(block.d(), 1), row_(block.d()) {}

  void write(Index bag, View<Vector> shares, double* out) {
    const Index n = block_.sizes[bag], d = block_.d(), width = kernels<T>().panel_width;
    const Index at_once = round_up(1 + kMostSorted / n, width);
    for (Index first = 0; first < d; first += at_once) {
      const Index count = std::min(at_once, d - first);
      load_panels(bag, first, count);
      for (Index j = 0; j < count; ++j) {
        T* column = &panels_[j / width * width * n + j % width];
        if (j % width == 0) kernels<T>().sort_columns(column, n);
        for (Index s = 0; s < shares.size(); ++s) {
          const double wanted = shares[s] * double(n), rounding = 1e-12 * double(n);
          const Index low = std::max(Index(std::ceil(wanted - rounding)) - 1, Index{0});
          const Index high = std::min(Index(wanted + rounding), n - 1);
          out[s * d + first + j] = (double(column[low * width]) + column[high * width]) / 2;
        }
      }
    }
  }

 private:
  static constexpr Index kMostSorted = 1 << 22;  ///< values at a time

  void load_panels(Index bag, Index first, Index count) {
    const Index n = block_.sizes[bag], d = block_.d(), width = kernels<T>().panel_width;
    panels_.resize(n * round_up(count, width));
    for (Index i = 0; i < n; ++i) {
      T norm;
      kernels<T>().load(block_.rows(bag, i, 1), zero_.data(), one_.data(),
                        {row_.data(), &norm, 1, d, d});
      for (Index j = 0; j < count; j += width) {
        std::copy_n(&row_[first + j], std::min(width, count - j), &panels_[j * n + i * width]);
      }
    }
  }

  const Block& block_;
  Buffer<T> zero_, one_, row_, panels_;
};

/// Each bag's columns that have a value, ascending.
void find_pattern(const Block& block, SparseSummary& out, Workers& workers) {
  std::vector<std::int32_t> columns;
  std::vector<Index> last_bag(block.d(), -1);
  out.borders.setZero(block.n_bags() + 1);
  for (Index bag = 0; bag < block.n_bags(); ++bag) {
    workers.check();
    const Rows x = block.rows(bag);
    for (Index at = x.borders[0]; at < x.borders[x.n]; ++at) {
      if (std::exchange(last_bag[x.columns[at]], bag) != bag) columns.push_back(x.columns[at]);
    }
    std::sort(columns.begin() + out.borders[bag], columns.end());
    out.borders[bag + 1] = columns.size();
  }
  out.columns = Eigen::Map<VectorOf<std::int32_t>>(columns.data(), columns.size());
}

}  // namespace

std::pair<Summary, Matrix> summarize_observed(const Block& block, Workers& workers) {
  const Index n = block.n_bags(), d = block.d();
  Summary out{Matrix(n, d), Matrix(n, d), Matrix(n, d), Matrix(n, d)};
  Matrix shares(n, d);
  with_precision(block, [&](auto precision) {
    for_each_bag(block.offsets, 16 * d, workers, [&] {
      return [&, observed = Observed<decltype(precision)>(block),
              columns = std::vector<Running>()](Index bag) mutable {
        columns.assign(d, {});
        observed.each(bag,
                      [&](Index j, double value, double weight) { columns[j].add(value, weight); });
        for (Index j = 0; j < d; ++j) {
          columns[j].write(out, bag * d + j);
          shares(bag, j) =
              columns[j].count == block.sizes[bag] ? 1 : columns[j].total / block.totals[bag];
        }
      };
    });
  });
  return {std::move(out), std::move(shares)};
}

Matrix quantiles(const Block& block, View<Vector> shares, bool gaps, Workers& workers) {
  require(!block.sparse(), "these instances must be dense");
  require((shares.array() > 0 && shares.array() < 1).all(), "a share lies between 0 and 1");
  const Index d = block.d();
  Matrix out(block.n_bags(), shares.size() * d);
  with_precision(block, [&](auto precision) {
    using T = decltype(precision);
    if (!gaps && block.weights.size() == 0) {
      return for_each_bag(block.offsets, 16 * d, workers, [&] {
        return [&, own = PlainQuantiles<T>(block)](Index bag) mutable {
          own.write(bag, shares, out.row(bag).data());
        };
      });
    }
    for_each_bag(block.offsets, 64 * d, workers, [&] {
      return [&, observed = Observed<T>(block),
              columns = std::vector<Weighted>(d)](Index bag) mutable {
        observed.each(bag, [&](Index j, double value, double weight) {
          columns[j].emplace_back(value, weight);
        });
        for (Index j = 0; j < d; ++j) {
          std::sort(columns[j].begin(), columns[j].end());
          for (Index s = 0; s < shares.size(); ++s) {
            out(bag, s * d + j) = quantile_of(columns[j], shares[s]);
          }
          columns[j].clear();
        }
      };
    });
  });
  return out;
}

SparseSummary summarize_sparse(const Block& block, Workers& workers) {
  require(block.sparse(), "these instances must be sparse");
  SparseSummary out;
  find_pattern(block, out, workers);
  for (Vector* table : {&out.mean, &out.variance, &out.min, &out.max})
    table->resize(out.columns.size());
  with_precision(block, [&](auto precision) {
    const auto* values = static_cast<const decltype(precision)*>(block.X.data);
    for_each_bag(block.offsets, 32 * block.row_length(), workers, [&] {
      return [&, place = std::vector<std::int32_t>(block.d()),
              columns = std::vector<Running>()](Index bag) mutable {
        const Index first = out.borders[bag], count = out.borders[bag + 1] - first;
        for (Index j = 0; j < count; ++j) place[out.columns[first + j]] = std::int32_t(j);
        columns.assign(count, {});
        const Rows x = block.rows(bag);
        for (Index i = 0; i < x.n; ++i) {
          for (Index at = x.borders[i]; at < x.borders[i + 1]; ++at) {
            columns[place[x.columns[at]]].add(values[at], block.weight(block.offsets[bag] + i));
          }
        }
        for (Index j = 0; j < count; ++j) {
          // The other instances are zero here.
          if (columns[j].count < x.n)
            columns[j].add(0, std::max(0.0, block.totals[bag] - columns[j].total));
          columns[j].write(out, first + j);
        }
      };
    });
  });
  return out;
}

Summary summarize(const Block& block, Workers& workers) {
  require(!block.sparse(), "these instances must be dense");
  if (block.weights.size()) return summarize_observed(block, workers).first;
  Summary out = Summary::of_size(block.n_bags(), block.d());
  with_precision(block, [&](auto precision) {
    for_each_bag(block.offsets, 2 * block.d(), workers, [&] {
      return [&, sums = BagSums<decltype(precision)>(block, out)](Index bag) mutable {
        sums.begin(bag);
        sums.add(bag, block.rows(bag));
        sums.end(bag);
      };
    });
  });
  return out;
}

}  // namespace fastmil
