"""Runs one of a line's nodes in this process."""

import os
from pathlib import Path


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
    if not os.environ.get(SUPERVISED):  # `run` has looked already.
        from spectraline_nodes.operator import refuse_twin

        refuse_twin(line, process)
        if process.node in ONE_A_LANE:
            from spectraline_nodes.orphans import refuse_orphans

            refuse_orphans(line, process.lane)
    serve(Bus(line, process.node, process.instance), starter(name))
