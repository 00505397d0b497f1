"""Measure the manual's figures again, and rewrite their tables. Run nothing else meanwhile."""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path

from benchmarks import pages
from benchmarks.data import add_data_option
from benchmarks.parts import PARTS, Part

ROOT = Path(__file__).resolve().parents[1]


def measure(part: Part, data: Path, docs: Path) -> str:
    """In a process of its own, since libraries read their environment once, at import."""
    script, *arguments = (word.format(data=data, docs=docs) for word in part.command.split())
    environment = os.environ | part.environment
    paths = (source.get("PYTHONPATH") for source in (part.environment, os.environ))
    environment["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    command = [sys.executable, "-m", f"benchmarks.{script}", *arguments]
    return subprocess.check_output(command, cwd=ROOT, env=environment, text=True)


def main(arguments: list[str] | None = None) -> None:
    usual = [name for name, part in PARTS.items() if not part.only_by_name]
    others = ", ".join(name for name in PARTS if name not in usual)
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "parts", nargs="*", help=f"by default {', '.join(usual)}; {others} run only if named"
    )
    parser.add_argument("--docs", type=Path, default=ROOT / "docs", help="the pages to rewrite")
    add_data_option(parser)
    options = parser.parse_args(arguments)
    names, data, docs = options.parts or usual, options.data.resolve(), options.docs.resolve()
    if unknown := set(names) - set(PARTS):
        parser.error(f"unknown parts: {sorted(unknown)}; --help lists them all")
    if any("{data}" in PARTS[name].command for name in names) and not data.is_dir():
        parser.error(f"there is no folder {data}; name the one with the data sets by --data")
    try:
        page_names = [pages.page_of(name, docs).name for name in names]
    except ValueError as error:
        parser.error(str(error))

    failed = []
    for name, page_name in zip(names, page_names, strict=True):
        print(f"== {name}, for {page_name}", flush=True)
        start = time.perf_counter()
        try:
            print(printed := measure(PARTS[name], data, docs))
            pages.rewrite(name, printed, docs)
        except (subprocess.CalledProcessError, ValueError) as error:
            print(error, file=sys.stderr)
            failed.append(name)
        print(f"== {name} took {time.perf_counter() - start:.0f} s", flush=True)
    print("Check README.md's figures, and the remarks under the tables, against the new tables.")
    if failed:
        sys.exit(f"These parts failed, and keep their earlier tables: {' '.join(failed)}")


if __name__ == "__main__":
    main()
