"""Measure the accuracy of randnet's defaults."""

import argparse

from benchmarks.accuracy import forecasts, images, outputs, real_tables, tables
from benchmarks.data import add_data_option
from benchmarks.report import print_machine


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parts = ["tables", "real", "million", "images", "outputs", "forecasts"]
    parser.add_argument("part", nargs="?", choices=parts, help="by default all")
    parser.add_argument("--without", nargs="+", default=[], help="models to skip in the real part")
    parser.add_argument("--width", type=int, default=1000, help="of the layer in the outputs part")
    add_data_option(parser)
    options = parser.parse_args()
    print_machine()
    if options.part in (None, "tables"):
        tables.run(options.data)
    if options.part in (None, "real"):
        real_tables.run(options.data, options.without)
    if options.part in (None, "million"):
        real_tables.run_million()
    if options.part in (None, "images"):
        images.run(options.data)
    if options.part in (None, "outputs"):
        outputs.run(options.data, options.width)
    if options.part in (None, "forecasts"):
        forecasts.run(options.data)


if __name__ == "__main__":
    main()
