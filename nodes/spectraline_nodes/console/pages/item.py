"""One item, and why it went where it went."""

import asyncio
from typing import Any

import numpy as np
from nicegui import ui

from spectraline_data import archive
from spectraline_nodes.console import plots
from spectraline_nodes.console.glimpses import Outline, Spectrum
from spectraline_nodes.console.pages.frame import Frame, Notice, Part, Plot
from spectraline_nodes.console.reasons import REASONS
from spectraline_schemas.errors import InputError

LISTED = 12
ATTEMPTS = 8
"""A second apart, for an item that has only just been sorted."""
_ONE_AT_A_TIME = asyncio.Lock()


def build(frame: Frame, sample_id: str, stream: str, sequence: int) -> None:
    def find() -> None:
        ui.navigate.to(frame.address("Item", id=(field.value or "").strip()))

    def list_latest() -> None:
        items = [item for lane in frame.view.lanes.values() for item in lane.items]
        items.sort(key=lambda item: item["time_ns"], reverse=True)
        failed = [item for item in items if item["route"] == "fail_safe"]
        for part, title, own in (
            (latest, "Latest items", items),
            (failures, "Failed safe", failed),
        ):
            part.show(title=title, items=own[:LISTED], address=frame.address)

    async def look_up() -> str:
        wanted: dict[str, Any]
        wanted = {"stream": stream, "sequence": sequence} if stream else {"sample_id": sample_id}
        # Lines may share an archive, and lanes their ids.
        wanted |= {"line": frame.line.line, "lane": frame.lane}
        heard = [item for lane in frame.view.lanes.values() for item in lane.items]
        is_fresh = stream or any(item["sample_id"] == sample_id for item in heard)
        for attempt in range(ATTEMPTS if is_fresh else 1):
            await asyncio.sleep(min(attempt, 1))
            if found := await _describe(frame, wanted):
                with details:
                    _show(frame, found)
                return ""
        raise InputError(
            f"The archive has no item {sample_id or sequence}. Check the id; a new item takes a "
            "few seconds to get there."
        )

    with ui.element("section").classes("card wide"):
        with ui.row().classes("search"):
            field = ui.input("Sample id", value=sample_id).on("keydown.enter", find)
            ui.button("Find", on_click=find)
            ui.button("Refresh lists", on_click=list_latest).props("outline")
        notice = Notice()
    details = ui.element("div").classes("contents")
    # They stand still, so that a row can be tapped.
    latest, failures = Part("latest").classes("card"), Part("latest").classes("card")
    list_latest()
    if sample_id or stream:
        ui.timer(0, lambda: notice.report(look_up), once=True)


async def _describe(frame: Frame, wanted: dict[str, Any]) -> dict[str, Any] | None:
    async with _ONE_AT_A_TIME:
        # The lambda puts the import of DuckDB on the other thread too.
        return await asyncio.to_thread(lambda: archive.describe_item(frame.line.archive, **wanted))


def _show(frame: Frame, found: dict[str, Any]) -> None:
    item, measured = found["item"], found["spectrum"]
    Part("why").classes("card wide").show(**found, reason=REASONS.get(item["status"]))
    with ui.element("section").classes("card spectrum"):
        heading = Part("heading")
        if measured:
            spectrum = _spectrum(item["sample_id"], measured)
            model = _model(frame, item["model"])
            key = "the model's bands" if model else ""
            heading.show(title="Spectrum", note=spectrum.quantity.replace("_", " "), key=key)
            Plot().show(plots.spectrum(spectrum, model.spans(spectrum.unit) if model else ()))
        else:
            heading.show(title="Spectrum", note="The archive has none for this item.")
    Part("evidence").classes("card").show(**found)
    Part("record").classes("card wide").show(**found)


def _spectrum(sample_id: str, row: dict[str, Any]) -> Spectrum:
    values, quantity = row["intensities"], row["quantity"] or "intensity"
    if quantity == "counts" and row["corrected"]:
        values, quantity = row["corrected"], Spectrum.CORRECTED
    positions = np.array(row["positions"])
    return Spectrum(sample_id, positions, np.array(values, dtype=float), row["unit"], quantity)


def _model(frame: Frame, digest: str | None) -> Outline | None:
    models = (lane.model for lane in frame.view.lanes.values())
    return next((model for model in models if model and model.digest == digest), None)
