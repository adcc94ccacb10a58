"""amqtt on loopback, for a machine without Mosquitto. It ends when its standard input closes."""

import asyncio
import logging
import os
import sys
from typing import Any

from amqtt.broker import Broker

SILENCE_FACTOR = 1.5
"""MQTT drops a client that has been silent for this many keep-alive intervals."""


class EmbeddedBroker(Broker):
    """Mends three faults of amqtt 0.12.2."""

    async def _publish_retained_messages_for_subscription(
        self, subscription: tuple[str, int], session: Any
    ) -> None:
        """On connect, amqtt offers the retained messages of everyone's subscriptions."""
        holders = self._subscriptions.get(subscription[0], ())
        if any(holder is session for holder, _ in holders):
            await super()._publish_retained_messages_for_subscription(subscription, session)

    async def _initialize_client_session(self, *arguments: Any) -> Any:
        """amqtt notices a silent client, and then does nothing."""
        handler: Any
        session: Any
        handler, session = await super()._initialize_client_session(*arguments)
        session.keep_alive *= SILENCE_FACTOR
        handler.handle_read_timeout = lambda: _abort(handler)
        return handler, session

    async def _delete_session(self, client_id: str) -> None:
        """amqtt leaves a client connected when another takes its id."""
        if client_id in self._sessions:
            _abort(self._sessions[client_id][1])
        await super()._delete_session(client_id)


def _abort(handler: Any) -> None:
    if handler and handler.writer:
        handler.writer._writer.transport.abort()


async def serve(port: int) -> None:
    config: Any = {
        "listeners": {"default": {"type": "tcp", "bind": f"127.0.0.1:{port}"}},
        "plugins": {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}},
    }
    await EmbeddedBroker(config).start()
    await asyncio.to_thread(sys.stdin.buffer.read)
    os._exit(0)  # It stores nothing, and its clients have gone.


if __name__ == "__main__":
    logging.disable()  # It reports every client that goes away as an error.
    asyncio.run(serve(int(sys.argv[1])))
