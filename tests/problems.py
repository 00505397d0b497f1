"""Test problems, and ways to put them to one build of the core."""

import numpy as np

from randnet import _runtime
from randnet._layers.layer import identity_map
from randnet._training.settings import Settings
from randnet._training.solve import plan_stream

SHAPES = ["tall", "wide", "deficient"]


def make_problem(shape, outputs=4, seed=0):
    """Correlated features with nonzero means, and noisy targets of rank 2."""
    rng = np.random.default_rng(seed)
    rows, width = (15, 24) if shape == "wide" else (70, 12)
    H = rng.normal(size=(rows, width)) @ (np.eye(width) + 0.3 * rng.normal(size=(width, width))) + 1
    if shape == "deficient":
        H[:, -3:] = H[:, :3]
    W = rng.normal(size=(width, 2)) @ rng.normal(size=(2, outputs))
    return H, H @ W + rng.normal(size=(rows, outputs)) + 5


def centred(A):
    return A - A.mean(axis=0)


def dataset(core, X, T, weights=None):
    column = None if weights is None else core.Rows(weights[:, None], "sample_weight")
    return core.Dataset(core.Rows(X), core.Rows(T, "y"), column)


def fit_core(
    core,
    H,
    T,
    alpha,
    penalty="nuclear",
    *,
    method="auto",
    precision="float64",
    mu=None,
    tol=1e-6,
    max_iter=200,
    intercept=True,
    weights=None,
    start=None,
):
    context, data = core.Context(2), dataset(core, H, T, weights)
    features = core.Features(identity_map(H.shape[1]), precision)
    moments = core.accumulate(context, features, data)
    request = Settings(
        penalty=None if penalty == "none" else penalty,
        alpha=alpha,
        solver=method,
        fit_intercept=intercept,
        mu=mu or "auto",
        tol=tol,
        max_iter=max_iter,
        probability=False,
    ).request
    sizes = len(H), T.shape[1], moments.weight, moments.held_rows, np.zeros(0)
    known = core.TrainingData(features.map, *sizes, None, None, data, [], None)
    plan = core.Plan(context, request, known, [precision])
    return core.fit_readout(context, plan, known, features, moments, start, None)


def held_out_rows(model):
    """The positions in its sample that the plan holds out, for each split."""
    training, core = model._training, _runtime.core
    planned = plan_stream(core.Context(1), training.settings, training.learned)
    return core.held_out_rows(planned.plan)


def dense_map(core, offset, scale, weights, bias, activation, direct_link=False):
    parts = {"offset": offset, "scale": scale, "weights": weights, "bias": bias}
    return core.FeatureMap("dense", parts | {"activation": activation, "direct_link": direct_link})


def make_layer(core, rng, inputs, units, activation="tanh", direct_link=False):
    return dense_map(
        core,
        rng.normal(size=inputs),
        rng.uniform(0.5, 1, inputs),
        rng.normal(size=(inputs, units)) / np.sqrt(inputs),
        rng.normal(size=units),
        activation,
        direct_link,
    )


def gram_of(core, moments):
    """G and C, however the moments are held."""
    arrays = core.as_sums(core.Context(1), moments).to_arrays()
    upper = np.zeros((moments.width, moments.width))
    upper[np.triu_indices(moments.width)] = arrays["gram"]
    return upper + np.triu(upper, 1).T, arrays["cross"]


def relative_error(actual, expected):
    return np.linalg.norm(actual - expected) / np.linalg.norm(expected)


def fastest_precision(core, *, bytes_too=True):
    if bytes_too and core.has_fast_int8():
        return "int8"
    return "int16" if core.has_fast_int16() else "float32"
