"""Operators' requests to one lane: each is answered, and recorded as an event."""

from collections import deque
from collections.abc import Callable
from functools import partial

from spectraline_nodes.bus import Bus, Delivery
from spectraline_nodes.instrument.deployment import Deployment, Step
from spectraline_nodes.instrument.feed import Feed
from spectraline_nodes.instrument.graders import Graders
from spectraline_schemas import topics
from spectraline_schemas.errors import InputError
from spectraline_schemas.messages.commands import (
    Deploy,
    DrawSamples,
    NameItems,
    Reply,
    Request,
    Rollback,
    StartLot,
    TakeReference,
)

type ReferenceTaker = Callable[[TakeReference, Callable[[Step], None]], None]


class Desk:
    def __init__(self, bus: Bus, feed: Feed, graders: Graders, take: ReferenceTaker) -> None:
        self._bus, self._feed, self._take_reference = bus, feed, take
        self._deployment = Deployment(bus, feed, graders)
        self._seen: deque[str] = deque(maxlen=256)
        bus.subscribe(topics.REQUEST, self._requested, lane=feed.lane.name)

    def _requested(self, delivery: Delivery[Request]) -> None:
        request = delivery.message
        if request.id in self._seen:  # MQTT may deliver a message twice.
            text = "This id came before, so nothing more is done. Give each request its own."
            self._reply(Reply(id=request.id, ok=False, text=text))
        else:
            self._seen.append(request.id)
            self._attempt(request, partial(self._begin, request))

    def _begin(self, request: Request) -> str | None:
        labels, attempt = self._feed.labels, partial(self._attempt, request)
        match request.do:
            case StartLot() as action:
                return labels.start_lot(action)
            case DrawSamples() as action:
                return labels.draw(action)
            case NameItems() as action:
                return labels.name(action)
            case TakeReference() as action:
                self._reply(Reply(id=request.id, done=False, ok=True, text="Measuring."))
                self._take_reference(action, attempt)
            case Deploy() | Rollback() as action:
                self._reply(Reply(id=request.id, done=False, ok=True, text="Loading."))
                self._deployment.begin(action, attempt)
        return None

    def _attempt(self, request: Request, step: Step) -> None:
        try:
            ok, text = True, step()
        except (InputError, OSError) as error:
            ok, text = False, str(error)
        if text is None:
            return
        state = self._feed.state().model_dump(mode="json")
        action = request.do.model_dump(mode="json", exclude={"model", "sample_ids"})
        if not (ok and action.get("check_only")):
            kind = request.do.action if ok else "refused"
            self._feed.recorder.event(kind, text, by=request.by, request=action, lane=state)
        self._bus.report()
        self._reply(Reply(id=request.id, ok=ok, text=text, details=state))

    def _reply(self, reply: Reply) -> None:
        self._bus.publish(topics.REPLY, reply, lane=self._feed.lane.name)
