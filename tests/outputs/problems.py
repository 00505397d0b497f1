"""Regressions with several targets, and a way to store a model and open it again."""

import pickle

import numpy as np

import randnet


def regression(rows=200, width=15, outputs=6, rank=None, noise=None, seed=0):
    """Correlated features. Unless `noise` is given, it grows from target to target."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, width)) @ (
        np.eye(width) + rng.normal(size=(width, width)) / width**0.5
    )
    W = rng.normal(size=(width, rank or outputs)) / width**0.5
    signal = X @ W @ rng.normal(size=(rank, outputs)) if rank else X @ W
    noise = np.logspace(-1, 1, outputs) if noise is None else noise
    return X + 1, signal + noise * rng.normal(size=signal.shape) + 5


def with_gaps(Y, share=0.3, seed=0):
    gaps = np.random.default_rng(seed).random(Y.shape) < share
    gaps[gaps.all(axis=1), 0] = False
    return np.where(gaps, np.nan, Y)


def stored_copies(model, folder):
    randnet.save(model, folder / "model", resumable=True)
    return randnet.load(folder / "model"), pickle.loads(pickle.dumps(model))
