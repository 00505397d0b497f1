"""Threads, processes and notebooks."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from cases.problems import regressor, smooth
from processes import needs_fork, succeeds
from randnet import ELMClassifier
from randnet._runtime import core, threads
from randnet._runtime.pool import available_cores


def test_every_batch_from_four_threads_counts():
    X, y = smooth(8000)
    model, batches = regressor(100, alpha=1.0), np.split(np.arange(8000), 40)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda rows: model.partial_fit(X[rows], y[rows]), batches))
        list(pool.map(lambda rows: model.forget(X[rows], y[rows]), batches[:10]))
    expected = regressor(layer=model.layer_, alpha=1.0).fit(X[2000:], y[2000:])
    assert_allclose(model.predict(X), expected.predict(X), atol=1e-5)


@needs_fork
def test_a_fork_during_another_threads_solve():
    succeeds("""
        import os, signal, threading, numpy as np, randnet
        from randnet._training.solve import PlannedFit
        X, solve, began = np.random.rand(99, 3), PlannedFit.solve, threading.Event()
        model = randnet.ELMRegressor(9).partial_fit(X, X[:, 0])
        PlannedFit.solve = lambda *_, **__: (began.set(), threading.Event().wait())
        threading.Thread(target=model.predict, args=[X], daemon=True).start()
        began.wait()
        if os.fork() == 0:
            signal.alarm(30)
            PlannedFit.solve = solve
            os._exit(int(model.score(X, X[:, 0]) < 0.9))
        assert os.wait()[1] == 0
    """)


@pytest.mark.parametrize(
    ("rows", "width"), [(3000, 300), (3_000_000, 3000)], ids=["many", "endless"]
)
def test_python_exits_while_a_daemon_thread_fits(rows, width):
    script = f"""
        import threading, time, numpy as np, randnet
        X = np.random.rand({rows}, 3)
        def work():
            while True:
                randnet.ELMRegressor({width}, alpha=1.0, precision="float64").fit(X, X[:, 0])
        threading.Thread(target=work, daemon=True).start()
        time.sleep(1)
        print("done")
    """
    assert succeeds(script) == "done\n"


def test_showing_a_stream_does_not_solve_it():
    X, y = smooth(100)
    model = ELMClassifier(9).partial_fit(X, np.zeros(100, int))
    assert not hasattr(model, "alpha_")
    for stream in (model, regressor(9).partial_fit(X, y)):
        assert type(stream).__name__ in str(stream._repr_mimebundle_())
        assert "partial_fit" in dir(stream)
        assert stream._training.solution is None


def overlap(observe):
    """A starts, B starts, A ends, B ends. Gives each one's threads, and what it sees afterwards."""
    steps, seen = threading.Barrier(2, timeout=30), {}

    def run(name, before, inside, after):
        for _ in range(before):
            steps.wait()
        with threads.computing(2) as context:
            for _ in range(inside):
                steps.wait()
        for _ in range(after):
            steps.wait()
        seen[name] = context.threads, observe()

    with ThreadPoolExecutor(2) as pool:
        for done in [pool.submit(run, "A", 0, 2, 2), pool.submit(run, "B", 1, 2, 1)]:
            done.result()
    return seen


def test_overlapping_fits_run_in_parallel_and_give_blas_back():
    def limits():
        return [library.num_threads for library in threads.blas_libraries()]

    regressor(9).fit(*smooth(100))  # the main thread has set the limits before
    before, wanted = limits(), threads.resolve_threads(2)
    assert overlap(limits) == {"A": (wanted, before), "B": (wanted, before)}


def test_limits_that_belong_to_a_thread_are_given_back_to_each(monkeypatch):
    class PerThread(threading.local):
        internal_api, threading_layer, num_threads = "openblas", "openmp", 8

        def set_num_threads(self, count):
            self.num_threads = count

    library, wanted = PerThread(), threads.resolve_threads(2)
    monkeypatch.setattr(threads, "blas_libraries", lambda: [library])
    assert overlap(lambda: library.num_threads) == {"A": (wanted, 8), "B": (wanted, 8)}


@pytest.mark.parametrize("first", ["sklearn.ensemble", "randnet"])
def test_binding_threads_keeps_all_cores(first):
    script = f"""
        import {first}
        from randnet._runtime.threads import resolve_threads
        print(resolve_threads(None), resolve_threads(-1))
    """
    assert succeeds(script, OMP_PROC_BIND="true") == succeeds(script)


@pytest.mark.skipif(available_cores() < 2, reason="needs two cores")
def test_a_cpu_quota_lowers_the_default_but_not_what_is_asked_for(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    script = """
        from randnet._runtime.threads import resolve_threads
        print(resolve_threads(None))
    """
    # joblib reads this limit together with the container's, which a test cannot set.
    assert succeeds(script, LOKY_MAX_CPU_COUNT="1").split() == ["1"]
    assert succeeds(script, LOKY_MAX_CPU_COUNT="1", OMP_NUM_THREADS="2").split() == ["2"]


def test_results_do_not_depend_on_which_thread_runs_a_task(monkeypatch):
    """A crowded machine runs tasks on one thread, in the way that the account of them does."""
    X, y = smooth(3000)
    monkeypatch.setattr(threads, "resolve_threads", lambda _: 2)
    in_a_team = regressor(600).fit(X, y).readout_.coef_
    make, loops = core.Context, []
    monkeypatch.setattr(core, "Context", lambda count, *_: make(count, account=loops.append))
    assert_array_equal(regressor(600).fit(X, y).readout_.coef_, in_a_team)
    assert min(map(len, loops)) > 1


def test_a_subclass_need_not_be_hashable():
    class Comparable(ELMClassifier):
        __hash__ = None

    X, y = smooth(100)
    assert Comparable(9).partial_fit(X, y > 0).score(X, y > 0) > 0.7
