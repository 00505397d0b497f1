"""Rows that are overlapping windows: noticing them, and choosing alpha in time order."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy.signal import lfilter
from sklearn.linear_model import Ridge
from sklearn.preprocessing import scale

from randnet import ELMRegressor, ReadoutRegressor
from randnet._runtime import core


def windows(steps=2000, seed=0):
    series = lfilter([1], [1, -0.97], np.random.default_rng(seed).normal(size=(steps, 3)), axis=0)
    return sliding_window_view(series, 40, axis=0)


def looks_like_windows(X):
    return core.are_overlapping_windows(core.Rows(X.reshape(len(X), -1)))


def test_windows_are_noticed_in_any_layout():
    X = windows()
    flat = X.reshape(len(X), -1)
    for form in (X, X.swapaxes(1, 2), X[::5], X[::-1], X[:, 0, :4], scale(flat).astype("f4")):
        assert looks_like_windows(form)


def test_other_ordered_rows_are_not(rng, digits):
    x, (pixels, labels) = np.linspace(0, 1, 500)[:, None], digits
    sorted_by_target = np.sort(rng.normal(size=(500, 1)), axis=0) + 1e-3 * rng.normal(size=(500, 9))
    others = rng.permutation(windows()), windows()[::40], np.eye(100), x ** np.arange(9)
    for X in (
        *others,
        sorted_by_target,
        pixels[np.argsort(labels)],
        rng.normal(size=(500, 9)).cumsum(0),
    ):
        assert not looks_like_windows(X)


@pytest.mark.parametrize("penalty", ["ridge", "nuclear"])
def test_alpha_is_near_the_best_for_the_future(penalty):
    (X, Y), (new_X, new_Y) = (
        (cases[:, :, :20].reshape(len(cases), -1), cases[:, 0, 20:])
        for cases in (windows(), windows(9000, 1))
    )
    with pytest.warns(UserWarning, match="overlapping windows.*Forecaster"):
        model = ELMRegressor(600, penalty=penalty, random_state=0).fit(X, Y)

    def error(other):
        return np.mean((other.predict(new_X) - new_Y) ** 2)

    fixed = (
        ELMRegressor(layer=model.layer_, penalty=penalty, alpha=a) for a in model.path_.alphas[1::2]
    )
    order = np.random.default_rng(0).permutation(len(X))
    shuffled = ELMRegressor(layer=model.layer_, penalty=penalty).fit(X[order], Y[order])
    assert error(model) < 1.1 * min(error(other.fit(X, Y)) for other in fixed) < error(shuffled)
    alpha = model.alpha_
    assert model.partial_fit(new_X[:500], new_Y[:500]).alpha_ == alpha


def test_the_series_layer_holds_out_windows_in_order():
    X = windows(400)
    with pytest.warns(UserWarning, match="overlapping windows"):
        model = ELMRegressor(128, layer="series", random_state=0).fit(X[:, :, :30], X[:, 0, -1])
    assert model.path_.method == "cv"


def test_a_stream_of_windows_is_warned():
    X = windows()[:, 0]
    with pytest.warns(UserWarning, match="a stream will choose too small an alpha"):
        ReadoutRegressor().partial_fit(X[:, :-1], X[:, -1])


def test_a_search_solves_each_fold_at_its_share_of_alpha(rng):
    X = rng.normal(size=(200, 30))
    y = X[:, 0] + rng.normal(size=200)
    splits = [(np.arange(stop), np.arange(stop, stop + 50)) for stop in (50, 100, 150)]
    path = ReadoutRegressor(penalty="ridge", cv=splits).fit(X, y).path_
    wanted = [
        np.mean(
            [
                (Ridge(alpha * len(a) / 200).fit(X[a], y[a]).predict(X[b]) - y[b]) ** 2
                for a, b in splits
            ]
        )
        for alpha in path.alphas
    ]
    np.testing.assert_allclose(-path.scores, wanted, rtol=1e-8)
