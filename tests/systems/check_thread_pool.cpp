// The pool's promises, for test_thread_pool.py to run under ThreadSanitizer.
#include <array>
#include <barrier>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <thread>

#include "support/thread_pool.hpp"

namespace {

using randnet::ThreadPool;

void check(bool holds, const char* promise) {
  if (holds) return;
  std::puts(promise);
  std::exit(1);
}

// It would never end if the calls did not run at the same time.
void check_that_all_come(int threads) {
  std::barrier together(threads);
  std::vector<int> calls(threads);
  const std::thread::id caller = std::this_thread::get_id();
  ThreadPool::shared().run(threads, [&](int worker) {
    check((worker == 0) == (std::this_thread::get_id() == caller), "the caller is worker 0");
    together.arrive_and_wait();
    ++calls[worker];
  });
  check(calls == std::vector<int>(threads, 1), "each worker is called once");
}

// So short that helpers often come late. The sums are not atomic: run() must order them.
void check_short_loops(int threads) {
  for (int count = 0; count < 3000; ++count) {
    std::atomic<int> next = 0;
    std::vector<int> sums(threads);
    ThreadPool::shared().run(threads, [&](int worker) {
      for (int item = next++; item < count; item = next++) sums[worker] += item;
    });
    check(std::reduce(sums.begin(), sums.end()) == count * (count - 1) / 2, "each item runs once");
  }
}

}  // namespace

int main() {
  for (const int threads : {1, 2, 7, 3}) check_that_all_come(threads);
  std::this_thread::sleep_for(std::chrono::milliseconds(20));  // until the pool sleeps
  std::array<std::thread, 3> callers;
  for (int threads = 2; std::thread& caller : callers) {
    caller = std::thread([own = threads++] {
      check_that_all_come(own + 3);
      check_short_loops(own);
    });
  }
  for (std::thread& caller : callers) caller.join();
  std::puts("kept");
}
