import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from randnet._data.timed.collection import Collection
from randnet._runtime import core
from randnet.reference import _forecasts as twins

forecast = core.forecast


@pytest.mark.parametrize("seasons", [[], [6], [6, 30]])
@pytest.mark.parametrize("columns", [0, 3])
@pytest.mark.parametrize("is_signed", [True, False])
def test_a_window_against_its_twin(seasons, columns, is_signed, rng):
    covariates = rng.normal(size=(209, columns)).astype(np.float32)
    y = 16 + np.resize(rng.normal(size=30), 209) + np.resize(3 * rng.normal(size=6), 209)
    y += 0.3 * rng.normal(size=209).cumsum() + covariates.sum(axis=1)
    view = forecast.Collection(y, np.array([0, 209]), covariates, np.array([is_signed]))
    plan = forecast.WindowPlan(150, 9, seasons, np.zeros((columns + 1, columns + 1)))
    found = forecast.make_windows(core.Context(1), plan, view, [200], np.ones((1, columns), bool))
    shift = 0.1 * y[50:200].mean()
    values = y[50:] if is_signed else np.log(y[50:] + shift)
    base, scale = twins.base_forecast(values[:150], covariates[50:].astype(float), seasons, 9)
    assert_allclose(found.scales, scale, rtol=1e-6)
    assert_allclose(found.targets[0], (values[150:] - base) / scale, atol=1e-5)
    assert_allclose(found.forecasts(found.targets)[0], y[200:])
    assert np.abs(found.inputs).max() < 6


def test_origins_out_of_range_are_refused():
    view = Collection.of_arrays(np.arange(20.0), [10, 10]).view()
    plan = forecast.WindowPlan(5, 3, [], np.zeros((0, 0)))
    for origin in (-1, 8, 18, 20):
        with pytest.raises(ValueError, match="out of range"):
            forecast.make_windows(core.Context(1), plan, view, [origin], np.ones((1, 0), bool))


@pytest.mark.parametrize("seasons", [[], [4], [24], [61], [12, 84]])
@pytest.mark.parametrize("drift", [0, 0.05])
def test_seasons_are_found(seasons, drift, rng):
    y = (0.1 * rng.normal(size=(5, 700)) + drift).cumsum(axis=1) + 0.3 * rng.normal(size=(5, 700))
    for size, season in zip([1, 0.45], seasons, strict=False):
        y += size * np.resize(rng.normal(size=season), 700)
    y[rng.random(y.shape) < 0.05] = np.nan
    view = Collection.of_arrays(y.ravel(), [700] * 5).view()
    assert forecast.find_seasons(core.Context(2), view, 300) == seasons


def test_working_targets_lead_to_the_median(rng):
    targets, guess = rng.exponential(3, size=(4000, 20)), np.zeros((4000, 20))
    for _ in range(15):
        working, weights = forecast.working_targets(targets, guess)
        guess[:] = np.average(working.mean(axis=1), weights=weights)
    assert abs(guess[0, 0] - 3 * np.log(2)) < abs(guess[0, 0] - 3)
    targets[0, 0] = np.nan
    assert_array_equal(forecast.working_targets(targets, guess)[0][0, 0], guess[0, 0])
    assert forecast.best_share(targets, 0 * guess + 6 * np.log(2)) == 0.5


@pytest.mark.parametrize("coverage", [0.3, 0.9, 0.99])
def test_widths_are_quantiles_or_else_those_of_a_random_walk(coverage, rng):
    residuals = rng.standard_t(4, size=(20_000, 2)) * [1, 3]
    found = forecast.widths_at(forecast.width_table(residuals, 20_000), coverage)
    assert_allclose(found, np.quantile(np.abs(residuals), coverage, axis=0), rtol=0.01)
    found = forecast.widths_at(forecast.width_table(residuals[:0], 0), coverage)
    assert_allclose(found, 1.5 * stats.halfnorm.ppf(coverage) * np.sqrt([np.pi / 2, np.pi]))
