import os
import subprocess
import sys
from pathlib import Path

import pytest
from threadpoolctl import threadpool_limits

from processes import succeeds
from randnet._runtime.pool import HAS_OPENMP, available_cores
from randnet._runtime.threads import resolve_threads

CPP = Path(__file__).parents[2] / "cpp"


@pytest.mark.skipif(os.name != "posix", reason="needs a POSIX compiler")
def test_the_pool_keeps_its_promises(tmp_path):
    """In a build with OpenMP too, which never uses the pool."""
    sources = CPP / "support/thread_pool.cpp", Path(__file__).with_name("check_thread_pool.cpp")
    sanitizer = ["-fsanitize=thread"] if os.environ.get("CI") else []  # few systems have it
    flags = "-std=c++20", "-O1", "-pthread", *sanitizer, f"-I{CPP}", "-o", tmp_path / "check"
    subprocess.run([os.environ.get("CXX", "c++"), *flags, *sources], check=True)
    assert subprocess.check_output([tmp_path / "check"], text=True, timeout=300) == "kept\n"


@pytest.mark.skipif(available_cores() < 2, reason="needs two cores")
@pytest.mark.skipif(sys.platform == "darwin", reason="the system starts threads of its own")
def test_a_fit_on_two_threads_starts_one_and_keeps_it():
    succeeds(
        """
        import numpy as np, psutil, randnet
        X = np.random.default_rng(0).normal(size=(5000, 5))
        def threads_after(n_jobs):
            randnet.ELMRegressor(300, n_jobs=n_jobs).fit(X, X[:, 0])
            return {thread.id for thread in psutil.Process().threads()}
        before = threads_after(1)
        started = threads_after(2) - before
        assert len(started) == 1 and threads_after(2) - before == started
        """,
        OPENBLAS_NUM_THREADS="1",
    )


@pytest.mark.parametrize(("value", "threads"), [("1", 1), ("3,1", 3)])
def test_omp_num_threads_is_obeyed(value, threads):
    shown = succeeds("import randnet; randnet.show_config()", OMP_NUM_THREADS=value)
    assert f"threads: {threads} ({'OpenMP' if HAS_OPENMP else 'randnet'}" in shown


def test_threadpoolctl_sets_the_default_and_restores_it():
    before = resolve_threads(None)
    for limit in (1, 5):
        with threadpool_limits(limit):
            assert resolve_threads(None) == limit
    assert resolve_threads(None) == before


def test_only_linux_builds_bring_an_openmp_runtime():
    printed = succeeds("""
        import sklearn.ensemble, threadpoolctl
        def runtimes():
            return sum(pool["user_api"] == "openmp" for pool in threadpoolctl.threadpool_info())
        before = runtimes()
        import randnet
        randnet.ELMRegressor(300).fit(*[[[row] for row in range(2000)]] * 2)
        print(runtimes() - before)
    """)
    assert int(printed) <= (HAS_OPENMP and sys.platform == "linux")
