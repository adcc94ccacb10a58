"""What can be asked of training, besides the recipe."""

import re
from dataclasses import dataclass
from typing import Literal

from spectraline_schemas.errors import InputError

type Effort = Literal["low", "normal", "high"]


@dataclass(frozen=True, kw_only=True)
class Options:
    """The options of `spectraline train`, under the same names."""

    group: str | None = None
    """A column. Rows that share a value stay on one side of every split."""
    split: str | None = None
    """A column of "cal" and "test", or a way to choose the test rows."""
    test_size: float | None = None
    folds: int = 5
    """Of the outer cross-validation."""
    range: str | tuple[float, float] | None = None
    grades: str | None = None
    classify: bool = False
    """Take numbers in a target's column as the names of classes."""
    effort: Effort = "normal"
    seed: int = 0
    n_jobs: int = -1

    def __post_init__(self) -> None:
        if not 2 <= self.folds <= 1000:
            raise InputError(f"--folds must be from 2 to 1000, not {self.folds}.")
        if not 0 <= self.seed < 2**32:
            raise InputError(f"--seed must be from 0 to {2**32 - 1}, not {self.seed}.")
        if self.effort not in ("low", "normal", "high"):
            raise InputError(f"--effort must be low, normal or high, not {self.effort!r}.")


def parse_range(given: str | tuple[float, float]) -> tuple[float, float]:
    """The two ends of a range such as "501-1000", ascending."""
    if not isinstance(given, str):
        return min(given), max(given)
    number = r"\s*(\d+(?:\.\d*)?)\s*"
    match = re.fullmatch(rf"{number}(?:[-–:]|to){number}(?:nm|cm-1)?", given.strip())
    if not match:
        raise InputError(f"Cannot read the range {given!r}; write it like 501-1000.")
    return parse_range((float(match[1]), float(match[2])))
