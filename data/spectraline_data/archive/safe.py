"""Queries from people who may only read the archive."""

import json
import os
import signal
import subprocess
import sys
from typing import Any, NamedTuple

from spectraline_schemas.errors import InputError

MAX_QUERY_CHARACTERS = 20_000
START_S = 20
"""For the process to start on a busy machine, on top of the query's own time."""


class Answer(NamedTuple):
    columns: list[str]
    rows: list[list[Any]]
    """JSON values: a time is ISO 8601 text, and NaN is None."""
    truncated: bool
    """There were more rows than the limits allow."""


def safe_query(
    folder: str | os.PathLike[str], query: str, max_rows: int = 10_000, timeout_s: float = 10
) -> Answer:
    """Run one SELECT that can write nothing, and read no file outside the archive.

    It runs in a process of its own, so its time and memory can be limited whatever it does.
    """
    if len(query) > MAX_QUERY_CHARACTERS:
        raise InputError(f"The query is over {MAX_QUERY_CHARACTERS:,} characters; shorten it.")
    request = json.dumps([os.fspath(folder), query, max_rows, timeout_s]).encode()
    command = [sys.executable, "-P", "-m", f"{__package__}.sandbox"]
    # The caller's environment may hold passwords.
    kept = ("PATH", "HOME", "PYTHONPATH", "LANG", "LC_ALL", "LD_LIBRARY_PATH")
    environment = {name: os.environ[name] for name in kept if name in os.environ}
    try:
        result = subprocess.run(
            command,
            input=request,
            capture_output=True,
            timeout=timeout_s + START_S,
            env=environment | {"OMP_NUM_THREADS": "1"},
        )
    except subprocess.TimeoutExpired:
        raise InputError(_too_slow(timeout_s)) from None
    if result.returncode == -signal.SIGALRM:
        raise InputError(_too_slow(timeout_s))
    if result.returncode:
        raise InputError("The query needs too much memory; narrow it with WHERE, or ask for less.")
    answer = json.loads(result.stdout)
    if "error" in answer:
        raise InputError(answer["error"])
    return Answer(**answer)


def _too_slow(timeout_s: float) -> str:
    return f"The query took over {timeout_s:g} s; narrow it with WHERE, or use `spectraline sql`."
