"""Memory, files and the GIL on each system."""

import os
import stat
import sysconfig
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from numpy.testing import assert_array_equal

from processes import succeeds
from randnet import ELMRegressor, load, save, to_c
from randnet._runtime import memory
from storage.helpers import problem

X, y = problem("value")


def test_the_memory_of_this_system_is_known():
    assert 10**8 < memory.available_memory() <= psutil.virtual_memory().total


@pytest.mark.parametrize(("is_mac", "expected"), [(False, 2000), (True, 7000)])
def test_the_memory_of_windows_and_macos(is_mac, expected, monkeypatch):
    figures = SimpleNamespace(total=8000, available=2000, wired=1000)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: figures)
    monkeypatch.setattr(psutil, "MACOS", is_mac)
    monkeypatch.delattr(os, "sysconf", raising=False)
    assert memory.available_memory() == expected


def test_import_needs_no_fork():
    succeeds("""
        import os, sklearn.ensemble, sklearn.model_selection, secrets
        for name in "fork", "register_at_fork", "sched_getaffinity", "sched_setaffinity":
            vars(os).pop(name, None)
        import randnet
        randnet.ELMRegressor(300).fit(*[[[row] for row in range(2000)]] * 2)
    """)


def test_any_letters_in_a_path(tmp_path):
    (folder := tmp_path / "my größe \N{SNOWMAN}").mkdir()
    model = ELMRegressor(9).fit(X, y)
    for _ in range(2):  # the second time replaces the files
        save(model, folder / "модель 1.randnet")
        header = to_c(model, str(folder / "模型.h"))
    assert_array_equal(load(folder / "модель 1.randnet").predict(X), model.predict(X))
    assert (folder / "模型.h").read_bytes() == header.encode()
    assert len(list(folder.iterdir())) == 2


def test_no_file_stays_open(tmp_path):
    """Windows could neither replace nor delete it."""
    np.save(tmp_path / "X.npy", X)
    model = ELMRegressor(9).fit(np.load(tmp_path / "X.npy", mmap_mode="r"), y)
    save(model, tmp_path / "model")
    loaded = load(tmp_path / "model")
    save(loaded, tmp_path / "model")
    for path in tmp_path.iterdir():
        path.unlink()
    assert_array_equal(loaded.predict(X), model.predict(X))


@pytest.mark.skipif(os.name != "nt", reason="only Windows locks these files")
@pytest.mark.parametrize("is_read_only", [False, True])
def test_a_locked_file_stays_as_it_was(is_read_only, tmp_path):
    (path := tmp_path / "model").write_bytes(b"old")
    path.chmod(stat.S_IREAD if is_read_only else stat.S_IWRITE)
    with path.open("rb"), pytest.raises(PermissionError, match="model"):
        save(ELMRegressor(9).fit(X, y), path)
    assert [found.read_bytes() for found in tmp_path.iterdir()] == [b"old"]


@pytest.mark.skipif(not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="needs no GIL")
def test_the_gil_stays_off():
    succeeds("""
        import sys, numpy as np, randnet
        from concurrent.futures import ThreadPoolExecutor
        X = np.random.default_rng(0).normal(size=(300, 40))
        def fit(layer):
            return randnet.ELMRegressor(128, layer=layer, random_state=0).fit(X, X[:, 0])
        layers = [None, "table", "series"]
        models = [*map(fit, layers)]
        with ThreadPoolExecutor(6) as pool:
            shared = [*pool.map(lambda model: model.predict(X), 20 * models)]
            own = [*pool.map(lambda layer: fit(layer).predict(X), 20 * layers)]
        assert np.allclose(own, shared) and np.allclose(shared, 20 * shared[:3])
        assert not sys._is_gil_enabled()
    """)
