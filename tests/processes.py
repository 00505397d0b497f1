"""Runs a script in a new Python."""

import os
import subprocess
import sys
import textwrap


def run(script, **environment):
    command = [sys.executable, "-c", textwrap.dedent(script)]
    return subprocess.run(
        command, env=os.environ | environment, capture_output=True, text=True, timeout=300
    )


def succeeds(script, **environment):
    result = run(script, **environment)
    assert result.returncode == 0, result.stderr
    return result.stdout
