"""Changing a lane's model between two items."""

import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from spectraline_models.runtime.model import Model
from spectraline_nodes.bus import Bus
from spectraline_nodes.instrument.feed import Feed
from spectraline_nodes.instrument.graders import Graders
from spectraline_nodes.instrument.shelf import Loaded
from spectraline_schemas.errors import InputError
from spectraline_schemas.messages.commands import Deploy, Rollback

LOADING_S = 20

type Step = Callable[[], str | None]
"""Returns the sentence that ends the work, or None if more will follow."""


class Deployment:
    """Check the model, announce it, wait for every middle node to load it, then switch."""

    def __init__(self, bus: Bus, feed: Feed, graders: Graders) -> None:
        self._bus, self._feed, self._graders = bus, feed, graders
        self._loader = ThreadPoolExecutor(1, "deploy")
        self._busy = False

    def begin(self, action: Deploy | Rollback, attempt: Callable[[Step], None]) -> None:
        """Each step runs through `attempt`, which reports its outcome."""
        if self._busy:
            raise InputError("Another model is being deployed; try again in a moment.")
        self._busy = True
        loading = self._loader.submit(self._load, action)
        give_up_s = time.monotonic() + LOADING_S

        def step() -> str | None:
            self._busy = False
            outcome = self._advance(action, loading, give_up_s)
            if outcome is None:
                self._busy = True
                self._bus.later(0.02, lambda: attempt(step))
            return outcome

        attempt(step)

    def _load(self, action: Deploy | Rollback) -> Loaded:
        shelf = self._feed.shelf
        if isinstance(action, Rollback):
            return shelf.previous()
        if action.model is not None:
            model = Model.from_bytes(action.model, "The model")
        elif shelf.active:
            model = shelf.active.model
        else:
            raise InputError("The lane has no model yet; deploy a model file.")
        return Loaded.of(model.with_grades(action.grades) if action.grades else model)

    def _advance(
        self, action: Deploy | Rollback, loading: Future[Loaded], give_up_s: float
    ) -> str | None:
        if not loading.done():
            return None
        feed, loaded = self._feed, loading.result()
        lane, digest = feed.lane.name, loaded.model.digest
        self._check(loaded)
        feed.notices.use(loaded.file)
        if lacking := self._graders.lacking(lane, digest):
            if time.monotonic() < give_up_s:
                return None
            raise InputError(
                f"The model was not loaded by: {', '.join(lacking)}. The old model stays; "
                "see `spectraline status`."
            )
        if action.check_only:
            return f"Model {digest} fits lane {lane}."
        if isinstance(action, Rollback):
            feed.shelf.activate(loaded, going_back=True)
        else:
            feed.shelf.activate(loaded, number=action.number or time.time_ns() // 1_000_000)
        doubt = "" if feed.axis else " No spectrum has come yet to show whether it fits."
        return f"Lane {lane} grades with model {digest} from item {feed.streams.count} on.{doubt}"

    def _check(self, loaded: Loaded) -> None:
        lane, grades = self._feed.lane, loaded.model.grade_names
        status, complaint = self._feed.fit(loaded)
        if status != "ok":
            raise InputError(f"{complaint} The old model stays.")
        if homeless := [grade for grade in grades if grade not in lane.sorter.outlets]:
            raise InputError(
                f"Lane {lane.name} has no outlet for {', '.join(homeless)}. The old model stays. "
                "Use the grades of the line file, or add these to its `outlets` and restart."
            )
        if lane.sorter.outlets and not grades:
            raise InputError("The model has no grade rules, so the old one stays. Add --grades.")
