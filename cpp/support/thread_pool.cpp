#include "support/thread_pool.hpp"

#include <chrono>
#include <system_error>
#include <thread>

#if !defined(_WIN32)
#include <pthread.h>
#endif

namespace randnet {
namespace {

// Solvers start one short loop after another, and waking a thread takes longer than many of them.
constexpr std::chrono::microseconds kSpin{500};

template <class Condition>
void spin_until(const Condition& holds) {
  const auto end = std::chrono::steady_clock::now() + kSpin;
  while (!holds() && std::chrono::steady_clock::now() < end) std::this_thread::yield();
}

ThreadPool* replacement_pool = nullptr;

}  // namespace

ThreadPool& ThreadPool::shared() {
  static auto* const first = new ThreadPool;
  return replacement_pool != nullptr ? *replacement_pool : *first;
}

void ThreadPool::replace_shared() { replacement_pool = new ThreadPool; }

void ThreadPool::run(int threads, const std::function<void(int)>& work) {
  if (threads <= 1) return work(0);
  Job job{work, threads};
  std::unique_lock lock(mutex_);
  jobs_.push_back(&job);
  waiting_ += threads - 1;
  // If the system has no more threads to give, fewer do the work.
  while (idle_ < waiting_ && start_thread()) ++idle_;
  lock.unlock();
  for (int helper = 1; helper < threads; ++helper) job_posted_.notify_one();

  work(0);

  lock.lock();
  std::erase(jobs_, &job);
  waiting_ -= threads - job.begun;
  lock.unlock();
  const auto has_ended = [&] { return job.running == 0; };
  spin_until(has_ended);
  lock.lock();
  call_ended_.wait(lock, has_ended);
}

#if defined(_WIN32)
bool ThreadPool::start_thread() {
  try {
    std::thread([this] { serve(); }).detach();
    return true;
  } catch (const std::system_error&) {
    return false;
  }
}
#else
// Not std::thread, whose stack has only 512 KB on macOS and 128 KB with musl. BLAS needs more.
bool ThreadPool::start_thread() {
  constexpr std::size_t kStackBytes = std::size_t{8} << 20U;
  pthread_attr_t settings;
  pthread_attr_init(&settings);
  pthread_attr_setstacksize(&settings, kStackBytes);
  pthread_attr_setdetachstate(&settings, PTHREAD_CREATE_DETACHED);
  pthread_t thread;
  const auto begin = [](void* pool) -> void* { static_cast<ThreadPool*>(pool)->serve(); };
  const bool started = pthread_create(&thread, &settings, begin, this) == 0;
  pthread_attr_destroy(&settings);
  return started;
}
#endif

void ThreadPool::serve() {
  const auto has_work = [this] { return waiting_ > 0; };
  while (true) {
    spin_until(has_work);
    std::unique_lock lock(mutex_);
    job_posted_.wait(lock, has_work);
    Job& job = *jobs_.front();
    const int worker = job.begun++;
    if (job.begun == job.threads) jobs_.erase(jobs_.begin());
    ++job.running;
    --waiting_;
    --idle_;
    lock.unlock();

    job.work(worker);

    lock.lock();
    ++idle_;
    if (--job.running == 0) call_ended_.notify_all();
  }
}

}  // namespace randnet
