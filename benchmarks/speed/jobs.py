"""The data and widths that are timed."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.data import load_mnist
from benchmarks.speed.peers import Array, Network
from randnet import ELMClassifier, RandomLayer


@dataclass
class Job:
    name: str
    X: Array
    y: Array
    X_test: Array
    y_test: Array
    width: int

    @cached_property
    def T(self) -> Array:
        return self.y if self.y.ndim == 2 else np.eye(self.y.max() + 1, dtype=np.float32)[self.y]

    def network(self, weights: str = "gaussian", activation: str = "tanh") -> Network:
        layer = RandomLayer(self.width, weights=weights, activation=activation, random_state=0)
        layer.fit(self.X)
        # Enough for a float32 Cholesky factorisation to succeed.
        return Network.like(layer, ridge=2e-4 * len(self.X))

    def alpha_max(self, weights: str = "gaussian") -> float:
        network, T = self.network(weights).astype(np.float32), self.T - self.T.mean(axis=0)
        blocks = range(0, len(T), 8192)
        C = sum(network.features(self.X[k : k + 8192]).T @ T[k : k + 8192] for k in blocks)
        return 2 * float(np.linalg.norm(C, 2))

    def fit(self, rows: int | None = None, **parameters: Any) -> ELMClassifier:
        """The whole of a user's call: checks, scaling, the draw, the moments and the solve."""
        model = ELMClassifier(self.width, random_state=0, probability=False)
        return model.set_params(**parameters).fit(self.X[:rows], self.y[:rows])


def gaussian_job(name: str, rows: int, inputs: int, width: int, scale: float) -> Job:
    """Ten classes from a small random network, with 20,000 more rows to test on."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((rows + 20_000, inputs), dtype=np.float32)
    teacher = [rng.standard_normal(shape, dtype=np.float32) for shape in ((inputs, 16), (16, 10))]
    y = np.argmax(np.tanh(X @ teacher[0] / scale) @ teacher[1], axis=1)
    return Job(name, X[:rows], y[:rows], X[rows:], y[rows:], width)


def load_job(name: str, folder: Path) -> Job:
    if name == "long":
        return gaussian_job(name, 1_000_000, 20, 1000, scale=4)
    if name == "dense":
        return gaussian_job(name, 60_000, 768, 2000, scale=25)
    if name in ("tall", "wide"):
        pixels, y = load_mnist(folder)
        X = pixels / np.float32(255)
        rows, width = (60_000, 2000) if name == "tall" else (10_000, 7840)
        return Job(name, X[:rows], y[:rows], X[60_000:], y[60_000:], width)
    with np.load(folder / "multioutput" / f"{name}.npz") as file:
        X, Y, rows = file["X"].astype(np.float32), file["Y"], int(file["n_train"])
    return Job(name, X[:rows], Y[:rows], X[rows:], Y[rows:], 2000)
