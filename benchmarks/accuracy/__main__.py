"""Measure the accuracy of randnet's defaults."""

import argparse
from collections.abc import Callable
from pathlib import Path

from benchmarks.accuracy import (
    equations,
    forecasts,
    hard_tables,
    images,
    losses,
    many_series,
    networks,
    outputs,
    real_tables,
    tables,
)
from benchmarks.data import add_data_option
from benchmarks.report import print_machine

PARTS: dict[str, Callable[[Path], None]] = {
    "tables": tables.run,
    "networks": networks.run,
    "real": real_tables.run,
    "catboost": real_tables.run_catboost,
    "others": real_tables.run_others,
    "text": hard_tables.run_text,
    "made-up": lambda _: hard_tables.run_made_up(),
    "contributions": hard_tables.run_contributions,
    "million": lambda _: real_tables.run_million(),
    "digits": images.run,
    "outputs": outputs.run,
    "missing": outputs.run_with_missing_targets,
    "log-loss": losses.run_classes,
    "counts": losses.run_counts,
    "quantiles": losses.run_quantiles,
    "outliers": losses.run_outliers,
    "intervals": forecasts.coverage,
    "collections": many_series.run,
    "many-series": lambda _: many_series.run_many(),
    "forecasts": forecasts.forecasts,
    "equations": lambda _: equations.run(),
    "windows": forecasts.plain_windows,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=PARTS, help="by default all")
    add_data_option(parser)
    options = parser.parse_args()
    print_machine()
    for name in [options.part] if options.part else PARTS:
        PARTS[name](options.data)


if __name__ == "__main__":
    main()
