"""Sparse and memory-mapped rows are read where they lie, and the state does not grow with them."""

import pickle
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone

from randnet import ELMClassifier, ELMRegressor
from randnet._data.sample import capacity
from streams.problems import TARGETS, assert_close, assert_same_model, make_problem


def peak_of(action):
    """The most bytes that Python and NumPy held at once; the core's own are not traced."""
    tracemalloc.start()
    try:
        action()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def with_wide_indices(X):
    X = sparse.csr_array(X)
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    return X


def with_unsorted_indices(X):
    X = sparse.csr_array(X)
    order = np.lexsort((-X.indices, np.repeat(np.arange(X.shape[0]), np.diff(X.indptr))))
    return sparse.csr_array((X.data[order], X.indices[order], X.indptr), X.shape)


def with_split_entries(X):
    """Each entry is stored as two halves, out of order."""
    rows, columns = np.nonzero(X)
    order = np.lexsort((-columns, rows)).repeat(2)
    starts = 2 * np.searchsorted(rows, np.arange(len(X) + 1))
    return sparse.csr_array((X[rows, columns][order] / 2, columns[order], starts), X.shape)


@pytest.mark.parametrize(
    "layout",
    [
        sparse.csr_matrix,
        sparse.csc_array,
        sparse.coo_array,
        with_wide_indices,
        with_unsorted_indices,
        with_split_entries,
    ],
)
@pytest.mark.parametrize("density", [0.03, 0.5])
@pytest.mark.parametrize("layer", [{}, {"weights": "hadamard"}, {"weights": "pairs"}])
def test_sparse_rows_give_the_dense_model(layer, density, layout):
    rng = np.random.default_rng(0)
    X = rng.normal(1, 1, size=(600, 40)) * (rng.random((600, 40)) < density)
    y, weights = X[:, :3].argmax(axis=1), rng.integers(3, size=600)
    model = ELMClassifier(20, penalty="ridge", random_state=0, **layer)
    from_sparse = clone(model).fit(layout(X), y, weights)
    assert_same_model(from_sparse, model.fit(X, y, weights), layout(X))
    assert_close(from_sparse.decision_function(layout(X)), model.decision_function(X), 1e-8)


@pytest.mark.parametrize("layout", [sparse.csr_array, sparse.csc_array, with_unsorted_indices])
def test_sparse_rows_are_neither_densified_nor_copied(layout):
    rng = np.random.default_rng(0)
    rows, stored = 20_000, 100
    columns = 50 * np.arange(stored) + rng.integers(50, size=(rows, stored))
    starts = stored * np.arange(rows + 1)
    X = layout(sparse.csr_array((rng.random(rows * stored), columns.ravel(), starts)))
    model, y = ELMRegressor(4), rng.normal(size=rows)
    assert peak_of(lambda: model.fit(X, y).predict(X)) < X.data.nbytes / 3


@pytest.mark.parametrize(("dtype", "order"), [("float32", "C"), ("uint8", "F"), ("float64", "F")])
def test_a_memory_map_is_neither_converted_nor_copied(dtype, order, tmp_path):
    rng = np.random.default_rng(0)
    values = np.asarray(rng.integers(200, size=(6000, 500), dtype=np.uint8), dtype, order)
    np.save(tmp_path / "X.npy", values)
    X, y = np.load(tmp_path / "X.npy", mmap_mode="r"), rng.normal(size=6000)
    model = ELMRegressor(4, alpha=1, random_state=0)
    peak = peak_of(lambda: model.fit(X, y).partial_fit(X, y).forget(X, y).predict(X))
    assert peak < values.size / 4
    assert_same_model(model, clone(model).fit(values.astype(float), y), values[:9])


@pytest.mark.parametrize("target", TARGETS[::3])
def test_twice_the_rows_take_the_same_memory(target):
    rng, chunk = np.random.default_rng(0), capacity(7)

    def footprint(chunks):
        model = (ELMClassifier if target == "classes" else ELMRegressor)(8)

        def stream():
            for _ in range(chunks):
                model.partial_fit(**make_problem(rng, chunk, target, columns=6).rows(slice(None)))

        return peak_of(stream), len(pickle.dumps(model))

    assert footprint(8) == pytest.approx(footprint(4), rel=0.03)


RESIDENT_PEAKS = """
import numpy as np, randnet
rng = np.random.default_rng(0)
for rows in (50_000, 100_000):
    X, y = np.broadcast_to(rng.normal(size=(rows, 1)), (rows, 2)), rng.normal(size=rows)
    randnet.ELMRegressor(100, penalty="ridge", alpha=1e3, precision="float64").fit(X, y).predict(X)
    print(*(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_the_core_never_holds_all_activations():
    printed = subprocess.check_output([sys.executable, "-c", RESIDENT_PEAKS], text=True)
    once, twice = (1024 * int(word) for word in printed.split())
    activations = 50_000 * 100 * 8
    assert twice - once < activations / 4


@pytest.mark.skipif(sys.platform != "linux", reason="needs a file with holes")
def test_a_memory_map_of_more_than_two_billion_entries(tmp_path):
    rows, columns = 2**31 // 2000 + 50, 2000
    X = np.memmap(tmp_path / "X", np.uint8, "w+", shape=(rows, columns))
    rng = np.random.default_rng(0)
    X[-40:] = rng.integers(256, size=(40, columns))  # all past entry 2^31
    y = np.append(np.zeros(rows - 40), rng.normal(size=40))
    model = ELMRegressor(2, penalty="ridge", alpha=1, precision="float64", random_state=0)
    model.fit(X, y)
    # One row of zeros, with the weight of them all.
    small = clone(model).fit(X[-41:], y[-41:], np.append(rows - 40, np.ones(40)))
    assert_same_model(model, small, X[-41:])
