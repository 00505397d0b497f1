import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.integrate import solve_bvp, solve_ivp
from sklearn.exceptions import ConvergenceWarning

from randnet import load, save, solve_equations

T, NEW = np.linspace(0, 1, 400), np.random.default_rng(1).random(50)
SQUARE, NEW_SQUARE = np.split(np.random.default_rng(0).random((1100, 2)), [1000])
EDGE = np.where(np.arange(300)[:, None] % 2 == [0, 1], SQUARE[:300].round(), SQUARE[:300])


def solved(*conditions, **options):
    return solve_equations(conditions, random_state=0, **options)


def distance(found, exact):
    return np.linalg.norm(found - exact) / np.linalg.norm(exact)


def bump(x):
    return np.exp(x[:, 0]) * np.sin(3 * x[:, 1])


@pytest.mark.parametrize("size", [1, 1e-9, 1e9])
def test_poisson_in_any_units(size):
    model = solved(
        (SQUARE * size, lambda x, u: (u(0, 0) + u(1, 1)) * size**2 + 8 * size * bump(x / size)),
        (EDGE * size, lambda x, u: u() - size * bump(x / size)),
    )
    assert distance(model.predict(NEW_SQUARE * size), size * bump(NEW_SQUARE)) < 1e-12
    assert distance(model.derivative(NEW_SQUARE * size, 0), bump(NEW_SQUARE)) < 1e-10
    assert model.residual_ < 1e-10


def test_values_alone_and_what_is_stored(tmp_path):
    values = bump(SQUARE)
    model = solved((SQUARE, lambda x, u: u() - values))
    assert distance(model.predict(NEW_SQUARE), bump(NEW_SQUARE)) < 1e-12
    save(model, tmp_path / "m")
    for copy in load(tmp_path / "m"), pickle.loads(pickle.dumps(model)):
        assert_array_equal(copy.predict(SQUARE), model.predict(SQUARE))
        assert copy.residual_ == model.residual_
    assert model.fit(SQUARE, values).residual_ is None


@pytest.mark.parametrize(
    ("equation", "start", "exact"),
    [
        (
            lambda t, u: u(0) - 6 * u() * (1 - u() / 500),
            20,
            lambda t: 500 / (1 + 24 * np.exp(-6 * t)),
        ),
        (lambda t, u: u(0) - 1 / u(), 1, lambda t: np.sqrt(1 + 2 * t)),
        (lambda t, u: u(0) + np.sqrt(u()), 4, lambda t: (2 - t / 2) ** 2),
        (lambda t, u: u(0) + u() * np.abs(u()), -3, lambda t: -3 / (1 + 3 * t)),
        (lambda t, u: u(0) - np.exp(-u()), 0, np.log1p),
    ],
)
def test_nonlinear_equations_far_from_zero(equation, start, exact):
    model = solved((T, equation), (0, lambda t, u: u() - start))
    assert distance(model.predict(NEW[:, None]), exact(NEW)) < 1e-9


def test_a_beam_has_the_fourth_order():
    model = solved((T, lambda x, u: u(0, 0, 0, 0) - 24), ([0, 1], lambda x, u: [u(), u(0)]))
    assert distance(model.predict(NEW[:, None]), (NEW * (1 - NEW)) ** 2) < 1e-10


def test_bratu_against_scipy():
    model = solved((T, lambda x, u: u(0, 0) + 3 * np.exp(u())), ([0, 1], lambda x, u: u()))
    other = solve_bvp(
        lambda x, y: [y[1], -3 * np.exp(y[0])],
        lambda a, b: [a[0], b[0]],
        T,
        np.zeros((2, 400)),
        tol=1e-8,
        max_nodes=10_000,
    )
    assert other.success
    assert distance(model.predict(NEW[:, None]), other.sol(NEW)[0]) < 1e-8


def test_predators_and_prey_against_scipy():
    def rates(prey, hunters):
        return np.array([prey * (1.5 - hunters), hunters * (prey - 2)])

    model = solved(
        (4 * T, lambda t, u: u(0) - rates(*u().T).T), (0, lambda t, u: u() - [3, 1]), n_outputs=2
    )
    other = solve_ivp(
        lambda t, y: rates(*y), (0, 4), [3, 1], "DOP853", 4 * T, rtol=1e-12, atol=1e-12
    )
    assert_allclose(model.predict(4 * T[:, None]), other.y.T, atol=1e-7)


@pytest.mark.parametrize(
    "conditions",
    [
        [(T, lambda x, u: u() - (x[:, 0] > 0.5))],
        [(T, lambda x, u: u(0) - 1), ([0, 1], lambda x, u: u() - 1)],
        [(T, lambda x, u: u(0, 0) + 9 * np.exp(u())), ([0, 1], lambda x, u: u())],
    ],
)
def test_a_shock_or_no_solution_warns(conditions):
    with pytest.warns(ConvergenceWarning, match="residual"):
        assert solved(*conditions).residual_ > 1e-3


@pytest.mark.parametrize(
    ("conditions", "message"),
    [
        ([], "must have 12 points"),
        ([T], "must be a pair"),
        ([(T, lambda x, u: x[:, 0])], "never calls u"),
        ([(T, lambda x, u: u() - x)], r"write x\[:, 0\]"),
        ([(T, lambda x, u: u(x))], r"write u\(\)"),
        ([(T, lambda x, u: u(1))], "from 0 to 0"),
        ([(T, lambda x, u: u() - 1 / x[:, 0])], "Condition 0 gives NaN or infinity"),
        ([(SQUARE, lambda x, u: u(0)), ([0, 0], lambda x, u: u())], "One point is"),
        ([(T + np.nan, lambda x, u: u())], "NaN"),
    ],
)
def test_refusals(conditions, message):
    with pytest.raises(ValueError, match=message):
        solved(*conditions)
