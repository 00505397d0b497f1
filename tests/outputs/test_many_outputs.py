import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.model_selection import KFold

import randnet
from outputs.problems import regression, stored_copies
from randnet import ELMClassifier, ELMRegressor, ReadoutClassifier, ReadoutRegressor
from randnet._training.settings import THRESHOLDS

# More features than outputs, more outputs than features, and fewer rows than either.
SHAPES = [(500, 200, 140), (300, 40, 400), (400, 150, 600), (90, 160, 200)]


def centred_moments(X, Y):
    X, Y = X - X.mean(axis=0), Y - Y.mean(axis=0)
    return X.T @ X, X.T @ Y


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("share", [0.3, 0.01])
def test_the_nuclear_solution_meets_the_optimality_conditions(shape, share):
    X, Y = regression(*shape, rank=5, noise=1)
    G, C = centred_moments(X, Y)
    alpha = 2 * share * np.linalg.norm(C, 2)
    model = ReadoutRegressor(alpha=alpha).fit(X, Y)
    W = model.coef_.T
    R, values = C - G @ W, np.linalg.svd(W, compute_uv=False)
    assert np.linalg.norm(R, 2) <= alpha / 2 * (1 + 1e-4)
    assert np.vdot(R, W) == pytest.approx(alpha / 2 * values.sum(), rel=1e-6)
    assert_allclose(model.singular_values_, values[: model.rank_], atol=1e-9)
    assert values[model.rank_ :].max(initial=0) < 1e-10


def test_an_alpha_too_small_for_the_squares_of_c_is_still_certified():
    X, Y = regression(100, 12, 150, rank=2, noise=1e-8)
    model = ReadoutRegressor(alpha=1e-7).fit(X, Y)
    assert model.dual_gap_ <= 1e-6
    assert_allclose(model.predict(X), Y, atol=1e-7)


@pytest.mark.parametrize("shape", SHAPES)
def test_the_rank_solution_is_ridge_projected(shape):
    X, Y = regression(*shape, rank=5, noise=1)
    W = Ridge(7).fit(X, Y).coef_.T
    V = np.linalg.eigh(centred_moments(X, Y)[1].T @ W)[1][:, -4:]
    model = ReadoutRegressor(penalty="rank", rank=4, alpha=7).fit(X, Y)
    assert_allclose(model.coef_.T, W @ V @ V.T, atol=1e-9)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("penalty", "error"), [("ridge", 1e-8), ("nuclear", 0.01), ("rank", 0.01)])
def test_a_search_sees_the_errors_of_the_exact_path(shape, penalty, error):
    X, Y = regression(*shape, rank=5, noise=1)
    Y /= Y.std(axis=0)
    folds = KFold(2)
    path = ReadoutRegressor(penalty=penalty, cv=folds).fit(X, Y).path_
    best = path.scores.argmax()
    near = slice(best - 2, best + 3)
    exact = ReadoutRegressor(penalty=penalty, cv=folds, alpha=path.alphas[near] / 2).fit(X, Y)
    assert_allclose(path.scores[near][:3], exact.path_.scores[:3], rtol=error)
    assert exact.path_.scores[2] == pytest.approx(exact.path_.scores.max(), rel=error)


@pytest.mark.parametrize("shape", SHAPES)
def test_leave_one_out_in_blocks_is_ridge_cv(shape):
    X, Y = regression(*shape)
    alphas = np.logspace(4, -3, 8)
    path = ReadoutRegressor(penalty="ridge", alpha=alphas).fit(X, Y).path_
    theirs = RidgeCV(alphas, store_cv_results=True).fit(X, Y).cv_results_
    assert_allclose(-path.scores, theirs.mean(axis=(0, 1)), rtol=1e-7)
    W = Ridge(alphas[2]).fit(X, Y).coef_
    assert path.nuclear_norms[2] == pytest.approx(np.linalg.norm(W, "nuc"), rel=1e-6)


@pytest.mark.parametrize("penalty", ["ridge", "nuclear", "rank"])
def test_rows_that_go_singly_choose_as_a_fold_does(penalty, monkeypatch):
    X, Y = regression(4200, 270, 130, rank=5, noise=6)
    monkeypatch.setattr(THRESHOLDS, "cheap_to_diagonalise", 10)
    singly = ReadoutRegressor(penalty=penalty).fit(X, Y)
    rows = np.arange(len(X))
    fold = ReadoutRegressor(penalty=penalty, cv=[(rows[840:], rows[:840])]).fit(X, Y)
    assert singly.path_.method == "hold-out"
    assert 0.4 < singly.alpha_ / fold.alpha_ < 2.5
    gains = [path.scores.max() / path.scores[0] for path in (singly.path_, fold.path_)]
    assert gains[0] == pytest.approx(gains[1], abs=0.015)
    if penalty == "rank":
        assert singly.rank_ == fold.rank_ == 5


@pytest.mark.parametrize("precision", ["float64", "float32", "int16"])
def test_many_classes_sum_as_their_columns_of_ones_do(precision, rng):
    X, y = rng.normal(size=(1400, 6)), rng.permutation(1400) % 280
    weights = None if precision == "int16" else rng.uniform(0.5, 2, 1400)
    shared = {"n_hidden": 300, "penalty": "ridge", "alpha": 50, "precision": precision}
    classes = ELMClassifier(**shared, probability=False, random_state=0).fit(X, y, weights)
    columns = ELMRegressor(**shared, layer=None, random_state=0).fit(X, np.eye(280)[y], weights)
    H = classes.layer_.transform(X)
    expected = Ridge(50).fit(H, np.eye(280)[y], weights).predict(H)
    for found in (classes.decision_function(X), columns.predict(X)):
        assert_allclose(found, expected, atol=1e-11 if precision == "float64" else 2e-4)


def test_many_classes_are_calibrated(rng):
    y = rng.integers(130, size=6000)
    X = rng.normal(size=(130, 150))[y] + 4 * rng.normal(size=(6000, 150))
    model = ReadoutClassifier().fit(X[:4500], y[:4500])
    sureness = model.predict_proba(X[4500:]).max(axis=1).mean()
    assert 0.3 < sureness == pytest.approx(model.score(X[4500:], y[4500:]), abs=0.05)


@pytest.mark.parametrize("penalty", ["nuclear", "rank"])
def test_low_rank_wins_and_is_held_as_factors(penalty, tmp_path):
    X, Y = regression(600, 150, 1000, rank=3, noise=2)
    model, ridge = (ReadoutRegressor(penalty=p).fit(X[:400], Y[:400]) for p in (penalty, "ridge"))
    errors = [np.mean((m.predict(X[400:]) - Y[400:]) ** 2) for m in (model, ridge)]
    assert errors[0] < 0.92 * errors[1]
    assert model._solution.left.shape == (150, model.rank_)
    randnet.save(model, tmp_path / "model")
    numbers = 1150 * model.rank_ + 2 * 1000 + model.path_.singular_values.size
    assert (tmp_path / "model").stat().st_size < 8 * numbers + 20_000
    assert_allclose(randnet.load(tmp_path / "model").coef_, model.coef_, atol=1e-15)
    low, high = model.predict_interval(X[400:])
    assert np.mean((low < Y[400:]) & (Y[400:] < high)) == pytest.approx(0.9, abs=0.025)


@pytest.mark.parametrize(("penalty", "outputs"), [("ridge", 5), ("rank", 5), ("rank", 200)])
def test_the_factors_give_the_weights_and_the_latent_signals(penalty, outputs):
    X, Y = regression(200, 30, outputs, rank=2, noise=0.1)
    Y = Y * np.logspace(0, 2, outputs)
    model = ReadoutRegressor(penalty=penalty).fit(X, Y)
    left, right = model.factors_
    assert_allclose(left @ right, model.coef_.T, atol=1e-10)
    assert_allclose(right @ right.T, np.eye(model.rank_), atol=1e-10)
    assert_allclose(np.linalg.norm(left, axis=0), model.singular_values_)
    assert (right.max(axis=1) > -right.min(axis=1)).all()
    assert_allclose(model.transform(X), X @ left, atol=1e-9)
    assert_allclose(model.transform(X) @ right + model.intercept_, model.predict(X), atol=1e-9)


def test_transform_on_a_layer_with_names_and_without_a_rank(tmp_path):
    X, Y = regression()
    X = pd.DataFrame(X).add_prefix("p")
    model = ELMRegressor(50, penalty="rank", rank=2).set_output(transform="pandas")
    with pytest.raises(ValueError, match="call transform first"):
        model.partial_fit(X, Y).get_feature_names_out()
    latent = model.fit_transform(X, Y)
    assert list(latent) == ["elmregressor0", "elmregressor1"]
    for twin in stored_copies(model, tmp_path):
        pd.testing.assert_frame_equal(twin.transform(X), latent)
    assert_allclose(latent, model.layer_.transform(X) @ model.factors_[0], atol=1e-10)
    with pytest.warns(UserWarning, match="readout is zero"):
        assert ReadoutRegressor(alpha=1e9).fit_transform(*regression()).shape == (200, 0)
