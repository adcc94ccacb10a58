"""Lots, references, samples and models."""

import io
from functools import partial
from typing import Literal

from nicegui import events, ui

from spectraline_data.formats.csv_writer import write_csv
from spectraline_nodes.console.desk import Desk
from spectraline_nodes.console.pages.frame import Frame, Notice, Part, card, confirm
from spectraline_nodes.console.watch import View
from spectraline_nodes.operator import lot_attributes
from spectraline_schemas.errors import InputError
from spectraline_schemas.limits import MAX_MODEL_BYTES, MAX_TEXT
from spectraline_schemas.messages.commands import Deploy, Rollback, StartLot, TakeReference

MAX_DRAW = 1000
TOO_LARGE = f"Give one file of at most {MAX_MODEL_BYTES >> 20} MB; remove the present one first."
SCENES = {
    "dark": "Is the light blocked?",
    "white": "Is the white tile in place?",
    "product": "Is a typical item in view?",
}


def build(frame: Frame, desk: Desk) -> None:
    with card("Lot", "lot"):
        _lot(frame, desk)
    with card("Model", "model"):
        _model(frame, desk)
    with card("Lab samples", "samples"):
        _samples(frame, desk)
    with card("References", "references"):
        _references(frame, desk)
    with ui.element("p").classes("wide muted"):
        ui.link("Every action is recorded in the archive.", frame.address("Query", events=1))


def _state(frame: Frame, template: str) -> None:
    part = Part(template)
    frame.on_beat.append(lambda view: part.show(lanes=view.lanes))


def _lot(frame: Frame, desk: Desk) -> None:
    _state(frame, "lot")
    with ui.row().classes("fields"):
        name = ui.input("Lot name").props(f"maxlength={MAX_TEXT}")
        supplier = ui.input("Supplier").props(f"maxlength={MAX_TEXT}")
    others = ui.textarea("Other attributes, one a line", placeholder="house=3").props("rows=2")
    row, notice = ui.row(), Notice()

    async def start() -> str:
        if not (lot := (name.value or "").strip()):
            raise InputError("Give the lot a name.")
        attributes = lot_attributes((others.value or "").splitlines())
        if text := (supplier.value or "").strip():
            attributes["supplier"] = text
        return await desk.ask(frame.lanes, StartLot(lot=lot, attributes=attributes), frame.by)

    with row:
        notice.button("Start lot", start)
        end = partial(desk.ask, frame.lanes, StartLot(lot=None), frame.by)
        notice.button("End lot", end).props("outline")


def _references(frame: Frame, desk: Desk) -> None:
    _state(frame, "references")
    exposure = ui.checkbox("Suit the exposure to the white first. A new dark must follow.")
    row, notice = ui.row(), Notice()

    async def take(kind: Literal["dark", "white", "product"]) -> str:
        lane = frame.one_lane()
        if not await confirm(SCENES[kind], "Measure"):
            return ""
        action = TakeReference(kind=kind, find_exposure=bool(exposure.value) and kind != "dark")
        return await desk.ask([lane], action, frame.by)

    with row:
        notice.button("Take dark", partial(take, "dark"))
        notice.button("Take white", partial(take, "white"))
        notice.button("Expose for an item", partial(take, "product")).props("outline")


def _samples(frame: Frame, desk: Desk) -> None:
    ui.label("The next items go to the sample outlet, and are listed in order.").classes("muted")
    with ui.row() as row:
        count = ui.number("Items", value=10, min=1, step=1)
    notice, listing = Notice(), Part("draw")

    async def begin() -> str:
        if (number := count.value) is None or number not in range(1, MAX_DRAW + 1):
            raise InputError(f"Draw 1 to {MAX_DRAW:,} items; for more, use `spectraline sample`.")
        desk.begin_draw(frame.one_lane(), int(number), frame.by)
        return ""

    def cancel() -> None:
        desk.draws[frame.one_lane()].is_cancelled = True

    def download() -> None:
        ids = [item["sample_id"] for item in desk.draws[frame.one_lane()].items]
        write_csv(text := io.StringIO(), {"sample_id": ids, "order": range(1, len(ids) + 1)})
        ui.download.content(text.getvalue().encode("utf-8-sig"), "samples.csv", "text/csv")

    with row:
        notice.button("Draw samples", begin)
        cancelling = ui.button("Cancel draw", on_click=cancel).props("outline")
        downloading = ui.button("Download list", on_click=download).props("outline")

    def show(_: View) -> None:
        draw = desk.draws.get(frame.lanes[0]) if len(frame.lanes) == 1 else None
        listing.show(draw=draw, address=frame.address)
        cancelling.set_visibility(bool(draw and not draw.is_over))
        downloading.set_visibility(bool(draw and draw.items))

    frame.on_beat.append(show)


def _model(frame: Frame, desk: Desk) -> None:
    _state(frame, "model")
    upload = ui.upload(
        label="Model file", auto_upload=True, max_files=1, max_file_size=MAX_MODEL_BYTES
    ).props("flat bordered color=white text-color=grey-8")
    rules = ui.input("New grade rules", placeholder="AA>=72,A>=60,B")
    row, notice = ui.row(), Notice()
    chosen: list[tuple[str, bytes]] = []

    async def uploaded(event: events.UploadEventArguments) -> None:
        chosen[:] = [(event.file.name, await event.file.read())]
        notice.say(f"{event.file.name} is ready to deploy.")

    async def deploy() -> str:
        name, content = chosen[0] if chosen else ("the present model", None)
        if not ((grades := (rules.value or "").strip()) or chosen):
            raise InputError("Choose a model file, or write new grade rules, or both.")
        action = Deploy(model=content, grades=grades or None)
        if not await confirm(
            f"Grade with {name}{grades and f' and the rules {grades}'}?", "Switch"
        ):
            return ""
        try:
            said = await desk.ask(frame.lanes, action, frame.by)
        finally:
            chosen.clear()
            upload.reset()
        rules.set_value("")
        return said

    async def roll_back() -> str:
        if not await confirm("Go back to the model before this one?", "Switch"):
            return ""
        return await desk.ask(frame.lanes, Rollback(), frame.by)

    upload.on_upload(uploaded).on_rejected(lambda: notice.say(TOO_LARGE, "refused"))
    upload.on("removed", lambda: chosen.clear(), args=[])
    with row:
        notice.button("Deploy", deploy)
        notice.button("Roll back", roll_back).props("outline")
