import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.model_selection import GroupKFold, KFold, LeaveOneOut, ShuffleSplit, TimeSeriesSplit

from problems import SHAPES, centred, make_problem
from randnet import ELMClassifier, ELMRegressor, ReadoutRegressor, reference
from randnet._training.settings import Settings


def brute_force_error(model, H, T, splits, weights=None):
    weights = np.ones(len(H)) if weights is None else weights
    errors, tested = [], []
    for train, test in splits:
        predicted = clone(model).fit(H[train], T[train], weights[train]).predict(H[test])
        errors.append(np.mean((predicted - T[test]) ** 2, axis=1))
        tested.append(weights[test])
    return np.average(np.concatenate(errors), weights=np.concatenate(tested))


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_ridge_leave_one_out_equals_brute_force(rng, shape, fit_intercept):
    H, T = make_problem(shape)
    weights = rng.uniform(0.5, 2, len(H))
    model = ReadoutRegressor(
        penalty="ridge", alpha=[0, 1e-15, 0.1, 1, 50], fit_intercept=fit_intercept
    )
    path = model.fit(H, T, weights).path_
    assert path.method == "leave-one-out"
    for alpha, score in zip(path.alphas, path.scores, strict=True):
        expected = brute_force_error(
            clone(model).set_params(alpha=alpha), H, T, LeaveOneOut().split(H), weights
        )
        assert -score == pytest.approx(expected, rel=1e-8)
    assert model.alpha_ == path.alphas[path.scores.argmax()]


@pytest.mark.parametrize("shape", ["tall", "wide"])
@pytest.mark.parametrize(
    "cv",
    [
        KFold(3),
        GroupKFold(3),
        TimeSeriesSplit(2),
        LeaveOneOut(),
        ShuffleSplit(1, test_size=0.2, random_state=0),
    ],
    ids=str,
)
@pytest.mark.parametrize(
    "settings", [{"penalty": "ridge"}, {"penalty": "rank", "rank": 1}, {}], ids=str
)
def test_splitters_equal_brute_force(shape, cv, settings):
    H, T = make_problem(shape)
    groups = np.arange(len(H)) % 7 if isinstance(cv, GroupKFold) else None
    path = ReadoutRegressor(alpha=[3, 100], cv=cv, **settings).fit(H, T, groups=groups).path_
    for alpha, score in zip(path.alphas, path.scores, strict=True):
        expected = brute_force_error(
            ReadoutRegressor(alpha=alpha, **settings), H, T, cv.split(H, T, groups)
        )
        assert -score == pytest.approx(expected, rel=1e-8 if settings else 2e-3)


@pytest.mark.parametrize("penalty", ["nuclear", "ridge", "rank"])
def test_the_path_describes_the_fits_along_it(penalty):
    H, T = make_problem("tall")
    model = ReadoutRegressor(penalty=penalty)
    settings = Settings.of(model, rescales=False)  # so that a given alpha means the same
    layer = model._new_layer()
    model._train(model._reader(settings, layer).read(model, H, T, None), layer, settings)
    path = model.path_
    best = path.scores.argmax()
    assert np.all(np.diff(path.alphas) < 0)
    assert 0 < best < len(path.alphas) - 1
    for k in (1, best, -1):
        rank = int(path.ranks[k]) if penalty == "rank" else "auto"
        model = ReadoutRegressor(penalty=penalty, alpha=path.alphas[k], rank=rank).fit(H, T)
        assert path.ranks[k] == model.rank_
        assert path.residual_norms[k] == pytest.approx(
            np.linalg.norm(T - model.predict(H)), rel=1e-3
        )
        assert path.nuclear_norms[k] == pytest.approx(model.singular_values_.sum(), rel=1e-3)
        assert_allclose(path.singular_values[k, : model.rank_], model.singular_values_, rtol=0.02)


@pytest.mark.parametrize("penalty", ["nuclear", "ridge"])
def test_random_labels_are_not_learned(rng, penalty):
    X, y = rng.normal(size=(2400, 10)), rng.integers(2, size=2400)
    model = ELMClassifier(penalty=penalty, random_state=0).fit(X[:400], y[:400])
    assert model.score(X[400:], y[400:]) == pytest.approx(0.5, abs=0.04)
    assert model.predict_proba(X[400:]).max(axis=1).mean() < 0.6


@pytest.mark.parametrize("penalty", ["nuclear", "ridge"])
@pytest.mark.parametrize(("alpha", "accuracy"), [("auto", 1e-6), (np.logspace(-15, 2, 18), 1e-9)])
def test_noiseless_data_tends_to_least_squares(rng, penalty, alpha, accuracy):
    H, W = rng.normal(size=(100, 50)), rng.normal(size=(50, 3))
    model = ReadoutRegressor(penalty=penalty, alpha=alpha).fit(H, H @ W)
    assert np.isfinite(model.path_.scores).all()
    assert_allclose(model.coef_.T, W, atol=accuracy)


@pytest.mark.parametrize("penalty", ["nuclear", "ridge", "rank"])
@pytest.mark.parametrize("rows", [200, 900])
def test_copies_and_order_do_not_change_the_choice(digits, rng, penalty, rows):
    X, y = digits[0][:rows], digits[1][:rows]
    model = ELMClassifier(450, penalty=penalty, random_state=0)
    once = clone(model).fit(X, y)
    order = rng.permutation(2 * rows) % rows
    twice = clone(model).fit(X[order], y[order])
    assert twice.alpha_ == pytest.approx(2 * once.alpha_)
    assert_allclose(
        twice.predict_proba(digits[0][900:]), once.predict_proba(digits[0][900:]), atol=1e-6
    )


@pytest.mark.parametrize("penalty", ["nuclear", "ridge", "rank"])
def test_inputs_that_recur_are_learned(rng, penalty):
    X = rng.integers(2, size=(400, 2))
    xor = X[:, 0] ^ X[:, 1]
    model = ELMClassifier(penalty=penalty, random_state=0).fit(X, xor ^ (rng.random(400) < 0.1))
    assert model.path_.method == "gcv"
    assert model.score(X, xor) == 1
    assert_allclose(model.predict_proba(X).max(axis=1), 0.9, atol=0.05)
    categories = np.eye(20)[rng.integers(20, size=600)]
    y = categories @ rng.normal(size=20) + 0.1 * rng.normal(size=600)
    assert (
        ELMRegressor(penalty=penalty, random_state=0).fit(categories, y).score(categories, y) > 0.95
    )


def test_gcv_follows_its_formula(rng):
    H = rng.integers(2, size=(300, 3)).astype(float)
    y = H[:, 0] + rng.integers(2, size=300)
    path = ReadoutRegressor(penalty="ridge", alpha=[1, 100]).fit(H, y).path_
    for alpha, score in zip(path.alphas, path.scores, strict=True):
        hat = centred(H) @ reference.tikhonov(centred(H), np.eye(300), alpha) + 1 / 300
        assert -score == pytest.approx(np.mean((y - hat @ y) ** 2) / (1 - np.trace(hat) / 300) ** 2)


def test_the_search_goes_past_a_plateau(rng):
    x = rng.uniform(-1, 1, (3000, 1))
    y = 3 * x[:, 0] + 0.3 * np.sin(9 * x[:, 0])
    model = ELMRegressor(random_state=0).fit(x, y + 0.02 * rng.normal(size=3000))
    assert np.std(model.predict(x) - y) < 0.01


@pytest.mark.parametrize("penalty", ["nuclear", "ridge", "rank"])
def test_a_hold_out_in_a_subspace_chooses_about_as_well_as_the_truth(rng, penalty):
    scales = 1 / np.arange(1, 1251) ** 0.7
    W = rng.normal(size=(1250, 2))
    H = rng.normal(size=(4200, 1250)) * scales
    T = H @ W + rng.normal(size=(4200, 2))
    model = ReadoutRegressor(penalty=penalty).fit(H, T)
    assert model.path_.method == "hold-out"
    # Ridge with alpha = 1 is the Bayes estimate.
    best = ReadoutRegressor(penalty="ridge", alpha=1).fit(H, T)
    errors = [2 + np.sum(((fit.coef_ - W.T) * scales) ** 2) for fit in (model, best)]
    assert errors[0] < 1.01 * errors[1]


def test_low_rank_beats_ridge_on_a_low_rank_signal(rng):
    H = rng.normal(size=(2300, 40))
    signal = H @ rng.normal(size=(40, 3)) @ rng.normal(size=(3, 100)) / 11
    T = signal + rng.normal(size=signal.shape)
    models = {
        name: ReadoutRegressor(penalty=name).fit(H[:300], T[:300])
        for name in ("ridge", "nuclear", "rank")
    }
    errors = {
        name: np.mean((model.predict(H[300:]) - signal[300:]) ** 2)
        for name, model in models.items()
    }
    assert models["rank"].rank_ == 3
    assert errors["rank"] < errors["nuclear"] < 0.6 * errors["ridge"]


@pytest.mark.parametrize("penalty", ["nuclear", "ridge"])
def test_the_lcurve_finds_the_corner_of_an_ill_posed_problem(rng, penalty):
    grid = np.linspace(0, 1, 120)
    blur = np.exp(-(((grid[:, None] - grid[::2]) / 0.08) ** 2))
    truth = np.column_stack([np.sin(np.pi * grid[::2]) ** 2, np.sin(2 * np.pi * grid[::2])])
    T = blur @ truth + 0.02 * rng.normal(size=(120, 2))
    model = ReadoutRegressor(penalty=penalty, alpha="lcurve", fit_intercept=False).fit(blur, T)
    assert model.path_.method == "lcurve"
    assert np.linalg.norm(model.coef_.T - truth) < 0.1 * np.linalg.norm(truth)
    assert model.path_.nuclear_norms[-1] > 10 * model.singular_values_.sum()


def test_an_lcurve_without_a_corner_warns_and_falls_back():
    H, T = make_problem("wide")
    T /= T.std(axis=0)
    with pytest.warns(UserWarning, match="no corner"):
        model = ReadoutRegressor(alpha="lcurve").fit(H, T)
    assert model.alpha_ == pytest.approx(ReadoutRegressor().fit(H, T).alpha_, rel=1e-12)


def test_groups_are_held_out_together(rng):
    groups = np.arange(600) // 20
    X = rng.normal(size=(30, 8))[groups] + 0.01 * rng.normal(size=(600, 8))
    y = rng.normal(size=30)[groups]
    model = ELMRegressor(100, random_state=0)
    assert -clone(model).fit(X, y).path_.scores.max() < 0.01
    assert -model.fit(X, y, groups=groups).path_.scores.max() > 0.5 * y.var()
