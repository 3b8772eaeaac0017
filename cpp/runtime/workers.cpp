#include "runtime/workers.hpp"

#include <algorithm>
#include <chrono>
#include <future>
#include <vector>

namespace fastmil {
namespace {

using Clock = std::chrono::steady_clock;
constexpr std::chrono::milliseconds kPollInterval{50};
constexpr double kOperationsPerThread = 1.5e6;  // a few times the cost of a spawn and a join

thread_local bool is_helper = false;
thread_local Clock::time_point last_poll;

double seconds_now() {
  return std::chrono::duration<double>(Clock::now().time_since_epoch()).count();
}

}  // namespace

Workers::Workers(int threads, void (*poll)(), double seconds)
    : threads_(threads), poll_(poll), deadline_(seconds_now() + seconds) {}

double Workers::seconds_left() const { return deadline_ - seconds_now(); }

void Workers::check() {
  if (cancelled_ || (deadline_ < kForever && seconds_left() <= 0)) throw Cancelled{};
  if (!poll_ || is_helper) return;
  if (const auto now = Clock::now(); now - last_poll >= kPollInterval) {
    last_poll = now;
    poll_();
  }
}

void Workers::run(Index n_tasks, double operations, const std::function<void(Tasks&)>& worker) {
  Tasks tasks(*this, n_tasks);
  const double useful = std::min(double(n_tasks), operations / kOperationsPerThread);
  std::vector<std::future<void>> helpers;  // a future's destructor joins its thread
  try {
    for (int t = 2; t <= threads_ && t <= useful; ++t) {
      helpers.push_back(std::async(std::launch::async, [&] {
        is_helper = true;
        worker(tasks);
      }));
    }
    worker(tasks);
    for (auto& helper : helpers) {
      while (helper.wait_for(kPollInterval) != std::future_status::ready) check();
      helper.get();
    }
  } catch (...) {
    cancel();
    throw;
  }
}

}  // namespace fastmil
