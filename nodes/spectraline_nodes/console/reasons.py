"""Why an item failed safe, and what an operator can do about it."""

from typing import NamedTuple

from spectraline_data.archive.reasons import REASONS as CAUSES

_CURES = {
    "ok": "Deploy grade rules.",
    "outlier": "Clean the window and take new references. If the product is new, retrain.",
    "invalid": "Check the instrument and its cable.",
    "saturated": "Check that items cover the light, or shorten the exposure.",
    "no_spectrum": "Check the instrument and its cable.",
    "no_reference": "Take a dark and a white reference.",
    "no_model": "Deploy a model.",
    "misfit": "Deploy a model that was made for this instrument.",
    "unknown_hash": "See the middle nodes' last errors.",
    "no_outlet": "Add the grade to `outlets` in the line file.",
    "late": "Check the middle nodes, or slow the belt.",
    "missed": "Check the broker and the network.",
    "unsynced": "Check the instrument's alarms, and its network.",
    "spool_full": "Start the archiver, or make room on the disk.",
}


class Reason(NamedTuple):
    cause: str
    cure: str


REASONS = {
    status: Reason(cause, _CURES[status])
    for status, cause in (CAUSES | {"ok": "The model gave no grade"}).items()
}
