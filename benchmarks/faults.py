"""The fault tests at length: 200 items/s through Mosquitto, audited from the archive. Needs root.

python -m benchmarks.faults [--rounds N] [--seed N]
"""

import argparse
import statistics
import tempfile
from collections import defaultdict
from contextlib import nullcontext
from pathlib import Path

import spectraline
from tests.support import faults


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=29, help="of seven kills each")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    victims = [*faults.NODES, "mosquitto"]
    cuts = [(host, seconds) for host in ("instrument", "sorter", "server") for seconds in (1, 4, 9)]
    trials = {
        "kill -9": lambda folder: nullcontext(faults.crashes(folder, options.rounds, options.seed)),
        "SIGSTOP": lambda folder: nullcontext(faults.freezes(folder, victims, seconds=4)),
        "partition": lambda folder: nullcontext(faults.partitions(folder, cuts)),
        "full disk": lambda folder: faults.full_disk(folder, seconds=5),
    }
    audits, recoveries = {}, defaultdict(list)
    for kind, run in trials.items():
        archive = "disk/archive" if kind == "full disk" else "archive"
        with tempfile.TemporaryDirectory() as folder, run(Path(folder)) as trial:
            sql = spectraline.open_archive(trial.folder / archive).rows
            audits[kind] = {"faults": len(trial.ends)} | sql("select count(*) as items from items")[
                0
            ]
            audits[kind] |= faults.audit(trial.folder, archive)
            for fault, seconds in faults.recoveries(trial, archive):
                recoveries[fault].append(seconds)

    headings = next(iter(audits.values()))
    print(f"| | {' | '.join(headings)} |\n|{'---|' * (len(headings) + 1)}")
    for kind, counts in audits.items():
        print(f"| {kind} | {' | '.join(f'{count:,}' for count in counts.values())} |")
    print("\n| Fault | Times | Grading again after, s: median | longest |\n|---|---|---|---|")
    for fault, seconds in sorted(recoveries.items()):
        print(
            f"| {fault} | {len(seconds)} | {statistics.median(seconds):.2f} | {max(seconds):.2f} |"
        )


if __name__ == "__main__":
    main()
