"""The interface between a node, built-in or not, and its line."""

import math
import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

from paho.mqtt.client import topic_matches_sub
from pydantic import ValidationError

from spectraline_nodes.bus.backlog import Backlog, Delivery, Handler
from spectraline_nodes.bus.connection import Connection
from spectraline_nodes.bus.credentials import Credentials
from spectraline_nodes.bus.health import Health
from spectraline_nodes.bus.loop import Loop, Task
from spectraline_schemas import topics
from spectraline_schemas.errors import explain
from spectraline_schemas.line import Line
from spectraline_schemas.messages.base import Message
from spectraline_schemas.messages.batches import Batch
from spectraline_schemas.topics import Topic

__all__ = ["Bus", "Delivery"]

HANDLING_S = 0.005


@dataclass
class _Subscription:
    topic: Topic[Any]
    pattern: str
    handler: Handler[Any]
    cleared: Callable[[dict[str, str]], object] | None
    group: str | None
    refused: Callable[[str], object] | None

    @property
    def filter(self) -> str:
        return f"$share/{self.group}/{self.pattern}" if self.group else self.pattern


class Bus:
    """Typed messages, timers and status, all on one thread. Only `call` is safe from others.

    A bus with no `node` is an operator's: it reports no status, and signs in as `account`.
    """

    def __init__(
        self, line: Line, node: str | None = None, instance: str = "all", account: str | None = None
    ) -> None:
        self.line, self.node, self.instance = line, node, instance
        self._credentials = Credentials(line, node or account, instance)
        self.health = Health(node or "operator", instance)
        self.on_connect: list[Task] = []
        self.on_stop: list[Task] = []
        """Run at shutdown, last first, while the connection is still up."""
        self.stopping = False
        self._id = secrets.token_hex(8)
        self._loop, self._backlog = Loop(), Backlog()
        self.call, self.later, self.every = self._loop.call, self._loop.later, self._loop.every
        self._subscriptions: list[_Subscription] = []
        self._local: set[Topic[Any]] = set()
        self._routes = lru_cache(4096)(self._find_routes)
        self._path = lru_cache(4096)(lambda topic, **levels: topic.path(line.line, **levels))
        client_id, will = self._id, None
        if node:
            client_id = self._credentials.own(f"{line.line}.{node}.{instance}")
            lost = self.health.status.model_copy(update={"state": "lost"})
            will = (self._path(topics.STATUS, node=node, instance=instance), lost.encode())
        self._connection = Connection(
            line, self._credentials, client_id, will, self._loop, self._connected, self._received
        )
        self.health.on_alarm.append(lambda *_: self.report())
        self.every(1, self._heartbeat)

    @property
    def connected(self) -> bool:
        return self._connection.connected

    @property
    def problem(self) -> str | None:
        """Why there is no connection."""
        return self._connection.problem

    @property
    def refused(self) -> bool:
        """Whether that is a wrong password or certificate."""
        return self._connection.refused

    @property
    def jammed_s(self) -> float:
        """How long what we publish is queueing on its way to the broker."""
        return self._connection.jammed_s()

    def subscribe[M: Message](
        self,
        topic: Topic[M],
        handler: Handler[M],
        *,
        cleared: Callable[[dict[str, str]], object] | None = None,
        group: str | None = None,
        refused: Callable[[str], object] | None = None,
        **levels: str,
    ) -> None:
        """Hear a topic. Levels that are left out, such as `lane`, match everything.

        `cleared` hears of a retained message's removal, and `refused` why one is malformed.
        Members of a `group` share the messages.
        """
        group = group and self._credentials.own(group)
        subscription = _Subscription(
            topic, self._path(topic, **levels), handler, cleared, group, refused
        )
        self._subscriptions.append(subscription)
        self._routes.cache_clear()
        if topic not in self._local:
            self._connection.subscribe([subscription.filter])

    def deafen(self, topic: Topic[Any], **levels: str) -> None:
        """End the subscriptions to a topic, or only those with these levels."""
        path = self._path(topic, **levels)
        ended = [s for s in self._subscriptions if topic_matches_sub(path, s.pattern)]
        self._subscriptions = [s for s in self._subscriptions if s not in ended]
        self._connection.unsubscribe([subscription.filter for subscription in ended])
        self._routes.cache_clear()

    def keep_local(self, topic: Topic[Any]) -> None:
        """Pass this topic's messages between this process's handlers, without the broker."""
        self._local.add(topic)

    def publish[M: Message](self, topic: Topic[M], message: M, **levels: str) -> bool:
        """False if it could not be sent. Nothing is kept for later."""
        if topic in self._local:
            for subscription, _ in self._routes(self._path(topic, **levels)):
                subscription.handler(Delivery(message, levels, time.monotonic_ns()))
            return True
        return self.publish_encoded(topic, self.encode(message), **levels)

    def encode(self, message: Message) -> bytes:
        if isinstance(message, Batch):
            vars(message).update(sender=self._id, sent_ns=time.monotonic_ns())
        return message.encode()

    def publish_encoded(self, topic: Topic[Any], payload: bytes, **levels: str) -> bool:
        """An empty payload removes a retained message."""
        return self._connection.publish(self._path(topic, **levels), payload, topic.retained)

    def report(self) -> None:
        """Publish the node's status now."""
        if self.node:
            status = self.health.status
            status.backlog, status.dropped = len(self._backlog), self._backlog.dropped
            for update in self.health.on_report:
                update(status)
            self.publish(topics.STATUS, status, node=self.node, instance=self.instance)

    def run_until(self, done: Callable[[], object], timeout_s: float = math.inf) -> bool:
        """Handle messages and timers until `done`, or give up and return False."""
        end_s = time.monotonic() + timeout_s
        while not done():
            if (left_s := end_s - time.monotonic()) <= 0:
                return False
            self._connection.exchange(0 if self._backlog else min(left_s, 1))
            until_s = time.monotonic() + HANDLING_S
            while self._backlog and time.monotonic() < until_s:
                self._guarded(self._backlog.handle_next)
            for task in self._loop.due():
                self._guarded(task)
        return True

    def run(self) -> None:
        """Serve until `stop`, then close."""
        try:
            self.run_until(lambda: self.stopping)
        finally:
            self.close()

    def stop(self) -> None:
        """Safe from any thread or signal handler."""
        self.stopping = True
        self.call(lambda: None)

    def close(self) -> None:
        while self.on_stop:
            self._guarded(self.on_stop.pop())
        self.health.status.state = "stopped"
        self.report()
        self.run_until(lambda: not self._connection.unsent_bytes(), timeout_s=1)
        self._connection.close()
        self._loop.close()

    def _guarded(self, task: Task) -> None:
        try:
            task()
        except Exception as error:
            self.health.error(f"{type(error).__name__}: {error}", error)

    def _connected(self) -> None:
        remote = (s.filter for s in self._subscriptions if s.topic not in self._local)
        self._connection.subscribe(list(dict.fromkeys(remote)))
        for task in (*self.on_connect, self.report):
            self.call(task)

    def _heartbeat(self) -> None:
        if self.node:
            # Two alarms, so that a refusal is logged even if the broker was down at first.
            self.health.alarm("broker", None if self.refused else self.problem)
            self.health.alarm("credentials", self.problem if self.refused else None)
            self.health.measure()
            self.report()

    def _find_routes(self, path: str) -> list[tuple[_Subscription, dict[str, str]]]:
        matching = (s for s in self._subscriptions if topic_matches_sub(s.pattern, path))
        return [(subscription, subscription.topic.levels(path)) for subscription in matching]

    def _received(self, path: str, payload: bytes, retained: bool) -> None:
        arrived_ns = time.monotonic_ns()
        for subscription, levels in self._routes(path):
            topic = subscription.topic
            if retained and not topic.retained:
                continue  # An old item or command, which someone asked the broker to keep.
            if topic.retained and not payload:
                if subscription.cleared:
                    self._backlog.push_precious(partial(subscription.cleared, levels))
                continue
            try:
                delivery = Delivery(topic.message.decode(payload), levels, arrived_ns, retained)
            except ValueError as error:
                why = explain(error) if isinstance(error, ValidationError) else str(error)
                self.health.malformed(path, why)
                if subscription.refused:
                    self._backlog.push_precious(partial(subscription.refused, why))
                return
            if topic.retained:
                self._backlog.push_precious(partial(subscription.handler, delivery))
            else:
                self._backlog.push(subscription.handler, delivery, len(payload))
