"""A plot of any query's answer."""

import re
from collections import defaultdict
from typing import Any

from spectraline_data.archive.safe import Answer
from spectraline_nodes.console import plots

NO_SPLIT = "–"
MAX_SERIES = 12
_TIME = re.compile(r"\d{4}-\d\d-\d\d(T[\d:.]+Z?)?")


class Sketch:
    def __init__(self, answer: Answer) -> None:
        columns = {name: [row[n] for row in answer.rows] for n, name in enumerate(answer.columns)}
        self._columns, self._kinds = columns, {name: _kind(columns[name]) for name in columns}
        self.plain = [name for name in columns if self._kinds[name]]
        """The columns that can go on an axis."""
        self.numeric = [name for name in self.plain if self._kinds[name] == "value"]
        self.few = [name for name in self.plain if len(set(columns[name])) <= MAX_SERIES]
        """Those that can split the rows into series."""
        self.guess = self._guess()
        """Across, up and split; None if there is nothing to plot."""

    def plot(self, x: str, y: str, split: str) -> plots.Options:
        across, up, kind = self._columns[x], self._columns[y], self._kinds[x]
        names = list(map(_label, self._columns[split])) if split in self.few else [y] * len(up)
        series = defaultdict[str, list[tuple[Any, Any]]](list)
        for name, position, value in zip(names, across, up, strict=True):
            if kind == "category" or position is not None:
                series[name].append((_label(position) if kind == "category" else position, value))
        positions = [[position for position, _ in points] for points in series.values()]
        if any(len(set(own)) < len(own) for own in positions):
            shape = "scatter"
        elif kind == "category":
            shape = "bar"
        else:
            is_ordered = all(own in (sorted(own), sorted(own, reverse=True)) for own in positions)
            shape = "line" if is_ordered else "scatter"
        return plots.answer(shape, kind, x, series)

    def _guess(self) -> tuple[str, str, str] | None:
        varying = [name for name in self.plain if len(set(self._columns[name])) > 1]
        x = next(iter(varying or self.plain), None)
        if x is None or (y := next((name for name in self.numeric if name != x), None)) is None:
            return None
        repeats = len(set(self._columns[x])) < len(self._columns[x])
        splits = (n for n in varying if n != x and n in self.few and self._kinds[n] == "category")
        return x, y, next(splits, NO_SPLIT) if repeats else NO_SPLIT


def _kind(values: list[Any]) -> str:
    """ECharts' name for the axis that suits them, if one does."""
    given = [value for value in values if value is not None]
    if not given or any(isinstance(value, list | dict) for value in given):
        return ""
    if all(type(value) in (int, float) for value in given):
        return "value"
    return "time" if all(_TIME.fullmatch(str(value)) for value in given) else "category"


def _label(value: object) -> str:
    return "none" if value is None else str(value)
