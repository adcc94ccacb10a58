"""Which models the middle nodes have loaded."""

import time

from spectraline_nodes.bus import Bus, Delivery
from spectraline_nodes.catalogue import lane_in
from spectraline_schemas import topics
from spectraline_schemas.manifest import STAGES
from spectraline_schemas.messages.status import NodeStatus

SILENCE_NS = 5_000_000_000


class Graders:
    def __init__(self, bus: Bus) -> None:
        self._heard: dict[tuple[str, str], Delivery[NodeStatus]] = {}
        for node in (*STAGES, "middle"):
            bus.subscribe(topics.STATUS, self._reported, node=node)

    def lacking(self, lane: str, digest: str) -> list[str]:
        """The stages that are not ready to grade this lane with this model."""
        recent_ns = time.monotonic_ns() - SILENCE_NS
        live = [
            delivery.message
            for (_, instance), delivery in self._heard.items()
            if lane_in(instance) in (None, lane)
            and delivery.message.state == "running"
            and delivery.arrived_ns > recent_ns
        ]
        loaded = {
            stage: [digest in status.models for status in live if status.node in (stage, "middle")]
            for stage in STAGES
        }
        return [stage for stage, replicas in loaded.items() if not (replicas and all(replicas))]

    def _reported(self, delivery: Delivery[NodeStatus]) -> None:
        self._heard[delivery.levels["node"], delivery.levels["instance"]] = delivery
