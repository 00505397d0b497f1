"""The options of a run, and its store of finished cells."""

import json
import re
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

NOT_RUN = "not run"
# Neither paper's equations have an intercept or a hidden bias, or scale the weights.
LITERAL_LAYER: dict[str, Any] = {"bias": False, "weight_scale": 1.0}
LITERAL_READOUT: dict[str, Any] = {"fit_intercept": False}


class MissingDataError(Exception):
    """A data set is neither in the folder nor on OpenML."""


@dataclass(frozen=True)
class Run:
    data: Path
    results: Path | None  # None keeps nothing
    quick: bool = False
    only: str = ""  # a regular expression for the cells that may be computed

    def cell(self, name: str, compute: Callable[[], dict[str, Any]]) -> dict[str, Any] | None:
        """The stored result, or else a new one; None if the cell is excluded or lacks its data."""
        path = None if self.results is None else self.results / f"{name}.json"
        if path is not None and path.exists():
            return json.loads(path.read_text())
        if not re.search(self.only, name):
            return None
        start = time.process_time()
        try:
            result = compute()
        except MissingDataError as error:
            print(f"{name}: {error}", file=sys.stderr)
            return None
        result["cpu_seconds"] = time.process_time() - start
        if path is not None:
            print(f"{name}: {result['cpu_seconds']:.1f} s of CPU", file=sys.stderr, flush=True)
            path.parent.mkdir(parents=True, exist_ok=True)
            unfinished = path.with_suffix(".part")  # so that an interrupt leaves no half a file
            unfinished.write_text(json.dumps(result))
            unfinished.replace(path)
        return result


def percent(correct: Any) -> float:
    return 100 * float(correct.mean())


def beside(measured: float | None, published: float | None = None, mark: str = "") -> str:
    """A table cell: the measured accuracy, and the published one in brackets."""
    text = NOT_RUN if measured is None else f"{measured:.2f}{mark}"
    return text if published is None else f"{text} [{published:.2f}]"
