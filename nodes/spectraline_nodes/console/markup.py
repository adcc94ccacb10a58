"""The console's HTML, in which whatever comes from the line is escaped."""

from datetime import datetime
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined


def figure(number: float | None, digits: int = 3) -> str:
    """So many digits, or all those before the point."""
    if number is None:
        return "–"
    return f"{number:,.0f}" if abs(number) >= 10 ** (digits - 1) else f"{number:.{digits}g}"


def local(time: datetime | int | None) -> str:
    """A time from the archive, or nanoseconds from the bus, on this machine's clock."""
    if isinstance(time, int):
        time = datetime.fromtimestamp(time / 1e9)
    return f"{time.astimezone():%Y-%m-%d %H:%M:%S}" if time else "–"


_TEMPLATES = Environment(
    loader=PackageLoader("spectraline_nodes.console"),
    autoescape=True,
    undefined=StrictUndefined,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {
    "figure": figure,
    "local": local,
    "milliseconds": lambda ms: "–" if ms is None else f"{figure(ms, 2)} ms",
    "whole": "{:,}".format,
    "percent": lambda share: "–" if share is None else f"{100 * share:.1f} %",
}


def render(template: str, /, **values: Any) -> str:
    return _TEMPLATES.get_template(f"{template}.html").render(values)
