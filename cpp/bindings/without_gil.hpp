// Releases the GIL for a call into the core, in a way that survives Python's exit.
//
// An exiting Python ends a daemon thread when that next takes the GIL, which C++ frames do not
// survive, and BLAS then frees buffers that the thread may still be using. So at exit the calls of
// other threads are interrupted, and those threads stop for good before they take the GIL back.
#pragma once

#include <pybind11/pybind11.h>

#include <atomic>
#include <chrono>
#include <thread>

namespace randnet {

class GilReleased {
 public:
  // While one lives, its thread runs Python for the core. A call from there is part of the outer
  // call, which could never end if this thread stopped.
  struct Callback {
    Callback() { ++callbacks_; }
    Callback(const Callback&) = delete;
    Callback& operator=(const Callback&) = delete;
    ~Callback() { --callbacks_; }
  };

  GilReleased() {
    ++calls_;
    state_ = PyEval_SaveThread();
    stop_if_abandoned();
  }
  GilReleased(const GilReleased&) = delete;
  GilReleased& operator=(const GilReleased&) = delete;
  ~GilReleased() {
    stop_if_abandoned();
    PyEval_RestoreThread(state_);
    --calls_;
  }

  // Whether another thread is ending the process.
  static bool is_abandoned() {
    const std::thread::id exiting = exiting_;
    return exiting != std::thread::id() && exiting != std::this_thread::get_id();
  }

  // For atexit, which runs while Python is still whole.
  static void abandon_other_threads() {
    exiting_ = std::this_thread::get_id();
    const pybind11::gil_scoped_release released;
    while (calls_ > 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }

  // The threads that were in a call do not exist in the child.
  static void reset_after_fork() { calls_ = 0; }

 private:
  static void stop_if_abandoned() {
    if (!is_abandoned() || callbacks_ > 0) return;
    --calls_;
    while (true) std::this_thread::sleep_for(std::chrono::hours(1));
  }

  static inline std::atomic<int> calls_ = 0;
  static inline thread_local int callbacks_ = 0;
  static inline std::atomic<std::thread::id> exiting_;
  PyThreadState* state_;
};

using WithoutGil = pybind11::call_guard<GilReleased>;

}  // namespace randnet
