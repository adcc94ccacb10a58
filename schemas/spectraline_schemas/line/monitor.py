"""The line file's keys for the monitor."""

from typing import Annotated

from pydantic import Field

from spectraline_schemas.line.hosts import Host, Port
from spectraline_schemas.settings import Settings


class Monitor(Settings):
    host: Host = "127.0.0.1"
    port: Port | None = None
    """For Prometheus. Left out, it is 9464 whenever that is free."""
    baseline_items: Annotated[int, Field(ge=100, le=10_000_000)] = 500
    """A model's first items on a lane, from which the charts learn what is normal."""
    shift_sd: Annotated[float, Field(ge=0.5, le=3)] = 1
    """The rise of a gate's average that raises an alarm, in standard deviations of one item."""
    lamp_share: Annotated[float, Field(gt=0, lt=1)] = 0.8
    """A white reference below this share of the brightest so far raises an alarm."""
