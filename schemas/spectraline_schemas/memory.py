"""Making large buffers cheap."""

import ctypes
import sys

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3
KEPT_BYTES = 32 << 20
MALLOC = {"MALLOC_MMAP_THRESHOLD_": f"{KEPT_BYTES // 4}", "MALLOC_TRIM_THRESHOLD_": f"{KEPT_BYTES}"}
"""The same setting, as environment variables for another program."""


def reuse_freed_memory() -> None:
    """Have glibc keep freed buffers for the next batch.

    By default it returns them to the kernel, and faulting them in again costs many times more
    than the copy or the arithmetic that they hold.
    """
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(M_MMAP_THRESHOLD, KEPT_BYTES // 4)
        mallopt(M_TRIM_THRESHOLD, KEPT_BYTES)
