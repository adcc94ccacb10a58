"""The `spectraline` command."""

import sys
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from spectraline import commands
from spectraline.serving import serve_node
from spectraline_schemas.errors import InputError, explain

if TYPE_CHECKING:
    import typer

PANELS = {
    "Try it": ("demo", "replay"),
    "Calibrate": ("train", "predict", "compare", "recipes", "validate", "adjust", "transfer"),
    "Files and cubes": ("inspect", "convert", "extract", "map"),
    "Run a line": ("init", "run", "node", "status", "deploy", "lot", "drift"),
    "Collect a calibration": ("reference", "sample", "ids"),
    "Install a line": ("devices", "outlets", "secure"),
    "Ask the archive": ("sql", "lab", "regrade", "report"),
}


def build_app(arguments: list[str]) -> typer.Typer:
    """The application, with only the command that `arguments` name, or else with all."""
    import typer

    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

    @app.callback()
    def spectraline(
        _version: bool = typer.Option(
            False, "--version", callback=show_version, help="Print the version."
        ),
    ) -> None:
        """Grade food on a moving line from its spectrum."""

    panels = {name: panel for panel, names in PANELS.items() for name in names}
    for name in panels.keys() & arguments[:1] or panels:
        command = import_module(f"{commands.__name__}.{name}").command
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name, rich_help_panel=panels[name])
        else:
            app.command(name, rich_help_panel=panels[name])(command)
    return app


def show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print("spectraline", version("spectraline"))
        sys.exit()


def main() -> None:
    """Run a command. Bad input ends in one message and exit status 2."""
    try:
        match sys.argv[1:]:
            case ["node", name, line_file] if "-" not in (name[:1], line_file[:1]):
                serve_node(name, Path(line_file))  # The parser would cost a node 2 MB for life.
            case arguments:
                build_app(arguments)(prog_name="spectraline")
    except InputError as error:
        refuse(str(error))
    except ValueError as error:
        from pydantic import ValidationError

        if not isinstance(error, ValidationError):
            raise
        refuse(f"{explain(error)}.")
    except ModuleNotFoundError as error:
        refuse(
            f"This needs the module {error.name}, which is not installed. Use the full image, "
            "or install Spectraline with its dependencies."
        )
    except OSError as error:
        if error.filename is None:
            raise
        refuse(f"Cannot use {error.filename}: {error.strerror}.")
    except KeyboardInterrupt:
        sys.exit(130)


def refuse(message: str) -> NoReturn:
    print(f"Error: {message}", file=sys.stderr)
    sys.exit(2)
