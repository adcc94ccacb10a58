"""Write spectra as one wide table."""

from pathlib import Path

from spectraline_data.formats.csv_writer import wide_columns, write_csv
from spectraline_schemas.errors import InputError
from spectraline_schemas.files import replacing
from spectraline_schemas.spectra import Spectra


def check_suffix(path: Path) -> None:
    if path.suffix.lower() not in (".csv", ".parquet"):
        raise InputError(f"Cannot write {path}; end its name with .csv or .parquet.")


def write(path: Path, spectra: Spectra) -> None:
    """Write CSV or Parquet, by the extension. A crash leaves any older file as it was."""
    check_suffix(path)
    with replacing(path) as partial:
        if path.suffix.lower() == ".csv":
            with partial.open("w", encoding="utf-8", newline="") as stream:
                write_csv(stream, wide_columns(spectra))
        else:
            from spectraline_data.formats import parquet

            parquet.write(partial, spectra)
