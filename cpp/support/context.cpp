#include "support/context.hpp"

#include <algorithm>
#include <exception>
#include <utility>

#include "support/team.hpp"

namespace randnet {
namespace {

// Unwinds the other workers once one has failed.
struct Abandoned : std::exception {};

constexpr Index kThreadedLapackDimension = 700;

}  // namespace

Context::Context(int threads, Host host) : threads_(std::max(threads, 1)), host_(std::move(host)) {}

int Context::threads() const { return in_team() ? 1 : threads_; }

void Context::serial_for(Index count, const std::function<void(Index, int)>& body) const {
  for (Index item = 0; item < count; ++item) {
    check_interrupt();
    body(item, 0);
  }
}

void Context::parallel_for(Index count, const std::function<void(Index, int)>& body) const {
  if (count <= 1 || threads() == 1) return serial_for(count, body);
  std::exception_ptr failure;
  std::atomic<Index> next = 0;
  // The team keeps one size: libgomp ends and restarts threads when it changes.
  run_team(threads_, [&](int worker) {
    try {
      for (Index item = next++; item < count; item = next++) {
        check_interrupt();
        body(item, worker);
      }
    } catch (...) {
      if (!failed_.exchange(true)) failure = std::current_exception();
    }
  });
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
  if (host_.report && !in_team()) host_.report(stage, done, total);
}

}  // namespace randnet
