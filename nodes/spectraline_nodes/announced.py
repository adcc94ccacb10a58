"""What instruments have announced: the axes, references and models that items name by hash."""

from collections.abc import Callable

from spectraline_nodes.bus import Bus, Delivery
from spectraline_schemas.messages.base import Message
from spectraline_schemas.topics import Topic


def announced[M: Message, V](
    bus: Bus, topic: Topic[M], convert: Callable[[M], V]
) -> dict[tuple[str, str | None], V]:
    """By lane and hash, and kept up to date."""
    shelf: dict[tuple[str, str | None], V] = {}

    def add(delivery: Delivery[M]) -> None:
        shelf[delivery.lane, delivery.levels["hash"]] = convert(delivery.message)

    bus.subscribe(topic, add, cleared=lambda gone: shelf.pop((gone["lane"], gone["hash"]), None))
    return shelf
