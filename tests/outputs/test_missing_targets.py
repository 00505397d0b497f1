import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold

from optional import optional
from outputs.problems import regression, stored_copies, with_gaps
from randnet import ELMRegressor, ReadoutClassifier, ReadoutRegressor, merge, study
from randnet._data import sample

cp = optional("cvxpy")
pl = optional("polars")


def separate_ridges(X, Y, alphas, new, weights=None, **options):
    weights = np.ones(len(X)) if weights is None else weights
    return np.column_stack(
        [
            Ridge(alpha, **options).fit(X[known], y[known], weights[known]).predict(new)
            for y, known, alpha in zip(
                Y.T, ~np.isnan(Y.T), np.resize(alphas, Y.shape[1]), strict=True
            )
        ]
    )


@pytest.mark.parametrize("shape", [(200, 15), (50, 80)])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("share", [0.02, 0.7])
def test_ridge_fits_each_target_on_its_own_rows(shape, intercept, share, rng):
    X, Y = regression(*shape)
    units = np.logspace(-5, 5, 6)
    Y, weights = with_gaps(Y, share), rng.uniform(0.5, 2, len(X))
    model = ReadoutRegressor(penalty="ridge", alpha=2, fit_intercept=intercept)
    expected = separate_ridges(X, Y, 2, X + 1, weights, fit_intercept=intercept)
    assert_allclose(model.fit(X, Y * units, weights).predict(X + 1) / units, expected, atol=1e-4)


@pytest.mark.parametrize("shape", [(60, 8), (20, 25)])
@pytest.mark.parametrize("alpha", [3, 40])
def test_the_nuclear_objective_is_that_of_cvxpy(shape, alpha):
    X, Y = regression(*shape, rank=2, noise=0.5)
    Y = with_gaps(Y)
    known, values = ~np.isnan(Y), np.nan_to_num(Y)
    W, b = cp.Variable((X.shape[1], 6)), cp.Variable((1, 6))
    misses = cp.multiply(known, X @ W + np.ones((len(X), 1)) @ b - values)
    problem = cp.Problem(cp.Minimize(cp.sum_squares(misses) + alpha * cp.normNuc(W)))
    least = problem.solve(cp.CLARABEL)
    for steps, tolerance in ((200, 1e-6), (3, 1e-30)):
        model = ReadoutRegressor(alpha=alpha, max_iter=steps, tol=tolerance)
        if steps == 3:
            with pytest.warns(ConvergenceWarning, match="Raise max_iter"):
                model.fit(X, Y)
        else:
            assert model.fit(X, Y).dual_gap_ <= 1e-6
        found = np.nansum((model.predict(X) - Y) ** 2) + alpha * model.singular_values_.sum()
        assert -1e-7 <= 1 - least / found <= model.dual_gap_ + 1e-7


@pytest.mark.parametrize("folds", [KFold(3), [(np.arange(50), np.arange(70, 120))]])
@pytest.mark.parametrize("width", [15, 150])
def test_held_out_errors_count_the_known_cells(folds, width):
    X, Y = regression(120, width)
    Y, alphas = with_gaps(Y), np.logspace(3, 0, 4)
    splits = list(folds.split(X)) if isinstance(folds, KFold) else folds
    squares = np.array(
        [
            np.vstack([separate_ridges(X[a], Y[a], alpha, X[b]) - Y[b] for a, b in splits]) ** 2
            for alpha in alphas
        ]
    )
    model = ReadoutRegressor(penalty="ridge", alpha=alphas, cv=folds).fit(X, Y)
    assert_allclose(-model.path_.scores, np.nanmean(squares, axis=(1, 2)), rtol=2e-3)
    model.set_params(alpha_per_target=True).fit(X, Y)
    assert_array_equal(model.alpha_, alphas[np.nanmean(squares, axis=1).argmin(axis=0)])
    assert_allclose(model.predict(X), separate_ridges(X, Y, model.alpha_, X), atol=1e-4)


@pytest.mark.parametrize("penalty", ["ridge", "nuclear"])
def test_targets_without_noise_are_certified(penalty, rng):
    X = rng.uniform(-2, 2, size=(500, 3))
    Y = with_gaps(np.sin(X[:300]))
    model = ELMRegressor(150, penalty=penalty).fit(X[:300], Y)
    assert model.dual_gap_ <= 1e-6
    assert model.n_iter_ < 50
    assert np.nanmax(np.abs(model.predict(X[:300]) - Y)) < 1e-2
    if penalty == "ridge":
        H = model.layer_.transform(X)
        expected = separate_ridges(H[:300], Y, model.alpha_, H, solver="svd")
        assert_allclose(model.predict(X), expected, atol=1e-4)


def test_low_rank_lends_strength_where_no_row_is_complete():
    X, Y = regression(1200, 40, 30, rank=2, noise=1)
    gapped = with_gaps(Y[:200], 0.7)
    assert np.isnan(gapped).any(axis=1).all()
    nuclear, ridge = (
        np.mean((ReadoutRegressor(penalty=p).fit(X[:200], gapped).predict(X[200:]) - Y[200:]) ** 2)
        for p in ("nuclear", "ridge")
    )
    assert nuclear < 0.8 * ridge


@pytest.mark.parametrize(
    "parameters", [{}, {"layer": "table"}, {"direct_link": True}, {"precision": "int16"}]
)
def test_an_elm_loses_little_and_its_intervals_cover(parameters, rng, monkeypatch):
    monkeypatch.setattr(sample, "capacity", lambda columns: 700)
    X = rng.normal(size=(3500, 3))
    Y = (np.sin(X) + 0.1 * rng.normal(size=X.shape)) * [1, 1e-3, 1e3] + 1e6
    model = ELMRegressor(100, random_state=0, **parameters).fit(X[:1500], with_gaps(Y[:1500]))
    on_as_many_cells = clone(model).fit(X[:1050], Y[:1050])
    assert model.score(X[1500:], Y[1500:]) > on_as_many_cells.score(X[1500:], Y[1500:]) - 0.005
    low, high = model.predict_interval(X[1500:])
    assert np.mean((low < Y[1500:]) & (Y[1500:] < high)) == pytest.approx(0.9, abs=0.04)


@pytest.mark.parametrize("width", [15, 250])
@pytest.mark.parametrize("alpha", [30, "auto"])
def test_streams_merges_forgetting_and_stored_copies_agree(width, alpha, tmp_path):
    X, Y = regression(120, width, noise=1)
    Y = with_gaps(Y, 0.2)
    Y[:40, 2] = np.nan
    Y[100:] = regression(120, width, noise=1)[1][100:]

    def learned(rows):
        return ReadoutRegressor(alpha=alpha).partial_fit(X[rows], Y[rows])

    expected = ReadoutRegressor(alpha=alpha).fit(X, Y).predict(X + 1)
    first = learned(slice(40))
    models = [twin.partial_fit(X[40:], Y[40:]) for twin in stored_copies(first, tmp_path)]
    models.append(merge([learned(slice(100, None)), first, learned(slice(40, 100))]))
    extra = X[30:110] - 1, Y[30:110]
    models.append(learned(slice(None)).partial_fit(*extra).forget(*extra))
    for model in models:
        assert_allclose(model.predict(X + 1), expected, atol=1e-3)
    rest = learned(slice(None)).forget(X[:100], Y[:100])
    assert rest._training.learned.incomplete_rows is None
    assert_allclose(rest.coef_, learned(slice(100, None)).coef_, atol=1e-8)
    with pytest.raises(ValueError, match="cannot be removed"):
        rest.forget(X[:5], Y[:5])


def test_the_score_counts_the_known_cells():
    X, Y = regression()
    Y = with_gaps(Y)
    model = ReadoutRegressor().fit(X, Y)
    misses, spreads = model.predict(X) - Y, Y - np.nanmean(Y, axis=0)
    expected = 1 - np.mean(np.nansum(misses**2, axis=0) / np.nansum(spreads**2, axis=0))
    assert model.score(X, pd.DataFrame(Y)) == pytest.approx(expected)


def test_every_way_to_say_missing_gives_one_model():
    X, Y = regression(80, 5, 3)
    Y = with_gaps(np.round(Y))
    expected = ReadoutRegressor().fit(X, Y).predict(X)
    for given in (
        pd.DataFrame(Y),
        pd.DataFrame(Y).astype("Int64"),
        pl.DataFrame(Y, nan_to_null=True),
        np.ma.array(np.nan_to_num(Y).astype(int), mask=np.isnan(Y)),
        np.where(np.isnan(Y), None, Y).tolist(),
        np.asfortranarray(Y.astype(">f4")),
    ):
        assert_allclose(ReadoutRegressor().fit(X, given).predict(X), expected, atol=1e-9)
    more = np.vstack([X, X[:3] + 9]), np.vstack([Y, np.full((3, 3), np.nan)])
    assert_allclose(ReadoutRegressor().fit(*more).predict(X), expected, atol=1e-9)
    mixed = ReadoutRegressor().partial_fit(X, Y).partial_fit(X + 1, sparse.csr_array(X[:, :3]))
    whole = ReadoutRegressor().fit(np.vstack([X, X + 1]), np.vstack([Y, X[:, :3]]))
    assert_allclose(mixed.predict(X), whole.predict(X), atol=1e-4)


@pytest.mark.parametrize(
    "parameters",
    [
        {"penalty": "rank"},
        {"penalty": None},
        {"alpha": 0},
        {"alpha": "lcurve"},
        {"radius": 1.0},
        {"solver": "admm"},
        {"scoring": "r2"},
    ],
)
def test_settings_that_cannot_fit_them_are_named(parameters):
    X, Y = regression()
    model = ReadoutRegressor(**parameters)
    for call in (model.fit, model.partial_fit):
        with pytest.raises(ValueError, match=f"^{next(iter(parameters))}.* cannot go with missing"):
            call(X, with_gaps(Y))


def test_what_is_still_refused():
    X, Y = regression()
    gapped = with_gaps(Y)
    for call in (
        lambda: ReadoutRegressor().fit(X, gapped[:, 0]),
        lambda: ReadoutRegressor().fit(X, gapped[:, :1]),
        lambda: ReadoutRegressor().fit(X, np.nan * Y),
        lambda: ReadoutRegressor().fit(X, sparse.csr_array(gapped)),
        lambda: ReadoutClassifier().fit(X, np.sign(gapped) ** 2),
        lambda: study.leave_one_out(ELMRegressor(10), X, gapped),
    ):
        with pytest.raises(ValueError, match="NaN"):
            call()
    with pytest.raises(ValueError, match="infinity"):
        ReadoutRegressor().fit(X, np.nan_to_num(gapped, nan=np.inf))
    with pytest.raises(ValueError, match="Column 1 of y has only missing values"):
        ReadoutRegressor().fit(X, Y * [1, np.nan, 1, 1, 1, 1])
