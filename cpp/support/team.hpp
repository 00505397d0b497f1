// A team of threads: OpenMP's where the build has it, and else those of the ThreadPool.
#pragma once

#include <functional>
#include <optional>

namespace randnet {

// Calls work(0) on this thread, and work(1) to work(threads - 1) on as many others as come. So the
// calls must take their tasks from a shared queue. `work` must not throw.
void run_team(int threads, const std::function<void(int)>& work);

// Whether this thread is in such a call.
bool in_team();

struct OpenMpLimits {
  int threads;  // which threadpoolctl and OMP_NUM_THREADS set
  int cores;    // unlike this thread's affinity, it does not shrink when OpenMP binds the thread
};

// None in a build without OpenMP.
std::optional<OpenMpLimits> openmp_limits();

// Stops a forked child from waiting forever on the threads of its parent. Call it once.
void make_fork_safe();

}  // namespace randnet
