import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import ttest_ind
from sklearn.datasets import load_diabetes, load_iris
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

from randnet import ELMClassifier, ELMRegressor, RandomLayer, study


def test_t_test_equals_scipy():
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=12), rng.normal(0.5, 2, size=7)
    result = study.Comparison({"a": a, "b": b}, "RMSE")
    expected = ttest_ind(a, b)
    assert_allclose(result.t_test("a", "b"), (expected.statistic, expected.pvalue))
    assert_allclose(
        result.to_frame().loc["b", ["mean", "deviation", "p_a", "p_b"]].astype(float),
        [b.mean(), b.std(ddof=1), expected.pvalue, 1],
    )
    with pytest.raises(ValueError, match="no model 'c'"):
        result.t_test("a", "c")


def test_models_without_randomness():
    errors = {"a": np.full(3, 0.1), "b": np.full(7, 0.1), "c": np.full(3, 0.2)}
    result = study.Comparison(errors, "RMSE")
    assert result.t_test("a", "b") == (0, 1)
    assert result.t_test("a", "c") == (-np.inf, 0)


def test_every_fit_gets_its_own_seed_and_runs_repeat():
    X, y = load_diabetes(return_X_y=True)
    models = {
        "elm": ELMRegressor(5, random_state=0),
        "twin": ELMRegressor(5, random_state=0),
        "pipeline": make_pipeline(RandomLayer(5, random_state=0), Ridge()),
    }
    first, second = (study.compare(models, X, y, n_draws=3, random_state=1) for _ in range(2))
    assert len(np.unique(list(first.errors.values()))) == 9
    assert_array_equal(list(first.errors.values()), list(second.errors.values()))
    assert models["elm"].random_state == 0


def test_errors_are_on_the_test_rows(capsys):
    X, y = load_diabetes(return_X_y=True)
    train, test = (X[:300], y[:300]), (X[300:], y[300:])
    result = study.compare({"ridge": Ridge()}, *train, test=test, n_draws=2, verbose=True)
    residuals = Ridge().fit(*train).predict(test[0]) - test[1]
    assert result.means["ridge"] == pytest.approx(np.sqrt(np.mean(residuals**2)))
    assert "2/2" in capsys.readouterr().err


def test_classes_are_stratified():
    result = study.compare({"dummy": DummyClassifier()}, *load_iris(return_X_y=True), test=0.2)
    assert result.means["dummy"] == pytest.approx(2 / 3)
    assert result.metric == "error rate"


@pytest.mark.parametrize(
    ("models", "options", "message"),
    [
        ({}, {}, "non-empty dict"),
        ([Ridge()], {}, "non-empty dict"),
        ({"a": Ridge(), "b": ELMClassifier()}, {}, "all classifiers or all regressors"),
        ({"a": Ridge()}, {"n_draws": 1}, "2 or more"),
        ({"a": DummyClassifier()}, {"test": (np.ones((1, 4)), ["x"])}, "strings and numbers"),
    ],
)
def test_refusals(models, options, message):
    with pytest.raises(ValueError, match=message):
        study.compare(models, *load_iris(return_X_y=True), **options)
