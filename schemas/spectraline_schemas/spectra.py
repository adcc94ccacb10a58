"""Spectra in memory, whatever file or instrument they came from."""

import re
import shlex
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from spectraline_schemas.errors import InputError

type Floats = NDArray[np.floating[Any]]
type AxisUnit = Literal["nm", "cm-1"]
type Quantity = Literal[
    "counts",
    "reflectance",
    "reflectance_percent",
    "transmittance",
    "transmittance_percent",
    "absorbance",
    "kubelka_munk",
    "irradiance",
]


@dataclass(frozen=True, eq=False)
class Spectra:
    """Spectra on one axis, with what is known of each sample."""

    axis: Floats
    """Band positions, strictly ascending, shape (n_bands,)."""
    values: Floats
    """Shape (n_spectra, n_bands)."""
    ids: Sequence[str]
    unit: AxisUnit = "nm"
    quantity: Quantity | None = None
    """None when the source does not say."""
    columns: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    """Lab values, groups and labels: float64 with NaN for a gap, or `str` objects with ""."""
    metadata: Mapping[str, Any] = field(default_factory=dict)
    source: str = "the data"
    """What to call these spectra in a message."""

    def __len__(self) -> int:
        return len(self.values)

    def heading(self, name: str) -> str | None:
        """The table's own spelling of a column's name, which may differ in case and spaces."""
        if name in self.columns:
            return name
        headings = (*self.columns, "sample_id", self.metadata.get("id_heading") or "sample_id")
        return next((heading for heading in headings if _key(heading) == _key(name)), None)

    def column(self, name: str) -> NDArray[Any]:
        """The column that `heading` finds."""
        if (heading := self.heading(name)) is None:
            known = ", ".join(map(shlex.quote, self.columns)) or "none besides the bands"
            raise InputError(f"{self.source} has no column {name!r}. Its columns are: {known}.")
        return self.columns[heading] if heading in self.columns else np.array(self.ids, object)

    def labels(self, name: str) -> NDArray[Any]:
        """A column as text, with "" for a gap: the number 3 becomes "3"."""
        values = self.column(name)
        if values.dtype == object:
            return values
        texts = ("" if np.isnan(value) else repr(value) for value in values.tolist())
        return np.array([text.removesuffix(".0") for text in texts], dtype=object)

    def take(self, rows: NDArray[Any]) -> Self:
        """The spectra chosen by indices or by a mask."""
        return replace(
            self,
            values=self.values[rows],
            ids=[self.ids[row] for row in np.arange(len(self))[rows]],
            columns={name: values[rows] for name, values in self.columns.items()},
        )


def _key(heading: str) -> str:
    return re.sub(r"[\s_]+", "", unicodedata.normalize("NFKC", heading).casefold())
