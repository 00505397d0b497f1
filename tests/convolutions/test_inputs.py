"""Series and images as users hold them, and what is refused."""

import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_digits
from sklearn.model_selection import cross_val_score

from convolutions.problems import KINDS, assert_same, bars, classifier, fitted, new_cases, waves
from export.runtimes import run_onnx
from processes import succeeds
from randnet import ELMClassifier, ELMRegressor, ImageLayer, SeriesLayer, to_onnx


@pytest.mark.parametrize("kind", KINDS)
def test_it_learns_with_probabilities(kind):
    X, y = KINDS[kind](150, seed=1)
    assert fitted(kind).score(X, y) > 0.95
    assert fitted(kind).predict_proba(X)[np.arange(150), y].mean() > 0.85
    assert not hasattr(fitted(kind), "feature_importances_")


def test_digits_at_the_defaults():
    digits = load_digits()

    def error(layer, X):
        models = (ELMClassifier(layer=layer, random_state=seed) for seed in range(5))
        y = digits.target
        return 1 - np.mean([m.fit(X[:400], y[:400]).score(X[400:], y[400:]) for m in models])

    assert error("image", digits.images) < 0.7 * error(None, digits.data)


def test_regression_sees_level_and_time(rng):
    y = rng.uniform(0, 1, (400, 2))
    X = 5 * y[:, :1] + np.exp(-((np.arange(50) - 10 - 30 * y[:, 1:]) ** 2) / 8)
    X += 0.05 * rng.normal(size=X.shape)
    model = ELMRegressor(layer="series", random_state=0).fit(X[:300], y[:300])
    assert (np.std(model.predict(X[300:]) - y[300:], axis=0) < 0.15 * y.std(axis=0)).all()


@pytest.mark.parametrize("fault", ["levels", "spike", "constant", "flat"])
def test_faint_shapes_survive(fault, rng):
    X, y = waves(180)
    if fault == "levels":
        X += 1e7 * rng.normal(size=(180, 3, 1))
    elif fault == "spike":
        X[::7, :, 20] = -1e12
    elif fault == "constant":
        X[:, 0] = 0.1
    else:
        X = np.pad(X, [(0, 0), (0, 0), (0, 300)])
    assert classifier("series", n_hidden=2000).fit(X[:90], y[:90]).score(X[90:], y[90:]) > 0.9


@pytest.mark.parametrize("kind", ["series", "image"])
@pytest.mark.parametrize(
    "convert",
    [
        list,
        np.ndarray.tolist,
        np.asfortranarray,
        np.ma.asarray,
        lambda X: X.astype(">f8"),
        lambda X: X.astype(object),
        lambda X: pd.Series(list(X)),
    ],
)
def test_any_container_gives_the_same_model(kind, convert):
    X, y = KINDS[kind]()
    assert_same(classifier(kind).fit(convert(X), y), fitted(kind), kind, 1e-9)


@pytest.mark.parametrize("kind", KINDS)
def test_order_weights_and_threads_change_nothing(kind, rng):
    (X, y), order = KINDS[kind](), rng.permutation(90)
    assert_same(classifier(kind, n_jobs=1).fit([X[k] for k in order], y[order]), fitted(kind), kind)
    weighted = classifier(kind).fit(X, y, sample_weight=np.arange(90) % 4)
    repeated = np.repeat(np.arange(90), np.arange(90) % 4)
    assert_same(classifier(kind).fit([X[k] for k in repeated], y[repeated]), weighted, kind, 1e-4)


@pytest.mark.parametrize("kind", ["series", "image"])
def test_units_change_nothing(kind):
    (X, y), new = KINDS[kind](), new_cases(kind)
    factor = np.array([1e-9, 3, 1e9])[:, None] if kind == "series" else 1 / 255
    model = classifier(kind).fit((X + 2.0) * factor, y)
    found = model.predict_proba((new + 2.0) * factor)
    np.testing.assert_allclose(found, fitted(kind).predict_proba(new), atol=1e-5)


def test_one_channel_needs_no_axis():
    X, pictures = waves(20, 1)[0], bars(20, (9, 9))[0]
    for layer, forms in [
        (SeriesLayer(200, random_state=0), (X, X[:, 0], pd.DataFrame(X[:, 0]))),
        (ImageLayer(200, random_state=0), (pictures, pictures[..., None])),
    ]:
        wanted = layer.fit_transform(forms[0])
        for form in forms[1:]:
            np.testing.assert_array_equal(layer.transform(form), wanted)
        for form in forms[1:]:
            np.testing.assert_array_equal(layer.fit_transform(form), wanted)


@pytest.mark.parametrize("layer", [SeriesLayer(200), ImageLayer(200)])
@pytest.mark.parametrize("X", [np.zeros((4, 10, 10)), np.arange(100.0).reshape(1, 10, 10)])
def test_blank_or_lone_cases_give_finite_features(layer, X):
    assert np.abs(layer.fit(X).transform(X[:, ::-1])).max() <= 1


def test_scikit_learn_can_split_ragged_lists():
    assert cross_val_score(classifier("ragged"), *KINDS["ragged"](), cv=3).mean() > 0.9


def spoiled(kind, case):
    X = list(new_cases(kind))
    X[4] = case(X[4].astype(float))
    return X


@pytest.mark.parametrize(
    ("kind", "X", "message"),
    [
        ("series", np.array(spoiled("series", lambda x: x * np.nan)), "Case 4 of X has NaN"),
        ("ragged", spoiled("ragged", lambda x: x + np.inf), "Case 4 of X has infinity"),
        ("ragged", spoiled("ragged", lambda x: np.ma.masked_less(x, 0)), "Case 4 of X has NaN"),
        ("ragged", spoiled("ragged", lambda x: x[:, :8]), "Case 4 of X is too short"),
        ("ragged", spoiled("ragged", lambda x: x[:2]), "Case 4 of X has 2 channels"),
        ("ragged", spoiled("ragged", lambda x: x.astype(str)), "Case 4 of X is not an array of"),
        ("ragged", spoiled("ragged", lambda x: x * 1j), "Case 4 of X is not an array of"),
        ("ragged", spoiled("ragged", lambda x: np.zeros((3, 70_000))), "Case 4 of X is too long"),
        ("series", new_cases("series").transpose(0, 2, 1), r"\(cases, channels, length\)"),
        ("series", np.zeros(30), "must have the shape"),
        ("series", sparse.eye_array(30), "sparse"),
        ("image", spoiled("image", lambda x: x * np.nan), "Case 4 of X has NaN"),
        ("image", spoiled("image", lambda x: x[..., :2]), r"Case 4 of X has the shape \(14, 17, 2"),
        ("image", new_cases("image").transpose(0, 3, 1, 2), "channels"),
        ("image", np.zeros((30, 9, 9, 65)), "channels"),
        ("image", new_cases("image").reshape(30, -1), "must have the shape"),
    ],
)
def test_refusals_name_the_case_and_leave_the_model(kind, X, message):
    model, y = classifier(kind).fit(*KINDS[kind]()), np.arange(30) % 3
    for call in (model.predict, lambda X: model.fit(X, y), lambda X: model.partial_fit(X, y)):
        with pytest.raises((ValueError, TypeError), match=message):
            call(X)
    assert_same(model, fitted(kind), kind, 0)


@pytest.mark.parametrize(
    ("kind", "X", "message"),
    [
        ("series", new_cases("series")[:, :, :20], "series of length 20"),
        ("ragged", spoiled("ragged", lambda x: np.tile(x, 4)), "lengths from 45 to 80"),
        ("image", new_cases("image") / 255, "divided by 255"),
        ("image", new_cases("image") * 255.0, "divided by 255"),
    ],
)
def test_cases_unlike_those_of_training_are_reported(kind, X, message):
    model = classifier(kind).fit(*KINDS[kind]())
    with pytest.warns(UserWarning, match=message):
        model.predict(X)
    with pytest.warns(UserWarning, match=message):
        model.partial_fit(X, np.arange(30) % 3)


def test_the_plain_layer_points_to_these():
    with pytest.raises(ValueError, match=r'layer="series".*layer="image"'):
        ELMClassifier().fit(*waves())


@pytest.mark.parametrize(("cases", "value"), [(5, 1e9), (slice(0, 150, 3), -9999)])
def test_wild_pixels_in_training_spoil_nothing(rng, cases, value):
    y = np.arange(450) % 3
    X = rng.random((3, 8, 8))[y] + 0.1 * rng.normal(size=(450, 8, 8))
    X[cases, 0, 7] = value
    model = ELMClassifier(1024, layer="image", random_state=0).fit(X[:150], y[:150])
    assert model.score(X[150:], y[150:]) > 0.99


@pytest.mark.skipif(sys.platform != "linux", reason="other systems count memory differently")
def test_large_images_take_no_memory_for_each_pixel():
    printed = succeeds("""
        import numpy as np, randnet, resource
        X = np.random.default_rng(0).integers(0, 255, (6, 1000, 1000, 3), dtype="u1")
        X[::2, :500] //= 2
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        model = randnet.ELMClassifier(512, layer="image", n_jobs=2).fit(X, np.arange(6) % 2)
        print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before, *model.predict(X))
    """)
    kilobytes, *classes = map(int, printed.split())
    assert kilobytes < 200_000
    assert classes == [0, 1] * 3


def test_channels_that_come_last_are_told_of_and_the_advice_works(rng):
    X, y = rng.normal(size=(60, 100, 12)).cumsum(axis=1), np.arange(60) % 2
    with pytest.warns(UserWarning, match=r"100 channels of 12 steps.*swapaxes\(X, 1, 2\)"):
        SeriesLayer(64).fit(X)
    with pytest.raises(ValueError, match=r"too short.*swapaxes\(X, 1, 2\)"):
        SeriesLayer(64).fit(X[:, :, :3])
    SeriesLayer(64).fit(np.swapaxes(X, 1, 2), y)
    SeriesLayer(64).fit(rng.normal(size=(60, 100, 12)))  # many channels alone tell nothing


@pytest.mark.parametrize("cell", [pd.Series, np.asarray, list])
def test_a_table_with_a_series_in_each_cell_is_sent_to_the_series_layer(rng, cell):
    X, y = rng.normal(size=(30, 2, 20)), np.arange(30.0)
    nested = pd.DataFrame({name: [cell(case[k]) for case in X] for k, name in enumerate("ab")})
    for layer in (None, "table"):
        with pytest.raises(ValueError, match=r"Column 'a' .*layer=\"series\""):
            ELMRegressor(layer=layer).fit(nested, y)
    model = ELMRegressor(64, layer="series", random_state=0)
    np.testing.assert_array_equal(model.fit(nested, y).predict(nested), model.fit(X, y).predict(X))


@pytest.mark.parametrize("kind", KINDS)
def test_onnx_of_no_cases_gives_no_rows(kind):
    X = np.asarray(KINDS[kind](3)[0][0], np.float64)[None]
    found = run_onnx(to_onnx(fitted(kind)), X[:0])
    assert {len(values) for values in found.values()} == {0}
