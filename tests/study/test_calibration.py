import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import load_diabetes, load_wine
from sklearn.linear_model import Ridge

from randnet import ELMClassifier, ELMRegressor, study
from randnet._runtime import core
from randnet._training.settings import Settings
from randnet.study._common import generator, new_seed


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("rows", [12, 60])
def test_nested_widths_equal_numpy(rows, fit_intercept):
    rng = np.random.default_rng(0)
    H, T, new = rng.normal(1, 1, (rows, 20)), rng.normal(2, 1, (rows, 2)), rng.normal(size=(5, 20))
    H[:, 8] = H[:, 2]  # singular from here on
    weights = rng.uniform(0.5, 2, rows)
    h0, t0 = (np.average(part, axis=0, weights=weights) * fit_intercept for part in (H, T))
    roots = np.sqrt(weights)[:, None]

    def expected(width, alpha):
        stacked = np.vstack([roots * (H - h0)[:, :width], np.sqrt(alpha) * np.eye(width)])
        inverse = np.linalg.pinv(stacked, rcond=1e-10)[:, :rows]
        return (new - h0)[:, :width] @ inverse @ (roots * (T - t0)) + t0

    context, widths = core.Context(1), [1, 8, 9, 11, 12, 13, 20]
    data = core.Dataset(core.Rows(H), core.Rows(T), core.Rows(weights[:, None]))
    options = Settings(penalty="ridge", fit_intercept=fit_intercept).request
    fits = core.study.NestedWidths(context, data, options)
    for alpha in (0, 0.3):
        found = fits.by_width(context, core.Rows(new), widths, alpha)
        assert_allclose(found, np.hstack([expected(width, alpha) for width in widths]), atol=1e-8)
    found = fits.by_alpha(context, core.Rows(new), 15, [0.01, 5])
    assert_allclose(found, np.hstack([expected(15, 0.01), expected(15, 5)]), atol=1e-8)


@pytest.mark.parametrize(
    "model",
    [
        ELMRegressor(penalty="ridge"),
        ELMRegressor(penalty="ridge", direct_link=True, weights="sparse", fit_intercept=False),
        ELMRegressor(penalty="nuclear"),
        ELMClassifier(penalty="nuclear", class_weight="balanced", probability=False),
    ],
)
@pytest.mark.filterwarnings("ignore:The readout is zero")
def test_every_error_equals_that_of_a_fresh_fit(model):
    is_regression = isinstance(model, ELMRegressor)
    X, y = (load_diabetes if is_regression else load_wine)(return_X_y=True)
    y = np.column_stack([y, 1000 * X[:, 0] * X[:, 2]]) if is_regression else y
    train, held = (X[::4], y[::4]), (X[1::4], y[1::4])
    widths, alphas = [3, 12, 150], [0.01, 1.0, 1e5]
    found = study.calibrate(
        model, *train, validation=held, widths=widths, alphas=alphas, n_draws=2, random_state=5
    )

    def error(**settings):
        predictions = clone(model).set_params(**settings).fit(*train).predict(held[0])
        if is_regression:
            return np.sqrt(np.mean((predictions - held[1]) ** 2))
        return np.mean(predictions != held[1])

    random = generator(5)
    for draw in range(2):
        model = clone(model).set_params(random_state=new_seed(random))
        plain = [error(n_hidden=width, penalty=None) for width in widths]
        swept = [error(n_hidden=found.n_hidden, alpha=alpha) for alpha in alphas]
        penalised = [error(n_hidden=width, alpha=found.alpha) for width in widths]
        assert_allclose(found.width_errors[draw], plain, rtol=1e-6)
        assert_allclose(found.alpha_errors[draw], swept, rtol=1e-6)
        assert_allclose(found.regularized_errors[draw], penalised, rtol=1e-6)
    assert found.n_hidden == widths[found.width_errors.mean(axis=0).argmin()]
    means = found.alpha_errors.mean(axis=0)
    assert found.alpha == found.alphas[means == means.min()].max()


def test_a_penalty_makes_room_for_a_wider_layer():
    random = np.random.default_rng(0)
    X = random.uniform(-1, 1, (560, 6))
    y = np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] + random.normal(0, 0.05, len(X))
    train, held = (X[:60], y[:60]), (X[60:], y[60:])
    model = ELMRegressor(penalty="ridge")
    found = study.calibrate(model, *train, validation=held, widths=[5, 30, 60], random_state=0)
    assert (found.n_hidden, found.regularized_n_hidden) == (30, 60)


def test_defaults_show_the_interpolation_peak_and_its_cure(capsys):
    X, y = load_diabetes(return_X_y=True, as_frame=True)
    model = ELMRegressor(150, penalty="ridge")
    found = study.calibrate(model, X[:200], y[:200], n_draws=2, random_state=0, verbose=True)
    assert found.widths[-1] == 150
    assert found.width_errors[:, -1].min() > 3 * found.regularized_errors[:, -1].max()
    assert found.metric == "RMSE"
    assert "alphas" in capsys.readouterr().err

    table = found.to_frame()
    assert len(table) == 2 * (2 * len(found.widths) + len(found.alphas))
    swept = table[table.sweep == "alpha"].pivot(index="draw", columns="alpha", values="error")
    assert_array_equal(swept, found.alpha_errors)


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (ELMRegressor(penalty=None), {}, "penalty='ridge' or 'nuclear'"),
        (ELMRegressor(weights=np.ones((10, 4))), {}, "its own layers"),
        (ELMRegressor(activation="step"), {}, "activation"),
        (ELMRegressor(), {"widths": []}, "non-empty"),
        (ELMRegressor(), {"widths": [2.5]}, "positive integer"),
        (ELMRegressor(), {"widths": [10**7]}, "memory"),
        (ELMRegressor(), {"alphas": [0]}, "positive number"),
        (ELMRegressor(), {"n_draws": 0}, "n_draws"),
        (ELMRegressor(), {"validation": 1.5}, "share"),
        (ELMRegressor(5), {"validation": (np.ones((2, 3)), [1, 2])}, "features"),
        (ELMRegressor(5), {"validation": (np.ones((2, 10)), [1, np.nan])}, "NaN"),
        (ELMRegressor(5), {"validation": (np.full((2, 10), np.nan), [1, 2])}, "NaN"),
        (ELMRegressor(5), {"validation": (np.ones((2, 10)), np.ones((2, 2)))}, "shape"),
    ],
)
def test_refusals(model, options, message):
    with pytest.raises(ValueError, match=message):
        study.calibrate(model, *load_diabetes(return_X_y=True), **options)


def test_refuses_other_estimators():
    with pytest.raises(TypeError, match="ELMClassifier or an ELMRegressor"):
        study.calibrate(Ridge(), *load_diabetes(return_X_y=True))
