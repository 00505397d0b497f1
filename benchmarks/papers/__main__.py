"""Runs the papers' experiments. Finished cells are stored, so a run resumes where it stopped."""

import argparse
import re
from pathlib import Path

from benchmarks.data import add_data_option
from benchmarks.papers import leave_one_out, rubini, table1, table2, table3
from benchmarks.papers.run import Run
from benchmarks.report import print_machine

COMMANDS = {
    "leave-one-out": leave_one_out.main,
    "mnist": table3.mnist,
    "table1": table1.main,
    "table2": table2.main,
    "calibration": rubini.calibration,
    "draws": rubini.draws,
    "backpropagation": rubini.backpropagation,
    "local-search": rubini.local_search,
    "table3": table3.main,
}
_NO_CELL = re.compile("$^")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.papers", description=__doc__)
    parser.add_argument("tables", nargs="*", help=f"any of {', '.join(COMMANDS)}; by default, all")
    add_data_option(parser)
    parser.add_argument(
        "--results",
        type=Path,
        default=Path(__file__).parent / "results",
        help="where cells are stored; delete a cell's file to run it again",
    )
    parser.add_argument(
        "--quick", action="store_true", help="small jobs on scikit-learn's data; stores nothing"
    )
    which = parser.add_mutually_exclusive_group()
    which.add_argument("--only", default="", help="compute only cells that match this expression")
    which.add_argument("--stored", action="store_true", help="compute nothing")
    options = parser.parse_args()
    if unknown := [name for name in options.tables if name not in COMMANDS]:
        parser.error(f"there is no table {unknown[0]!r}; choose from {', '.join(COMMANDS)}")
    try:
        only = _NO_CELL if options.stored else re.compile(options.only)
    except re.error as error:
        parser.error(f"--only is not a regular expression: {error}")

    run = Run(options.data, None if options.quick else options.results, options.quick, only.pattern)
    print_machine()
    if run.quick:
        print("Quick mode checks the code. Its figures are not those of the papers' experiments.")
    print()
    for name in options.tables or COMMANDS:
        COMMANDS[name](run)


if __name__ == "__main__":
    main()
