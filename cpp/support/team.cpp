#include "support/team.hpp"

#if defined(_OPENMP)
#include <omp.h>
#else
#include "support/thread_pool.hpp"
#endif
#if !defined(_WIN32)
#include <pthread.h>
#endif

namespace randnet {

#if defined(_OPENMP)
void run_team(int threads, const std::function<void(int)>& work) {
#pragma omp parallel num_threads(threads)
  work(omp_get_thread_num());
}

bool in_team() { return omp_in_parallel() != 0; }

std::optional<OpenMpLimits> openmp_limits() {
  return OpenMpLimits{omp_get_max_threads(), omp_get_num_procs()};
}
#else
static thread_local bool is_team_member = false;

void run_team(int threads, const std::function<void(int)>& work) {
  ThreadPool::shared().run(threads, [&](int worker) {
    is_team_member = true;
    work(worker);
    is_team_member = false;
  });
}

bool in_team() { return is_team_member; }

std::optional<OpenMpLimits> openmp_limits() { return std::nullopt; }
#endif

void make_fork_safe() {
  // Windows has no fork. LLVM's OpenMP, which defines KMP_VERSION_MAJOR, survives one by itself.
#if defined(_WIN32) || defined(KMP_VERSION_MAJOR)
#elif defined(_OPENMP)
  pthread_atfork([] { omp_pause_resource_all(omp_pause_soft); }, nullptr, nullptr);
#else
  ThreadPool::shared();  // now, so that no fork finds it half made
  pthread_atfork(nullptr, nullptr, ThreadPool::replace_shared);
#endif
}

}  // namespace randnet
