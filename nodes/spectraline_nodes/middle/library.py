"""The models, axes and references that instruments have announced, by lane and hash."""

from functools import partial
from typing import Any

import numpy as np

from spectraline_models.runtime.adapter import Adapter
from spectraline_models.runtime.model import Model
from spectraline_nodes.bus import Bus, Delivery
from spectraline_nodes.fit import make_adapter
from spectraline_schemas import topics
from spectraline_schemas.errors import InputError
from spectraline_schemas.memory import release_freed_memory
from spectraline_schemas.messages.batches import Raw
from spectraline_schemas.messages.context import Axis, ModelFile, Reference

type Key = tuple[str, str | None]


class Library:
    """A lookup of an unknown hash raises KeyError."""

    def __init__(self, bus: Bus, lane: str, *, adapts: bool) -> None:
        self._bus = bus
        self.models: dict[Key, Model] = {}
        self._axes: dict[Key, Axis] = {}
        self._references: dict[Key, Reference] = {}
        self._adapters: dict[tuple[str | None, ...], Adapter] = {}
        shelves: list[tuple[topics.Topic[Any], dict[Key, Any]]] = [(topics.MODEL, self.models)]
        if adapts:
            shelves += [(topics.AXIS, self._axes), (topics.REFERENCE, self._references)]
        for topic, shelf in shelves:
            add, remove = partial(self._add, shelf), partial(self._remove, shelf)
            bus.subscribe(topic, add, cleared=remove, lane=lane)

    def adapter(self, lane: str, raw: Raw) -> Adapter:
        key = (raw.model, raw.axis, raw.reference)
        if key not in self._adapters:
            reference = self._references[lane, raw.reference] if raw.reference else None
            model, axis = self.models[lane, raw.model], self._axes[lane, raw.axis]
            self._adapters[key] = make_adapter(model, axis, reference)
        return self._adapters[key]

    def _add(self, shelf: dict[Key, Any], delivery: Delivery[Any]) -> None:
        message, name = delivery.message, delivery.levels["hash"]
        try:
            if message.digest != name:
                raise InputError("its content does not match its hash")
            shelf[delivery.lane, name] = (
                self._load(message) if isinstance(message, ModelFile) else message
            )
        except InputError as error:
            self._bus.health.malformed(f"{delivery.lane}/…/{name}", str(error))
        self._announce()

    def _load(self, file: ModelFile) -> Model:
        for (_, name), model in self.models.items():
            if name == file.digest:
                return model
        model = Model.from_bytes(file.body, "The model")
        model.judge(model.run_all(np.ones((1, len(model.axis)))))  # So that no item is the first.
        return model

    def _remove(self, shelf: dict[Key, Any], levels: dict[str, str]) -> None:
        shelf.pop((levels["lane"], levels["hash"]), None)
        self._adapters.clear()
        self._announce()

    def _announce(self) -> None:
        loaded = sorted({model.digest for model in self.models.values()})
        if loaded != self._bus.health.status.models:
            self._bus.health.status.models = loaded
            self._bus.report()
            self._bus.call(release_freed_memory)
