"""Measure the accuracy of randnet's defaults."""

import argparse

from benchmarks.accuracy import images, outputs, tables
from benchmarks.data import add_data_option
from benchmarks.report import print_machine


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "part", nargs="?", choices=["tables", "images", "outputs"], help="by default all"
    )
    parser.add_argument("--width", type=int, default=1000, help="of the layer in the outputs part")
    add_data_option(parser)
    options = parser.parse_args()
    print_machine()
    if options.part in (None, "tables"):
        tables.run(options.data)
    if options.part in (None, "images"):
        images.run(options.data)
    if options.part in (None, "outputs"):
        outputs.run(options.data, options.width)


if __name__ == "__main__":
    main()
