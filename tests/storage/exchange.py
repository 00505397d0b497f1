"""Models that one system saves and the others carry on with.

`python -m storage.exchange NAME` writes them to a folder of that name in RANDNET_EXCHANGE.
"""

import os
import pickle
import sys
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.base import clone

import randnet
from randnet import ELMClassifier, ELMRegressor, ReadoutRegressor
from storage.helpers import outputs

# Whole numbers and exact operations, so that every system has the same rows to the last bit.
_whole = np.random.default_rng(0).integers(-1000, 1000, (400, 64))
NUMBERS = _whole / 700
VALUES = NUMBERS[:, 0] * NUMBERS[:, 1] + NUMBERS[:, 2] + NUMBERS[:, 3] / 8
CLASSES = np.array(["ant", "bee", "größe"])[np.digitize(VALUES, [-0.5, 0.5])]
TABLE = np.array(
    [
        [
            a / 700 if a % 9 else None,
            f"{b / 700:.25f}",
            f"{c}e-2",
            f"19{60 + abs(a) % 30}-0{1 + b % 9}-1{c % 10}T12:30:00.25",
            ["red", "größe", "\N{SNOWMAN}", "", "Red "][c // 500 + 2],
            f"shop {d % 40}",
            int(d) * 2**33,
        ]
        for a, b, c, d in _whole[:, :4].tolist()
    ],
    dtype=object,
)
SEEDED = {"random_state": 0, "alpha": 3.0}
CASES = {
    "automatic": (ELMClassifier(60, random_state=0), NUMBERS[:, :6], CLASSES),
    "wide": (ELMRegressor(600, weights="hadamard", **SEEDED), NUMBERS, VALUES),
    "float32": (ELMRegressor(60, precision="float32", **SEEDED), NUMBERS, VALUES),
    "int16": (ELMRegressor(60, precision="int16", **SEEDED), NUMBERS, VALUES),
    "int8": (ELMRegressor(60, precision="int8", **SEEDED), NUMBERS, VALUES),
    "sparse": (ReadoutRegressor(alpha=3.0), sparse.csr_array(NUMBERS * (_whole % 5 == 0)), VALUES),
    "table": (ELMClassifier(128, layer="table", **SEEDED), TABLE, CLASSES),
    "series": (ELMRegressor(128, layer="series", **SEEDED), NUMBERS.reshape(-1, 2, 32), VALUES),
    "image": (ELMRegressor(64, layer="image", **SEEDED), NUMBERS.reshape(-1, 8, 8), VALUES),
}


def begun(name):
    model, X, y = CASES[name]
    return clone(model).fit(X[:250], y[:250])


def results(name, model):
    """Before and after the stream goes on. Forgetting shows that the rows hash as they did."""
    _, X, y = CASES[name]
    found = {f"saved {method}": values for method, values in outputs(model, X[350:]).items()}
    model.partial_fit(X[250:350], y[250:350]).forget(X[:40], y[:40])
    return found | {f"resumed {key}": values for key, values in outputs(model, X[350:]).items()}


def write(folder):
    folder.mkdir(parents=True, exist_ok=True)
    for name in CASES:
        model = begun(name)
        randnet.save(model, folder / f"{name}.randnet", resumable=True)
        # NumPy 1.26 cannot read any array that NumPy 2 pickled with protocol 5.
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(model, protocol=4))
        np.savez(folder / f"{name}.npz", **results(name, model))


if __name__ == "__main__":
    write(Path(os.environ["RANDNET_EXCHANGE"], sys.argv[1]))
