from typing import Annotated

import typer

from spectraline.commands._line import LaneName, LineFile


def command(
    line_file: LineFile,  # No default: the bare word, typed to list the outlets, must move no gate.
    lane: LaneName = None,
    outlet: Annotated[
        list[int] | None, typer.Option(metavar="N", help="Only this outlet. May be repeated.")
    ] = None,
    pause_s: Annotated[
        float, typer.Option("--pause", metavar="S", min=0.1, max=600, help="Seconds between them.")
    ] = 2,
) -> None:
    """Fire each outlet in turn, to check the wiring. Gates will move: stand clear.

    The lane's sorter must be stopped. Exits with 1 if an action is not confirmed.
    """
    import signal
    import sys

    from spectraline_nodes.sorter.commissioning import fire_in_turn
    from spectraline_schemas.line import read_line

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Leave no gate open.
    line, all_confirmed = read_line(line_file), True
    for fired in fire_in_turn(line, line.lane(lane), outlet, pause_s, sys.stderr):
        outcome = "confirmed" if fired.confirmed else "NOT confirmed"
        print(f"Outlet {fired.outlet} ({', '.join(fired.uses)}): {outcome}", flush=True)
        all_confirmed &= fired.confirmed
    raise typer.Exit(0 if all_confirmed else 1)
