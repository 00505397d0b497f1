"""A folder outside the checkout for compilers, Pythons and logs, and commands that run in it."""

import os
import re
import shlex
import sys
import tomllib
from dataclasses import dataclass
from pathlib import Path
from subprocess import PIPE, STDOUT, CalledProcessError, Popen
from typing import Any

from tools.platforms.targets import LINUX, System, Target

ROOT = Path(__file__).resolve().parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
UV = (sys.executable, "-m", "uv")


@dataclass(frozen=True)
class Workshop:
    folder: Path
    name: str  # of the target, which has a folder and a log of its own

    @property
    def own(self) -> Path:
        return self.folder / self.name

    @property
    def log(self) -> Path:
        return self.folder / f"{self.name}.log"

    def run(self, *command: str | Path, cwd: Path | None = None, **variables: str | Path) -> str:
        """Returns what the command printed, which also goes to the log."""
        words, lines = [str(word) for word in command], []
        environment = os.environ | {name: str(value) for name, value in variables.items()}
        # Pipes, since under Wine Python cannot start with a Linux file as a standard stream.
        pipes: dict[str, Any] = {"stdin": PIPE, "stdout": PIPE, "stderr": STDOUT}
        with (
            self.log.open("ab", buffering=0) as log,
            Popen(words, cwd=cwd or self.folder, env=environment, **pipes) as process,
        ):
            log.write(f"$ {shlex.join(words)}\n".encode())
            for line in process.stdout or ():
                log.write(line)
                lines.append(line)
        if process.returncode != 0:
            raise CalledProcessError(process.returncode, words)
        return b"".join(lines).decode(errors="replace")

    def conda(self, prefix: Path, system: System, *packages: str) -> Path:
        if not (done := prefix / "complete").exists():
            create = ["micromamba", "create", "--yes", "--prefix", str(prefix)]
            source = ["--channel=conda-forge", f"--platform={system.conda}"]
            self.run(*create, *source, *packages, CONDA_OVERRIDE_OSX="13.0")
            done.touch()
        return prefix

    def python(self, target: Target, system: System = LINUX) -> Path:
        """The prefix of the target's version of Python, for this machine or another system."""
        package = "python-freethreading" if target.python.endswith("t") else "python"
        prefix = self.folder / "pythons" / f"{system.conda}-{target.python}"
        return self.conda(prefix, system, f"{package}={target.version}")

    def script(self, name: str, *command: str | Path) -> Path:
        """A command with its first arguments, for callers that take the name of one program."""
        path = self.own / name
        path.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, command))} "$@"\n')
        path.chmod(0o755)
        return path


def oldest(requirements: list[str]) -> list[str]:
    """Each package at the first lower bound that is given for it."""
    pins: dict[str, str] = {}
    for requirement in requirements:
        if bound := re.fullmatch(r"([\w-]+)(?:\[.*\])?[>=]=(.*)", requirement):
            pins.setdefault(bound[1], bound[2])
    return [f"{name}=={version}" for name, version in pins.items()]
