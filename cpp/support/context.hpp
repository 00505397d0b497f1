// What a computation may use and whom it answers to: threads, interrupts and progress.
#pragma once

#include <atomic>
#include <functional>
#include <thread>
#include <vector>

#include "support/types.hpp"

namespace randnet {

// The program around the core. It is called only on the thread that made the Context.
struct Host {
  std::function<void()> check_interrupt;                  // throws to stop the work
  std::function<void(const char*, Index, Index)> report;  // stage, steps done, steps (0: unknown)
  std::function<void(bool)> allow_blas_threads;
  // If set, each parallel loop is planned for all the threads but runs on one, and this gets the
  // seconds that its tasks took. From those, a benchmark models a machine with that many cores.
  std::function<void(const std::vector<double>&)> account;
};

// The host holds BLAS to one thread while a Context lives, because BLAS's spinning workers and
// the core's slow each other down. All parallelism goes through the members below.
class Context {
 public:
  explicit Context(int threads, Host host = {});

  // One inside a parallel loop, so that nested loops run serially.
  [[nodiscard]] int threads() const;

  // Calls body(item, worker) for each item, with worker < threads(). Rethrows the first exception.
  void parallel_for(Index count, const std::function<void(Index, int)>& body) const;

  // The same on this thread alone.
  void serial_for(Index count, const std::function<void(Index, int)>& body) const;

  // Runs a LAPACK call on BLAS's own threads if its matrix is large enough to repay them.
  void with_blas_threads(Index dimension, const std::function<void()>& call) const;

  void check_interrupt() const;
  void report(const char* stage, Index done, Index total) const;

 private:
  [[nodiscard]] bool on_host_thread() const { return std::this_thread::get_id() == host_thread_; }
  void run_alone(Index item, const std::function<void(Index, int)>& body) const;
  void run_in_team(Index first, Index count, const std::function<void(Index, int)>& body) const;
  void time_tasks(Index count, const std::function<void(Index, int)>& body) const;

  int threads_;
  Host host_;
  std::thread::id host_thread_ = std::this_thread::get_id();
  mutable std::atomic<bool> failed_ = false;
  mutable bool is_alone_ = false;  // in an item of a parallel loop, but without a team
};

}  // namespace randnet
