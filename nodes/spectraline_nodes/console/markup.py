"""The console's HTML, in which whatever comes from the line is escaped."""

from datetime import datetime
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined


def figure(number: float | None) -> str:
    """Three digits, or all those before the point."""
    if number is None:
        return "–"
    return f"{number:,.0f}" if abs(number) >= 99.95 else f"{number:.3g}"


def local(time: str | None) -> str:
    """A time from the archive, on this machine's clock."""
    return f"{datetime.fromisoformat(time).astimezone():%Y-%m-%d %H:%M:%S}" if time else "–"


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
    "whole": "{:,}".format,
    "percent": lambda share: "–" if share is None else f"{100 * share:.1f} %",
}


def render(template: str, /, **values: Any) -> str:
    return _TEMPLATES.get_template(f"{template}.html").render(values)
