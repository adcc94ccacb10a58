"""The monitor's control charts."""

from nicegui import ui

from spectraline_nodes.console import plots
from spectraline_nodes.console.desk import Desk
from spectraline_nodes.console.pages.frame import Frame, Notice, Part, Plot, confirm
from spectraline_nodes.console.watch import View

QUESTION = "Take the lane as it is now for normal? Do so only when the lab agrees with the model."


def build(frame: Frame, desk: Desk) -> None:
    def has_alarm(name: str) -> bool:
        drift = frame.view.lanes[name].drift
        return drift is not None and any(chart.alarm for chart in drift.charts)

    lane, cards = max(frame.lanes, key=has_alarm), dict[str, tuple[Part, Plot]]()

    async def accept() -> str:
        if not await confirm(QUESTION, "Start anew"):
            return ""
        await desk.accept_drift(lane, frame.by)
        return f"The charts of lane {lane} start anew."

    with ui.element("section").classes("card wide"):
        row, notice = ui.row().classes("spread"), Notice()
    with row:
        summary, button = Part("drift"), notice.button("Accept as normal", accept).props("outline")
    holder = ui.element("div").classes("contents")

    def show(view: View) -> None:
        drift = view.lanes[lane].drift
        watched = any(node.node == "monitor" and node.state == "running" for node in view.nodes)
        charts = drift.charts if drift and watched else []
        summary.show(lane=lane, has_others=len(frame.lanes) > 1, watched=watched, charts=charts)
        button.set_visibility(bool(charts))
        if list(cards) != [chart.name for chart in charts]:
            cards.clear()
            with holder.clear():
                for chart in charts:
                    with ui.element("section").classes("card"):
                        cards[chart.name] = Part("chart"), Plot()
        for chart in charts:
            heading, plot = cards[chart.name]
            heading.show(chart=chart)
            plot.show(plots.control_chart(chart))

    frame.on_beat.append(show)
