import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.exceptions import ConvergenceWarning

from optional import optional
from problems import SHAPES, centred, fit_core, make_problem, relative_error
from randnet import ELMClassifier, RandomLayer, ReadoutClassifier, ReadoutRegressor, reference

cp = optional("cvxpy")


def cvxpy_optimum(H, T, alpha=0.0, radius=None):
    W = cp.Variable((H.shape[1], T.shape[1]))
    loss = cp.sum_squares(centred(T) - centred(H) @ W)
    if radius is None:
        problem = cp.Problem(cp.Minimize(loss + alpha * cp.normNuc(W)))
    else:
        problem = cp.Problem(cp.Minimize(loss), [cp.normNuc(W) <= radius])
    return problem.solve(solver="CLARABEL")


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("share", [0.5, 0.01])
def test_objective_matches_cvxpy(core, shape, share):
    H, T = make_problem(shape)
    moments = reference.moments(H, T)
    alpha = share * moments.alpha_max
    best = cvxpy_optimum(H, T, alpha)
    for method in ("newton", "admm"):
        W = fit_core(core, H, T, alpha, method=method, max_iter=2000).solution.weights
        assert reference.objective(moments, W, alpha) == pytest.approx(best, rel=1e-6)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("precision", "tolerance"), [("float64", 1e-10), ("float32", 1e-4)])
def test_admm_matches_the_reference_iterate_by_iterate(core, shape, precision, tolerance):
    H, T = make_problem(shape)
    H /= 10  # slows the iteration down, so that the iterates differ
    moments = reference.moments(H, T)
    alpha = 0.002 * moments.alpha_max
    iterates = list(reference.admm(moments, alpha, mu=1.0, max_iter=25))
    assert relative_error(iterates[-1], iterates[5]) > 0.01
    for count, expected in enumerate(iterates, start=1):
        found = fit_core(
            core, H, T, alpha, method="admm", mu=1.0, max_iter=count, precision=precision
        ).solution
        assert_allclose(
            found.weights, expected, rtol=0, atol=tolerance * np.linalg.norm(iterates[-1])
        )
        assert found.duality_gap == pytest.approx(
            reference.duality_gap(moments, expected, alpha), abs=10 * tolerance
        )


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("outputs", [1, 4, 90])
@pytest.mark.parametrize("intercept", [True, False])
def test_newton_is_certified_by_the_reference(core, rng, shape, outputs, intercept):
    H, T = make_problem(shape, outputs)
    weights = rng.uniform(0.2, 2, len(H))
    moments = reference.moments(H, T, weights, fit_intercept=intercept)
    for alpha in moments.alpha_max * np.array([0.999, 0.3, 1e-2, 1e-4, 1e-6]):
        fit = fit_core(core, H, T, alpha, weights=weights, intercept=intercept)
        W = fit.solution.weights
        assert reference.duality_gap(moments, W, alpha) <= 1e-6
        assert fit.solution.rank_limit == np.linalg.matrix_rank(W)
        assert_allclose(fit.intercept, moments.intercept(W), atol=1e-10)


def test_a_warm_start_revives_dropped_directions(core):
    H, T = make_problem("tall", 6)
    moments = reference.moments(H, T)
    low_rank = fit_core(core, H, T, 0.9 * moments.alpha_max).solution
    found = fit_core(core, H, T, 1e-4 * moments.alpha_max, start=low_rank.weights).solution
    assert (low_rank.rank_limit, found.rank_limit) == (1, 6)
    assert reference.duality_gap(moments, found.weights, found.alpha) <= 1e-6


@pytest.mark.parametrize(("rows", "width"), [(1797, 1300), (760, 900)])
@pytest.mark.parametrize(("share", "tol"), [(0.3, 1e-6), (1e-3, 1e-6), (1e-5, 1e-6), (1e-2, 1e-11)])
def test_the_subspace_route_is_certified_by_the_reference(core, digits, rows, width, share, tol):
    H = RandomLayer(width, random_state=0).fit_transform(digits[0][:rows])
    T = np.eye(10)[digits[1][:rows]]
    moments = reference.moments(H, T)
    found = fit_core(core, H, T, share * moments.alpha_max, tol=tol).solution
    assert found.route == "subspace"
    W, alpha = found.weights, found.alpha
    floor = 16 * np.finfo(float).eps * (moments.energy + np.trace(moments.gram) * np.sum(W**2))
    assert reference.duality_gap(moments, W, alpha) <= tol + floor / reference.objective(
        moments, W, alpha
    )


@pytest.mark.parametrize("share", [0.9, 0.5, 0.1, 1e-2, 1e-3, 1e-4, 1e-5])
def test_digits_from_strong_to_weak_penalties(digits, share):
    layer = RandomLayer(640, random_state=0).fit(digits[0])
    moments = reference.moments(layer.transform(digits[0]), np.eye(10)[digits[1]])
    alpha = share * moments.alpha_max
    model = ELMClassifier(layer=layer, alpha=alpha, probability=False).fit(*digits)
    W = model.readout_.coef_.T
    assert model.dual_gap_ <= 1e-6
    assert reference.duality_gap(moments, W, alpha) <= 1e-6
    assert model.rank_ == np.linalg.matrix_rank(W)
    model.set_params(solver="admm", max_iter=2000).fit(*digits)
    by_admm = reference.objective(moments, model.readout_.coef_.T, alpha)
    assert by_admm == pytest.approx(reference.objective(moments, W, alpha), rel=1e-6)


def test_the_solution_is_zero_exactly_from_alpha_max():
    H, T = make_problem("tall")
    top = ReadoutRegressor(alpha=1).fit(H, T).alpha_max_
    assert top == pytest.approx(reference.moments(H, T).alpha_max)
    assert ReadoutRegressor(alpha=0.9999 * top).fit(H, T).rank_ == 1
    with pytest.warns(UserWarning, match="readout is zero"):
        model = ReadoutRegressor(alpha=top).fit(H, T)
    assert (model.rank_, model.n_iter_, model.coef_.any()) == (0, 1, False)
    assert_allclose(model.predict(H[:1])[0], T.mean(axis=0))


@pytest.mark.parametrize(
    ("settings", "advice"),
    [({"max_iter": 1}, "max_iter"), ({"solver": "admm", "mu": 1.0}, "mu='auto'")],
)
@pytest.mark.filterwarnings("ignore:The readout is zero")
def test_missing_tol_warns_and_names_the_setting(digits, settings, advice):
    with pytest.warns(ConvergenceWarning, match=advice):
        model = ReadoutClassifier(alpha=2000, probability=False, **settings).fit(*digits)
    assert model.dual_gap_ > 1e-6
    assert model.n_iter_ == model.max_iter


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("share", [0.02, 0.7])
def test_radius_matches_cvxpy(shape, share):
    H, T = make_problem(shape)
    radius = share * ReadoutRegressor(penalty=None).fit(H, T).singular_values_.sum()
    model = ReadoutRegressor(radius=radius).fit(H, T)
    assert radius * (1 - 1e-8) <= np.linalg.norm(model.coef_, "nuc") <= radius
    assert np.sum((T - model.predict(H)) ** 2) == pytest.approx(
        cvxpy_optimum(H, T, radius=radius), rel=1e-6
    )
    assert_allclose(ReadoutRegressor(alpha=model.alpha_).fit(H, T).coef_, model.coef_, atol=1e-8)


@pytest.mark.parametrize("shape", SHAPES)
def test_a_slack_radius_gives_least_squares(shape):
    H, T = make_problem(shape)
    model = ReadoutRegressor(radius=1e6).fit(H, T)
    assert model.alpha_ == 0
    assert_allclose(model.coef_.T, reference.pseudoinverse(centred(H), centred(T)), atol=1e-8)


def test_prediction_through_the_factors():
    H, T = make_problem("tall", 90)
    model = ReadoutRegressor(alpha=0.05 * reference.moments(H, T).alpha_max).fit(H, T)
    assert model._solution.right.shape == (2, 90)
    assert_allclose(model.predict(H), H @ model.coef_.T + model.intercept_, atol=1e-11)


@pytest.mark.parametrize("seed", range(5))
def test_a_weak_penalty_leaves_the_null_space_of_the_rows_empty(core, seed):
    rng = np.random.default_rng(seed)
    H, T = (np.tile(rng.random((15, columns)), (4, 1)) for columns in (30, 1))
    null_space = np.linalg.svd(centred(H))[2][14:]
    weights = fit_core(core, H, T, 1e-8).solution.weights
    assert np.linalg.norm(null_space @ weights) < 1e-12 * np.linalg.norm(weights)
