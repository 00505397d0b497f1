// What a computation may use and whom it answers to: threads, interrupts and progress.
#pragma once

#include <atomic>
#include <functional>
#include <thread>

#include "support/types.hpp"

namespace randnet {

// The program around the core. It is called only on the thread that made the Context.
struct Host {
  std::function<void()> check_interrupt;                  // throws to stop the work
  std::function<void(const char*, Index, Index)> report;  // stage, steps done, steps (0: unknown)
  std::function<void(bool)> allow_blas_threads;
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

  int threads_;
  Host host_;
  std::thread::id host_thread_ = std::this_thread::get_id();
  mutable std::atomic<bool> failed_ = false;
};

}  // namespace randnet
