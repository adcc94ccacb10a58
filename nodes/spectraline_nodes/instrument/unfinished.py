"""Signs that a vendor's program has not finished writing a file."""

import fcntl
import os
import signal
from pathlib import Path


def ends_a_line(path: Path) -> bool:
    """Text that was cut inside its last number still reads well, but for this."""
    with path.open("rb") as file:
        is_binary = b"\0\0\0" in file.read(1024)
        file.seek(-2, os.SEEK_END)
        return is_binary or file.read().rstrip(b"\0").endswith((b"\n", b"\r"))


def is_being_written(path: Path) -> bool:
    """Linux grants a read lease only on a file that nobody has open for writing."""
    with path.open("rb") as file:
        try:
            # A writer that came now would be announced by SIGIO, which kills. SIGURG does not.
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        except BlockingIOError:
            return True
        except AttributeError, OSError:
            pass  # Another system, or another user's file: the other signs must do.
    return False
