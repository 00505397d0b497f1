import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LassoLars
from sklearn.preprocessing import normalize

from optional import optional
from randnet import SRCClassifier
from randnet.reference.rivals import lasso_code, src_residuals

cp = optional("cvxpy")


def correlated(rows, columns, seed=0):
    """A common component makes atoms leave the path as well as enter it."""
    rng = np.random.default_rng(seed)
    return rng.normal(size=(rows + 8, columns)) + 1, np.arange(rows) % 4


@pytest.mark.parametrize("alpha", [0.3, 1e-2, 1e-5])
@pytest.mark.parametrize(("rows", "columns"), [(80, 20), (20, 50), (300, 3)])
def test_equals_the_numpy_twin(rows, columns, alpha):
    X, y = correlated(rows, columns)
    model = SRCClassifier(alpha).fit(X[:rows], y)
    expected = src_residuals(X[:rows], y, X[rows:], alpha)
    assert_allclose(-model.decision_function(X[rows:]), expected, atol=1e-8)


@pytest.mark.parametrize("alpha", [0.1, 1e-3])
def test_codes_equal_those_of_lars(alpha):
    X, y = correlated(80, 30)
    D, tests = normalize(X[:80]), normalize(X[80:])
    codes = LassoLars(alpha / 30, fit_intercept=False).fit(D.T, tests.T).coef_
    assert_allclose([lasso_code(D, x, alpha) for x in tests], codes, atol=1e-8)
    expected = [np.linalg.norm(tests - (codes * (y == k)) @ D, axis=1) for k in range(4)]
    scores = SRCClassifier(alpha).fit(X[:80], y).decision_function(X[80:])
    assert_allclose(-scores.T, expected, atol=1e-8)


def test_ties_copies_and_dependent_rows_reach_the_residual_of_cvxpy():
    # The code is not unique here, but its residual is, and one class has every nonzero row.
    corners = np.array(list(itertools.product([0.0, 1.0], repeat=5)))
    chosen = corners[np.random.default_rng(0).integers(1, 32, size=20)]
    train = np.vstack([np.zeros((2, 5)), chosen, -3 * chosen[:5]])
    scores = SRCClassifier(0.05).fit(train, np.minimum(np.arange(27), 2)).decision_function(corners)
    x, code = cp.Parameter(5), cp.Variable(27)
    residual = x - code @ normalize(train)
    problem = cp.Problem(cp.Minimize(cp.sum_squares(residual) / 2 + 0.05 * cp.norm1(code)))
    for row, score in zip(normalize(corners), scores[:, 2], strict=True):
        x.value = row
        problem.solve(cp.CLARABEL, tol_gap_abs=1e-12, tol_gap_rel=1e-12)
        assert -score == pytest.approx(np.linalg.norm(residual.value), abs=1e-5)


def test_one_row_gets_the_scores_that_it_gets_among_many():
    X, y = correlated(500, 20)
    model = SRCClassifier().fit(X[:500], y)
    assert_allclose(model.decision_function(X[-1:]), model.decision_function(X)[-1:], atol=1e-10)


def test_finds_the_subspace_of_a_row_at_any_scale():
    rng = np.random.default_rng(0)
    y = np.arange(120) % 2
    X = np.einsum("nk,nkd->nd", rng.normal(size=(120, 4)), rng.normal(size=(2, 4, 30))[y])
    names = np.array(["no", "yes"])[y]
    scales = np.logspace(-200, 90, 60)[:, None]
    model = SRCClassifier().fit(sparse.csr_array(scales * X[:60]), names[:60])
    for scale in (1e-200, 1e200):
        assert_array_equal(model.predict(scale * X[60:]), names[60:])
    assert_array_equal(model.decision_function(X[60:]) > 0, y[60:])


def test_warns_when_the_steps_run_out():
    X, y = correlated(40, 20)
    with pytest.warns(ConvergenceWarning, match="8 rows stopped after 2 steps"):
        SRCClassifier(max_iter=2).fit(X[:40], y).predict(X[40:])


def test_refuses_a_dictionary_that_memory_cannot_hold(monkeypatch):
    monkeypatch.setattr("randnet._runtime.memory.available_memory", lambda: 10**7)
    with pytest.raises(MemoryError, match="dense dictionary of 3,000 x 3,000"):
        SRCClassifier().fit(sparse.eye_array(3000, format="csr"), np.arange(3000) % 2)
