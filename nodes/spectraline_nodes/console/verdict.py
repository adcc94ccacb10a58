"""Running, degraded or stopped, and what to do about it."""

from collections import Counter
from collections.abc import Mapping
from typing import Literal, NamedTuple

from spectraline_nodes.console.reasons import REASONS
from spectraline_nodes.console.recent import Recent
from spectraline_nodes.roll import problems
from spectraline_schemas.messages.status import NodeStatus

FAILING_S = 30
FAILING_SHARE = 0.2
FAILING_ITEMS = 5
IDLE_S = 10


class Verdict(NamedTuple):
    state: Literal["running", "degraded", "stopped"]
    summary: str
    alarms: list[str]


def judge(
    statuses: list[NodeStatus],
    recent: Mapping[str, Recent],
    halted: list[str],
    restarted: list[str],
) -> Verdict:
    """`recent` holds the lanes in view, and `restarted` the nodes that have just come back."""
    alarms = problems(statuses)
    alarms += [f"{node} was restarted. If nobody did that, read the log." for node in restarted]
    alarms += [text for lane, own in recent.items() if (text := _failing(lane, own))]
    halted = [lane for lane in halted if lane in recent]
    if len(halted) == len(recent):
        return Verdict("stopped", "No item is being graded.", alarms)
    if halted:
        return Verdict("degraded", f"No item is being graded on lane {', '.join(halted)}.", alarms)
    if alarms:
        return Verdict("degraded", "The line needs attention.", alarms)
    idle_s = [seconds for own in recent.values() if (seconds := own.idle_s()) is not None]
    is_idle = min(idle_s, default=IDLE_S) >= IDLE_S
    return Verdict("running", "Waiting for items." if is_idle else "All is well.", [])


def _failing(lane: str, recent: Recent) -> str | None:
    seconds = recent.since(FAILING_S)
    items, failed = sum(s.items for s in seconds), sum((s.failed for s in seconds), Counter[str]())
    del failed["no_model"]  # A line without a model is collecting spectra, as it should.
    if failed.total() < max(FAILING_ITEMS, FAILING_SHARE * items):
        return None
    reason = REASONS[failed.most_common(1)[0][0]]
    return (
        f"Lane {lane}: {100 * failed.total() / items:.0f} % of the latest items failed safe. "
        f"{reason.cause}. {reason.cure}"
    )
