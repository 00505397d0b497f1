"""Runs a script in a new Python."""

import os
import subprocess
import sys
import textwrap

import pytest

needs_fork = pytest.mark.skipif(
    sys.platform != "linux", reason="Windows has no fork, and Apple's libraries do not survive one"
)


def run(script, **environment):
    command = [sys.executable, "-c", textwrap.dedent(script)]
    return subprocess.run(
        command, env=os.environ | environment, capture_output=True, text=True, timeout=300
    )


def succeeds(script, **environment):
    result = run(script, **environment)
    assert result.returncode == 0, result.stderr
    return result.stdout
