"""Keeps all of a line's processes running."""

import math
import os
import signal
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from spectraline.supervisor.child import Child, family_lock
from spectraline.supervisor.plugins import start_plugins
from spectraline.supervisor.private_broker import start_private_broker
from spectraline_nodes.bus.address import forget_private_broker
from spectraline_nodes.catalogue import ONE_A_LANE, processes
from spectraline_nodes.host import LINE_COPY, SHUTDOWN_S, claim
from spectraline_nodes.operator import find_running
from spectraline_nodes.orphans import refuse_orphans, renamed_line
from spectraline_schemas.errors import InputError
from spectraline_schemas.files import write_durably
from spectraline_schemas.line import Line, read_line

POLL_S = 0.05
STOP_ORDER = {"instrument": 0, "sorter": 1, "archiver": 3}
"""The rest stop at 2. An item in flight still finds the nodes after it."""


class Supervisor:
    def __init__(self, line: Line) -> None:
        self.line = line
        self.interrupted = False
        """Ctrl-C or SIGTERM has come, or the terminal has closed."""
        self.nodes: list[Child] = []
        self.tiers: list[list[Child]] = [[] for _ in range(5)]

    def poll(self) -> None:
        """Restart what has died. A node that refuses its very first start ends the line."""
        if any(node.exit_status() == 2 and not node.restarts for node in self.nodes):
            sys.exit(2)  # It has said why.
        for tier in self.tiers:
            for child in tier:
                child.keep_running()

    def start(self, line_file: Path, lock: Sequence[int]) -> None:
        line, copy = self.line, self.line.folder / "started.toml"
        text = line_file.read_bytes()
        if not copy.exists() or copy.read_bytes() != text:  # A full disk must not stop a restart.
            write_durably(copy, text)
        shared = {LINE_COPY: str(copy)}
        if line.broker is None:
            self.tiers[4].append(start_private_broker(line))
        self.tiers[2] += start_plugins(line, line_file, shared)
        for process in processes(line):
            command = [sys.executable, "-P", "-m", "spectraline", "node", process.node]
            command += [str(line_file), *process.options]
            niceness = _niceness(line, process.node)
            self.nodes.append(Child(process.title, command, None, shared, niceness, lock))
            self.tiers[STOP_ORDER.get(process.node, 2)].append(self.nodes[-1])

    def stop(self, pause: Callable[[float], object] = time.sleep) -> None:
        for tier in self.tiers:
            for child in tier:
                child.ask_to_stop()
            until_s = time.monotonic() + SHUTDOWN_S
            while any(c.exit_status() is None for c in tier) and time.monotonic() < until_s:
                pause(0.01)
                for archiver in self.tiers[STOP_ORDER["archiver"]]:
                    if archiver not in tier and (archiver.exit_status() or 0) < 0:
                        archiver.keep_running()  # It was killed, and the others wait for it.
            while tier:
                tier.pop().kill()
        forget_private_broker(self.line)


def _niceness(line: Line, node: str) -> int:
    """The broker and the nodes that serve every lane need as many shares of a busy CPU.

    Each step of niceness divides a process's share by 1.25.
    """
    lanes = len(line.lanes)
    if node not in ONE_A_LANE or lanes <= (os.process_cpu_count() or 1):
        return 0
    return round(math.log(lanes, 1.25))


def _stop_signals() -> Iterator[int]:
    yield from (signal.SIGINT, signal.SIGTERM)
    if os.name == "posix" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # Under nohup.
        yield signal.SIGHUP


@contextmanager
def supervise(line_file: Path) -> Iterator[Supervisor]:
    """Run a line for the length of the block, which must keep calling `poll`."""
    supervisor = Supervisor(line := read_line(line_file))
    refusal = f"Line {line.line!r} is already running from {line.folder}. Stop that one first."
    with ExitStack() as stack:
        if doubt := renamed_line(line):
            print(doubt, file=sys.stderr)
        stack.callback(claim(line.folder, "run", refusal))
        lock = stack.enter_context(family_lock(line.folder / "nodes.lock"))
        refuse_orphans(line)
        if line.broker and (twin := find_running(line, processes(line))):
            raise InputError(
                f"A line called {line.line!r} already has its {twin.title} on {line.broker}. "
                "Stop that line, or give this one another name."
            )
        for number in _stop_signals():
            earlier = signal.signal(number, lambda *_: setattr(supervisor, "interrupted", True))
            stack.callback(signal.signal, number, earlier)
        stack.callback(supervisor.stop)
        supervisor.start(line_file, lock)
        yield supervisor
