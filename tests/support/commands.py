"""Run commands as users do."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SHARED = ROOT.parent / "shared"
SPECTRALINE = [sys.executable, "-m", "spectraline"]


def spectraline(*arguments, status=0, **options):
    """Run a command, check its exit status and that it printed no traceback."""
    result = subprocess.run(
        [*SPECTRALINE, *map(str, arguments)], capture_output=True, text=True, **options
    )
    assert result.returncode == status, result.stderr
    assert "Traceback" not in result.stderr, result.stderr
    return result


def program(name):
    """The path of a program. Its absence skips the test, except in CI."""
    path = shutil.which(name) or shutil.which(name, path="/usr/sbin")
    if path is None:
        unavailable(f"{name} is not installed")
    return path


def unavailable(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
