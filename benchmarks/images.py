"""The image layer at its defaults on raw pixels, timed beside NumPy's ridge on the tall job."""

import argparse
import gzip
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.data import Arrays, add_data_option, load_mnist
from benchmarks.report import print_machine, print_table
from benchmarks.speed.jobs import load_job
from benchmarks.speed.measure import interleave
from benchmarks.speed.peers import by_numpy
from randnet import ELMClassifier

SEEDS = (0, 1, 2)
TRAINING = 60_000


def load_fashion(folder: Path) -> Arrays:
    def read(name: str, header: int) -> np.ndarray:
        files = (folder / f"{part}-{name}-ubyte.gz" for part in ("train", "t10k"))
        return np.frombuffer(
            b"".join(gzip.decompress(f.read_bytes())[header:] for f in files), "u1"
        )

    return read("images-idx3", 16), read("labels-idx1", 8)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_option(parser)
    parser.add_argument("--fashion", type=Path, default=Path("/usr/share/datasets/fashion-mnist"))
    options = parser.parse_args()
    print_machine()
    tall = load_job("tall", options.data)
    ridge = partial(by_numpy, tall.network(), tall.X, tall.T, np.float32)
    rows = []
    sets = {"MNIST": load_mnist(options.data), "Fashion-MNIST": load_fashion(options.fashion)}
    for name, (pixels, y) in sets.items():
        X, scores, costs = pixels.reshape(-1, 28, 28), [], []
        for seed in SEEDS:
            model = ELMClassifier(layer="image", random_state=seed)
            fit = partial(model.fit, X[:TRAINING], y[:TRAINING])
            theirs, ours = interleave({"NumPy": ridge, "randnet": fit}, 1).values()
            scores.append(f"{100 * model.score(X[TRAINING:], y[TRAINING:]):.2f}")
            costs.append((ours.median, ours.median / theirs.median, ours.megabytes))
        seconds, ratio, megabytes = np.median(costs, axis=0)
        rows.append([name, ", ".join(scores), f"{seconds:.1f}", f"{ratio:.1f}", f"{megabytes:.0f}"])
    print_table(["", "Test accuracy, %", "Fit, s", "Against NumPy's time", "Memory, MB"], rows)


if __name__ == "__main__":
    main()
