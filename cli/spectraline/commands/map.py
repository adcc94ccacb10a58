"""`spectraline map`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from spectraline.commands._cubes import BeltText, CubeQuantity, Dark, MinPixels, White, parse_belt
from spectraline.commands._model import ModelFile
from spectraline_schemas.errors import InputError


def command(
    model_path: ModelFile,
    cube: Annotated[Path, typer.Argument(metavar="CUBE", help="An ENVI header or data file.")],
    outputs: Annotated[
        list[Path],
        typer.Option(
            "--output",
            "-o",
            metavar="OUT",
            help="A picture (.png), an ENVI map (.hdr) or the table of objects (.csv). Repeatable.",
        ),
    ],
    target: Annotated[str | None, typer.Option(help="The target to draw; else the first.")] = None,
    unit: Annotated[
        str | None, typer.Option("--target-unit", help="Its unit, for the colour bar.")
    ] = None,
    dark: Dark = None,
    white: White = None,
    quantity: CubeQuantity = None,
    belt: BeltText = "auto",
    min_pixels: MinPixels = 25,
) -> None:
    """Predict every pixel of a cube, and print a row for each object."""
    from spectraline.mapping import map_cube
    from spectraline_data.formats.csv_writer import save_csv, write_csv
    from spectraline_data.imaging.envi_writer import data_path
    from spectraline_data.imaging.scan import open_scan
    from spectraline_models.runtime.model import Model
    from spectraline_schemas.files import check_outputs

    for path in outputs:
        if path.suffix.lower() not in (".png", ".hdr", ".csv"):
            raise InputError(f"Cannot tell what to write as {path}; end it in .png, .hdr or .csv.")
    model, scan = Model.load(model_path), open_scan(cube, dark, white, quantity)
    beside = [data_path(path) for path in outputs if path.suffix.lower() == ".hdr"]
    check_outputs([*outputs, *beside], [model_path, Path(belt), *scan.paths])
    targets = model.manifest.targets
    named = (each for each in targets if not target or each.name.casefold() == target.casefold())
    if (drawn := next(named, None)) is None:
        names = " or ".join(each.name for each in targets)
        raise InputError(f"{model_path} has no target {target!r}; choose {names}.")

    typer.echo(f"{scan.name}: {scan.describe()}.", err=True)
    with typer.progressbar(length=100, file=sys.stderr, hidden=not sys.stderr.isatty()) as bar:
        result = map_cube(
            model,
            scan,
            parse_belt(belt),
            min_pixels,
            lambda share: bar.update(int(100 * share) - bar.pos),
        )
    if not result.objects:
        typer.echo("No food was found. If it fills the picture, give --belt none.", err=True)
    table = result.table()
    if table["outlier_share"] @ table["pixels"] > table["pixels"].sum() / 2:
        typer.echo(
            "Most pixels are unlike the spectra that the model was trained on. Check that it is "
            "the right model, and that both are corrected alike (--white, --quantity).",
            err=True,
        )
    for path in outputs:
        match path.suffix.lower():
            case ".png":
                result.save_picture(path, drawn, unit)
            case ".hdr":
                result.save_envi(path)
            case _:
                save_csv(path, table)
    write_csv(sys.stdout, table)
