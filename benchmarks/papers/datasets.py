"""The data: from the named folder, or else from OpenML; in quick mode, scikit-learn's own."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter
from sklearn import datasets

from benchmarks.data import REGRESSION_SETS, Arrays, load_mnist, load_uci, uci_names
from benchmarks.papers.run import MissingDataError, Run

# Version 1 of each. OpenML's liver and delta-ailerons have other targets than the papers'.
_OPENML_NAMES = {
    "segmentation": "segment",
    "german": "credit-g",
    "australian": "Australian",
    "lymphography": "lymph",
    "satellite": "satimage",
    "machine-cpu": "machine_cpu",
    "housing": "boston",
    "liver": None,
    "delta-ailerons": None,
}
_BUNDLED = {
    "iris": datasets.load_iris,
    "wine": datasets.load_wine,
    "progression": datasets.load_diabetes,
}


def is_regression(name: str) -> bool:
    return name in (*REGRESSION_SETS, "progression")


def _fetch(name: str | None) -> Arrays:
    import pandas as pd

    if name is None:
        raise MissingDataError("it is not in the data folder, and OpenML lacks it")
    try:
        X, y = datasets.fetch_openml(name, version=1, return_X_y=True, as_frame=True)
    except (OSError, ValueError) as error:
        raise MissingDataError(f"it is not in the data folder, and OpenML said: {error}") from error
    return pd.get_dummies(X).to_numpy(dtype=np.float64), y.to_numpy()


@cache
def table(run: Run, name: str) -> Arrays:
    """Raw inputs, with text columns one-hot encoded."""
    if run.quick:
        return _BUNDLED[name](return_X_y=True)
    if name in uci_names(run.data):
        return load_uci(run.data, name)
    X, y = _fetch(_OPENML_NAMES.get(name, name))
    return X, y.astype(np.float64) if is_regression(name) else y


def _bundled_digits() -> Arrays:
    digits = datasets.load_digits()
    return (digits.images * (255 / 16)).round().astype(np.uint8), digits.target


def _image_file(run: Run, name: str) -> dict[str, NDArray[Any]]:
    path = run.data / "images" / name
    if not path.exists():
        raise MissingDataError(f"there is no {path}, and OpenML lacks it")
    with np.load(path) as file:
        return dict(file)


def digits(run: Run) -> Arrays:
    """Square images of bytes."""
    if run.quick:
        return _bundled_digits()
    X, y = load_mnist(run.data) if (run.data / "images/mnist.npz").exists() else _fetch("mnist_784")
    return X.astype(np.uint8).reshape(-1, 28, 28), y


def faces(run: Run) -> Arrays:
    if run.quick:
        X, y = _bundled_digits()
        return X[:500], y[:500]
    file = _image_file(run, "yaleb.npz")
    return file["X"], file["y"]


def photographs(run: Run) -> NDArray[np.uint8]:
    if not run.quick:
        return _image_file(run, "backgrounds.npz")["X"]
    noise = np.random.default_rng(0).normal(128, 250, (4, 64, 64))
    return gaussian_filter(noise, (0, 2, 2)).clip(0, 255).astype(np.uint8)
