#include "support/context.hpp"

#include <algorithm>
#include <chrono>
#include <exception>
#include <utility>

#include "support/team.hpp"

namespace randnet {
namespace {

// Unwinds the other workers once one has failed.
struct Abandoned : std::exception {};

constexpr Index kThreadedLapackDimension = 700;

using Clock = std::chrono::steady_clock;

// A team cannot end before all of its threads have had a core. So where other programs use the
// cores, a short loop may wait for the scheduler, and take longer than on one thread. After such a
// stall, this thread works alone for a while.
class Crowding {
 public:
  struct Tasks {
    Clock::duration total{}, longest{};
  };

  constexpr Crowding() noexcept = default;

  [[nodiscard]] bool is_crowded() const { return Clock::now() < alone_until_; }

  void observe(Clock::time_point start, Index count, const std::vector<Tasks>& of_workers) {
    Tasks all;
    for (const Tasks& own : of_workers)
      all = {all.total + own.total, std::max(all.longest, own.longest)};
    // The longest task may itself have waited, so the others stand for it.
    const auto alone = (all.total - all.longest) * count / (count - 1);
    const auto now = Clock::now();
    const auto stall = now - start - alone;
    if (kLeastStall < stall && stall < kLongestStall) alone_until_ = now + kPause;
  }

 private:
  // About a scheduler's time slices. A longer wait is that for one long task.
  static constexpr std::chrono::milliseconds kLeastStall{1}, kLongestStall{20}, kPause{60};

  Clock::time_point alone_until_;
};

thread_local Crowding crowding;

}  // namespace

Context::Context(int threads, Host host) : threads_(std::max(threads, 1)), host_(std::move(host)) {}

int Context::threads() const { return in_team() || is_alone_ ? 1 : threads_; }

void Context::serial_for(Index count, const std::function<void(Index, int)>& body) const {
  for (Index item = 0; item < count; ++item) {
    check_interrupt();
    body(item, 0);
  }
}

// Nested loops are then split as they would be in a team, so no result depends on who runs an item.
void Context::run_alone(Index item, const std::function<void(Index, int)>& body) const {
  check_interrupt();
  is_alone_ = true;
  try {
    body(item, 0);
  } catch (...) {
    is_alone_ = false;
    throw;
  }
  is_alone_ = false;
}

void Context::time_tasks(Index count, const std::function<void(Index, int)>& body) const {
  std::vector<double> seconds(count);
  for (Index item = 0; item < count; ++item) {
    const auto start = Clock::now();
    run_alone(item, body);
    seconds[item] = std::chrono::duration<double>(Clock::now() - start).count();
  }
  host_.account(seconds);
}

void Context::run_in_team(Index first, Index count,
                          const std::function<void(Index, int)>& body) const {
  std::exception_ptr failure;
  std::atomic<Index> next = first;
  std::vector<Crowding::Tasks> of_workers(threads_);
  const auto start = Clock::now();
  // The team keeps one size: libgomp ends and restarts threads when it changes.
  run_team(threads_, [&](int worker) {
    try {
      Crowding::Tasks own;
      auto last = Clock::now();
      for (Index item = next++; item < count; item = next++) {
        check_interrupt();
        body(item, worker);
        const auto now = Clock::now();
        own = {own.total + (now - last), std::max(own.longest, now - last)};
        last = now;
      }
      of_workers[worker] = own;
    } catch (...) {
      if (!failed_.exchange(true)) failure = std::current_exception();
    }
  });
  failed_ = false;
  if (failure) std::rethrow_exception(failure);
  crowding.observe(start, count - first, of_workers);
}

void Context::parallel_for(Index count, const std::function<void(Index, int)>& body) const {
  if (count <= 1 || threads() == 1) return serial_for(count, body);
  if (host_.account) return time_tasks(count, body);
  Index first = 0;
  while (first < count && crowding.is_crowded()) run_alone(first++, body);
  if (first + 1 == count) return run_alone(first, body);
  if (first < count) run_in_team(first, count, body);
}

void Context::with_blas_threads(Index dimension, const std::function<void()>& call) const {
  check_interrupt();
  const bool threaded =
      host_.allow_blas_threads && threads() > 1 && dimension >= kThreadedLapackDimension;
  // If the call throws, the host restores the limit along with the end of the Context.
  if (threaded) host_.allow_blas_threads(true);
  call();
  if (threaded) host_.allow_blas_threads(false);
}

void Context::check_interrupt() const {
  if (failed_) throw Abandoned();
  if (host_.check_interrupt && on_host_thread()) host_.check_interrupt();
}

void Context::report(const char* stage, Index done, Index total) const {
  check_interrupt();
  if (host_.report && !in_team() && !is_alone_) host_.report(stage, done, total);
}

}  // namespace randnet
