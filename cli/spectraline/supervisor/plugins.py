"""Starts a line's plug-ins, and tells each where the line is and who it is there."""

import shutil
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

from spectraline.supervisor.child import Child, tethered
from spectraline_nodes.bus.address import broker_url
from spectraline_nodes.bus.credentials import account_name, variables
from spectraline_nodes.host import SUPERVISED
from spectraline_schemas.errors import InputError
from spectraline_schemas.line import Line


def start_plugins(line: Line, line_file: Path, shared: Mapping[str, str]) -> Iterator[Child]:
    folder = line_file.absolute().parent
    for plugin in line.plugins:
        if plugin.command is None:
            continue
        program, *arguments = plugin.command
        if program == "python":
            program = sys.executable
        elif "/" in program:
            program = str(folder / program)
        if not shutil.which(program):
            raise InputError(
                f"{line_file}: plug-in {plugin.name} needs the program {program}, which is missing "
                'or not executable. Write its command as a list: ["python", "plugin.py"].'
            )
        environment = {
            **shared,
            "SPECTRALINE_LINE": str(line_file.absolute()),
            "SPECTRALINE_LINE_NAME": line.line,
            "SPECTRALINE_PLUGIN": plugin.name,
            "SPECTRALINE_BROKER": broker_url(line),
            **variables(line, account_name(line, "plugin", plugin.name)),
        }
        if (command := tethered([program, *arguments]))[0] != program:
            environment[SUPERVISED] = ""  # The tether watches the standard input in its place.
        yield Child(f"plug-in {plugin.name}", command, folder, environment)
