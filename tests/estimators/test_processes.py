import platform
import sysconfig
from concurrent.futures import ThreadPoolExecutor

import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GridSearchCV
from threadpoolctl import threadpool_limits

from processes import needs_fork, run, succeeds
from randnet import ELMClassifier
from randnet._runtime import threads, usable_isas
from randnet._runtime.blas import is_accelerate


def blas_threads():
    return [library.num_threads for library in threads.blas_libraries()]


@needs_fork
def test_a_forked_child_can_fit():
    succeeds("""
        import os, signal, numpy as np, randnet
        X = np.random.default_rng(0).normal(size=(3000, 5))
        model = randnet.ELMRegressor(200, n_jobs=2, random_state=0)
        score = model.fit(X, X[:, 0]).score(X, X[:, 0])
        if os.fork() == 0:
            signal.alarm(60)
            os._exit(int(abs(model.fit(X, X[:, 0]).score(X, X[:, 0]) - score) > 1e-9))
        assert os.wait()[1] == 0
        model.fit(X, X[:, 0])
    """)


def test_import_and_fit_leave_global_state_alone():
    succeeds("""
        import pickle, warnings, numpy as np
        import sklearn.frozen, sklearn.model_selection, scipy.special  # these add their own filters
        before = pickle.dumps(np.random.get_state()), list(warnings.filters)
        import randnet
        a, b = (randnet.ELMClassifier().fit(np.eye(20), np.arange(20) % 2) for _ in range(2))
        a.predict(np.eye(20))
        assert not np.array_equal(a.layer_.weights_, b.layer_.weights_)  # each has fresh entropy
        assert (pickle.dumps(np.random.get_state()), warnings.filters) == before
    """)


@pytest.mark.parametrize("isa", usable_isas())
def test_each_instruction_set_can_be_chosen(isa):
    assert f"instruction set: {isa} " in succeeds(
        "import randnet; randnet.show_config()", RANDNET_ISA=isa
    )


def test_an_unusable_instruction_set_is_refused():
    assert "RANDNET_ISA may be one of" in run("import randnet", RANDNET_ISA="v9").stderr


def test_ctrl_c_stops_a_fit_and_leaves_the_model_as_it_was():
    # Left alone, either fit would run for an hour or more.
    succeeds("""
        import signal, threading, numpy as np, pytest, randnet
        signal.signal(signal.SIGINT, signal.default_int_handler)
        X = np.random.default_rng(0).normal(size=(3_000_000, 3))
        model = randnet.ELMRegressor(50).fit(X[:100], X[:100, 0])
        before = model.predict(X[:5])
        endless = {"solver": "admm", "mu": 1e9, "alpha": 1, "tol": 0, "max_iter": 2**31 - 1}
        huge = {"n_hidden": 6000, "precision": "float64"}
        for rows, settings in [(200, endless), (len(X), huge)]:
            threading.Timer(1.5, signal.raise_signal, [signal.SIGINT]).start()
            with pytest.raises(KeyboardInterrupt):
                model.set_params(**settings).fit(X[:rows], X[:rows, 0])
            assert np.array_equal(model.predict(X[:5]), before)
    """)


def test_a_parallel_grid_search_gives_the_serial_results(digits):
    searches = [
        GridSearchCV(ELMClassifier(80, random_state=0), {"alpha": [1, 30]}, cv=2, n_jobs=jobs)
        for jobs in (1, 2)
    ]
    assert_array_equal(*(search.fit(*digits).cv_results_["mean_test_score"] for search in searches))


def test_python_threads_share_a_model_and_give_blas_back(digits):
    model = ELMClassifier(200, random_state=0).fit(*digits)
    before = blas_threads()
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(model.predict_proba, [digits[0]] * 24))
    for result in results:
        assert_allclose(result, model.predict_proba(digits[0]), atol=1e-12)
    assert blas_threads() == before


def test_one_thread_pool_at_a_time():
    with threadpool_limits(2):
        before = blas_threads()
        with threads.computing() as context:
            assert (context.threads, blas_threads()) == (2, [1] * len(before))
        assert blas_threads() == before
        assert is_accelerate() or max(before) == 2  # threadpoolctl cannot see that one
    with threadpool_limits(1), threads.computing() as context:
        assert context.threads == 1


def test_blocks_run_serially_if_blas_cannot_be_limited(monkeypatch):
    class Stubborn:
        num_threads, internal_api = 8, "blis"

        def set_num_threads(self, _):
            pass

    monkeypatch.setattr(threads, "blas_libraries", lambda: [Stubborn()])
    with threadpool_limits(2), threads.computing() as context:
        assert context.threads == 1


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="asks glibc's allocator")
def test_a_thousand_fits_leak_nothing():
    succeeds(
        """
        import contextlib, ctypes, gc, sys, numpy as np, randnet

        class Usage(ctypes.Structure):
            _fields_ = [("counts", ctypes.c_int * 10)]

        mallinfo = ctypes.CDLL(None).mallinfo
        mallinfo.restype = Usage
        X, y = np.random.default_rng(0).normal(size=(40, 3)), np.arange(40) % 3

        def bytes_in_use_after(fits):
            for k in range(fits):
                model = randnet.ELMClassifier(20 + k % 2 * 30, alpha=[0.1, 1], n_jobs=1)
                model.fit(X.copy(), y).predict_proba(X.copy())
                with contextlib.suppress(ValueError):
                    model.fit(X * np.nan, y)
            gc.collect()
            sys._clear_type_cache()  # it holds on to attribute names
            counts = mallinfo().counts
            return counts[4] + counts[7]  # mapped, and on the heap

        warm = bytes_in_use_after(200)  # fills the bounded caches of Python and its packages
        growth = bytes_in_use_after(1000) - warm
        assert growth < 8000, growth  # the smallest allocation, once a fit, would be 32,000
    """,
        # Free-threaded Python insists on its own allocator, so there only the core is watched.
        PYTHONMALLOC="default" if sysconfig.get_config_var("Py_GIL_DISABLED") else "malloc",
        # Freed blocks in a thread's cache count as in use, and it takes many fits to fill.
        GLIBC_TUNABLES="glibc.malloc.tcache_count=0",
    )
