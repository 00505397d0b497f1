"""A fit on tensors, with alpha chosen, against a fixed ridge written by hand in PyTorch."""

import argparse
import os
from collections.abc import Callable
from functools import partial

os.environ["SCIPY_ARRAY_API"] = "1"  # which scikit-learn's switch needs before SciPy is imported

import sklearn
import torch

from benchmarks.report import print_machine, print_table
from benchmarks.speed.measure import interleave
from randnet import ELMClassifier

Tensor = torch.Tensor


def by_hand(X: Tensor, y: Tensor, width: int) -> Callable[[Tensor], Tensor]:
    weights = X.new_empty(X.shape[1], width).normal_(std=0.7 / X.shape[1] ** 0.5)
    bias, G, C = (
        X.new_empty(width).normal_(std=0.5),
        X.new_zeros(width, width),
        X.new_zeros(width, 10),
    )
    for rows, classes in zip(X.split(16_384), y.split(16_384), strict=True):
        H = torch.addmm(bias, rows, weights).tanh_()
        G.addmm_(H.T, H)
        C.addmm_(H.T, torch.nn.functional.one_hot(classes, 10).float())
    G.diagonal().add_(2e-4 * len(X))
    W = torch.cholesky_solve(C, torch.linalg.cholesky(G))
    W.sum().item()  # waits for the device
    return lambda rows: (torch.addmm(bias, rows, weights).tanh_() @ W).argmax(1)


def by_randnet(X: Tensor, y: Tensor, width: int) -> Callable[[Tensor], Tensor]:
    return ELMClassifier(width, random_state=0).fit(X, y).predict


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--width", type=int, default=8000)
    parser.add_argument("--device", default="cuda")
    options = parser.parse_args()
    print_machine()
    sklearn.set_config(array_api_dispatch=True)
    torch.manual_seed(0)
    X = torch.randn(options.rows + 20_000, 768, device=options.device)
    y = ((X @ X.new_empty(768, 16).normal_() / 25).tanh() @ X.new_empty(16, 10).normal_()).argmax(1)
    (X, test_X), (y, test_y) = X.split([options.rows, 20_000]), y.split([options.rows, 20_000])
    fits = {fit.__name__: partial(fit, X, y, options.width) for fit in (by_hand, by_randnet)}
    timings = interleave(fits, rounds=3)
    print_table(
        ["", "Seconds", "Times as fast", "Accuracy, %"],
        [
            [
                name,
                f"{timing.median:.2f}",
                f"{timing.speedup_over(timings['by_hand']):.2f}",
                f"{100 * (timing.result(test_X) == test_y).float().mean():.2f}",
            ]
            for name, timing in timings.items()
        ],
    )


if __name__ == "__main__":
    main()
