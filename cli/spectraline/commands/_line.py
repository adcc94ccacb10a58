"""The arguments that commands about a line share."""

from pathlib import Path
from typing import Annotated

import typer

LineFile = Annotated[Path, typer.Argument(metavar="LINE", help="The line file.")]
LaneName = Annotated[
    str | None, typer.Option("--lane", metavar="L", help="Only this lane.", show_default=False)
]
