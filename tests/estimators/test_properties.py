"""Whatever comes in, the result is finite or the error is clear."""

import os
import pickle
import re
import warnings
from collections import Counter

import numpy as np
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_equal
from scipy import sparse
from sklearn.base import is_classifier

from randnet import ELMClassifier, ELMRegressor, ReadoutClassifier, ReadoutRegressor

CLEAR = re.compile("too large|too small|overflowed|two classes|weights='pairs'|non-zero|no split")
MAGNITUDES = st.sampled_from([1, 1, 1, 1, 0, 1e-6, 1e9, 1e-45, 1e45, 1e-310, 1e300])
ALPHAS = st.sampled_from(["auto", "lcurve", 0, 1e-300, 1e-12, 0.1, 30, 1e300, [0, 0.1, 1]])

READOUTS = st.one_of(
    st.fixed_dictionaries({"alpha": ALPHAS}),
    st.fixed_dictionaries(
        {
            "alpha": ALPHAS,
            "solver": st.just("admm"),
            "mu": st.sampled_from(["auto", 1.0]),
            "max_iter": st.just(12),
        }
    ),
    st.fixed_dictionaries({"radius": st.sampled_from([0, 1e-9, 1, 1e9])}),
    st.fixed_dictionaries(
        {
            "penalty": st.just("ridge"),
            "alpha": ALPHAS,
            "solver": st.sampled_from(["auto", "cholesky", "svd"]),
        }
    ),
    st.fixed_dictionaries(
        {"penalty": st.just("rank"), "alpha": ALPHAS, "rank": st.sampled_from(["auto", 1, 50])}
    ),
    st.fixed_dictionaries({"penalty": st.none(), "solver": st.sampled_from(["auto", "cholesky"])}),
)
SHARED = st.fixed_dictionaries(
    {
        "fit_intercept": st.booleans(),
        "precision": st.sampled_from(["auto", "auto", "float32", "int16", "int8"]),
    }
)
LAYERS = st.none() | st.fixed_dictionaries(
    {
        "n_hidden": st.integers(1, 40),
        "activation": st.sampled_from(["tanh", "sigmoid", "relu", "sin"]),
        "weights": st.sampled_from(
            ["gaussian", "uniform", "sparse", "orthogonal", "hadamard", "pairs"]
        ),
        "weight_scale": st.sampled_from(["auto", "auto", 1e-9, 1e4]),
        "input_scaling": st.sampled_from(["auto", "standard", "global", "minmax", None]),
        "bias": st.booleans(),
        "direct_link": st.booleans(),
        "random_state": st.just(0),
    }
)


@st.composite
def jobs(draw):
    rng = np.random.default_rng(draw(st.integers(0, 99)))
    rows, inputs = (
        draw(st.sampled_from([1, 2, 3, 7, 30, 60, 530])),
        draw(st.sampled_from([1, 2, 9, 50])),
    )
    X = rng.normal(size=(rows, inputs))
    X = draw(st.sampled_from([X, X.round(), X[rng.integers(min(rows, 4), size=rows)]]))
    if draw(st.booleans()):
        X = X.astype(draw(st.sampled_from(["f4", "f2", "i2", "bool"])))
    else:
        X = X * draw(MAGNITUDES) + draw(st.sampled_from([0, 0, 1e8]))
        X = draw(st.sampled_from([np.asarray, sparse.csr_array, sparse.csc_array]))(X)
    if not sparse.issparse(X):
        X = draw(st.sampled_from([X, np.asfortranarray(X), X[::-1, ::-1]]))
    outputs, task = (
        draw(st.sampled_from([2, 3, 40])),
        draw(st.sampled_from(["classes", "labels", "value", "values"])),
    )
    if task in ("classes", "labels"):
        y = (
            rng.integers(outputs, size=rows)
            if task == "classes"
            else rng.random((rows, outputs)) < 0.3
        )
        elm, readout = ELMClassifier, ReadoutClassifier
    else:
        y = rng.normal(size=rows if task == "value" else (rows, outputs)) * draw(MAGNITUDES)
        elm, readout = ELMRegressor, ReadoutRegressor
    weights = draw(
        st.sampled_from(
            [
                None,
                None,
                rng.integers(3, size=rows),
                np.exp(20 * rng.normal(size=rows)),
                np.full(rows, 1e-30),
            ]
        )
    )
    parameters, layer = draw(READOUTS) | draw(SHARED), draw(LAYERS)
    return readout(**parameters) if layer is None else elm(**parameters, **layer), X, y, weights


def results_of(model, X):
    methods = [name for name in ("predict", "predict_proba") if hasattr(model, name)]
    return [model.alpha_, model.dual_gap_, *(getattr(model, name)(X) for name in methods)]


def is_ordinary(model, X, y, weights):
    """Nothing in it gives a reason to refuse it."""
    X = X.toarray() if sparse.issparse(X) else X.astype(float)
    values = [X] if is_classifier(model) else [X, y]
    return (
        weights is None
        and all(np.abs(part).max() < 1e3 and np.ptp(part, axis=0).max() > 0.1 for part in values)
        and getattr(model, "weights", None) != "pairs"
        and len(np.unique(y)) > 1
    )


def test_a_finite_result_or_a_clear_error():
    outcomes = Counter()

    @settings(
        max_examples=int(os.environ.get("RANDNET_EXAMPLES", "600")),
        derandomize=True,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
    )
    @given(jobs())
    def check(job):
        model, X, y, weights = job
        outcomes["ordinary"] += is_ordinary(*job)
        results, error = [], None
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            try:
                results = results_of(model.fit(X, y, sample_weight=weights), X)
            except ValueError as refusal:
                error = str(refusal)
        outcomes["refused" if error else "fitted"] += 1
        if error:
            assert CLEAR.search(error), error
            assert not is_ordinary(*job), error
            return
        assert all(np.isfinite(result).all() for result in results)
        assert_equal(results_of(pickle.loads(pickle.dumps(model)), X), results)

    check()
    assert outcomes["fitted"] > outcomes["refused"] > 0, outcomes
    assert 20 * outcomes["ordinary"] > outcomes["fitted"], outcomes
