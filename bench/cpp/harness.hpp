// What the benchmark binaries share: timing, made-up bags, and this machine's own limits.
#pragma once

#include <functional>
#include <string>

#include "passes/block.hpp"

namespace fastmil::bench {

/// Reads the command line, measures the limits of one core and prints them. With --quick, sizes
/// shrink so that a run only shows that everything works.
void start(int argc, char** argv);
Index scaled(Index size);

/// The least time of a few runs, in seconds.
double best_time(const std::function<void()>& work);

/// Times the work, and prints its rate as a share of a streaming read, or of the FMA peak.
void report_bytes(const std::string& name, double bytes, const std::function<void()>& work);
void report_flops(const std::string& name, double flops, Storage storage,
                  const std::function<void()>& work);

/// Uniform values in [0, 1).
Matrix random_matrix(Index rows, Index columns);

/// About n instances with values in [1, 2), in bags of 1 to 2 * mean_size - 1.
class RaggedBags {
 public:
  RaggedBags(Index n, Index d, Index mean_size, Storage storage);

  const Block& block() const { return block_; }
  double bytes() const { return double(block_.n()) * double(block_.d()) * double(width_); }

 private:
  Index width_;
  Buffer<char> values_;
  Block block_;
};

}  // namespace fastmil::bench
