"""Making large buffers cheap. These are hints to glibc, and do nothing elsewhere."""

import ctypes
import sys

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3
KEPT_BYTES = 32 << 20
MALLOC = {"MALLOC_MMAP_THRESHOLD_": f"{KEPT_BYTES // 4}", "MALLOC_TRIM_THRESHOLD_": f"{KEPT_BYTES}"}
"""The same setting, as environment variables for another program."""


def reuse_freed_memory() -> None:
    """Keep freed buffers for the next batch.

    By default they return to the kernel, and faulting them in again costs many times more than
    the copy or the arithmetic that they hold.
    """
    _glibc("mallopt", M_MMAP_THRESHOLD, KEPT_BYTES // 4)
    _glibc("mallopt", M_TRIM_THRESHOLD, KEPT_BYTES)


def release_freed_memory() -> None:
    """For after work that will not be repeated soon."""
    _glibc("malloc_trim", 0)


def _glibc(name: str, *arguments: int) -> None:
    if sys.platform == "linux" and (function := getattr(ctypes.CDLL(None), name, None)):
        function(*arguments)
