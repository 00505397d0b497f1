import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, load_diabetes, load_iris, load_wine
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from problems import centred
from randnet import (
    ELMClassifier,
    ELMRegressor,
    ReadoutClassifier,
    ReadoutRegressor,
    reference,
)

IRIS_X, IRIS_Y = load_iris(return_X_y=True)
NAMES = np.array(["setosa", "versicolor", "virginica"])[IRIS_Y]


@pytest.mark.parametrize(
    "y",
    [
        5 + 2 * IRIS_Y,
        5.0 + IRIS_Y,
        NAMES,
        NAMES.tolist(),
        IRIS_Y == 1,
        pd.Series(NAMES, dtype="category"),
        pd.Series(NAMES, dtype="string"),
        pd.Series(IRIS_Y, dtype="Int64"),
        pd.Series(IRIS_Y == 1, dtype="boolean"),
        pd.Series(5 + IRIS_Y, dtype="category"),
    ],
)
def test_predictions_are_the_given_labels(y):
    predicted = ELMClassifier(random_state=0).fit(IRIS_X, y).predict(IRIS_X).tolist()
    given = pd.Series(y).tolist()
    assert type(predicted[0]) is type(given[0])
    assert np.mean([a == b for a, b in zip(predicted, given, strict=True)]) > 0.95


def test_dataframe_in_a_grid_search():
    X, y = load_wine(return_X_y=True, as_frame=True)
    pipeline = make_pipeline(StandardScaler(), ELMClassifier(random_state=0))
    search = GridSearchCV(pipeline, {"elmclassifier__penalty": ["nuclear", "ridge"]}, cv=3)
    assert search.fit(X, y).cv_results_["mean_test_score"].min() > 0.94


def test_an_even_function():
    x = np.linspace(-1, 1, 201)[:, None]
    y = x[:, 0] ** 2
    assert ELMRegressor(random_state=0).fit(x[::2], y[::2]).score(x[1::2], y[1::2]) > 0.97


def test_raw_diabetes():
    scores = cross_val_score(
        ELMRegressor(random_state=0), *load_diabetes(return_X_y=True, scaled=False)
    )
    assert scores.mean() > 0.46


@pytest.mark.parametrize("data", ["table", "pixels"])
@pytest.mark.parametrize("fault", ["times 1e12", "constant", "unix times"])
def test_odd_columns_cost_no_accuracy(digits, rng, data, fault):
    X, y = digits if data == "pixels" else load_breast_cancer(return_X_y=True)
    odd = {
        "times 1e12": X * np.where(np.arange(X.shape[1]) == 20, 1e12, 1),
        "constant": np.column_stack([X, np.full(len(X), 2024)]),
        "unix times": np.column_stack([X, 1.7e9 + rng.integers(1e7, size=len(X))]),
    }[fault]
    clean, faulty = (
        ELMClassifier(random_state=0).fit(A[::2], y[::2]).score(A[1::2], y[1::2]) for A in (X, odd)
    )
    assert faulty >= clean - 0.011


@pytest.mark.parametrize("penalty", ["nuclear", "ridge"])
@pytest.mark.parametrize(("scale", "shift"), [(1, 1e6), (1e-4, 0), (1e40, 0)])
def test_predictions_follow_the_units_of_y(penalty, scale, shift):
    X, y = load_diabetes(return_X_y=True)
    model = ELMRegressor(penalty=penalty, random_state=0)
    moved = clone(model).fit(X, y * scale + shift).predict(X)
    assert_allclose((moved - shift) / scale, model.fit(X, y).predict(X), rtol=1e-8)


@pytest.mark.parametrize(
    "settings",
    [{}, {"penalty": "rank"}, {"weights": "pairs"}, {"class_weight": "balanced"}, {"n_hidden": 30}],
    ids=str,
)
def test_weights_equal_dropping_and_repeating(rng, settings):
    counts = rng.integers(4, size=150)
    X, y = np.where(counts[:, None] == 0, 1e30, IRIS_X), np.where(counts == 0, 9, IRIS_Y)
    model = ELMClassifier(random_state=0, **settings)
    weighted = clone(model).fit(X, y, sample_weight=counts)
    model.fit(X.repeat(counts, axis=0), y.repeat(counts))
    assert_allclose(weighted.predict_proba(IRIS_X), model.predict_proba(IRIS_X), atol=1e-7)


def memory_mapped(X, folder):
    np.save(folder / "X.npy", X)
    return np.load(folder / "X.npy", mmap_mode="r")


LAYOUTS = {
    **{
        dtype: lambda X, _, dtype=dtype: X.astype(dtype)
        for dtype in ("bool", "i1", "u2", "i8", "f2", "f4", ">f8", "O")
    },
    "fortran": lambda X, _: np.asfortranarray(X),
    "strided": lambda X, _: X.repeat(2, axis=0).repeat(3, axis=1)[::2, ::3],
    "reversed": lambda X, _: X[::-1, ::-1].copy()[::-1, ::-1],
    "read-only": lambda X, _: np.frombuffer(X.tobytes()).reshape(X.shape),
    "unaligned": lambda X, _: np.frombuffer(b"." + X.tobytes(), offset=1).reshape(X.shape),
    "memory-mapped": memory_mapped,
    "csr": lambda X, _: sparse.csr_array(X),
    "csc": lambda X, _: sparse.csc_matrix(X.astype(np.int8)),
    "coo": lambda X, _: sparse.coo_array(X),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("model", [ELMClassifier(60, random_state=0), ReadoutClassifier()], ids=str)
def test_any_layout_equals_a_float_copy(digits, tmp_path, layout, model):
    plain, y = (digits[0][:600] > 8).astype(float), digits[1][:600]
    X = LAYOUTS[layout](plain.copy(), tmp_path)
    expected = clone(model).fit(plain, y).predict_proba(plain)
    assert_allclose(clone(model).fit(X, y).predict_proba(X), expected, atol=1e-9)
    assert_array_equal(X.toarray() if sparse.issparse(X) else X, plain)


def test_duplicates_and_excess_width_give_the_minimum_norm_answer(rng):
    X = np.tile(rng.normal(size=(20, 6)), (2, 2))
    y = rng.normal(size=40)
    model = ELMRegressor(100, penalty=None, random_state=0).fit(X, y)
    expected = np.linalg.pinv(centred(model.layer_.transform(X)), 1e-10) @ centred(y)
    assert_allclose(model.readout_.coef_, expected, atol=1e-9)
    assert np.isfinite(ELMRegressor(100).fit(X, y).predict(X)).all()


def test_the_interpolation_peak_is_explained():
    with pytest.warns(UserWarning, match="interpolation peak"):
        ELMClassifier(150, penalty=None).fit(IRIS_X, IRIS_Y)


def test_the_pseudoinverse_does_not_square_the_condition_number(rng):
    x, fresh = np.linspace(-1, 1, 1000)[:, None], rng.uniform(-1, 1, (500, 1))
    model = ELMRegressor(200, penalty=None, weight_scale=2.0, random_state=0)
    model.fit(x, np.sin(3 * np.pi * x[:, 0]))
    assert np.abs(model.predict(fresh) - np.sin(3 * np.pi * fresh[:, 0])).max() < 1e-9


@pytest.mark.parametrize("penalty", ["nuclear", "ridge", "rank", None])
def test_small_and_lopsided_problems(rng, penalty):
    y = np.append(IRIS_Y[:-1], 3)
    classifier = ELMClassifier(30, penalty=penalty, random_state=0).fit(IRIS_X, y)
    assert classifier.predict_proba(IRIS_X).shape == (150, 4)
    assert classifier.score(IRIS_X, y) > 0.9
    X = rng.normal(size=(25, 2))
    for outputs in (1, 200):
        Y = X @ rng.normal(size=(2, outputs))
        model = ELMRegressor(10, penalty=penalty, direct_link=True, random_state=0).fit(X, Y)
        assert model.predict(X).shape == Y.shape
        assert model.score(X, Y) > 0.99


@pytest.mark.parametrize("features", [5000, 200_000])  # the second Gram matrix would take 320 GB
def test_few_rows_and_many_features_take_the_dual_route(rng, features):
    H, T = rng.normal(size=(50, features)), rng.normal(size=(50, 2))
    model = ReadoutRegressor(penalty="ridge", alpha=3).fit(H, T)
    assert model._training.learned.moments.held_rows == 50
    assert_allclose(model.coef_.T, reference.tikhonov(centred(H), centred(T), 3), atol=1e-12)


def test_an_elm_is_its_layer_and_its_readout(digits):
    X, y = digits
    model = ELMClassifier(200, direct_link=True, random_state=0).fit(X, y)
    H = model.layer_.transform(X)
    assert_allclose(model.readout_.predict_proba(H), model.predict_proba(X), atol=1e-10)
    assert_allclose(
        ReadoutClassifier(alpha=model.alpha_).fit(H, y).coef_, model.readout_.coef_, atol=1e-9
    )


def test_features_too_unequal_for_eigenvalues_get_a_warning(rng):
    H = rng.normal(size=(100, 4))
    y = H.sum(axis=1)
    H[:, 0] *= 1e12
    with pytest.warns(UserWarning, match="Standardise"):
        ReadoutRegressor().fit(H, y)
    assert ReadoutRegressor(penalty="ridge", alpha=1e-3).fit(H, y).score(H, y) > 0.9999


def test_verbose_shows_progress(digits, capsys):
    ELMClassifier(50).fit(*digits)
    assert capsys.readouterr().err == ""
    ELMClassifier(50, verbose=True).fit(*digits)
    assert "1797/1797" in capsys.readouterr().err
