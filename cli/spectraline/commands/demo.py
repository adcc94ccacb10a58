from typing import Annotated

import typer

from spectraline.commands._line import KeptArchive, Rate


def command(
    items: Annotated[int | None, typer.Option(min=1, help="Stop after this many eggs.")] = None,
    rate: Rate = 20,
    port: Annotated[int, typer.Option(min=1, max=65_535, help="The console's port.")] = 8080,
    no_console: Annotated[bool, typer.Option("--no-console", help="Serve no console.")] = False,
    archive: KeptArchive = None,
) -> None:
    """Train on simulated eggs, sort them on a real line, and serve the console."""
    from spectraline.demo import run_demo

    typer.echo(run_demo(items, rate, None if no_console else port, archive))
