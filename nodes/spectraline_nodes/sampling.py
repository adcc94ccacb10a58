"""Drawing items for the lab from a running line."""

from collections import deque
from collections.abc import Iterator
from typing import TextIO

from spectraline_nodes.bus import Bus, Delivery
from spectraline_nodes.operator import Requests
from spectraline_schemas import topics
from spectraline_schemas.errors import InputError
from spectraline_schemas.messages.commands import DrawSamples
from spectraline_schemas.messages.items import Sorted, SortedItem, Trigger
from spectraline_schemas.messages.status import NodeStatus

REPORT_S = 5
"""For the sorter's word on an item, beyond its travel."""


def draw(
    bus: Bus, lane: str, count: int, messages: TextIO, by: str | None = None
) -> Iterator[SortedItem]:
    """The items sent to the sample outlet, in the order of the belt rather than of decision."""
    drawn: deque[tuple[str, int]] = deque()
    outcomes: dict[tuple[str, int], SortedItem | None] = {}
    streams: set[str] = set()
    left: list[int] = []
    """As the instrument last reported."""

    def triggered(delivery: Delivery[Trigger]) -> None:
        for item in delivery.message.items:
            key = (delivery.message.stream, item["sequence"])
            if item.get("sampled") and key not in drawn:
                drawn.append(key)
                outcomes.setdefault(key)

    def sorted_(delivery: Delivery[Sorted]) -> None:
        for item in delivery.message.items:
            if (key := (item["stream"], item["sequence"])) in outcomes or item["route"] == "sample":
                outcomes[key] = item

    def reported(delivery: Delivery[NodeStatus]) -> None:
        if state := delivery.message.lanes.get(lane):
            streams.add(state.stream if delivery.message.state == "running" else "")
            left[:] = [state.samples_to_draw]
        elif delivery.message.instance == lane:
            streams.add("")

    def is_over() -> bool:
        return "" in streams or len(streams) > 1 or not bus.connected or bus.stopping

    bus.subscribe(topics.TRIGGER, triggered, lane=lane)
    bus.subscribe(topics.SORTED, sorted_, lane=lane)
    bus.subscribe(topics.STATUS, reported, node="instrument")
    requests, sorter = Requests(bus, by), bus.line.lane(lane).sorter
    travel_s = (sorter.travel_ms + max(sorter.further_ms.values(), default=0)) / 1000
    print(requests.ask(lane, DrawSamples(count=count)).text, file=messages)
    streams.clear()
    left.clear()
    try:
        for listed in range(count):
            bus.run_until(lambda: drawn or is_over() or left == [0])
            # A status can overtake the last trigger.
            if left == [0] and not bus.run_until(lambda: drawn, 1):
                raise InputError(f"The draw was cancelled after {listed} of {count} items.")
            if not (drawn and bus.run_until(lambda: outcomes[drawn[0]], travel_s + REPORT_S)):
                raise InputError(
                    f"The line fell silent after {listed} of {count} items. See `spectraline "
                    "status`, and draw the rest when it runs again."
                )
            item = outcomes.pop(drawn.popleft())
            assert item
            if item["route"] == "sample":
                yield item
            else:
                print(f"{item['sample_id']} failed safe ({item['status']}).", file=messages)
    except BaseException:
        requests.send(lane, DrawSamples(count=0), lambda _: None)  # Nobody would list the rest.
        raise
