"""Tell class labels from numeric targets, for methods that take either."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from spectraline_schemas.spectra import Floats

MAX_INTEGER_CLASSES = 10


def is_classes(y: NDArray[Any]) -> bool:
    """Text and booleans are labels, and so are integers with at most ten values. Floats never."""
    if y.dtype == object:
        y = np.array(y.tolist())
    if y.dtype.kind in "iu":
        return len(np.unique(y)) <= MAX_INTEGER_CLASSES
    return y.dtype.kind != "f"


def indicators(labels: NDArray[Any]) -> Floats:
    """One 0/1 column for each class, in sorted order."""
    classes, codes = np.unique(labels, return_inverse=True)
    return np.equal.outer(codes.ravel(), np.arange(len(classes))).astype(np.float64)


def as_columns(y: NDArray[Any]) -> Floats:
    """Shape (n, k): numeric targets as they are, and labels as `indicators`."""
    return indicators(y) if is_classes(y) else y.astype(np.float64).reshape(len(y), -1)
