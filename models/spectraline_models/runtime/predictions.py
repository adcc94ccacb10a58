"""What a model says about a batch of spectra, column by column."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spectraline_schemas.spectra import Floats


class Numeric(NamedTuple):
    """Predicted values with their 90 % intervals. NaN for an invalid row."""

    value: Floats
    low: Floats
    high: Floats


class Labels(NamedTuple):
    """Predicted classes, and the chance that each is right. "" and NaN for an invalid row."""

    label: list[str]
    confidence: Floats


@dataclass(slots=True, eq=False)
class Predictions:
    status: list[str]
    """One of "ok", "outlier" and "invalid". An outlier keeps its prediction and its grade."""
    grade: list[str | None]
    borderline: NDArray[np.bool_]
    """An interval straddles a grade limit, or the class that decides the grade is in doubt."""
    t2: Floats
    """Distance from the training spectra's centre, as a multiple of its limit."""
    q: Floats
    """What the training spectra cannot explain, as a multiple of its limit."""
    targets: dict[str, Numeric | Labels]

    def __len__(self) -> int:
        return len(self.status)

    def columns(self) -> dict[str, Any]:
        """The table that `spectraline predict` prints, fit for `pandas.DataFrame`."""
        table: dict[str, Any] = {}
        for name, target in self.targets.items():
            if isinstance(target, Numeric):
                # A number called "grade" must not be lost under the grade itself.
                heading = f"{name}_value" if name in ("grade", "status") else name
                table[heading] = target.value
                table |= {f"{name}_low": target.low, f"{name}_high": target.high}
            else:
                is_own_grade = name == "grade" and target.label == [g or "" for g in self.grade]
                clashes = name in ("grade", "status") and not is_own_grade
                table[f"{name}_class" if clashes else name] = target.label
                table[f"{name}_confidence"] = target.confidence
        # Models give float32. Printed as float64, it would trail digits that mean nothing.
        table = {
            name: cells.astype(np.float32) if isinstance(cells, np.ndarray) else cells
            for name, cells in table.items()
        }
        return table | {"grade": self.grade, "status": self.status}
