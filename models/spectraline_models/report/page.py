"""The parts of a report, and the one HTML file that they become."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import jinja2

from spectraline_models.compare.cells import Row, cell_text, columns_of
from spectraline_models.report.chart import Chart, styled
from spectraline_schemas.files import replacing
from spectraline_schemas.spectra import Spectra

TERMS = {
    "RMSEP": "Root mean square error on test rows, in the target's unit: the typical error.",
    "RMSECV": "The same in cross-validation, where each row is predicted by a model made without "
    "it.",
    "RMSEC": "The same on the rows that the model was fitted to, which flatters it.",
    "Nested": "Every fold repeats every choice, of pretreatment, bands and settings, without the "
    "rows that it predicts.",
    "R": "Pearson's correlation of prediction and lab value: Rc in calibration, Rp on test rows.",
    "R²": "The share of the lab values' variance explained. 0 is no better than their mean.",
    "Bias": "The mean of prediction minus lab value.",
    "SEP": "The standard deviation of the errors: what is left once the bias is taken out.",
    "Slope": "Of the lab values regressed on the predictions. 1 is ideal.",
    "RPD": "The lab values' standard deviation divided by the root mean square error.",
    "Jaccard": "How far repeated searches chose the same bands: 1 if always, 0 if never.",
}


@dataclass(frozen=True)
class Listing:
    rows: Sequence[Row]
    folded: str = ""
    """If given, the table opens on a click at these words."""

    @property
    def columns(self) -> list[tuple[str, bool, list[str]]]:
        """Each heading, whether its cells are text, and the cells."""
        return [
            (name, any(isinstance(v, str) for v in values), [cell_text(name, v) for v in values])
            for name, values in columns_of(self.rows).items()
        ]


class Heading(NamedTuple):
    text: str


class Headline(NamedTuple):
    """A few large figures, by name."""

    figures: dict[str, str]


class Facts(NamedTuple):
    facts: dict[str, str]


class Cautions(NamedTuple):
    texts: Sequence[str]


type Part = str | Heading | Headline | Facts | Cautions | Listing | Chart


class Section(NamedTuple):
    title: str
    parts: Iterable[Part]
    """Made as the page is written, so that one chart is in memory at a time."""


def write_page(path: Path, title: str, spectra: Spectra, sections: Sequence[Section]) -> None:
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    pages.filters["kind"] = lambda part: type(part).__name__
    template = pages.get_template("page.html")
    with styled():
        body = template.render(
            title=title,
            # A report is handed on, and the folders are nobody else's business.
            source=re.sub(r"^.*[/\\]", "", spectra.source),
            made=f"{date.today():%Y-%m-%d} with Spectraline {version('spectraline')}",
            sections=sections,
            terms=TERMS,
        )
    with replacing(path) as partial:
        partial.write_text(body, encoding="utf-8", errors="replace")
