// Threads and interrupts. No thread outlives a call, so a process may fork between calls.
#pragma once

#include <atomic>
#include <exception>
#include <functional>
#include <limits>

#include "kernels/table.hpp"

namespace fastmil {

struct Cancelled : std::exception {
  const char* what() const noexcept override { return "the computation was cancelled"; }
};

class Workers {
 public:
  /// `poll` is called now and then, never from a helper thread, and throws to stop the work.
  /// Work is cancelled after `seconds`.
  explicit Workers(int threads = 1, void (*poll)() = nullptr, double seconds = kForever);

  static constexpr double kForever = std::numeric_limits<double>::infinity();
  double seconds_left() const;

  int threads() const { return threads_; }

  /// Makes running and later work throw Cancelled. May be called from any thread.
  void cancel() { cancelled_ = true; }

  /// Throws if the work should stop. Long loops call this every few milliseconds.
  void check();

  /// Hands out the task numbers 0 .. n - 1, each once.
  class Tasks {
   public:
    Tasks(Workers& workers, Index n) : workers_(workers), n_(n) {}
    bool next(Index& task) {
      workers_.check();
      return (task = next_++) < n_;
    }

   private:
    Workers& workers_;
    const Index n_;
    std::atomic<Index> next_{0};
  };

  /// Runs `worker` on each thread: it sets up its scratch space, then draws tasks. A task writes
  /// only its own results, so that the thread count changes none. `operations` is a rough count of
  /// the multiply-adds in all tasks; a job too small to repay a thread stays on the caller's.
  void run(Index n_tasks, double operations, const std::function<void(Tasks&)>& worker);

 private:
  const int threads_;
  void (*const poll_)();
  const double deadline_;
  std::atomic<bool> cancelled_{false};
};

}  // namespace fastmil
