#include "passes/plan.hpp"

#include <limits>

#include "solvers/lfp.hpp"

namespace fastmil {
namespace {

constexpr Index kTaskRows = 4 * kTileRows;

/// One thread's work on one pooling.
template <class T>
class Pooler {
 public:
  Pooler(const PackedPooling<T>& packed, const Block& block, Pooled<T>& out, Workers& workers)
      : packed_(packed), asked_(packed.asked), block_(block), out_(out) {
    if (packed.points) {
      // Scores need all of an instance's kernel values at once.
      const Index width = asked_.coef.rows() ? packed.points->padded_size() : kPatchWidth;
      loop_.emplace(block, *packed.points, workers, width);
    }
    if (packed.outputs) mapped_.resize(kTileRows * packed.outputs->padded_size());
    for (Index c = 0; c < packed.coef.rows(); ++c) directions_.push_back(&packed.coef(c, 0));
  }

  /// The bags from `first` up to `last`.
  void run(Index first, Index last) {
    begin_ = block_.offsets[first];
    scores_.resize(asked_.coef.rows(), block_.offsets[last] - begin_);
    if (loop_) {
      loop_->run(begin_, block_.offsets[last], [&](Patch<T> patch) { reduce(patch); });
    } else {
      for (Index bag = first; bag < last; ++bag) {
        kernels<T>().scores(block_.rows(bag), packed_.center.data(), directions_.data(),
                            scores_.rows(), scores_of(0, block_.offsets[bag]), scores_.cols());
      }
    }
    for (Index bag = first; bag < last; ++bag) finish(bag);
  }

 private:
  T* scores_of(Index column, Index instance) { return &scores_(column, instance - begin_); }

  void reduce(Patch<T> p) {
    for (Index i = 0; out_.distances.size() && i < p.n; ++i) {
      auto kept = out_.distances.row(p.instance + i).segment(p.point, p.m);
      kept = Eigen::Map<const VectorOf<T>>(p.row(i), p.m).transpose().template cast<float>();
      if (asked_.metric == Metric::euclidean) kept = kept.cwiseSqrt();
    }
    if (asked_.nearest) {
      block_.for_each_run(p.instance, p.instance + p.n, [&](Index bag, Rows rows, Index instance) {
        kernels<T>().column_min(p.row(instance - p.instance), rows.n, p.m, p.stride,
                                &out_.nearest(bag, p.point));
      });
    }
    if (!asked_.mean && scores_.rows() == 0) return;
    for (Index i = 0; i < p.n; ++i) {
      kernels<T>().decay(p.row(i), p.m, T(asked_.gamma), asked_.metric == Metric::euclidean);
    }
    if (asked_.mean) add_to_means(p);
    if (scores_.rows()) score(p);
  }

  void add_to_means(Patch<T> p) {
    block_.for_each_run(p.instance, p.instance + p.n, [&](Index bag, Rows rows, Index instance) {
      for (Index i = instance; i < instance + rows.n; ++i) {
        const T share = T(block_.weight(i) / block_.totals[bag]);
        kernels<T>().axpy(share, p.row(i - p.instance), &out_.mean(bag, p.point), p.m);
      }
    });
  }

  void score(Patch<T> p) {
    const Index width = packed_.outputs ? packed_.outputs->padded_size() : 0;
    if (packed_.outputs) {
      packed_.outputs->pair({p.values, nullptr, p.n, p.m, p.stride}, 0, scores_.rows(),
                            mapped_.data(), width);
    }
    for (Index c = 0; c < scores_.rows(); ++c) {
      T* scores = scores_of(c, p.instance);
      for (Index i = 0; i < p.n; ++i) {
        scores[i] =
            width ? mapped_[i * width + c] : kernels<T>().dot(p.row(i), directions_[c], p.m);
      }
    }
  }

  void finish(Index bag) {
    if (asked_.metric == Metric::euclidean) {
      out_.nearest.row(bag) = out_.nearest.row(bag).cwiseSqrt();
    }
    const Index n = block_.sizes[bag];
    for (Index c = 0; c < scores_.rows(); ++c) {
      const Index k = top_count(asked_.top[c], n);
      out_.top(bag, c) =
          lfp_.solve(scores_of(c, block_.offsets[bag]), block_.weights_of(bag), n, k);
    }
  }

  const PackedPooling<T>& packed_;
  const Pooling& asked_;
  const Block& block_;
  Pooled<T>& out_;
  std::optional<PairLoop<T>> loop_;
  std::vector<const T*> directions_;
  Index begin_ = 0;     ///< the first instance of the bags at hand
  MatrixOf<T> scores_;  ///< rows of coef x their instances
  Buffer<T> mapped_;
  LfpSolver<T> lfp_;
};

void copy_rows(const Summary& from, Index first, Summary& to) {
  for (auto table : {&Summary::mean, &Summary::variance, &Summary::min, &Summary::max}) {
    (to.*table).middleRows(first, from.mean.rows()) = from.*table;
  }
}

}  // namespace

template <class T>
PackedPooling<T>::PackedPooling(Pooling asked_, bool sparse)
    : asked(std::move(asked_)), center(to_buffer<T>(asked.center)) {
  const Index d = asked.center.size(), m = asked.points.rows(), r = asked.coef.rows();
  require(asked.scale.size() == d && (m == 0 || asked.points.cols() == d),
          "the centre, the scale and the points differ in width");
  require(r == 0 || asked.coef.cols() == (m ? m : d), "coef needs one value a point or feature");
  require(asked.top.size() == r && (asked.top.array() > 0).all(), "each row of coef needs a top");
  require(m > 0 || (r > 0 && !asked.nearest && !asked.mean), "there is nothing to pool");
  if (m == 0) {
    coef = (asked.coef * asked.scale.asDiagonal()).template cast<T>();
    return;
  }
  coef = asked.coef.template cast<T>();
  points.emplace(asked.points, pairing_for(asked.metric, d, sparse));
  if (r > 1) outputs.emplace(asked.coef, Pairing::product);  // one row would leave a panel empty
}

template <class T>
Plan<T>::Plan(std::vector<Pooling> poolings, bool moments, bool sparse)
    : moments_(moments), sparse_(sparse) {
  for (Pooling& pooling : poolings) poolings_.emplace_back(std::move(pooling), sparse);
}

template <class T>
std::pair<std::vector<Pooled<T>>, Summary> Plan<T>::run(const Block& block, bool keep,
                                                        Workers& workers) const {
  require(block.sparse() == sparse_ && (block.X.storage == Storage::float64) == (sizeof(T) == 8),
          "the plan was made for another kind of block");
  const Index n = block.n_bags(), d = moments_ ? block.d() : 0;
  Summary moments{Matrix(n, d), Matrix(n, d), Matrix(n, d), Matrix(n, d)};
  std::vector<Pooled<T>> out;
  std::vector<Block> scaled;
  double operations = 2 * double(block.n()) * double(d);
  for (const PackedPooling<T>& packed : poolings_) {
    const Pooling& asked = packed.asked;
    const Index m = asked.points.rows();
    const T far = std::numeric_limits<T>::infinity();
    out.push_back({MatrixOf<T>::Constant(n, asked.nearest ? m : 0, far),
                   MatrixOf<T>::Zero(n, asked.mean ? m : 0), Matrix(n, asked.coef.rows()),
                   MatrixOf<float>(block.n(), keep ? m : 0)});
    scaled.emplace_back(block.X, block.starts, block.sizes, asked.center, asked.scale,
                        block.weights);
    operations += pair_operations(block, m + 4 * asked.coef.rows());
  }
  const bool single = poolings_.size() == 1 && !moments_ && !keep;
  if (single && out[0].mean.cols() + out[0].top.cols() == 0 &&
      is_narrow(block, poolings_[0].asked.metric)) {
    out[0].nearest =
        nearest<T>(scaled[0], poolings_[0].asked.points, poolings_[0].asked.metric, workers);
    return {std::move(out), std::move(moments)};
  }
  const auto borders = group_bags(block.offsets, kTaskRows);
  workers.run(Index(borders.size()) - 1, operations, [&](Workers::Tasks& tasks) {
    std::vector<Pooler<T>> poolers;
    poolers.reserve(poolings_.size());
    for (std::size_t p = 0; p < poolings_.size(); ++p) {
      poolers.emplace_back(poolings_[p], scaled[p], out[p], workers);
    }
    Workers alone;
    for (Index t; tasks.next(t);) {
      const Index first = borders[t], last = borders[t + 1];
      if (moments_) copy_rows(summarize(block.slice(first, last), alone), first, moments);
      for (Pooler<T>& pooler : poolers) pooler.run(first, last);
    }
  });
  return {std::move(out), std::move(moments)};
}

template struct PackedPooling<float>;
template struct PackedPooling<double>;
template class Plan<float>;
template class Plan<double>;

}  // namespace fastmil
