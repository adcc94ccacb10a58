"""Fold runs of linear operations into one xB + c, wherever that is cheaper to run."""

from collections.abc import Sequence

import numpy as np

from spectraline_models.runtime.operations import Operation
from spectraline_schemas.spectra import Floats

LINEAR = frozenset({"affine", "convolve", "detrend", "scale", "take"})
CALL_COST = 2000
"""What starting an operation costs, in multiplications."""


def affine(weights: Floats, offset: Floats) -> Operation:
    return Operation("affine", {"weights": np.ascontiguousarray(weights), "offset": offset})


def fold(operations: Sequence[Operation], n_inputs: int) -> list[Operation]:
    """Operations that give the same result as these, on rows of `n_inputs` numbers."""
    widths = [n_inputs]
    for operation in operations:
        widths.append(operation.build()(np.ones((1, widths[-1]))).shape[1])
    # From the end, since a narrow output is what makes a fold pay.
    folded: list[Operation] = []
    for index in reversed(range(len(operations))):
        operation, later = operations[index], folded[0] if folded else None
        merged = later and _merge(operation, later, *widths[index : index + 2])
        folded[:1] = [merged] if merged else [operation, *folded[:1]]
    return folded


def _merge(first: Operation, second: Operation, n_in: int, n_between: int) -> Operation | None:
    if first.name == second.name == "take":
        return Operation("take", {"indices": first.arrays["indices"][second.arrays["indices"]]})
    if first.name == "affine" and second.name in ("scale", "take"):
        after = second.build()
        shift = after(np.zeros((1, n_between)))
        return affine(
            after(first.arrays["weights"]) - shift, after(first.arrays["offset"][None])[0]
        )
    if first.name not in LINEAR or second.name != "affine":
        return None
    weights = second.arrays["weights"]
    own_cost = n_between if first.name == "take" else sum(a.size for a in first.arrays.values())
    if n_in * weights.shape[1] > own_cost + CALL_COST + weights.size:
        return None
    offset = second.build()(first.build()(np.zeros((1, n_in))))[0]
    return affine(pull_back(first, weights, n_in), offset)


def pull_back(operation: Operation, weights: Floats, n_inputs: int) -> Floats:
    """MB, for the linear operation x → xM + c and weights B on its output. M is never formed."""
    arrays = operation.arrays
    pulled: Floats = np.zeros((n_inputs, weights.shape[1]))
    match operation.name:
        case "affine":
            pulled = arrays["weights"] @ weights
        case "scale":
            pulled = arrays["factor"][:, None] * weights
        case "detrend":
            pulled = weights - arrays["basis"] @ (arrays["basis"].T @ weights)
        case "take":
            np.add.at(pulled, arrays["indices"], weights)
        case "convolve":
            width, half = arrays["first"].shape
            inner = weights[half : n_inputs - half]
            for shift, taps in enumerate(np.atleast_2d(arrays["kernel"]).T):
                pulled[shift : shift + len(inner)] += taps[:, None] * inner
            pulled[:width] += arrays["first"] @ weights[:half]
            pulled[-width:] += arrays["last"] @ weights[n_inputs - half :]
        case other:
            raise ValueError(f"{other} is not linear")
    return pulled
