"""What another model would have made of archived spectra."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from joblib import Parallel, delayed, effective_n_jobs
from threadpoolctl import threadpool_limits

from spectraline_data.archive.blocks import Block, blocks, chosen
from spectraline_data.archive.reader import Archive
from spectraline_models.runtime.adapter import NeedsReferences
from spectraline_models.runtime.model import Model
from spectraline_schemas.errors import InputError

_RECORDED = """line, lane, stream, sequence, time, sample_id, lot, model AS old_model,
    value AS old_value, grade AS old_grade, status AS old_status"""
_OUTCOME = "stream, sequence, grade AS old_grade, status AS old_status"
JUDGED = ("ok", "outlier", "invalid")
"""The statuses that come from a model."""


def regrade(
    archive: Archive, model: Model, where: str | None = None, *, in_full: bool = False
) -> Iterator[tuple[pa.RecordBatch, str | None]]:
    """Each block's items, as recorded and as `predict` would print them, and why it misfits.

    Unless `in_full`, only what `Moves` needs of the record is read. The blocks go through joblib,
    and need neither the archive nor the model's file.
    """
    content, columns = model.to_bytes(), _RECORDED if in_full else _OUTCOME
    tasks = (delayed(_judge)(content, b) for b in blocks(archive, columns, chosen(where)))
    # Another core is reading the next blocks, and BLAS threads would only get in its way.
    with threadpool_limits(1), Parallel(prefer="threads", batch_size=1) as parallel:
        # A few at a time: joblib would otherwise run ahead of the caller, and fill memory.
        while some := list(islice(tasks, 2 * effective_n_jobs(parallel.n_jobs))):
            yield from parallel(some)


@lru_cache(2)
def _load(content: bytes) -> Model:
    return Model.from_bytes(content)


def _judge(content: bytes, block: Block) -> tuple[pa.RecordBatch, str | None]:
    model, setting, items = _load(content), block.setting, block.items
    problem = status = None
    try:
        adapt = model.adapter(*vars(setting).values())
        arrays = model.run_all(block.values, adapt)
    except InputError as error:
        status = "no_reference" if isinstance(error, NeedsReferences) else "misfit"
        problem = str(error)
        arrays = model.run_all(np.full((len(items), len(model.axis)), np.nan, np.float32))
    columns = {
        name: pa.array(column, pa.float32() if isinstance(column, np.ndarray) else pa.string())
        for name, column in model.judge(arrays).columns().items()
    }
    # The instrument withholds a saturated spectrum from any model.
    saturated = pc.equal(items["old_status"], "saturated").fill_null(False)
    columns["status"] = pc.if_else(saturated, "saturated", status or columns["status"])
    columns["grade"] = pc.if_else(saturated, None, columns["grade"])
    names = [*items.column_names, *columns]
    return pa.record_batch([*items.columns, *columns.values()], names), problem


@dataclass
class Moves:
    """How many items would go from each grade, or reason for having none, to each other."""

    counts: Counter[tuple[str, str]] = field(default_factory=Counter)
    judged: int = 0
    """Items that a model judged at the time."""
    changed: int = 0
    """Among those."""

    def add(self, batch: pa.RecordBatch) -> None:
        *_, grade, status = batch.columns
        keys = pa.table([batch["old_status"], batch["old_grade"], status, grade], list("abcd"))
        counted = keys.group_by(keys.column_names, use_threads=False).aggregate([([], "count_all")])
        for row in counted.to_pylist():
            old_status, old_grade, status, grade, n = row.values()
            old, new = _outcome(old_status, old_grade), _outcome(status, grade)
            self.counts[old, new] += n
            if old_status in JUDGED:
                self.judged += n
                self.changed += n * (old != new)

    def totals(self, side: int) -> Counter[str]:
        totals = Counter[str]()
        for move, n in self.counts.items():
            totals[move[side]] += n
        return totals

    def summary(self) -> dict[str, Any]:
        return {
            "items": self.counts.total(),
            "judged": self.judged,
            "changed": self.changed,
            "before": dict(sorted(self.totals(0).items())),
            "after": dict(sorted(self.totals(1).items())),
            "moves": [
                {"before": old, "after": new, "items": n}
                for (old, new), n in sorted(self.counts.items())
            ],
        }


def _outcome(status: str | None, grade: str | None) -> str:
    return grade if status == "ok" and grade else status or "undecided"
