import shlex
from typing import Annotated
from urllib.parse import urlsplit

import typer

from spectraline.commands._line import LINE, LineFile
from spectraline_schemas.errors import InputError


def command(
    line_file: LineFile = LINE,
    hosts: Annotated[
        list[str] | None,
        typer.Option(
            "--host", metavar="NAME", help="Another name or address of the broker. May be repeated."
        ),
    ] = None,
) -> None:
    """Write the broker's certificates, one account per node, and the topic permissions."""
    from spectraline.security.folder import secure
    from spectraline_schemas.line import read_line
    from spectraline_schemas.line.hosts import check_host

    line = read_line(line_file)
    url, hosts = urlsplit(line.broker or ""), [host.lower() for host in hosts or ()]
    if url.scheme != "mqtts":
        raise InputError(
            f'{line_file} names no broker with TLS. Write broker = "mqtts://HOST:8883" at its top, '
            "where HOST is the name or address by which every machine reaches the broker."
        )
    for host in hosts:
        try:
            check_host(host)
        except ValueError as error:
            raise InputError(f"{host!r} is no host; {error}.") from None
    changes = secure(line, hosts)
    for verb, names in (("New password", changes.added), ("Removed", changes.removed)):
        for name in names:
            typer.echo(f"{verb}: {name}")
    typer.echo(
        f"Wrote {line.secrets}, for a broker called {', '.join(changes.hosts)}.\n"
        "Start the broker, or start it again:\n"
        f"  cd {shlex.quote(str(line.secrets / 'broker'))} && mosquitto -c mosquitto.conf\n"
        "Give each other machine ca.crt and the passwords of its own nodes, and nothing else.",
        err=True,
    )
