"""What the commands about a line share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from spectraline_schemas.messages.commands import AnyAction

LINE = Path("line.toml")
"""What `init` writes, and every command takes by default."""

LineFile = Annotated[Path, typer.Argument(metavar="LINE", help="The line file.")]
KeptArchive = Annotated[
    Path | None, typer.Option("--archive", metavar="DIR", help="Keep the archive here.")
]
Rate = Annotated[
    float, typer.Option(min=0, max=1e6, help="Items a second; 0 is as fast as the line goes.")
]
LaneName = Annotated[
    str | None, typer.Option("--lane", metavar="L", help="Only this lane.", show_default=False)
]


def ask_lanes(line_file: Path, lane: str | None, action: AnyAction) -> None:
    """Have this lane, or else every lane, do something, and print what each says."""
    from spectraline_nodes.operator import Requests, connect
    from spectraline_schemas.line import read_line

    line = read_line(line_file)
    lanes = line.lane_names(lane)
    with connect(line) as bus:
        for sentence in Requests(bus).ask_lanes(lanes, action):
            typer.echo(sentence)
