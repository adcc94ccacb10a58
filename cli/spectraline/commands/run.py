import typer

from spectraline.commands._line import LINE, LineFile


def command(line_file: LineFile = LINE) -> None:
    """Start every node of a line, and restart any that dies."""
    import time

    from spectraline.supervisor.supervisor import POLL_S, supervise

    with supervise(line_file) as supervisor:
        line = supervisor.line
        typer.echo(f"Running line {line.line}. Press Ctrl-C to stop.", err=True)
        if console := line.console:
            typer.echo(f"The console is at {console.url}", err=True)
        while not supervisor.interrupted:
            supervisor.poll()
            time.sleep(POLL_S)
