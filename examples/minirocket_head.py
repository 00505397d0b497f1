"""Puts ReadoutClassifier in place of RidgeClassifierCV as the head of aeon's MiniRocket.

Needs `pip install aeon`. The change is one argument, `estimator=`. To compare the heads alone, the
script then fits each on the same features, in a process of its own, and keeps the best of 3 times.
"""

import multiprocessing
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.linear_model import RidgeClassifierCV

from randnet import ReadoutClassifier

ALPHAS = np.logspace(-3, 3, 10)  # aeon's own
HEADS = {
    "RidgeClassifierCV": RidgeClassifierCV(alphas=ALPHAS),
    "ReadoutClassifier": ReadoutClassifier(penalty="ridge", alpha=ALPHAS, probability=False),
}


def resident_mebibytes(field: str) -> float:
    """From Linux, which also counts what compiled code allocates; NaN elsewhere."""
    status = Path("/proc/self/status")
    lines = status.read_text().splitlines() if status.exists() else []
    return next((int(line.split()[1]) / 1024 for line in lines if line.startswith(field)), np.nan)


def measure(name: str, X: Any, y: Any, X_test: Any, y_test: Any) -> str:
    head, times = HEADS[name], []
    if sys.platform == "linux":
        Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = resident_mebibytes("VmRSS")
    for _ in range(3):
        start = np.array([time.perf_counter(), time.process_time()])
        head.fit(X, y)
        times.append([time.perf_counter(), time.process_time()] - start)
        if len(times) == 1:
            memory = resident_mebibytes("VmHWM") - before
    accuracy = head.score(X_test, y_test)
    wall, cpu = np.min(times, axis=0)
    return f"{name}  {accuracy:8.4f}  {head.alpha_:7.3g}  {wall:6.3f}  {cpu:5.3f}  {memory:9.0f}"


def main() -> None:
    # Imported here, so that the measuring processes do not load it.
    from aeon.classification.convolution_based import MiniRocketClassifier
    from aeon.datasets import load_italy_power_demand

    series, y = load_italy_power_demand(split="train")
    test_series, y_test = load_italy_power_demand(split="test")
    model = MiniRocketClassifier(estimator=HEADS["ReadoutClassifier"], random_state=0)
    accuracy = model.fit(series, y).score(test_series, y_test)
    print(f"MiniRocket on ItalyPowerDemand: accuracy {accuracy:.4f}")

    features = model.pipeline_[:-1]
    small, large = (features.transform(series), y), (features.transform(test_series), y_test)
    # The training split has only 67 series, so the two are also swapped, to show a larger fit.
    for train, test in ((small, large), (large, small)):
        print(f"\nThe heads alone, on {len(train[0])} series x {train[0].shape[1]} features")
        print("head               accuracy    alpha  wall s  CPU s  extra MiB")
        for name in HEADS:
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                print(pool.submit(measure, name, *train, *test).result(), flush=True)


if __name__ == "__main__":
    main()
