"""Preprocess, selector and classifier: the same handler between different topics."""

import time
from functools import partial
from typing import Any

from spectraline_nodes.bus import Bus, Delivery
from spectraline_nodes.catalogue import lane_of
from spectraline_nodes.middle.grading import graded, ungraded
from spectraline_nodes.middle.library import Library
from spectraline_schemas import topics
from spectraline_schemas.manifest import SPECTRUM, STAGES, Stage
from spectraline_schemas.messages.batches import Batch, Raw
from spectraline_schemas.messages.items import Status
from spectraline_schemas.spectra import Floats
from spectraline_schemas.topics import Topic

WIRING: dict[Stage, tuple[Topic[Any], Topic[Any]]] = {
    "preprocess": (topics.RAW, topics.PREPROCESSED),
    "selector": (topics.PREPROCESSED, topics.FEATURES),
    "classifier": (topics.FEATURES, topics.GRADED),
}


def start(bus: Bus) -> None:
    stages = [stage for stage in STAGES if bus.node in (stage, "middle")]
    lane = lane_of(bus) or "+"
    library = Library(bus, lane, adapts="preprocess" in stages)
    for stage in stages[:-1]:
        bus.keep_local(WIRING[stage][1])
    for stage in stages:
        handler = partial(_handle, bus, library, stage, stage == stages[0])
        group = bus.node if "." in bus.instance else None
        bus.subscribe(WIRING[stage][0], handler, group=group, lane=lane)


def _handle(
    bus: Bus, library: Library, stage: Stage, counts: bool, delivery: Delivery[Batch]
) -> None:
    batch, lane = delivery.message, delivery.lane
    if batch.model is None:
        return
    status: Status = batch.status
    arrays: dict[str, Floats] = {}
    try:
        if status == "ok":
            arrays = _run(library, stage, lane, batch)
    except KeyError as error:
        status = "unknown_hash"
        bus.health.error(f"Items name a model, axis or reference that was not announced: {error}")
    except ValueError as error:
        status = "invalid"
        bus.health.malformed(f"{lane}/{WIRING[stage][0].name}", str(error))
    result = Batch.of(
        arrays,
        stream=batch.stream,
        sequences=batch.sequences,
        sample_ids=batch.sample_ids,
        model=batch.model,
        status=status,
        deadline_ms=batch.deadline_ms,
    )
    if stage != "classifier":
        bus.publish(WIRING[stage][1], result, lane=lane)
    elif status == "ok":
        predictions = library.models[lane, batch.model].judge(arrays)
        bus.publish(topics.GRADED, graded(result, predictions), lane=lane)
    else:
        bus.publish(topics.GRADED, ungraded(result), lane=lane)
    if counts:
        bus.health.count(len(batch.sequences), (time.monotonic_ns() - delivery.arrived_ns) / 1e6)


def _run(library: Library, stage: Stage, lane: str, batch: Batch) -> dict[str, Floats]:
    model = library.models[lane, batch.model]
    if isinstance(batch, Raw):
        return model.run(stage, {SPECTRUM: library.adapter(lane, batch)(batch.arrays[SPECTRUM])})
    if batch.widths != model.inputs(stage):
        raise ValueError(f"its arrays are {batch.widths}; the model needs {model.inputs(stage)}")
    return model.run(stage, batch.arrays)
