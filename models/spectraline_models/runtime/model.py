"""A trained model: the one code path behind `predict`, `map` and the line."""

import os
from collections.abc import Mapping, Sequence
from functools import cached_property, reduce
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import ValidationError

from spectraline_models.runtime import model_file, operations
from spectraline_models.runtime.adapter import Adapter, make_adapter
from spectraline_models.runtime.grades import SURE, Grades
from spectraline_models.runtime.model_file import MAX_WIDTH
from spectraline_models.runtime.operations import Operation
from spectraline_models.runtime.predictions import Labels, Numeric, Predictions
from spectraline_models.runtime.steps import MOST_ROWS, Arrays, Step, plan, run_stages
from spectraline_schemas.codec import digest
from spectraline_schemas.errors import InputError, explain
from spectraline_schemas.files import write_durably
from spectraline_schemas.limits import MAX_BANDS, MAX_MODEL_BYTES
from spectraline_schemas.manifest import (
    SPECTRUM,
    STAGES,
    ClassTarget,
    Manifest,
    Stage,
    StepRecord,
    Target,
)
from spectraline_schemas.spectra import AxisUnit, Floats, Quantity, Spectra

_STATUSES = np.array(["ok", "outlier", "invalid"], dtype=object)


class Model:
    """Make one with `load`, `from_bytes` or `from_steps`."""

    def __init__(self, content: bytes) -> None:
        self._content = content
        self.digest = digest(content)
        self.manifest, arrays = model_file.unpack(content)
        self.axis: Floats = arrays["axis"].astype(np.float64)
        self.bands: Floats = arrays["bands"].astype(np.float64)
        """The positions that the predictions rest on. The gates watch the whole axis."""
        self.variation: Floats = arrays["variation"].astype(np.float64).reshape(-1, len(self.axis))
        """The training spectra's principal components, each times its standard deviation."""
        self.seen: NDArray[np.uint64] = arrays["seen"].astype(np.uint64)
        """A hash of each training spectrum, by which `validate` knows to leave it out."""
        self.steps = [
            Step(
                Operation(step.operation, {key: arrays[name] for key, name in step.arrays.items()}),
                tuple(step.inputs),
                step.output,
                step.stage,
            )
            for step in self.manifest.steps
        ]
        self.widths = self._check()
        """The number of columns in each named array."""
        outputs = [target.output for target in self.manifest.targets] + self.manifest.gates
        self._programs = plan(self.steps, outputs)
        self._labels = {
            target.name: np.array([*target.classes, ""], dtype=object)
            for target in self.manifest.targets
            if isinstance(target, ClassTarget)
        }
        rules = self.manifest.grades
        self.grades = None if rules is None else self._parse_grades(rules)

    @classmethod
    def from_steps(
        cls,
        axis: Floats,
        steps: Sequence[Step],
        targets: Sequence[Target],
        bands: Floats | None = None,
        variation: ArrayLike = (),
        seen: ArrayLike = (),
        **fields: Any,
    ) -> Self:
        """Assemble a model. `fields` are the manifest's: `quantity`, `grades`, `gates` and so on.

        >>> from spectraline_models.runtime.steps import chain
        >>> from spectraline_schemas.manifest import NumericTarget
        >>> total = Operation("affine", {"weights": np.ones((2, 1)), "offset": np.zeros(1)})
        >>> steps = chain({"classifier": [total]}, "y")
        >>> targets = [NumericTarget(name="fat", output="y", half_width=0.5)]
        >>> Model.from_steps(np.array([900, 950]), steps, targets, grades="rich>3,lean").grade_names
        ['rich', 'lean']
        """
        arrays: dict[str, NDArray[Any]] = {"axis": np.asarray(axis)}
        arrays["bands"] = np.asarray(axis if bands is None else bands)
        arrays["variation"] = np.asarray(variation, dtype=np.float32)
        arrays["seen"] = np.asarray(seen, dtype=np.uint64)[:MAX_WIDTH]
        records = []
        ordered = sorted(steps, key=lambda step: STAGES.index(step.stage))
        for index, (operation, inputs, output, stage) in enumerate(ordered):
            members = {key: f"step{index}_{key.lower()}" for key in operation.arrays}
            arrays |= {members[key]: array for key, array in operation.arrays.items()}
            records.append(
                StepRecord(
                    operation=operation.name,
                    inputs=list(inputs),
                    output=output,
                    stage=stage,
                    arrays=members,
                )
            )
        manifest = Manifest(steps=records, targets=list(targets), **fields)
        return cls(model_file.pack(manifest, arrays))

    @classmethod
    def from_bytes(cls, content: bytes, source: str = "The file") -> Self:
        try:
            return cls(bytes(content))
        except Exception as error:  # Whatever a damaged zip, array or step raises.
            if not content.startswith(b"PK") or model_file.MANIFEST.encode() not in content:
                raise InputError(
                    f"{source} is not a Spectraline model; give the file that `train` wrote."
                ) from None
            reason = explain(error) if isinstance(error, ValidationError) else f"{error}"[:300]
            if isinstance(error, KeyError):
                reason = f"a part is missing ({reason})"
            raise InputError(
                f"{source} is not a usable model: {reason}. Copy it again, or train it again."
            ) from None

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        try:
            with Path(path).open("rb") as stream:
                if os.fstat(stream.fileno()).st_size > MAX_MODEL_BYTES:
                    raise InputError(
                        f"{path} is over {MAX_MODEL_BYTES >> 20} MB; is it the model file?"
                    )
                content = stream.read(MAX_MODEL_BYTES + 1)
        except OSError as error:
            raise InputError(
                f"Cannot read the model {path}: {error.strerror}. Give the file that `train` wrote."
            ) from None
        return cls.from_bytes(content, str(path))

    def to_bytes(self) -> bytes:
        return self._content

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model. A crash leaves the file as it was."""
        write_durably(Path(path), self._content)

    def derive(self, change: str, **changes: Any) -> Self:
        """A child of this model, with other arguments to `from_steps`."""
        own = dict(self.manifest)
        own |= {key: getattr(self, key) for key in ("axis", "bands", "variation", "seen", "steps")}
        own.update(changes, parent=self.digest, change=change)
        return self.from_steps(**own)

    def with_grades(self, rules: str) -> Self:
        """The same predictions under other grade rules."""
        text = self._parse_grades(rules).text
        return self if text == self.manifest.grades else self.derive("new grades", grades=text)

    @cached_property
    def grade_names(self) -> list[str]:
        """Every grade that the model can give, in the order of its rules."""
        if self.grades:
            return self.grades.names
        return next((labels[:-1].tolist() for labels in self._labels.values()), [])

    def adapter(
        self,
        axis: Floats,
        unit: AxisUnit = "nm",
        quantity: Quantity | None = None,
        dark: Floats | None = None,
        white: Floats | None = None,
    ) -> Adapter:
        """A function from (n, len(axis)) measured values to the model's input."""
        own = self.axis, self.manifest.axis_unit, self.manifest.quantity
        return make_adapter(*own, axis, unit, quantity, dark, white)

    def inputs(self, stage: Stage) -> dict[str, int]:
        """The arrays that a stage needs, and the number of columns in each."""
        return {name: self.widths[name] for name in self._programs[stage].inputs}

    def run(self, stage: Stage, arrays: Mapping[str, NDArray[np.float32]]) -> Arrays:
        """Run one stage, and return the arrays that later stages need."""
        return self._programs[stage](arrays)

    def run_all(
        self, values: NDArray[Any], adapt: Adapter | None = None, rows: int = MOST_ROWS
    ) -> Arrays:
        """Run every stage on any number of rows, so many at a time. The result is for `judge`."""
        if not len(values):
            outputs = self._programs["classifier"].outputs
            return {name: np.empty((0, self.widths[name]), np.float32) for name in outputs}
        return run_stages(self._programs, values, adapt, rows)

    @np.errstate(all="ignore")
    def judge(self, arrays: Mapping[str, NDArray[np.float32]]) -> Predictions:
        """Turn the classifier stage's arrays into values, grades and statuses."""
        manifest = self.manifest
        names = self._programs["classifier"].outputs
        valid = np.isfinite(np.concatenate([arrays[name] for name in names], axis=1)).all(axis=1)
        invalid = None if valid.all() else ~valid

        def read(name: str) -> Floats:
            array = arrays[name].astype(np.float64)
            if invalid is not None:
                array[invalid] = np.nan
            return array

        targets: dict[str, Numeric | Labels] = {}
        for target in manifest.targets:
            scores = read(target.output)
            if isinstance(target, ClassTarget):
                winners = np.where(valid, scores.argmax(axis=1), -1)
                odds = np.exp(target.sharpness * (scores - scores.max(axis=1, keepdims=True)))
                labels = self._labels[target.name][winners].tolist()
                targets[target.name] = Labels(labels, 1 / odds.sum(axis=1))
            else:
                value, half_width = scores[:, 0], target.half_width
                targets[target.name] = Numeric(value, value - half_width, value + half_width)

        if manifest.gates:
            t2, q = reduce(np.maximum, map(read, manifest.gates)).T
        else:
            t2 = q = np.where(valid, 0.0, np.nan)
        status = (np.maximum(t2, q) > 1).astype(np.intp)
        grade, borderline = self._grade(targets, len(valid))
        if invalid is not None:
            status[invalid], grade[invalid], borderline[invalid] = 2, None, False
        return Predictions(_STATUSES[status].tolist(), grade.tolist(), borderline, t2, q, targets)

    def predict(self, spectra: Spectra | ArrayLike) -> Predictions:
        """Predict every row, resampled and converted as the model needs.

        A plain array is one spectrum, or rows of them, on the model's axis and in its quantity.
        """
        if isinstance(spectra, Spectra):
            return self.judge(self.run_all(spectra.values, self.adapter_for(spectra)))
        return self.judge(self.run_all(np.atleast_2d(spectra), self._as_they_are))

    @cached_property
    def _as_they_are(self) -> Adapter:
        return self.adapter(self.axis, self.manifest.axis_unit)

    def adapter_for(self, spectra: Spectra) -> Adapter:
        """The `adapter` for a file's spectra. If they name no unit, the model's is tried first."""
        overlaps = spectra.axis[0] <= self.axis[-1] and spectra.axis[-1] >= self.axis[0]
        in_own_unit = overlaps and spectra.metadata.get("unit_assumed")
        unit = self.manifest.axis_unit if in_own_unit else spectra.unit
        try:
            return self.adapter(spectra.axis, unit, spectra.quantity)
        except InputError as error:
            raise type(error)(f"{spectra.source}: {error}") from None

    def _grade(
        self, targets: Mapping[str, Numeric | Labels], n_rows: int
    ) -> tuple[NDArray[np.object_], NDArray[np.bool_]]:
        if self.grades:
            return self.grades.judge(targets, n_rows)
        for target in targets.values():
            if isinstance(target, Labels):
                return np.array(target.label, dtype=object), target.confidence < SURE
        return np.full(n_rows, None), np.zeros(n_rows, dtype=bool)

    def _parse_grades(self, rules: str) -> Grades:
        targets = self.manifest.targets
        return Grades(rules, {target.name: getattr(target, "classes", None) for target in targets})

    @np.errstate(all="ignore")
    def _check(self) -> dict[str, int]:
        """Run every step once, so that a model that cannot run is refused as it is loaded."""
        axis = self.axis
        if axis.ndim != 1 or not 1 <= len(axis) <= MAX_BANDS or self.bands.ndim != 1:
            raise ValueError(f"its axis must have 1 to {MAX_BANDS:,} bands")
        if not (np.isfinite(axis).all() and np.all(np.diff(axis) > 0)):
            raise ValueError("its axis does not ascend")
        values: dict[str, Floats] = {SPECTRUM: np.linspace(0.2, 0.8, len(axis))[None].repeat(2, 0)}
        total = 0
        for operation, inputs, output, _ in self.steps:
            if operation.name[0] == "_" or not find_spec(f"{operations.__name__}.{operation.name}"):
                raise ValueError(f"its operation {operation.name!r} needs a newer Spectraline")
            result = operation.build()(*(values[name] for name in inputs))
            if result.ndim != 2 or len(result) != 2 or not result.size:
                raise ValueError(f"step {output} does not give one row for each spectrum")
            if (total := total + result.shape[1]) > MAX_WIDTH:
                raise ValueError(f"its steps make over {MAX_WIDTH:,} numbers for each spectrum")
            values[output] = np.nan_to_num(result, posinf=0, neginf=0)
        widths = {name: array.shape[1] for name, array in values.items()}
        expected = [(gate, 2) for gate in self.manifest.gates] + [
            (target.output, len(target.classes) if isinstance(target, ClassTarget) else 1)
            for target in self.manifest.targets
        ]
        for name, width in expected:
            if widths[name] != width:
                raise ValueError(f"array {name} has {widths[name]} columns instead of {width}")
        return widths
