"""Reads the benchmark data sets from a folder that the user names."""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

DEFAULT_FOLDER = Path(__file__).resolve().parents[2] / "shared" / "data"
REGRESSION_SETS = ("abalone", "delta-ailerons", "housing", "machine-cpu")

Arrays = tuple[NDArray[Any], NDArray[Any]]


def add_data_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--data", type=Path, default=DEFAULT_FOLDER, help="see docs/performance.md")


def uci_names(folder: Path) -> list[str]:
    return sorted(path.name.split(".")[0] for path in (folder / "uci").glob("*.csv*"))


def load_uci(folder: Path, name: str) -> Arrays:
    """Raw inputs, with text columns one-hot encoded, and the `target` column."""
    import pandas as pd

    table = pd.read_csv(next((folder / "uci").glob(f"{name}.csv*")))
    targets = table.pop("target").to_numpy()
    return pd.get_dummies(table).to_numpy(dtype=np.float64), targets


def load_mnist(folder: Path) -> Arrays:
    """70,000 rows of 784 bytes; the first 60,000 are the training set."""
    with np.load(folder / "images" / "mnist.npz") as file:
        return file["X"].reshape(-1, 784), file["y"]
