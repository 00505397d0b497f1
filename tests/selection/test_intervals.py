"""Standard deviations and intervals, against the noise that made the targets."""

import pickle

import numpy as np
import pytest
from scipy.stats import norm
from sklearn import config_context
from sklearn.model_selection import GroupKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import randnet
from randnet import ELMClassifier, ELMRegressor, RandomLayer, ReadoutRegressor


def noisy(rows, seed=0, is_even=False):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (rows, 3))
    deviations = np.full(rows, 0.3) if is_even else 0.2 * np.exp(1.5 * X[:, 1])
    return X, np.sin(3 * X[:, 0]) + deviations * rng.normal(size=rows), deviations


def regressor(**parameters):
    return ELMRegressor(**{"n_hidden": 100, "random_state": 0, **parameters})


def covered(model, X, y, coverage=0.9):
    low, high = model.predict_interval(X, coverage)
    return (low <= y) & (y <= high)


@pytest.mark.parametrize(
    ("rows", "parameters"),
    [
        (2000, {}),
        (2000, {"cv": 5, "penalty": "rank", "direct_link": True}),
        (900, {"n_hidden": 1000, "penalty": "ridge"}),
        (12_000, {"n_hidden": 1300, "precision": "int16"}),
        (6000, {"layer": "table"}),
    ],
)
def test_intervals_cover_and_follow_the_noise(rows, parameters):
    model = regressor(**parameters).fit(*noisy(rows)[:2])
    X, y, deviations = noisy(10_000, seed=1)
    for coverage in (0.5, 0.9):
        assert covered(model, X, y, coverage).mean() == pytest.approx(coverage, abs=0.035)
    for side in (X[:, 1] < -0.5, X[:, 1] > 0.5):
        assert covered(model, X[side], y[side]).mean() == pytest.approx(0.9, abs=0.08)
    values, found = model.predict(X, return_std=True)
    np.testing.assert_array_equal(values, model.predict(X))
    assert np.median(np.abs(np.log(found / deviations))) < 0.25


def test_even_noise_gives_the_normal_interval():
    X, y, _ = noisy(4000, is_even=True)
    low, high = regressor().fit(X, y).predict_interval(X, 0.8)
    np.testing.assert_allclose(high - low, 2 * 0.3 * norm.ppf(0.9), rtol=0.12)


def test_small_fits_cover_on_average():
    X, y, _ = noisy(2000, seed=99)
    shares = [covered(regressor().fit(*noisy(60, seed)[:2]), X, y).mean() for seed in range(30)]
    assert 0.87 < np.mean(shares) < 0.94


def test_each_output_has_its_own_units():
    X, y, _ = noisy(1000)
    Y = np.column_stack([y, 1e6 * y + 5, np.full(1000, 7)])
    found = regressor(direct_link=True).fit(X, Y).predict(X, return_std=True)[1]
    np.testing.assert_allclose(found[:, 1], 1e6 * found[:, 0], rtol=1e-5)
    np.testing.assert_allclose(found[:, 2], 0, atol=1e-9)


def test_heavy_rows_count_for_more():
    X, y, _ = noisy(3000, is_even=True)
    y[::2] += np.random.default_rng(1).normal(size=1500)
    model = ReadoutRegressor().fit(np.sin(3 * X), y, sample_weight=np.resize([1e-4, 1], 3000))
    assert model.predict(np.sin(3 * X), return_std=True)[1].mean() == pytest.approx(0.3, rel=0.1)


def test_files_streams_merges_and_pipelines_have_them(tmp_path):
    X, y, _ = noisy(600)
    layer = RandomLayer(100, random_state=0).fit(X)
    whole = ELMRegressor(layer=layer).fit(X, y)
    parts = [ELMRegressor(layer=layer).partial_fit(X[k::2], y[k::2]) for k in range(2)]
    randnet.save(whole, tmp_path / "m")
    for other in (
        randnet.load(tmp_path / "m"),
        pickle.loads(pickle.dumps(whole)),
        randnet.merge(parts),
    ):
        np.testing.assert_allclose(other.predict_interval(X), whole.predict_interval(X), atol=1e-5)
    assert (
        make_pipeline(StandardScaler(), regressor()).fit(X, y).predict(X, return_std=True)[1].all()
    )


def test_refusals():
    X, y, _ = noisy(50)
    with pytest.raises(ValueError, match="held out none"):
        regressor(alpha=1).fit(X, y).predict(X, return_std=True)
    model = regressor().fit(X, y)
    with pytest.raises(ValueError, match="needs 99 held-out rows, but the model had 50"):
        model.predict_interval(X, 0.99)
    with pytest.raises(ValueError, match="coverage"):
        model.predict_interval(X, 90)


def test_log_probabilities(digits):
    model = ELMClassifier(100, random_state=0).fit(*digits)
    np.testing.assert_allclose(
        np.exp(model.predict_log_proba(digits[0])), model.predict_proba(digits[0])
    )
    assert not hasattr(ELMClassifier(probability=False), "predict_log_proba")


def test_groups_arrive_by_metadata_routing():
    (X, y, _), groups = noisy(200), np.arange(200) // 10
    with config_context(enable_metadata_routing=True):
        model = regressor().set_fit_request(groups=True)
        found = cross_validate(
            model, X, y, cv=GroupKFold(2), params={"groups": groups}, return_estimator=True
        )
    assert [fitted.path_.method for fitted in found["estimator"]] == ["cv", "cv"]
