// The threads of a build without OpenMP. Any number of callers may share them.
#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <vector>

namespace randnet {

class ThreadPool {
 public:
  // The process's one pool. It is never destroyed: at exit, Windows ends a library's threads before
  // its destructors run, and a join would wait forever.
  static ThreadPool& shared();

  // For a forked child, which has none of the threads and may find the mutex taken.
  static void replace_shared();

  // Calls work(0) on this thread, and work(1) to work(threads - 1) on others, and waits for them. A
  // call that has not begun when work(0) returns is dropped. `work` must not throw.
  void run(int threads, const std::function<void(int)>& work);

 private:
  struct Job {
    const std::function<void(int)>& work;
    int threads;
    int begun = 1;
    std::atomic<int> running = 0;  // on the pool's threads
  };

  ThreadPool() = default;
  bool start_thread();
  [[noreturn]] void serve();

  std::mutex mutex_;
  std::condition_variable job_posted_, call_ended_;
  std::vector<Job*> jobs_;        // those with calls that have not begun
  std::atomic<int> waiting_ = 0;  // the number of those calls
  int idle_ = 0;                  // threads that are not in a call
};

}  // namespace randnet
