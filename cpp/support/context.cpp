#include "support/context.hpp"

#include <omp.h>

#include <algorithm>
#include <exception>
#include <mutex>
#include <utility>

#if defined(__linux__)
#include <pthread.h>
#endif

namespace randnet {
namespace {

// Unwinds the other workers once one has failed.
struct Abandoned : std::exception {};

constexpr Index kThreadedLapackDimension = 700;

}  // namespace

Context::Context(int threads, Host host) : threads_(std::max(threads, 1)), host_(std::move(host)) {}

int Context::threads() const { return omp_in_parallel() != 0 ? 1 : threads_; }

void Context::parallel_for(Index count, const std::function<void(Index, int)>& body) const {
  if (count <= 1 || threads() == 1) {
    for (Index item = 0; item < count; ++item) {
      check_interrupt();
      body(item, 0);
    }
    return;
  }
  std::exception_ptr failure;
  std::atomic<Index> next = 0;
  // The team keeps one size: libgomp ends and restarts threads when it changes.
#pragma omp parallel num_threads(threads_)
  {
    try {
      for (Index item = next++; item < count; item = next++) {
        check_interrupt();
        body(item, omp_get_thread_num());
      }
    } catch (...) {
      if (!failed_.exchange(true)) failure = std::current_exception();
    }
  }
  failed_ = false;
  if (failure) std::rethrow_exception(failure);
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
  if (host_.report && omp_in_parallel() == 0) host_.report(stage, done, total);
}

int default_threads() { return omp_get_max_threads(); }

int available_cores() { return omp_get_num_procs(); }

void make_fork_safe() {
  // LLVM's runtime, which defines KMP_VERSION_MAJOR, survives a fork by itself.
#if defined(__linux__) && !defined(KMP_VERSION_MAJOR)
  static std::once_flag once;
  std::call_once(once, [] {
    pthread_atfork([] { omp_pause_resource_all(omp_pause_soft); }, nullptr, nullptr);
  });
#endif
}

}  // namespace randnet
