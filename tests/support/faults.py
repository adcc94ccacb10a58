"""Faults for a running line, and the audit of what it left. The benchmark runs the same, longer."""

import os
import random
import signal
import subprocess
import time
from collections import Counter
from contextlib import ExitStack, contextmanager

import psutil

import spectraline
from tests.support import eggs, hosts, lines
from tests.support.commands import SPECTRALINE, program

NODES = ("instrument", "preprocess", "selector", "classifier", "sorter", "archiver")
TRAVEL_MS = 1000


def child(run, word):
    """The live child of `run` whose command holds this word."""

    def find():
        for process in psutil.Process(run.pid).children():
            try:
                if any(os.path.basename(part) == word for part in process.cmdline()):  # noqa: PTH119
                    return process
            except psutil.Error:
                continue
        return None

    return lines.wait_for(find, what=word)


def wait_for_grading(folder, items=20):
    """Until the actuator has sent so many more items to a grade's outlet."""
    log = lines.wait_for(lambda: (folder / "actions.log").exists() and folder / "actions.log")
    with log.open() as file:
        file.seek(0, os.SEEK_END)
        outlets = []

        def enough():
            outlets.extend(line.split()[-1] for line in file if line.strip())
            return sum(outlet != "0" for outlet in outlets) >= items

        lines.wait_for(enough, what="grading")


class Trial:
    """Notes when each fault ended."""

    def __init__(self, folder):
        self.folder, self.ends = folder, []
        wait_for_grading(folder)

    def ended(self, fault):
        self.ends.append((fault, time.time()))
        time.sleep(0.1)  # What was in flight does not count as grading again.
        wait_for_grading(self.folder)


def crashes(folder, rounds, seed=0):
    """In each round, kill -9 every node and the broker, in random order at random moments."""
    chance = random.Random(seed)
    line_file = eggs.egg_line(folder, sorter={"travel_ms": TRAVEL_MS})
    program("mosquitto")
    with lines.running(line_file, stderr=subprocess.DEVNULL) as run:
        trial = Trial(folder)
        for _ in range(rounds):
            for victim in chance.sample([*NODES, "mosquitto"], 7):
                process = child(run, victim)
                time.sleep(chance.uniform(0, 0.5))
                process.kill()
                trial.ended(f"kill -9 {victim}")
    return trial


def freezes(folder, victims, seconds):
    line_file = eggs.egg_line(folder, sorter={"travel_ms": TRAVEL_MS})
    program("mosquitto")
    with lines.running(line_file, stderr=subprocess.DEVNULL) as run:
        trial = Trial(folder)
        for victim in victims:
            process = child(run, victim)
            process.send_signal(signal.SIGSTOP)
            time.sleep(seconds)
            process.send_signal(signal.SIGCONT)
            trial.ended(f"SIGSTOP {victim}")
    return trial


@contextmanager
def split_line(folder):
    """The instrument, the sorter and all the rest, on three hosts."""
    with hosts.network(3) as (server, belt, gate), ExitStack() as stack:
        config = folder / "mosquitto.conf"
        config.write_text("listener 1883\nallow_anonymous true\nset_tcp_nodelay true\n")
        broker = f"mqtt://{server.address}:1883"
        line_file = eggs.egg_line(folder, sorter={"travel_ms": TRAVEL_MS}, broker=broker)
        quiet = {"stderr": subprocess.DEVNULL}
        stack.enter_context(
            lines.process(*server.prefix, program("mosquitto"), "-c", config, **quiet)
        )
        for name in (*NODES[:0:-1], "instrument"):
            host = {"instrument": belt, "sorter": gate}.get(name, server)
            command = [*host.prefix, *SPECTRALINE, "node", name, line_file]
            stack.enter_context(lines.process(*command, **quiet))
        yield {"server": server, "instrument": belt, "sorter": gate}


def partitions(folder, cuts):
    with split_line(folder) as by_name:
        trial = Trial(folder)
        for name, seconds in cuts:
            by_name[name].cut()
            time.sleep(seconds)
            by_name[name].heal()
            trial.ended(f"partition of the {name}")
    return trial


@contextmanager
def full_disk(folder, seconds):
    """Spools and archive share a disk, which fills. Audit it inside the block."""
    with hosts.small_disk(folder / "disk", 64) as disk:
        line_file = eggs.egg_line(
            folder, sorter={"travel_ms": TRAVEL_MS}, state="disk/state", archive="disk/archive"
        )
        with lines.running(line_file, stderr=subprocess.DEVNULL):
            trial = Trial(folder)
            with hosts.filled(disk):
                time.sleep(seconds)
            trial.ended("full disk")
        yield trial


def audit(folder, archive="archive"):
    """Count what must never happen, from the archive and from the actuator's own log."""
    sql = spectraline.open_archive(folder / archive).rows
    items, spectra = sql("select * from items"), sql("select stream, sequence from spectra")
    rows = Counter((item["stream"], item["sequence"]) for item in items)
    stored = Counter((row["stream"], row["sequence"]) for row in spectra)
    actions = [line.split() for line in (folder / "actions.log").read_text().splitlines()]
    acted = Counter((stream, int(sequence)) for stream, sequence, _ in actions)
    outlets = {(stream, int(sequence)): int(outlet) for stream, sequence, outlet in actions}
    last = {}
    for stream, sequence in rows | stored | acted:
        last[stream] = max(last.get(stream, 0), sequence)
    every = {(stream, n) for stream, sequence in last.items() for n in range(sequence + 1)}
    refused = {(i["stream"], i["sequence"]) for i in items if i["status"] == "spool_full"}

    def is_wrong(item):
        outlet = outlets.get((item["stream"], item["sequence"]))
        right = eggs.right_outlet(item["sample_id"]) if item["status"] == "ok" else 0
        return item["outlet"] != right or outlet not in (
            right,
            right if item["confirmed"] else None,
        )

    return {
        "items missing": len(every - rows.keys()),
        "spectra missing": len(every - stored.keys() - refused),
        "duplicate rows": (rows.total() - len(rows)) + (stored.total() - len(stored)),
        "double actions": acted.total() - len(acted),
        "wrong outlets": sum(map(is_wrong, items)),
    }


def recoveries(trial, archive="archive"):
    """For each fault, the seconds from its end to the decision on an item graded after it."""
    sql = spectraline.open_archive(trial.folder / archive).rows
    query = (
        "select min(epoch(time) + latency_ms / 1000) - $1 as seconds from items "
        "where status = 'ok' and epoch(time) > $1 + 0.01"
    )
    return [(fault, sql(query, [end])[0]["seconds"]) for fault, end in trial.ends]
