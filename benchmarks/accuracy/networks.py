"""The manual's recipes for other networks against the default, on the small tables."""

import re
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.model_selection import StratifiedKFold

from benchmarks.data import REGRESSION_SETS, load_uci, uci_names
from benchmarks.report import print_details, print_table
from randnet import ELMClassifier

_PAGE = Path(__file__).parents[2] / "docs/networks.md"


def recipes() -> dict[str, Callable[[Any, Any], Any]]:
    """The page's functions of X and y, by the headings that they stand under."""
    names: dict[str, Any] = {}
    found = {}
    for section in _PAGE.read_text("utf-8").split("\n## "):
        if code := re.search(r"```python\n(.*?def (\w+)\(X, y\).*?)```", section, re.DOTALL):
            exec(code[1], names)
            found[section.partition("\n")[0]] = names[code[2]]
    return found


def run(folder: Path) -> None:
    warnings.filterwarnings("ignore", "The least populated class")
    models = {"randnet's default": ELMClassifier(random_state=0).fit} | recipes()
    names = [name for name in uci_names(folder) if name not in REGRESSION_SETS]
    scores, seconds = np.zeros((len(names), len(models))), np.zeros(len(models))
    for row, name in enumerate(names):
        X, y = load_uci(folder, name)
        for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(X, y):
            for column, fit in enumerate(models.values()):
                start = time.process_time()
                scores[row, column] += 100 * fit(X[train], y[train]).score(X[test], y[test]) / 5
                seconds[column] += time.process_time() - start
    by_set = zip(names, scores, strict=True)
    print_details(["Set", *models], [[name, *(f"{s:.1f}" for s in row)] for name, row in by_set])
    print_table(
        [
            f"On {len(names)} sets",
            "Mean accuracy, %",
            "Sets ahead of the default",
            "Behind it",
            "CPU seconds in all",
        ],
        [
            [
                name,
                f"{own.mean():.1f}",
                *(str(np.sum(side * (own - scores[:, 0]) > 1e-9)) for side in (1, -1)),
                f"{spent:.0f}",
            ]
            for name, own, spent in zip(models, scores.T, seconds, strict=True)
        ],
    )
