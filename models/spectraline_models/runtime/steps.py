"""A model's steps, and the program that runs one stage of them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spectraline_models.runtime.operations import Operation
from spectraline_schemas.manifest import SPECTRUM, STAGES, Stage
from spectraline_schemas.spectra import Floats

type Arrays = dict[str, NDArray[np.float32]]

BLOCK_VALUES = 1 << 15
"""Wide inputs run in blocks of about this many numbers, which stay in the processor's cache."""
FEWEST_BLOCK_ROWS = 16
MOST_ROWS = 512
"""At a time through all the stages. It bounds what kernels and adapters hold."""


class Step(NamedTuple):
    """An operation, the arrays that it reads and makes, and the middle node that runs it."""

    operation: Operation
    inputs: tuple[str, ...]
    output: str
    stage: Stage


def chain(
    operations: Mapping[Stage, Sequence[Operation]], output: str, source: str = SPECTRUM
) -> list[Step]:
    """Steps that apply each stage's operations one after another, from `source` to `output`."""
    staged = [(stage, operation) for stage in STAGES for operation in operations.get(stage, ())]
    names = [source, *(f"{output}_{index}" for index in range(1, len(staged))), output]
    return [
        Step(operation, (names[index],), names[index + 1], stage)
        for index, (stage, operation) in enumerate(staged)
    ]


class Program:
    """Some steps, ready to run. It computes in float64, and rounds its results to float32.

    In float32, the order in which BLAS adds up large PLS coefficients would make a row's result
    depend on the size of its batch.
    """

    def __init__(self, steps: Sequence[Step], outputs: Iterable[str]) -> None:
        self.outputs = list(dict.fromkeys(outputs))
        made = {step.output for step in steps}
        self._read = sorted({name for step in steps for name in step.inputs} - made)
        self._made = [name for name in self.outputs if name in made]
        self._passed = [name for name in self.outputs if name not in made]
        self.inputs = list(dict.fromkeys(self._read + self._passed))
        self._calls = [(step.operation.build(), step.inputs, step.output) for step in steps]

    def __call__(self, arrays: Mapping[str, NDArray[np.float32]]) -> Arrays:
        results: Arrays = {}
        if self._calls:
            n_rows, width = arrays[self._read[0]].shape
            block = max(BLOCK_VALUES // width, FEWEST_BLOCK_ROWS)
            if n_rows <= block:
                results = self._compute(arrays)
            else:
                results = _joined(
                    self._compute({name: arrays[name][at : at + block] for name in self._read})
                    for at in range(0, n_rows, block)
                )
        for name in self._passed:
            results[name] = arrays[name]
        return results

    @np.errstate(all="ignore")
    def _compute(self, arrays: Mapping[str, NDArray[np.float32]]) -> Arrays:
        values: dict[str, Floats] = {}
        broken = None
        for name in self._read:
            X = values[name] = arrays[name].astype(np.float64)
            flat = X.ravel()
            # Squares of float32 numbers cannot overflow float64, so only NaN and ±inf fail this.
            if not flat.dot(flat) < np.inf:
                rows = ~np.isfinite(X).all(axis=1)
                X[rows] = 0  # Trees would hide a NaN, and an SVD would raise.
                broken = rows if broken is None else broken | rows
        for function, inputs, output in self._calls:
            if len(inputs) == 1:
                values[output] = function(values[inputs[0]])
            else:
                values[output] = function(*[values[name] for name in inputs])
        results = {name: values[name].astype(np.float32, order="C") for name in self._made}
        if broken is not None:
            for result in results.values():
                result[broken] = np.nan
        return results


def plan(steps: Sequence[Step], outputs: Iterable[str]) -> dict[Stage, Program]:
    """A program for each stage, in order. Each hands on only what later ones need."""
    programs: dict[Stage, Program] = {}
    for stage in reversed(STAGES):
        programs[stage] = Program([step for step in steps if step.stage == stage], outputs)
        outputs = programs[stage].inputs
    return {stage: programs[stage] for stage in STAGES}


def run_stages(
    programs: Mapping[Stage, Program],
    values: NDArray[Any],
    adapt: Callable[[NDArray[Any]], NDArray[np.float32]] | None = None,
    rows: int = MOST_ROWS,
) -> Arrays:
    """Run every stage on any number of rows, in bounded memory."""
    if len(values) > rows:
        starts = range(0, len(values), rows)
        return _joined(run_stages(programs, values[at : at + rows], adapt, rows) for at in starts)
    arrays = {SPECTRUM: adapt(values) if adapt else values.astype(np.float32, copy=False)}
    for program in programs.values():
        arrays = program(arrays)
    return arrays


def _joined(blocks: Iterable[Arrays]) -> Arrays:
    parts = list(blocks)
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
