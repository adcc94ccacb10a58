"""The Python API.

import spectraline

spectra = spectraline.read("eggs.csv")
model = spectraline.train(spectra, "haugh", grades="haugh", group="egg")
model.save("eggs.model")
predictions = spectraline.load_model("eggs.model").predict(spectra)
"""

import os
import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from spectraline_data.archive import Archive
    from spectraline_models.runtime.model import Model
    from spectraline_schemas.spectra import Spectra

type Where = str | os.PathLike[str]


def read(*paths: Where, **options: Any) -> Spectra:
    """Read spectra from files, folders or an archive.

    `options` are those of the commands: `lab`, `average`, `quantity`, `unit`, `sheet`, `where`.
    What had to be left out or changed is a Python warning.
    """
    from spectraline_data import formats

    spectra = formats.read(*(os.fspath(path) for path in paths), **options)
    for note in spectra.metadata.get("notes", ()):
        warnings.warn(note, skip_file_prefixes=(__file__.removesuffix(".py"),))
    return spectra


def train(
    data: Spectra | Where, target: str | Sequence[str], *, recipe: Where = "auto", **options: Any
) -> Model:
    """Train a model of one or several columns. Its figures are in `model.manifest.targets`.

    `options` are those of `spectraline train`: `grades`, `group`, `split`, `test_size`, `folds`,
    `range`, `classify`, `effort` and `seed`. What the command warns of is a Python warning here.
    """
    from spectraline_models.training import pipeline
    from spectraline_models.training.options import Options

    spectra = read(data) if isinstance(data, str | os.PathLike) else data
    targets = [target] if isinstance(target, str) else target
    result = pipeline.train(spectra, targets, recipe, Options(**options))
    for warning in result.warnings:
        warnings.warn(warning, stacklevel=2)
    return result.model


def load_model(path: Where) -> Model:
    """Load a model file. Neither this nor predicting imports scikit-learn."""
    from spectraline_models.runtime.model import Model

    return Model.load(path)


def open_archive(location: Where = "archive") -> Archive:
    """Open a line's archive for SQL."""
    from spectraline_data import archive

    return archive.open_archive(location)
