import signal
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import load_digits, load_wine
from sklearn.utils.estimator_checks import parametrize_with_checks

from randnet import SparseELMClassifier, SRCClassifier
from randnet._runtime import core

MODELS = [
    SparseELMClassifier(32, random_state=0),
    SparseELMClassifier(32, kernel="linear", random_state=0),
    SRCClassifier(),
]


@parametrize_with_checks(MODELS)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("model", MODELS)
def test_threads_do_not_change_the_result(model):
    X, y = load_digits(return_X_y=True)
    fits = (clone(model).set_params(n_jobs=jobs).fit(X[:400], y[:400]) for jobs in (1, 2))
    assert_allclose(*(fit.decision_function(X[400:500]) for fit in fits), atol=1e-8)


@pytest.mark.parametrize("model", MODELS)
def test_a_refused_fit_leaves_the_model_as_it_was(model):
    X, y = load_wine(return_X_y=True)
    model = clone(model).fit(X, y)
    before = model.decision_function(X)
    for inputs, labels, cause in [
        (X[:, :3] * np.nan, y, "NaN"),
        (X[:, :3], 0 * y, "one class"),
        (X[:, :3], np.eye(3)[y], "one class a row"),
    ]:
        with pytest.raises(ValueError, match=cause):
            model.fit(inputs, labels)
    assert_array_equal(model.decision_function(X), before)


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [
        (SparseELMClassifier, "C", 0),
        (SparseELMClassifier, "kernel", "poly"),
        (SparseELMClassifier, "gamma", "auto"),
        (SparseELMClassifier, "tol", -1),
        (SparseELMClassifier, "cache_size", np.inf),
        (SparseELMClassifier, "precision", "int16"),
        (SparseELMClassifier, "activation", "step"),
        (SparseELMClassifier, "layer", 3),
        (SRCClassifier, "alpha", 0),
        (SRCClassifier, "alpha", 1),
        (SRCClassifier, "max_iter", 0.5),
        (SRCClassifier, "n_jobs", 0),
    ],
)
def test_a_bad_setting_is_named(kind, name, value):
    with pytest.raises(ValueError, match=f"^{name} must be"):
        kind(**{name: value}).fit(*load_wine(return_X_y=True))


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs an interval timer")
@pytest.mark.parametrize("routine", ["fit_hinge", "class_residuals"])
def test_an_interrupt_stops_the_core(routine, monkeypatch):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(4000, 200)), np.arange(4000) % 5
    original, results = getattr(core.rivals, routine), []

    def interrupted(*arguments, **options):
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.02)
        # No bytecode runs between the call and the append, so only the core can raise before it.
        results.extend(map(partial(original, **options), *([value] for value in arguments)))

    monkeypatch.setattr(core.rivals, routine, interrupted)
    model = SRCClassifier() if routine == "class_residuals" else SparseELMClassifier(C=1e3)
    previous = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            model.fit(X, y).predict(X)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)
    assert not results
    assert not hasattr(model, "layer_")
