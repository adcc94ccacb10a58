"""The DATA argument and its options, the same for every command that reads spectra."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, get_args

import typer

if TYPE_CHECKING:
    from spectraline_schemas.spectra import Spectra

# Spelled out, since importing the schemas' own would load NumPy for `--help`.
QuantityName = Literal[
    "counts",
    "reflectance",
    "reflectance_percent",
    "transmittance",
    "transmittance_percent",
    "absorbance",
    "kubelka_munk",
    "irradiance",
]
QUANTITIES = ", ".join(get_args(QuantityName))


def _option(name: str, text: str, metavar: str | None = None) -> Any:
    return typer.Option(name, help=text, metavar=metavar, rich_help_panel="Reading the data")


@dataclass(frozen=True)
class Data:
    """Where the spectra are, and how to read them."""

    paths: Annotated[
        list[Path],
        typer.Argument(metavar="DATA", help="Files, folders, patterns or an archive."),
    ]
    lab: Annotated[
        Path | None, _option("--lab", "A sheet of lab values, joined on sample id.", "FILE")
    ] = None
    average: Annotated[bool, _option("--average", "Average each sample's replicates.")] = False
    quantity: Annotated[
        QuantityName | None, _option("--quantity", f"What the values are: {QUANTITIES}.", "NAME")
    ] = None
    unit: Annotated[
        Literal["nm", "cm-1"] | None, _option("--unit", "The axis unit, if the file names none.")
    ] = None
    sheet: Annotated[
        str | None, _option("--sheet", "The worksheet, variable or channel to read.", "NAME")
    ] = None
    where: Annotated[
        str | None, _option("--where", "Which of an archive's items to read.", "SQL")
    ] = None

    def files(self) -> list[Path]:
        """Every file that will be read, so that no output takes the place of one."""
        from spectraline_data.formats.sources import find_files

        found = [file for path in self.paths for file in find_files(path)]
        return [*found, self.lab] if self.lab else found


def read_data(data: Data) -> Spectra:
    """Read the spectra. What had to be left out is told on standard error."""
    from spectraline_data.formats import read

    options = vars(data).copy()
    spectra = read(*options.pop("paths"), **options)
    for note in spectra.metadata.get("notes", ()):
        typer.echo(note, err=True)
    return spectra


def takes_data(command: Callable[..., None]) -> Callable[..., None]:
    """Turn a command's parameter `data: Data` into the DATA argument and its options.

    >>> @takes_data
    ... def command(model: Path, data: Data) -> None:
    ...     spectra = read_data(data)
    """
    fields = inspect.signature(Data).parameters
    parameters = [
        parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for own in inspect.signature(command).parameters.values()
        for parameter in (fields.values() if own.name == "data" else [own])
    ]

    @functools.wraps(command)
    def expanded(**arguments: Any) -> None:
        data = Data(**{name: arguments.pop(name) for name in fields})
        command(data=data, **arguments)

    expanded.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    expanded.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return expanded
