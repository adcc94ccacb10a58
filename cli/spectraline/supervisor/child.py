"""One supervised process, which cannot outlive its supervisor."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from spectraline_nodes.host import SUPERVISED

SETTLED_S = 30
MAX_DELAY_S = 5


def tethered(command: Sequence[str]) -> list[str]:
    """Make another's program end, as our nodes do, when its standard input closes."""
    if os.name != "posix":
        return list(command)
    script = 'exec 3<&0; (cat <&3 >/dev/null; kill 0) & exec "$@" </dev/null 3<&-'
    return ["/bin/sh", "-c", script, "sh", *command]


@contextmanager
def family_lock(path: Path) -> Iterator[Sequence[int]]:
    """A lock for children to inherit. Those of a killed supervisor hold it while they stop."""
    if os.name != "posix":
        yield ()
        return
    import fcntl

    with path.open("ab") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            print("Waiting for the nodes of the last run to stop.", file=sys.stderr)
            fcntl.flock(file, fcntl.LOCK_EX)
        yield (file.fileno(),)


class Child:
    def __init__(
        self,
        title: str,
        command: Sequence[str],
        folder: Path | None = None,
        environment: Mapping[str, str] | None = None,
        niceness: int = 0,
        inherits: Sequence[int] = (),
    ) -> None:
        self._niceness, self._inherits = niceness, inherits
        self.title, self._command, self._folder = title, command, folder
        self._environment = {**os.environ, SUPERVISED: "1", **(environment or {})}
        self.restarts = 0
        self._delay_s = 0.0
        self._restart_s: float | None = None
        self._start()

    @property
    def pid(self) -> int:
        return self._process.pid

    def exit_status(self) -> int | None:
        return self._process.poll()

    def keep_running(self) -> None:
        """Restart it at once if it was killed, and ever more slowly if it keeps failing."""
        if (status := self.exit_status()) is None:
            return
        now_s = time.monotonic()
        if self._restart_s is None:
            self._let_go()
            failing = status >= 0 and now_s - self._started_s < SETTLED_S
            self._delay_s = min(2 * self._delay_s + 0.2, MAX_DELAY_S) if failing else 0
            self._restart_s = now_s + self._delay_s
            cause = f"signal {-status}" if status < 0 else f"status {status}"
            print(f"The {self.title} ended with {cause}; restarting it.", file=sys.stderr)
        if now_s >= self._restart_s:
            self.restarts, self._restart_s = self.restarts + 1, None
            self._start()

    def ask_to_stop(self) -> None:
        self._let_go()
        if os.name == "posix":
            self._process.send_signal(signal.SIGCONT)

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def _start(self) -> None:
        # In a process group of its own, Ctrl-C reaches only us, and we stop the nodes in order.
        self._process = subprocess.Popen(
            self._command,
            stdin=subprocess.PIPE,
            stdout=sys.__stderr__,
            cwd=self._folder,
            env=self._environment,
            pass_fds=self._inherits,
            process_group=0 if os.name == "posix" else None,
        )
        if self._niceness and os.name == "posix":
            os.setpriority(os.PRIO_PROCESS, self.pid, os.nice(0) + self._niceness)
        self._started_s = time.monotonic()

    def _let_go(self) -> None:
        if self._process.stdin:
            self._process.stdin.close()
