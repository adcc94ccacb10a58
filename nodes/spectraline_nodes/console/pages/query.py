"""Questions to the archive, in SQL."""

import asyncio
import io
import json
from typing import Any

from nicegui import ui

from spectraline_data.archive.examples import EXAMPLES
from spectraline_data.archive.safe import MAX_QUERY_CHARACTERS, Answer, safe_query
from spectraline_data.formats.csv_writer import write_csv
from spectraline_nodes.console.pages.frame import Frame, Notice, Part, Plot
from spectraline_nodes.console.sketch import NO_SPLIT, Sketch
from spectraline_schemas.line.console import Console

SHOWN_ROWS = 200
SHOWN_COLUMNS = 50
EVENTS = "Who did what, and which alarms came?"
QUERIES = dict(EXAMPLES) | {
    EVENTS: "SELECT time, lane, kind, text, details ->> 'by' AS who\n"
    "FROM events ORDER BY time DESC LIMIT 200"
}
_ONE_AT_A_TIME = asyncio.Lock()


def build(frame: Frame, settings: Console, events: bool) -> None:
    first = EVENTS if events else EXAMPLES[0].title
    with ui.element("section").classes("card wide"):
        example = ui.select(list(QUERIES), label="Example", value=first)
        sql = ui.textarea("SQL", value=QUERIES[first]).classes("sql")
        sql.props(f"autogrow spellcheck=false autocapitalize=off maxlength={MAX_QUERY_CHARACTERS}")
        row, notice = ui.row(), Notice()
    results = ui.element("div").classes("contents")

    async def run() -> str:
        results.clear()
        limits = settings.query_rows, settings.query_s
        async with _ONE_AT_A_TIME:
            answer = await asyncio.to_thread(
                safe_query, frame.line.archive, sql.value or "", *limits
            )
        with results:
            _plot(answer)
            _table(answer)
        return ""

    async def choose() -> None:
        sql.set_value(QUERIES[example.value])
        await notice.report(run)

    with row:
        notice.button("Run", run)
        limits = f"{settings.query_rows:,} rows and {settings.query_s:g} s"
        ui.label(f"Read-only. At most {limits}. Times are UTC.").classes("muted")
    sql.on("keydown.ctrl.enter", lambda: notice.report(run))
    example.on_value_change(choose)
    ui.timer(0, lambda: notice.report(run), once=True)


def _table(answer: Answer) -> None:
    def download() -> None:
        cells = {
            name: [_cell(row[n]) for row in answer.rows] for n, name in enumerate(answer.columns)
        }
        write_csv(text := io.StringIO(), cells)
        name = "answer-truncated.csv" if answer.truncated else "answer.csv"
        ui.download.content(text.getvalue().encode("utf-8-sig"), name, "text/csv")

    with ui.element("section").classes("card wide"):
        with ui.row().classes("spread"):
            Part("extent").show(answer=answer, rows=SHOWN_ROWS, columns=SHOWN_COLUMNS)
            ui.button("Download CSV", on_click=download).props("outline")
        rows = [list(map(_cell, row[:SHOWN_COLUMNS])) for row in answer.rows[:SHOWN_ROWS]]
        Part("answer").show(columns=answer.columns[:SHOWN_COLUMNS], rows=rows)


def _plot(answer: Answer) -> None:
    def redraw() -> None:
        holder.clear()  # ECharts would merge the new options into the old.
        with holder:
            Plot().show(sketch.plot(x.value, y.value, split.value))

    sketch = Sketch(answer)
    if sketch.guess is None:
        return
    with ui.element("section").classes("card wide"):
        with ui.row().classes("fields"):
            choices = {"Across": sketch.plain, "Up": sketch.numeric}
            choices["Split by"] = [NO_SPLIT, *sketch.few]
            x, y, split = (
                ui.select(options, label=label, value=value, on_change=redraw).props("dense")
                for (label, options), value in zip(choices.items(), sketch.guess, strict=True)
            )
        holder = ui.element("div")
    redraw()


def _cell(value: Any) -> Any:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict | bool) else value
