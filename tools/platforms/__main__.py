"""Build wheels from the source archive, install each outside the checkout, and test it."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tools.platforms.build import build_sdist, build_wheel, unpack
from tools.platforms.check import Installation
from tools.platforms.targets import ON_REQUEST, TARGETS, Target
from tools.platforms.workshop import ROOT, Workshop

STAGES = ("compile", "build", "install", "test")


def attempt(shop: Workshop, stage: str, work: Callable[[], object]) -> bool:
    start = time.monotonic()
    try:
        outcome, passed = work() or "done", True
    except subprocess.CalledProcessError:
        ending = shop.log.read_text(encoding="utf-8", errors="replace").splitlines()[-40:]
        outcome, passed = "\n".join([f"FAILED; see {shop.log}", *ending]), False
    except RuntimeError as error:
        outcome, passed = f"FAILED: {error} See {shop.log}", False
    except FileNotFoundError as error:
        outcome, passed = f"FAILED: {error}. docs/installing.md lists what this needs.", False
    print(f"{shop.name}, {stage} ({time.monotonic() - start:.0f} s): {outcome}", flush=True)
    return passed


def prepare(shop: Workshop, target: Target, sdist: Path, last: str) -> bool:
    """Every stage up to `last`, but for the tests, which need the models of all the systems."""

    def build() -> str:
        unpack(shop, sdist)
        wheel = build_wheel(shop, target, optimised=last != "compile")
        if last != "compile":
            (kept := ROOT / "wheelhouse" / shop.name).mkdir(parents=True, exist_ok=True)
            shutil.copy(wheel, kept)
        return wheel.name

    def install() -> None:
        Installation(shop, target).install(next(shop.own.glob("wheel/*.whl")))

    shop.own.mkdir(parents=True, exist_ok=True)
    shop.log.write_text("")
    if not attempt(shop, "build", build):
        return False
    return last in STAGES[:2] or not target.can_run or attempt(shop, "install", install)


def main() -> int:
    targets = TARGETS | ON_REQUEST
    parser = argparse.ArgumentParser(prog="python -m tools.platforms", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"of {', '.join(targets)}")
    parser.add_argument(
        "--until", choices=STAGES, default="test", help="'compile' is a quick, unoptimised build"
    )
    parser.add_argument(
        "--folder", type=Path, default=Path(tempfile.gettempdir(), "randnet-wheels")
    )
    options = parser.parse_args()
    if unknown := set(options.names) - targets.keys():
        parser.error(f"there is no target {', '.join(sorted(unknown))}")

    folder = options.folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    shops = [Workshop(folder, name) for name in options.names or TARGETS]
    sdist = build_sdist(Workshop(folder, "sdist"))
    ready = [shop for shop in shops if prepare(shop, targets[shop.name], sdist, options.until)]
    tested = [shop for shop in ready if options.until == "test" and targets[shop.name].can_run]

    def test(shop: Workshop) -> bool:
        return attempt(shop, "test", Installation(shop, targets[shop.name]).test)

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        passed = list(pool.map(test, tested))
    return 0 if ready == shops and all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
