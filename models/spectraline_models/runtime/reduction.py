"""The same model in a few coordinates, for the millions of pixels in a cube.

SNV, MSC, gates and linear steps see a spectrum only through its projections on a few directions,
and the length of what remains. Those are the coordinates of an equivalent spectrum in a small
orthonormal basis, on which the same operations run once their arrays are turned to that basis.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from spectraline_models.runtime.folding import LINEAR
from spectraline_models.runtime.model import Model
from spectraline_models.runtime.operations import Operation
from spectraline_models.runtime.steps import Step
from spectraline_schemas.manifest import SPECTRUM
from spectraline_schemas.spectra import Floats

ALONG_BANDS = {
    "snv": {},
    "msc": {"solver": 0, "baselines": 1},
    "gate": {"mean": 0, "loadings": 0, "probes": 0},
}
"""For each operation that can be turned, its arrays' axes that run along the bands."""
MAX_BANDS = 4096
CANCELLATION = 1e-4
"""Below this share of ‖x‖², float32 cannot give the remainder as a difference of squares."""


@dataclass(frozen=True, eq=False)
class Reduction:
    directions: NDArray[np.float32]
    """Orthonormal rows, shape (k, n_bands)."""
    turn: Floats
    """Orthogonal, shape (k + 1, k + 1). It keeps a flat spectrum flat, as SNV needs."""
    model: Model
    """Takes `equivalents(coordinates(spectra))`."""

    @np.errstate(all="ignore")
    def coordinates(self, X: NDArray[np.float32]) -> NDArray[np.float32]:
        """Each row's k projections, then the length of its remainder."""
        result = np.empty((len(self.directions) + 1, len(X)), np.float32)
        projections = np.matmul(self.directions, X.T, out=result[:-1])
        squares = np.vecdot(X, X) if X.flags.c_contiguous else np.einsum("nb,nb->n", X, X)
        remainder = squares - np.einsum("kn,kn->n", projections, projections)
        if (remainder < CANCELLATION * squares).any():
            rest = np.matmul(projections.T, self.directions, out=np.empty_like(X))
            rest -= X
            remainder = np.einsum("nb,nb->n", rest, rest)
        np.sqrt(remainder, out=result[-1])
        return result.T

    def equivalents(self, coordinates: NDArray[np.float32]) -> Floats:
        """Columns lie together in memory, where NumPy sums such short rows far sooner."""
        return (self.turn.T @ coordinates.T).T


def reduce_model(model: Model) -> Reduction | None:
    """None if the model needs whole spectra, as a kernel or a gate behind a filter does.

    A gate's test for clipped spectra has no equivalent in other coordinates, and is lost.
    """
    n_bands = len(model.axis)
    if n_bands > MAX_BANDS:
        return None
    whole, steps = {SPECTRUM}, list(model.steps)
    turned: dict[str, dict[str, int]] = {}
    for step in model.steps:
        if whole.isdisjoint(step.inputs):
            continue
        if step.operation.name in LINEAR:
            step = _compose(step, steps, model)
            turned[step.output] = {"weights": 0}
        elif step.operation.name in ALONG_BANDS:
            turned[step.output] = ALONG_BANDS[step.operation.name]
            if step.operation.name != "gate":
                whole.add(step.output)
        else:
            return None

    needed = [np.ones((n_bands, 1))] + [
        np.moveaxis(step.operation.arrays[name], axis, 0).reshape(n_bands, -1)
        for step in steps
        for name, axis in turned.get(step.output, {}).items()
    ]
    spanning = np.hstack([part[:, part.any(axis=0)] for part in needed])
    if spanning.shape[1] > n_bands / 2 or whole & _outputs(model):
        return None
    directions = np.linalg.qr(spanning)[0]
    directions[:, 0] = abs(directions[:, 0])
    size = directions.shape[1] + 1
    mirror = np.eye(size)[0] - size**-0.5  # Householder's, from the first axis to the diagonal.
    turn = np.eye(size) - 2 * np.outer(mirror, mirror) / (mirror @ mirror)
    basis = directions @ turn[:-1]

    reduced: list[Step] = []
    for step in steps:
        arrays = dict(step.operation.arrays)
        for name, axis in turned.get(step.output, {}).items():
            arrays[name] = arrays[name] @ basis if axis else basis.T @ arrays[name]
        if step.operation.name == "snv" and step.output in turned:
            # SNV gives a length of √(n − 1), whatever the number n of coordinates.
            factor = np.full(size, np.sqrt((n_bands - 1) / (size - 1)))
            rescale = Operation("scale", {"factor": factor, "offset": np.zeros(size)})
            short = f"reduced_{len(reduced)}"
            reduced += [
                step._replace(output=short),
                Step(rescale, (short,), step.output, step.stage),
            ]
        else:
            reduced.append(step._replace(operation=Operation(step.operation.name, arrays)))
    positions = np.arange(size, dtype=np.float64)
    in_one_stage = [step._replace(stage="classifier") for step in reduced]
    small = model.derive(
        "reduced", axis=positions, bands=positions, variation=(), steps=in_one_stage
    )
    return Reduction(np.ascontiguousarray(directions.T, np.float32), turn, small)


def _compose(first: Step, steps: list[Step], model: Model) -> Step:
    """Within `steps`, replace the run of linear steps that starts at `first` with one."""
    n_bands = len(model.axis)
    # An affine map is known by what it makes of zero and of each unit vector.
    images: Floats = np.eye(n_bands + 1, n_bands, -1)
    last = first
    while True:
        images = last.operation.build()(images)
        readers = [step for step in steps if last.output in step.inputs]
        position = [step.output for step in steps].index(last.output)
        if (
            len(readers) != 1
            or readers[0].operation.name not in LINEAR
            or last.output in _outputs(model)
        ):
            break
        del steps[position]
        last = readers[0]
    affine = Operation("affine", {"weights": images[1:] - images[0], "offset": images[0]})
    steps[position] = Step(affine, first.inputs, last.output, last.stage)
    return steps[position]


def _outputs(model: Model) -> set[str]:
    return {*model.manifest.gates, *(target.output for target in model.manifest.targets)}
