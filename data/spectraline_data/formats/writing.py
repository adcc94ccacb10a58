"""Write spectra as one wide table."""

from pathlib import Path

from spectraline_data.formats.csv_writer import save_csv, wide_columns
from spectraline_schemas.errors import InputError
from spectraline_schemas.files import replacing
from spectraline_schemas.spectra import Spectra


def check_suffix(path: Path) -> None:
    if path.suffix.lower() not in (".csv", ".parquet"):
        raise InputError(f"Cannot write {path}; end its name with .csv or .parquet.")


def write(path: Path, spectra: Spectra) -> None:
    """Write CSV or Parquet, by the extension. A crash leaves any older file as it was."""
    check_suffix(path)
    if path.suffix.lower() == ".csv":
        save_csv(path, wide_columns(spectra))
    else:
        from spectraline_data.formats import parquet

        with replacing(path) as partial:
            parquet.write(partial, spectra)
