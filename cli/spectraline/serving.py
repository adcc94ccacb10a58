"""Runs one of a line's nodes in this process."""

import os
from pathlib import Path

from spectraline_schemas.errors import InputError


def serve_node(
    name: str, line_file: Path, lane: str | None = None, replica: str | None = None
) -> None:
    # A node's matrices are small: BLAS threads would only spin on the other nodes' cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

    from spectraline_nodes.bus import Bus
    from spectraline_nodes.catalogue import ONE_A_LANE, choose, starter
    from spectraline_nodes.host import SUPERVISED, own_line, serve

    line = own_line(line_file)
    process = choose(line, name, lane, replica)
    if process.node in ONE_A_LANE and not os.environ.get(SUPERVISED):  # `run` has looked already.
        from spectraline_nodes.operator import find_running

        # Two would take turns on the broker, and one belt's grades would move the other's gates.
        if find_running(line, [process], process.node, process.instance):
            raise InputError(
                f"Lane {process.lane} already has its {process.node} on {line.broker}. "
                "Stop that one, or choose another --lane."
            )
    serve(Bus(line, process.node, process.instance), starter(name))
