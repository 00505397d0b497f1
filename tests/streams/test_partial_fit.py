import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import KFold

from randnet import (
    ELMClassifier,
    ELMRegressor,
    RandomLayer,
    ReadoutClassifier,
    ReadoutRegressor,
)
from randnet._data.sample import capacity
from randnet._training.solve import PlannedFit
from streams.problems import (
    TARGETS,
    assert_close,
    assert_same_model,
    assert_same_moments,
    make_model,
    make_problem,
    random_chunks,
    refused,
    streamed,
)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def solves(monkeypatch):
    """The warm start of each deferred solve."""
    starts, solve = [], PlannedFit.solve

    def recording(planned, learned, start=None):
        starts.append(start)
        return solve(planned, learned, start)

    monkeypatch.setattr(PlannedFit, "solve", recording)
    return starts


@pytest.mark.parametrize("estimator", [ELMClassifier, ELMRegressor])
def test_fit_then_five_more_chunks_equals_one_fit(estimator, rng):
    problem = make_problem(rng, 180, "classes" if estimator is ELMClassifier else "values")
    first, *rest = np.split(np.arange(180), 6)
    model = estimator(50, penalty="ridge", alpha=0.1, random_state=0).fit(**problem.rows(first))
    for rows in rest:
        model.partial_fit(**problem.rows(rows))
    batch = estimator(layer=model.layer_, penalty="ridge", alpha=0.1).fit(problem.X, problem.y)
    assert_same_model(model, batch, problem.X)


def test_digits_one_new_class_a_call():
    X, y = load_digits(return_X_y=True)
    layer = RandomLayer(100, random_state=0).fit(X)
    model = ELMClassifier(layer=layer, alpha=5.0, tol=1e-12)
    for digit in (7, 2, 9, 0, 4, 1, 8, 3, 6, 5):
        model.partial_fit(X[y == digit], y[y == digit])
    assert_same_model(model, ELMClassifier(layer=layer, alpha=5.0, tol=1e-12).fit(X, y), X, 1e-6)
    assert model.score(X, y) > 0.95


@pytest.mark.parametrize("target", TARGETS)
def test_one_row_a_call(target, rng):
    problem = make_problem(rng, 40, target)
    model = make_model(problem, target, True, penalty="ridge")
    stream = streamed(model, problem, np.arange(40)[:, None])
    assert_same_model(stream, model.fit(problem.X, problem.y), problem.X)


def test_fit_starts_again(rng):
    problem = make_problem(rng, 60, "classes")
    model = ReadoutClassifier(penalty="ridge").partial_fit([[0], [1]], [5, 6], classes=[5, 6, 7])
    model.fit(problem.X, problem.y)
    assert_same_model(model, clone(model).fit(problem.X, problem.y), problem.X)


def test_class_weights_and_zero_weights(rng):
    problem = make_problem(rng, 120, "classes", weighted=True)
    problem.weights[::5] = 0
    weights = {"fig": 3, "pear": 0}
    model = make_model(problem, "classes", False, penalty="ridge", class_weight=weights)
    stream = streamed(model, problem, np.split(np.arange(120), 6))
    assert stream.classes_.tolist() == ["apple", "fig", "quince"]
    assert_same_model(stream, model.fit(**problem.rows(slice(None))), problem.X)


def test_a_reused_buffer_does_not_change_the_model(rng):
    problem = make_problem(rng, 60, "values", weighted=True)
    model, buffers = ReadoutRegressor(penalty="ridge"), problem.rows(np.arange(20))
    for rows in np.split(np.arange(60), 3):
        for name, values in problem.rows(rows).items():
            buffers[name][:] = values
        model.partial_fit(**buffers)
    for buffer in buffers.values():
        buffer[:] = 0
    assert_same_model(model, clone(model).fit(**problem.rows(slice(None))), problem.X)


def test_chunks_may_differ_in_dtype(rng):
    X, y = rng.integers(200, size=(90, 5)), rng.integers(3, size=90)
    model = ReadoutClassifier(penalty="ridge")
    for rows, dtype in zip(np.split(np.arange(90), 3), ("uint8", "float16", "int64"), strict=True):
        model.partial_fit(X[rows].astype(dtype), y[rows].astype(dtype))
    assert_same_model(model, clone(model).fit(X, y), X)


def test_large_means_cost_no_digits(rng):
    problem = make_problem(rng, 200, "value")
    exact = ReadoutRegressor(penalty="ridge", alpha=1).fit(problem.X, problem.y)
    problem.X += 1e6
    problem.y += 1e6
    assert_close(
        streamed(exact, problem, random_chunks(rng, np.arange(200))).coef_, exact.coef_, 1e-8
    )


def test_declared_classes_have_columns_before_they_have_rows(rng):
    problem = make_problem(rng, 100, "classes")
    early = np.isin(problem.y, ["fig", "pear"])
    model = ReadoutClassifier(penalty="ridge")
    model.partial_fit(problem.X[early], problem.y[early], classes=["pear", "fig", "apple"])
    assert model.classes_.tolist() == ["apple", "fig", "pear"]
    assert model.predict_proba(problem.X).shape == (100, 3)
    model.partial_fit(problem.X[~early], problem.y[~early])
    assert_same_model(model, clone(model).fit(problem.X, problem.y), problem.X)


def test_one_class_waits_for_another():
    model = ReadoutClassifier(alpha=0.1).partial_fit([[0.0], [0.1]], ["a", "a"])
    with pytest.raises(ValueError, match="at least two classes"):
        model.predict([[0.0]])
    model.partial_fit([[1.0], [1.1]], ["b", "b"])
    assert model.predict([[0], [1]]).tolist() == ["a", "b"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"X": np.full((2, 3), np.nan)}, "X contains NaN"),
        ({"X": np.full((2, 3), np.inf)}, "X contains infinity"),
        ({"X": np.full((2, 3), 1e200)}, "too large"),
        ({"X": np.ones((2, 4))}, "4 features"),
        ({"X": np.ones((0, 3)), "y": []}, "0 sample"),
        ({"y": [0, np.nan]}, "NaN"),
        ({"y": [0, 1, 2]}, "inconsistent numbers of samples"),
        ({"y": ["a", "b"]}, "mix strings and numbers"),
        ({"y": [0.5, 1.5]}, "Unknown label type"),
        ({"y": [[0, 1], [1, 1]]}, "2 target column"),
        ({"sample_weight": [1, -1]}, "negative"),
        ({"classes": ["a", "b"]}, "mix strings and numbers"),
        ({"classes": []}, "classes is empty"),
    ],
)
def test_a_bad_chunk_leaves_the_model_as_it_was(change, message, rng):
    X, y = rng.normal(size=(40, 3)), np.arange(40) % 3
    model = ELMClassifier(10, penalty="ridge", random_state=0).partial_fit(X[:20], y[:20])
    with refused(model, message):
        model.partial_fit(**{"X": X[:2], "y": [7, 8], **change})
    model.partial_fit(X[20:], y[20:])
    assert_same_model(model, ELMClassifier(layer=model.layer_, penalty="ridge").fit(X, y), X)


def test_a_bad_first_chunk_leaves_the_model_unfitted():
    model = ELMRegressor(10)
    with refused(model, "NaN"):
        model.partial_fit([[np.nan]], [1])


def test_labels_that_no_one_dtype_can_hold_are_refused():
    model = ReadoutClassifier().partial_fit([[0], [1]], [2**60 + 1, 2**60 + 2])
    with refused(model, "int64 and float64"):
        model.partial_fit([[2]], [1.0])


def test_columns_and_outputs_must_stay_the_same(rng):
    X = pd.DataFrame(rng.normal(size=(9, 2)), columns=["a", "b"])
    model = ReadoutRegressor().partial_fit(X, rng.normal(size=(9, 2)))
    with refused(model, "same order"):
        model.partial_fit(X[["b", "a"]], rng.normal(size=(9, 2)))
    with refused(model, "3 target column"):
        model.partial_fit(X, rng.normal(size=(9, 3)))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"cv": KFold(2)}, "splitter"),
        ({"class_weight": "balanced"}, "balanced"),
        ({"precision": "float32"}, "cannot change the precision"),
        ({"probability": True}, "kept no rows"),
    ],
)
def test_settings_that_a_stream_cannot_honour(change, message):
    model = ReadoutClassifier(alpha=1, probability=False).partial_fit([[0], [1]], [0, 1])
    with refused(model.set_params(**change), message):
        model.partial_fit([[0], [1]], [0, 1])


@pytest.mark.parametrize("spoil", [lambda X: 30 * X, lambda X: X + 30])
def test_a_chunk_far_out_of_scale_gets_a_warning(spoil, rng):
    X, y = rng.normal(size=(150, 4)), rng.normal(size=150)
    model = ELMRegressor(10).partial_fit(X[:50], y[:50]).partial_fit(2 * X[50:100], y[50:100])
    with pytest.warns(UserWarning, match="far outside the scale") as caught:
        model.partial_fit(spoil(X[100:]), y[100:])
    assert caught[0].filename == __file__
    assert model._training.learned.rows == 150


def test_the_solve_is_deferred_and_warm_started(solves, rng):
    problem = make_problem(rng, 300, "values")
    model = streamed(ReadoutRegressor(alpha=20), problem, np.split(np.arange(290), 5))
    assert solves == []
    before = model.coef_
    model.predict(problem.X)
    assert solves == [None]
    model.partial_fit(**problem.rows(slice(290, 295))).partial_fit(**problem.rows(slice(295, 300)))
    model.predict(problem.X)
    assert len(solves) == 2
    assert_array_equal(solves[1], before.T)


def test_threads_that_ask_at_once_share_one_solve(solves, rng):
    problem = make_problem(rng, 300, "classes")
    model = streamed(ELMClassifier(100), problem, np.split(np.arange(300), 3))
    twin = pickle.loads(pickle.dumps(model))
    gate = threading.Barrier(6)

    def ask(_):
        gate.wait()
        return model.predict_proba(problem.X)

    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(ask, range(6)))
    assert len(solves) == 1
    for answer in answers:
        assert_close(answer, twin.predict_proba(problem.X), 1e-10)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("settings", [{}, {"penalty": "ridge", "cv": 3}, {"penalty": "rank"}])
def test_automatic_choices_beyond_the_sample_ignore_the_chunking(settings, target, rng):
    rows = 2 * capacity(7)
    problem = make_problem(rng, rows, target, weighted=True, duplicates=True, columns=6)
    model = make_model(problem, target, True, **settings)
    stream = streamed(model, problem, random_chunks(rng, np.arange(rows)))
    assert len(stream._training.learned.sample.index.keys) <= rows // 2
    assert_same_model(stream, streamed(model, problem, [slice(None)]), problem.X[:100], 1e-6)
    if "cv" not in settings:  # fit gives an integer cv all the rows
        assert_same_model(stream, model.fit(**problem.rows(slice(None))), problem.X[:100], 1e-6)


def test_probabilities_of_a_long_sorted_stream_are_calibrated(rng):
    X = rng.normal(size=(50_000, 4))
    truth = 1 / (1 + np.exp(-(2 * X[:, 0] - X[:, 1] - 1)))
    y = rng.random(len(X)) < truth
    model = ReadoutClassifier()
    for rows in np.split(np.argsort(y), 10):
        model.partial_fit(X[rows], y[rows])
    assert np.abs(model.predict_proba(X)[:, 1] - truth).mean() < 0.015


@pytest.mark.parametrize("precision", ["int16", "float32"])
@pytest.mark.parametrize("layer", [{}, {"activation": "relu"}, {"direct_link": True}, None])
@pytest.mark.parametrize("columns", [8, 60])
def test_narrow_precisions_agree_with_float64(precision, layer, columns, rng):
    problem = make_problem(rng, 3000, "values", columns=columns)
    model = ReadoutRegressor()
    if layer is not None:
        hidden = RandomLayer(40, random_state=0, **layer).fit(problem.X)
        model = ELMRegressor(layer=FrozenEstimator(hidden))
    model.set_params(penalty="ridge", alpha=10, precision=precision)
    stream = streamed(model, problem, [np.arange(5), *random_chunks(rng, np.arange(5, 3000))])
    stream.forget(**problem.rows(slice(2000, None)))
    exact = model.set_params(precision="float64").fit(**problem.rows(slice(2000)))
    assert stream.precision_ == precision
    tolerance = 2e-3 if precision == "int16" else 2e-5
    assert_same_moments(stream, exact, tolerance)
    assert_close(stream.predict(problem.X), exact.predict(problem.X), tolerance)


def test_int16_removes_bounded_features_exactly(rng):
    problem = make_problem(rng, 3000, "classes", columns=60)
    model = make_model(problem, "classes", True, penalty="ridge", alpha=1, precision="int16")
    stream = streamed(model, problem, random_chunks(rng, np.arange(3000)))
    stream.forget(**problem.rows(slice(300, None)))
    assert_same_moments(stream, model.fit(**problem.rows(slice(300))), 1e-5)  # C is in float32


def test_an_int16_stream_takes_unequal_weights(rng):
    problem = make_problem(rng, 500, "value", weighted=True)
    rounded, exact = (
        ReadoutRegressor(precision=name).partial_fit(problem.X, problem.y)
        for name in ("int16", "float64")
    )
    for model in (rounded, exact):
        model.partial_fit(**problem.rows(slice(None)))
    assert_same_moments(rounded, exact, 1e-3)
