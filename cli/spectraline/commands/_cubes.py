"""The options of the commands that read cubes."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from spectraline.commands._data import QUANTITIES, QuantityName

if TYPE_CHECKING:
    from spectraline_data.imaging.segment import Belt


def _option(text: str, metavar: str | None = None, **options: Any) -> Any:
    return typer.Option(help=text, metavar=metavar, rich_help_panel="Reading the cube", **options)


Dark = Annotated[Path | None, _option("The dark reference.", "CUBE")]
White = Annotated[Path | None, _option("The white reference.", "CUBE")]
CubeQuantity = Annotated[
    QuantityName | None, _option(f"What a corrected cube holds: {QUANTITIES}.", "NAME")
]
BeltText = Annotated[
    str,
    _option("A cube of the empty belt, or none if food fills the picture.", "auto|none|CUBE"),
]
MinPixels = Annotated[int, _option("Ignore smaller objects.", "N", min=1)]


def parse_belt(text: str) -> Belt:
    return "auto" if text == "auto" else "none" if text == "none" else Path(text)
