"""`spectraline extract`."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from spectraline.commands._cubes import BeltText, CubeQuantity, Dark, MinPixels, White, parse_belt


def _region(text: str, metavar: str, *names: str, **options: Any) -> Any:
    return typer.Option(*names, help=text, metavar=metavar, rich_help_panel="Regions", **options)


def command(
    cubes: Annotated[
        list[Path], typer.Argument(metavar="CUBE", help="ENVI cubes, or folders of them.")
    ],
    output: Annotated[
        Path,
        typer.Option("--output", "-o", help="A .csv or .parquet table; a .png goes beside it."),
    ],
    lab: Annotated[
        Path | None, typer.Option(help="Lab values by cube name, or by NAME#N for its object N.")
    ] = None,
    group_by: Annotated[
        Literal["cube", "object"] | None,
        typer.Option(help="What one sample is: a cube if there are several, or as --lab says."),
    ] = None,
    square: Annotated[
        int | None, _region("Take each object's central square.", "PIXELS", min=1)
    ] = None,
    patches: Annotated[
        int | None, _region("Divide each region into N of equal area.", "N", min=1)
    ] = None,
    rectangles: Annotated[
        list[str] | None,
        _region("Take this rectangle. Repeatable.", "COLUMN,LINE,WIDTH,HEIGHT", "--rectangle"),
    ] = None,
    mask: Annotated[
        Path | None, _region("Take what is not black. {} stands for the cube's name.", "PNG")
    ] = None,
    dark: Dark = None,
    white: White = None,
    quantity: CubeQuantity = None,
    belt: BeltText = "auto",
    min_pixels: MinPixels = 25,
) -> None:
    """Find the food in cubes, and write its mean spectra as a table for `train`."""
    from spectraline_data.formats.lab import read_lab
    from spectraline_data.formats.writing import check_suffix, write
    from spectraline_data.imaging.extraction import Choice, parse_rectangle, take
    from spectraline_data.imaging.pictures import CUBES_PER_PAGE, Thumbnail, draw_extraction
    from spectraline_data.imaging.scan import find_cubes, open_scan
    from spectraline_data.imaging.segment import masks_for, segment
    from spectraline_data.imaging.table import Table
    from spectraline_schemas.files import check_outputs

    check_suffix(output)
    choice = Choice(square, patches, [parse_rectangle(text) for text in rectangles or ()], mask)
    others = [path for path in (dark, white, lab, Path(belt)) if path]
    named = find_cubes(cubes, others)
    n_pages = -(-len(named) // CUBES_PER_PAGE)
    pictures = [output.with_suffix(f".{page}.png") for page in range(1, n_pages + 1)]
    pictures[0] = output.with_suffix(".png")
    masks = filter(None, (choice.mask_of(path.stem) for path in named.values()))
    check_outputs([output, *pictures], [*others, *masks])
    sheet = read_lab(lab) if lab else None

    table, thumbnails, said = Table(), [], set()
    for name, path in named.items():
        scan = open_scan(path, dark, white, quantity)
        if (description := scan.describe()) not in said:
            said.add(description)
            typer.echo(f"{name}: {description}.", err=True)
        found = segment(scan.frames, masks_for(scan, parse_belt(belt)), min_pixels)
        taken = take(scan, found, choice)
        table.add(name, scan, taken)
        thumbnails.append(Thumbnail.of(name, scan, found, taken, 900 if len(named) < 5 else 400))

    spectra = table.spectra(group_by, sheet)
    for note in spectra.metadata["notes"]:
        typer.echo(note, err=True)
    write(output, spectra)
    for page, path in enumerate(pictures):
        draw_extraction(path, thumbnails[page * CUBES_PER_PAGE :][:CUBES_PER_PAGE], spectra)
    n_groups = len(set(spectra.columns["group"]))
    typer.echo(
        f"Wrote {output} (spectra: {len(spectra)}, groups: {n_groups}). "
        f"See what was taken in {', '.join(map(str, pictures))}.",
        err=True,
    )
