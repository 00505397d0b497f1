"""A default fit does not depend on the container, on units, on the scale of the weights, or on the
order of the rows. The jobs are small enough for leave-one-out; folds follow the rows' hashes, which
change with their units."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse

from optional import optional
from randnet import ELMClassifier, ELMRegressor
from streams.problems import assert_close

pl = optional("polars")

KINDS = ["value", "values", "binary", "classes", "labels"]


class Job:
    def __init__(self, seed):
        self.random = random = np.random.default_rng(seed)
        self.kind, rows, columns = KINDS[seed % 5], random.choice([60, 300]), random.integers(2, 7)
        X = random.normal(size=(rows, columns))
        signal = np.tanh(X @ random.normal(size=(columns, 3))) + 0.3 * random.normal(size=(rows, 3))
        self.X = [X, X.round(), np.exp(X), np.where(random.random(X.shape) < 0.005, -9999, X)][
            seed % 4
        ]
        self.y = [signal[:, 0], signal, signal[:, 0] > 0, signal.argmax(axis=1), signal > 0][
            seed % 5
        ]
        self.weights = random.integers(1, 5, rows) if seed % 3 else np.ones(rows, int)
        self.settings = {
            "penalty": random.choice(["nuclear", "ridge"]),
            "direct_link": seed % 8 == 0,
        }
        self.expected = self.result()

    def result(self, X=None, y=None, weights=None, at=None):
        X, y = (self.X if X is None else X), (self.y if y is None else y)
        estimator = ELMRegressor if self.kind.startswith("value") else ELMClassifier
        model = estimator(40, random_state=0, **self.settings)
        model.fit(X, y, self.weights if weights is None else weights)
        return getattr(model, "predict_proba", model.predict)(X if at is None else at)

    def assert_same(self, found):
        assert_close(found, self.expected, 1e-5)


@pytest.fixture(params=range(40), scope="module")
def job(request):
    return Job(request.param)


def test_the_container(job):
    columns = {f"x{k}": column for k, column in enumerate(job.X.T)}
    tables = [kind(columns) for kind in (pd.DataFrame, pl.DataFrame, pa.table)]
    for X in [*tables, job.X.tolist(), job.X.astype(">f8", order="F"), sparse.csc_array(job.X)]:
        job.assert_same(job.result(X))


def test_the_units_of_the_columns(job):
    scales, shifts = (
        10 ** job.random.uniform(-6, 6, job.X.shape[1]),
        job.random.normal(0, 9, job.X.shape[1]),
    )
    job.assert_same(job.result((job.X + shifts) * scales))


@pytest.mark.parametrize("seed", [seed for seed in range(40) if seed % 5 < 2])
def test_the_units_of_the_targets(seed):
    job = Job(seed)
    scales = 10 ** job.random.uniform(-6, 6, job.y.shape[1:])
    job.assert_same(job.result(y=(job.y + 7) * scales) / scales - 7)


@pytest.mark.parametrize("scale", [1e-6, 5, 1e7 / 3])
def test_the_scale_of_the_weights(job, scale):
    job.assert_same(job.result(weights=scale * job.weights))


def test_the_order_of_the_rows_and_weights_as_repeats(job):
    rows = job.random.permutation(np.arange(len(job.X)).repeat(job.weights))
    job.assert_same(job.result(job.X[rows], job.y[rows], np.ones(len(rows)), at=job.X))
