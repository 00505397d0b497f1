"""What every benchmark prints: the machine, and Markdown tables."""

import platform
import sys
from collections.abc import Iterable, Sequence
from contextlib import redirect_stdout, suppress
from pathlib import Path

import randnet


def print_machine() -> None:
    name = platform.processor() or platform.machine()
    with suppress(OSError, KeyError):
        lines = Path("/proc/cpuinfo").read_text().splitlines()
        facts = {
            key.strip(): value.strip() for key, _, value in (line.partition(":") for line in lines)
        }
        name = f"{facts['model name']} (family {facts['cpu family']}, model {facts['model']})"
    print(f"{'CPU':>15}: {name}")
    randnet.show_config()


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print()
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |")
    print(flush=True)


def print_details(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A table for whoever runs the benchmark. The manual takes only those on standard output."""
    with redirect_stdout(sys.stderr):
        print_table(header, rows)
