import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.exceptions import NotFittedError

from randnet import ELMClassifier, ELMRegressor, ReadoutClassifier, ReadoutRegressor
from randnet._runtime import memory

X, Y = load_iris(return_X_y=True)
FRAME = pd.DataFrame(X, columns=["a", "b", "c", "d"])
MODELS = [ELMClassifier(20), ELMRegressor(20), ReadoutClassifier(), ReadoutRegressor()]


def spoiled(array, value):
    array = np.array(array, dtype=float)
    array.flat[-1] = value
    return array


def malformed():
    matrix = sparse.csr_array(X)
    matrix.indices[-1] = 99
    return matrix


BAD_DATA = [
    ((spoiled(X, np.nan), Y), "X contains NaN at row 149, column 3"),
    ((spoiled(X, -np.inf), Y), "X contains infinity"),
    ((sparse.csc_array(spoiled(X, np.nan)), Y), "X contains NaN"),
    ((spoiled(X, np.nan), Y, spoiled(np.ones(150), 0)), "X contains NaN"),
    ((FRAME.astype("Float64").mask(FRAME > 7), Y), "X contains NaN"),
    ((np.ma.masked_greater(X, 7), Y), "masked"),
    ((spoiled(X, 1e200), Y), "too large"),
    ((malformed(), Y), "sparse index"),
    ((FRAME.assign(city="Oslo"), Y), r"\['city'\].*OneHotEncoder"),
    ((FRAME.assign(day=[[1, 2]] * len(FRAME)), Y), "'day' of X holds values of type list"),
    ((X, spoiled(Y, np.nan)), "y contains NaN"),
    ((X, spoiled(Y, np.inf)), "y contains infinity"),
    ((X, Y[:-1]), "inconsistent numbers of samples"),
    ((X[:0], Y[:0]), "0 sample"),
    ((X, Y, spoiled(np.ones(150), np.nan)), "sample_weight contains NaN"),
    ((X, Y, spoiled(np.ones(150), np.inf)), "sample_weight contains infinity"),
    ((X, Y, spoiled(np.ones(150), -1)), "sample_weight is negative at row 149"),
    ((X, Y, np.zeros(150)), "non-zero"),
]


@pytest.mark.parametrize("model", MODELS, ids=str)
@pytest.mark.parametrize(("data", "cause"), BAD_DATA, ids=[cause for _, cause in BAD_DATA])
def test_bad_data_is_named_and_leaves_the_model_as_it_was(model, data, cause):
    model = clone(model).fit(X[:, :3], Y)
    before = model.predict(X[:, :3])
    with pytest.raises(ValueError, match=cause):
        model.fit(*data)
    assert_array_equal(model.predict(X[:, :3]), before)


@pytest.mark.parametrize("model", MODELS, ids=str)
def test_bad_data_at_predict(model):
    with pytest.raises(NotFittedError):
        model.predict(X)
    model = clone(model).fit(X, Y)
    for data, cause in [
        (spoiled(X, np.nan), "NaN"),
        (spoiled(X, np.inf), "infinity"),
        (X[:, :3], "X has 3 features"),
        (X[:0], "0 sample"),
        (X[0], "Reshape"),
    ]:
        with pytest.raises(ValueError, match=cause):
            model.predict(data)
    with pytest.raises(ValueError, match=r"Got \['d', 'b'\] where fit had \['b', 'd'\]"):
        model.fit(FRAME, Y).predict(FRAME[["a", "d", "c", "b"]])


@pytest.mark.parametrize(
    ("y", "cause"),
    [
        (np.ones(150), "one class"),
        (X[:, 0], "continuous"),
        (np.c_[Y, Y], "MultiOutputClassifier"),
        (np.array(["a", None] * 75), "missing"),
        (pd.Series(["a", None] * 75), "missing"),
    ],
)
def test_bad_labels(y, cause):
    with pytest.raises(ValueError, match=cause):
        ELMClassifier().fit(X, y)


@pytest.mark.parametrize("scale", [1e-200, 1e-80, 1e80])
def test_targets_that_cannot_be_squared_are_refused(scale):
    with pytest.raises(ValueError, match="escale"):
        ReadoutRegressor().fit(X, scale * Y)


@pytest.mark.parametrize(
    "settings",
    [
        {"alpha": -1},
        {"alpha": np.nan},
        {"alpha": [1, -1]},
        {"alpha": []},
        {"alpha": "best"},
        {"n_hidden": 0},
        {"n_hidden": 2.5},
        {"activation": "swish"},
        {"weights": np.ones((3, 5))},
        {"weights": np.full((4, 5), np.nan)},
        {"weight_scale": 0},
        {"image_shape": (3, 3)},
        {"image_shape": (2, 2), "weights": "hadamard"},
        {"penalty": "l1"},
        {"cv": 1},
        {"cv": [([0], [999])]},
        {"tol": -1},
        {"n_jobs": 0},
        {"random_state": -1},
        {"class_weight": {0: -1}},
        {"class_weight": {"0": 2}},
        {"radius": 1, "alpha": 1},
        {"radius": 1, "penalty": "ridge"},
        {"rank": 2},
        {"mu": 1.0},
        {"solver": "svd"},
        {"solver": "admm", "penalty": "ridge"},
        {"alpha": 1, "penalty": None},
    ],
    ids=str,
)
def test_bad_settings_are_named(settings):
    model = ELMClassifier(**settings)
    with pytest.raises(ValueError, match=next(iter(settings))):
        model.fit(X, Y)
    assert not hasattr(model, "n_features_in_")


def test_a_gram_matrix_too_large_for_memory_is_refused_with_its_size():
    rows = np.arange(10**6)
    with pytest.raises(
        MemoryError, match=r"1,000,000 x 1,000,000 Gram matrix needs about [\d,.]+ GB"
    ):
        ELMRegressor(10**6).fit(rows[:, None], rows)


def test_a_decomposition_too_large_for_lapack_is_refused(monkeypatch):
    monkeypatch.setattr(memory, "available_memory", lambda: 10**15)
    rows = np.arange(40_000)
    with pytest.raises(ValueError, match="LAPACK's limit"):
        ELMRegressor(30_000, penalty=None).fit(rows[:, None], rows)


@pytest.mark.parametrize(
    ("membership", "folder", "files"),
    [
        (
            "0::/pod/job",
            "pod",
            {
                "memory.max": 1000,
                "memory.current": 700,
                "memory.stat": "inactive_file 50\nactive_file 5",
            },
        ),
        (
            "3:cpu:/\n4:memory:/job",
            "memory",
            {
                "memory.limit_in_bytes": 1000,
                "memory.usage_in_bytes": 700,
                "memory.stat": "total_inactive_file 55",
            },
        ),
    ],
)
def test_a_containers_limit_is_seen(tmp_path, membership, folder, files):
    (tmp_path / folder / "job").mkdir(parents=True)
    (tmp_path / folder / "job" / "memory.max").write_text("max")
    for name, text in files.items():
        (tmp_path / folder / name).write_text(str(text))
    assert memory._cgroup_headroom(tmp_path, membership) == [355]
