import pickle
import warnings

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from randnet import ELMRegressor, ReadoutClassifier, ReadoutRegressor
from randnet._data.sample import capacity
from streams.problems import (
    TARGETS,
    WIDTH,
    assert_close,
    assert_same_model,
    assert_same_moments,
    make_model,
    make_problem,
    refused,
)

NOT_LEARNED = "cannot be removed"
BOTH_FORMS = pytest.mark.parametrize("rows", [WIDTH - 8, 4 * WIDTH], ids=["rows", "sums"])


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def without_sample(classifies=False, **settings):
    if classifies:
        return ReadoutClassifier(penalty="ridge", alpha=1, probability=False, **settings)
    return ReadoutRegressor(penalty="ridge", alpha=1, **settings)


@BOTH_FORMS
def test_part_of_a_weight_can_be_removed(rows, rng):
    problem = make_problem(rng, rows, "classes")
    model = ReadoutClassifier(penalty="ridge").fit(problem.X, problem.y, np.full(rows, 3))
    model.forget(problem.X[[0, 0, 1]], problem.y[[0, 0, 1]], [1, 2, 0.5])
    weights = np.append([0, 2.5], np.full(rows - 2, 3))
    assert_same_model(model, clone(model).fit(problem.X, problem.y, weights), problem.X)


@BOTH_FORMS
def test_forgotten_rows_leave_the_state(rows, rng):
    problem = make_problem(rng, rows, "value")
    problem.X[3, 0] = 1.2345678
    model = ELMRegressor(WIDTH).fit(problem.X, problem.y)
    assert problem.X[3, 0].tobytes() in pickle.dumps(model)
    model.forget(problem.X[3:4], problem.y[3:4])
    assert problem.X[3, 0].tobytes() not in pickle.dumps(model)


def test_a_declared_class_outlasts_its_rows(rng):
    problem = make_problem(rng, 80, "classes")
    model = ReadoutClassifier().partial_fit(problem.X, problem.y, classes=["fig"])
    model.forget(**problem.rows(np.isin(problem.y, ["fig", "pear"])))
    assert model.classes_.tolist() == ["apple", "fig", "quince"]
    assert set(model.predict(problem.X)) == {"apple", "quince"}


@pytest.mark.parametrize("rows", [WIDTH - 8, 4 * WIDTH, 2 * capacity(WIDTH)])
@pytest.mark.parametrize("target", TARGETS)
def test_a_model_that_forgot_everything_is_like_a_new_one(target, rows, rng):
    problem = make_problem(rng, rows + 50, target, weighted=True)
    model = make_model(problem, target, False, penalty="ridge")
    model.partial_fit(**problem.rows(slice(rows)))
    model.forget(**problem.rows(slice(5))).forget(**problem.rows(slice(5, rows)))
    with pytest.raises(ValueError, match="forgotten all"):
        model.predict(problem.X)
    model.partial_fit(**problem.rows(slice(rows, None)))
    assert_same_model(model, clone(model).fit(**problem.rows(slice(rows, None))), problem.X[:50])


def test_a_window_longer_than_the_sample(rng):
    window = 2 * capacity(7)
    problem = make_problem(rng, 3 * window, "classes", columns=6)
    model = make_model(problem, "classes", True, penalty="ridge").fit(**problem.rows(slice(window)))
    for new in np.split(np.arange(window, 3 * window), 8):
        model.partial_fit(**problem.rows(new)).forget(**problem.rows(new - window))
    batch = clone(model).fit(**problem.rows(slice(2 * window, None)))
    assert_same_moments(model, batch)
    sample = model._training.learned.sample
    assert len(sample.index.keys) > window // 4
    assert set(map(bytes, sample.X)) <= set(map(bytes, problem.X[2 * window :]))
    assert np.abs(model.predict_proba(problem.X) - batch.predict_proba(problem.X)).mean() < 0.01


def test_a_depleted_sample_is_reported(rng):
    problem = make_problem(rng, 10 * capacity(4), "classes", columns=3)
    model = ReadoutClassifier(penalty="ridge").partial_fit(problem.X, problem.y)
    model.forget(problem.X[100:], problem.y[100:])
    with pytest.warns(UserWarning, match="not calibrated"):
        assert model.score(problem.X, problem.y) > 0.6
    assert model.path_.method == "gcv"


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("stages", [1, 20])
def test_a_singular_rest_gives_the_pseudoinverse(stages, seed):
    problem = make_problem(np.random.default_rng(seed), 5000, "value")
    model = ReadoutRegressor(penalty=None).partial_fit(problem.X, problem.y)
    for rows in np.array_split(np.arange(WIDTH - 3, 5000), stages):
        model.forget(**problem.rows(rows))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The forgotten rows were so much")
        assert_close(model.coef_, clone(model).fit(**problem.rows(slice(WIDTH - 3))).coef_, 1e-8)


@pytest.mark.parametrize("seed", range(5))
def test_a_complete_sample_keeps_the_pseudoinverse_exact(seed):
    problem = make_problem(np.random.default_rng(seed), 2000, "labels")
    model = ReadoutClassifier(penalty=None).partial_fit(problem.X, problem.y)
    model.forget(**problem.rows(slice(WIDTH - 3, None)))
    assert_close(model.coef_, clone(model).fit(**problem.rows(slice(WIDTH - 3))).coef_, 1e-8)


@BOTH_FORMS
@pytest.mark.parametrize("column", ["X", "y"])
def test_a_complete_sample_removes_any_wild_value_exactly(column, rows, rng):
    problem = make_problem(rng, rows, "value")
    getattr(problem, column).flat[0] = 1e15
    model = ReadoutRegressor(penalty="ridge").partial_fit(problem.X, problem.y)
    model.forget(**problem.rows(slice(1)))
    assert_same_model(model, clone(model).fit(**problem.rows(slice(1, None))), problem.X[1:])


@pytest.mark.parametrize("probability", [False, True])
@pytest.mark.parametrize("distinct", [20, 200_000])
def test_fractional_weights_cancel_in_stages(distinct, probability, rng):
    X, y = rng.normal(size=(distinct, 2)), np.arange(distinct) % 4
    X, y = np.tile(X, (200_000 // distinct, 1)), np.tile(y, 200_000 // distinct)
    weights = {0: 0.1, 1: 0.7, 2: 1 / 3, 3: 0.3}
    model = ReadoutClassifier(alpha=1, class_weight=weights, probability=probability)
    model.partial_fit(X, y)
    for label in range(4):
        assert model.classes_.tolist() == list(range(label, 4))
        for rows in np.split(np.flatnonzero(y == label), [40_000, 49_990, 49_999]):
            model.forget(X[rows], y[rows])
    with pytest.raises(ValueError, match="forgotten all"):
        model.predict(X[:1])


@BOTH_FORMS
@pytest.mark.parametrize("column", ["X", "y"])
def test_removing_a_wild_value_is_exact_or_warns(column, rows, rng):
    problem = make_problem(rng, rows, "value")
    exact = without_sample().fit(problem.X[1:], problem.y[1:])

    def without(value):
        getattr(problem, column).flat[0] = value
        model = without_sample().partial_fit(problem.X, problem.y)
        return model.forget(problem.X[:1], problem.y[:1])

    assert_same_model(without(1e4), exact, problem.X[1:], 1e-7)
    with pytest.warns(UserWarning, match="rounding") as caught:
        without(1e15)
    assert caught[0].filename == __file__


def test_float32_warns_of_milder_values(rng):
    problem = make_problem(rng, 200, "value")
    problem.X[7, 0] = 1e5
    model = without_sample(precision="float32").partial_fit(problem.X, problem.y)
    with pytest.warns(UserWarning, match="rounding"):
        model.forget(problem.X[7:8], problem.y[7:8])


@BOTH_FORMS
def test_a_column_may_become_constant(rows, rng):
    problem = make_problem(rng, rows, "values")
    problem.X[5:, 0] = problem.y[5:, 0] = 0
    model = without_sample().fit(problem.X, problem.y).forget(problem.X[:5], problem.y[:5])
    assert_same_model(model, clone(model).fit(problem.X[5:], problem.y[5:]), problem.X)


def test_a_light_class_outlasts_a_heavy_row(rng):
    problem = make_problem(rng, 12, "classes", weighted=True)
    problem.y[:2], problem.weights[0] = "lime", 1e10
    model = without_sample(classifies=True).partial_fit(**problem.rows(slice(None)))
    assert "lime" in model.forget(**problem.rows(slice(1))).classes_


def test_an_unfitted_model_has_nothing_to_forget():
    with pytest.raises(NotFittedError):
        ReadoutRegressor().forget([[0]], [0])


@BOTH_FORMS
@pytest.mark.parametrize("target", TARGETS)
def test_a_small_model_knows_its_rows(target, rows, rng):
    problem = make_problem(rng, rows + 1, target)
    model = make_model(problem, target, True).partial_fit(problem.X[:rows], problem.y[:rows])
    other = next(y for y in problem.y[:rows] if np.any(y != problem.y[0]))
    with refused(model, NOT_LEARNED):
        model.forget(problem.X[rows:], problem.y[:1])
    with refused(model, NOT_LEARNED):
        model.forget(problem.X[:1], [other])
    with refused(model, NOT_LEARNED):
        model.forget(problem.X[:1], problem.y[:1], [1.5])
    model.forget(problem.X[:1], problem.y[:1])
    with refused(model, NOT_LEARNED):
        model.forget(problem.X[:1], problem.y[:1])


def test_counts_refuse_without_a_sample(rng):
    problem = make_problem(rng, 100, "classes")
    model = without_sample(classifies=True).fit(problem.X, problem.y)
    with refused(model, "no class 'lime'"):
        model.forget(problem.X[:1], ["lime"])
    with refused(model, "class 'fig' has weight 90"):
        model.forget(problem.X[:90], ["fig"] * 90)
    model = without_sample().fit(problem.X, problem.X[:, 0])
    with refused(model, "weigh 101, but the model has learned only 100"):
        model.forget(problem.X[:1], [0], [101])
    with refused(model, NOT_LEARNED):
        model.forget(problem.X[:1] + 100, [0])
    with refused(model, NOT_LEARNED):
        model.forget(problem.X[:1], [100])
    with refused(model, "2 target column"):
        model.forget(problem.X[:1], [[0, 0]])


def test_other_rows_of_the_same_weight_do_not_empty_a_model(rng):
    problem = make_problem(rng, 200, "value")
    model = without_sample().fit(problem.X[:100], problem.y[:100])
    with refused(model, NOT_LEARNED):
        model.forget(problem.X[100:], problem.y[100:])


def test_other_rows_of_the_same_weight_do_not_empty_a_class(rng):
    X, y = rng.normal(size=(400, 5)), np.arange(400) % 4
    model = without_sample(classifies=True).fit(X, y)
    with refused(model, NOT_LEARNED):
        model.forget(X[y == 0], y[y == 1])
    assert model.forget(X[y == 1], y[y == 1]).classes_.tolist() == [0, 2, 3]


def test_sampled_rows_cannot_outweigh_their_class(rng):
    X, y = rng.normal(size=(2 * capacity(4), 3)), np.arange(2 * capacity(4)) % 2
    y[:4000] = 2
    model = ReadoutClassifier().partial_fit(X, y)
    sampled = set(map(bytes, model._training.learned.sample.X))
    unsampled = next(row for row in X[:4000] if bytes(row) not in sampled)
    with refused(model, NOT_LEARNED):
        model.forget([unsampled], [2], [3999])
