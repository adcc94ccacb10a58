from pathlib import Path
from typing import Annotated

import typer


def command(
    items: Annotated[int | None, typer.Option(min=1, help="Stop after this many eggs.")] = None,
    rate: Annotated[
        float, typer.Option(min=0, max=1e6, help="Eggs a second; 0 is as fast as the line goes.")
    ] = 20,
    port: Annotated[int, typer.Option(min=1, max=65_535, help="The console's port.")] = 8080,
    no_console: Annotated[bool, typer.Option("--no-console", help="Serve no console.")] = False,
    archive: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keep the archive here.")
    ] = None,
) -> None:
    """Train on simulated eggs, sort them on a real line, and serve the console."""
    from spectraline.demo import run_demo

    typer.echo(run_demo(items, rate, None if no_console else port, archive))
