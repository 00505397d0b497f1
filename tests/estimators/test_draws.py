"""`n_estimators`: the mean of several draws is one model."""

import pickle

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits, make_classification, make_friedman1
from sklearn.metrics import log_loss

import randnet.dask
from export.runtimes import run_onnx
from randnet import (
    ELMClassifier,
    ELMRegressor,
    RandomLayer,
    TableLayer,
    load,
    merge,
    save,
    study,
    to_onnx,
)
from randnet._runtime import core

X, Y = make_friedman1(3000, 6, noise=1, random_state=0)
TRAIN, TEST = slice(1200), slice(1200, None)
LAYERS = {
    "plain": {},
    "pairs": {"weights": "pairs"},
    "table": {"layer": "table"},
}


def regressor(kind="table", **parameters):
    return ELMRegressor(
        **{"n_hidden": 90, "n_estimators": 3, "random_state": 0, **LAYERS[kind], **parameters}
    )


@pytest.mark.parametrize("kind", LAYERS)
@pytest.mark.parametrize("loss", ["squared_error", "huber"])
def test_it_is_the_mean_of_its_draws_and_beats_them(kind, loss):
    model = regressor(kind, loss=loss).fit(X[TRAIN], Y[TRAIN])
    alone = [
        ELMRegressor(layer=layer, loss=loss).fit(X[TRAIN], Y[TRAIN]).predict(X[TEST])
        for layer in model.layer_.layers_
    ]
    assert_allclose(model.predict(X[TEST]), np.mean(alone, axis=0), atol=1e-8)
    first = regressor(kind, loss=loss, n_estimators=1).fit(X[TRAIN], Y[TRAIN])
    assert_allclose(alone[0], first.predict(X[TEST]), atol=1e-8)
    errors = [np.mean((found - Y[TEST]) ** 2) for found in (model.predict(X[TEST]), *alone)]
    assert errors[0] < 0.99 * np.mean(errors[1:])
    assert_allclose(model.readout_.predict(model.layer_.transform(X[:5])), model.predict(X[:5]))


@pytest.mark.parametrize(("kind", "parts"), [("table", 5), ("pairs", 3)])
@pytest.mark.filterwarnings("ignore:The readout is zero")  # its held-out labels are reversed
def test_each_draw_is_blind_to_the_targets_of_other_rows(kind, parts):
    labels = core.Rows.labels(np.zeros(1200, np.intp), 1)
    remainders = core.row_keys(core.Dataset(core.Rows(X[TRAIN]), labels)) % parts
    classes = Y[TRAIN] > 14

    def maps(y):
        model = ELMClassifier(40, n_estimators=3, random_state=0, **LAYERS[kind])
        return [layer.transform(X[:20]) for layer in model.fit(X[TRAIN], y).layer_.layers_]

    before = maps(classes)
    for turn in range(3):
        after = maps(classes ^ (remainders == turn))
        assert list(map(np.array_equal, before, after)) == [k == turn for k in range(3)]


@pytest.mark.parametrize(
    "layer", [TableLayer(60, random_state=1), [RandomLayer(30, random_state=1), "table"]]
)
def test_a_layer_with_its_own_seed_is_drawn_anew(layer):
    model = ELMRegressor(layer=layer, n_estimators=2, random_state=0).fit(X[:300], Y[:300])
    first, second = (own.transform(X[:5])[:, :20] for own in model.layer_.layers_)
    assert not np.allclose(first, second)
    again = ELMRegressor(layer=layer, n_estimators=2, random_state=0).fit(X[:300], Y[:300])
    assert_array_equal(again.predict(X[:5]), model.predict(X[:5]))


@pytest.mark.parametrize("kind", ["plain", "table"])
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("width", [60, 200])
def test_the_mean_is_calibrated(kind, classes, width, request):
    rows, y = make_classification(6000, 10, n_informative=6, n_classes=classes, random_state=0)
    one, five = (
        ELMClassifier(width, n_estimators=n, random_state=0, **LAYERS[kind]).fit(
            rows[:2000], y[:2000]
        )
        for n in (1, 5)
    )
    chances = five.predict_proba(rows[2000:])
    assert log_loss(y[2000:], chances) < log_loss(y[2000:], one.predict_proba(rows[2000:]))
    if (kind, classes, width) == ("table", 4, 60):
        request.applymarker(pytest.mark.xfail(reason="narrow draws are about 0.03 underconfident"))
    assert chances.max(axis=1).mean() == pytest.approx(five.score(rows[2000:], y[2000:]), abs=0.03)


@pytest.mark.parametrize("settings", [{"kind": "plain"}, {"kind": "plain", "n_hidden": 1300}, {}])
def test_intervals_cover_and_follow_the_noise(settings):
    noisy = Y + 6 * X[:, 5] * np.random.default_rng(0).normal(size=len(Y))
    targets = np.column_stack([noisy, 100 * noisy + Y])
    low, high = regressor(**settings).fit(X[TRAIN], targets[TRAIN]).predict_interval(X[TEST])
    covered = np.mean((low <= targets[TEST]) & (targets[TEST] <= high), axis=0)
    assert_allclose(covered, 0.9, atol=0.035)
    assert np.corrcoef((high - low)[:, 0], X[TEST, 5])[0, 1] > 0.5


@pytest.mark.parametrize("kind", ["plain", "table"])
def test_streams_merges_and_forgetting_agree_with_one_fit(kind):
    layer = regressor(kind).fit(X[TRAIN], Y[TRAIN]).layer_

    def model():
        return ELMRegressor(layer=layer, n_estimators=3)

    whole = model().fit(X[TRAIN], Y[TRAIN])
    halves = [model().partial_fit(X[part], Y[part]) for part in (slice(700), slice(700, 1200))]
    others = (
        merge(halves),
        halves[0].partial_fit(X[700:1200], Y[700:1200]),
        model().fit(X[:1400], Y[:1400]).forget(X[1200:1400], Y[1200:1400]),
    )
    for other in others:
        assert_allclose(other.predict_interval(X[TEST]), whole.predict_interval(X[TEST]), atol=1e-4)


def test_a_stream_keeps_the_joint_calibration_between_choices_and_takes_new_classes():
    rows, y = load_digits(return_X_y=True)
    model = ELMClassifier(300, n_estimators=2, random_state=0)
    model.partial_fit(rows[y < 8], y[y < 8]).predict(rows[:1])
    before = model._solution.calibration
    assert model.partial_fit(rows[:5] + 0.5, y[:5])._solution.calibration.slopes == before.slopes
    assert model.partial_fit(rows[y >= 8], y[y >= 8]).score(rows, y) > 0.98


def test_groups_keep_their_intervals_in_a_stream():
    model = regressor("plain").fit(X[TRAIN], Y[TRAIN], groups=np.arange(1200) // 10)
    before = np.subtract(*model.predict_interval(X[:9]))
    model.partial_fit(X[TEST], Y[TEST])
    assert_allclose(np.subtract(*model.predict_interval(X[:9])), before)


@pytest.mark.parametrize("kind", LAYERS)
def test_files_pickles_and_exports(kind, tmp_path):
    model = regressor(kind).fit(X[TRAIN], Y[TRAIN])
    save(model, tmp_path / "light")
    save(model, tmp_path / "whole", resumable=True)
    light, *whole = (
        load(tmp_path / "light"),
        load(tmp_path / "whole"),
        pickle.loads(pickle.dumps(model)),
    )
    for copy in (light, *whole):
        assert_array_equal(copy.predict_interval(X[:9]), model.predict_interval(X[:9]))
        assert_array_equal(copy.feature_importances_, model.feature_importances_)
    assert_allclose(run_onnx(to_onnx(light), X[:9])["predict"], model.predict(X[:9]))
    model.partial_fit(X[TEST], Y[TEST])
    for copy in whole:
        copy = pickle.loads(pickle.dumps(copy.partial_fit(X[TEST], Y[TEST])))
        assert_allclose(copy.predict(X[:9]), model.predict(X[:9]), atol=1e-4)


def test_dask_gives_the_local_fit():
    model = randnet.dask.fit(regressor(), da.from_array(X, (700, 6)), Y)
    assert_allclose(model.predict(X[:9]), regressor().fit(X, Y).predict(X[:9]), atol=1e-5)


def test_series():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=120)
    series = np.sin(np.arange(40) * (0.5 + 0.2 * y[:, None]) + 6 * rng.random((120, 1)))
    model = ELMClassifier(200, layer="series", n_estimators=2, random_state=0)
    assert model.fit(series[:60], y[:60]).score(series[60:], y[60:]) == 1


def test_refusals_leave_the_model_as_it_was():
    model = regressor().fit(X[TRAIN], Y[TRAIN])
    before = model.predict(X[:3])
    with pytest.raises(ValueError, match="n_estimators must be a positive integer"):
        model.set_params(n_estimators=0).fit(X, Y)
    with pytest.raises(ValueError, match="cannot change n_estimators from 3 to 2"):
        model.set_params(n_estimators=2).partial_fit(X, Y)
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X[:3]), before)
    with pytest.raises(ValueError, match="needs as many draws, but layer is fitted"):
        ELMRegressor(layer=model.layer_, n_estimators=2).fit(X, Y)
    with pytest.raises(ValueError, match="set n_estimators to their number"):
        ELMRegressor(layer=model.layer_).fit(X, Y)
    with pytest.raises(ValueError, match="It studies one layer"):
        study.leave_one_out(regressor("plain"), X, Y)
