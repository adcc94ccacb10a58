"""The report on a lot."""

import io
import json
import math
import os
from dataclasses import dataclass
from typing import Any

import jinja2

from spectraline_data.archive.reader import Archive, around, condition, literal, open_archive
from spectraline_data.archive.reasons import REASONS
from spectraline_data.formats.csv_writer import write_csv
from spectraline_schemas.errors import InputError

type Row = dict[str, Any]

BINS = 24


@dataclass(frozen=True)
class LotReport:
    lot: str | None
    where: str | None
    summary: Row
    attributes: dict[str, str]
    grades: list[Row]
    rejects: list[Row]
    outlets: list[Row]
    targets: list[Row]
    """Each numeric target's statistics over the graded items, and its histogram in `bins`."""
    models: list[Row]
    references: list[Row]

    def html(self) -> str:
        """One page that needs no other file."""
        pages = jinja2.Environment(
            loader=jinja2.PackageLoader(__package__, "."),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
        )
        return pages.get_template("lot.html").render(vars(self), reasons=REASONS)

    def csv(self) -> str:
        """One long table: section, name, measure, value."""
        facts = [("lot", self.lot, *fact) for fact in self.summary.items()]
        facts += [("attribute", name, "value", value) for name, value in self.attributes.items()]
        sections = {
            "grade": self.grades,
            "reject": self.rejects,
            "outlet": self.outlets,
            "target": self.targets,
            "model": self.models,
            "reference": self.references,
        }
        for section, rows in sections.items():
            for row in rows:
                (_, name), *measures = row.items()
                facts += [(section, name, *fact) for fact in measures if fact[0] != "bins"]
        facts += [
            ("distribution", target["target"], f"from {low:.6g} to {high:.6g}", items)
            for target in self.targets
            for low, high, items in target["bins"]
        ]
        text, headings = io.StringIO(), ("section", "name", "measure", "value")
        write_csv(text, dict(zip(headings, zip(*facts, strict=True), strict=True)))
        return text.getvalue()


def lot_report(
    folder: str | os.PathLike[str], lot: str | None = None, where: str | None = None
) -> LotReport:
    """Report on a lot's items, or without one on all. `where` narrows either."""
    test = f"{'true' if lot is None else f'lot = {literal(lot)}'} AND {condition(where)}"
    with open_archive(folder) as archive, archive.snapshot():
        # Only the first query then opens the files of other days.
        days = archive.rows(f"SELECT DISTINCT file_day FROM stored_items items WHERE {test}")
        if not days:
            raise InputError(_no_items(archive, folder))
        span = around(*(row["file_day"] for row in days))
        items = f"(FROM stored_items items WHERE {span} AND {test})"
        [summary] = archive.rows(f"""
            SELECT count(*) AS items, count(*) FILTER (status = 'ok') AS graded,
                count(*) FILTER (status != 'ok') AS rejected,
                count(*) FILTER (borderline AND status = 'ok') AS borderline,
                count(*) FILTER (NOT confirmed) AS unconfirmed,
                min(time) AS first, max(time) AS last,
                string_agg(DISTINCT line, ', ' ORDER BY line) AS lines,
                string_agg(DISTINCT lane, ', ' ORDER BY lane) AS lanes
            FROM {items}""")
        share = f"count(*) AS items, round(100 * count(*) / {summary['items']}, 2) AS percent"
        grades = archive.rows(f"""
            SELECT grade, {share}, avg(value) AS mean_value FROM {items} WHERE status = 'ok'
            GROUP BY grade ORDER BY mean_value DESC, grade""")
        rejects = archive.rows(f"""
            SELECT status, {share} FROM {items} WHERE status != 'ok'
            GROUP BY status ORDER BY items DESC, status""")
        outlets = archive.rows(f"""
            SELECT outlet, {share}, count(*) FILTER (NOT confirmed) AS unconfirmed
            FROM {items} GROUP BY outlet ORDER BY outlet""")
        models = archive.rows(f"""
            SELECT used.*, grades FROM (
                SELECT model, count(*) AS items, min(time) AS first, max(time) AS last
                FROM {items} WHERE model IS NOT NULL GROUP BY model) used
            LEFT JOIN models USING (model) ORDER BY first""")
        references = archive.rows(
            f"""
            SELECT used.*, dark_time, white_time FROM (
                SELECT reference, count(*) AS items, min(time) AS first, max(time) AS last
                FROM stored_spectra SEMI JOIN {items} USING (stream, sequence)
                WHERE reference IS NOT NULL AND time BETWEEN ? AND ?
                    AND {around(summary["first"], summary["last"])}
                GROUP BY reference) used
            LEFT JOIN "references" USING (reference) ORDER BY first""",
            [summary["first"], summary["last"]],
        )
        starts = archive.rows(
            f"""SELECT attributes FROM lots SEMI JOIN {items} USING (line, lane, lot)
            WHERE lot = ? AND time <= ? ORDER BY time""",
            [lot, summary["last"]],
        )
        targets = _distributions(archive, items)
    attributes = {k: v for start in starts for k, v in json.loads(start["attributes"]).items()}
    return LotReport(
        lot, where, summary, attributes, grades, rejects, outlets, targets, models, references
    )


def _distributions(archive: Archive, items: str) -> list[Row]:
    values = f"""(
        FROM (SELECT unnest(predictions, recursive := true) FROM {items} WHERE status = 'ok')
        WHERE isfinite(value))"""
    targets = archive.rows(f"""
        SELECT target, count(*) AS items, avg(value) AS mean, stddev_samp(value) AS sd,
            min(value) AS min, quantile_cont(value, [0.05, 0.5, 0.95]) AS quantiles,
            max(value) AS max
        FROM {values} GROUP BY target ORDER BY target""")
    for target in targets:
        target |= zip(("p5", "median", "p95"), target.pop("quantiles"), strict=True)
        width = _round_up((target["max"] - target["min"]) / BINS or 1)
        found = archive.rows(
            f"""SELECT floor(value / ?::DOUBLE + 1e-9) AS bin, count(*) AS items FROM {values}
            WHERE target = ? GROUP BY bin""",
            [width, target["target"]],
        )
        counts = {int(row["bin"]): row["items"] for row in found}
        bins = range(min(counts), max(counts) + 1)
        target["bins"] = [(n * width, (n + 1) * width, counts.get(n, 0)) for n in bins]
    return targets


def _round_up(width: float) -> float:
    """To 1, 2 or 5 times a power of ten."""
    power = 10.0 ** math.floor(math.log10(width))
    return next(step * power for step in (1, 2, 5, 10) if step * power >= width)


def _no_items(archive: Archive, folder: object) -> str:
    latest = archive.rows(
        "SELECT lot FROM items WHERE lot IS NOT NULL GROUP BY lot ORDER BY max(time) DESC LIMIT 10"
    )
    lots = ", ".join(row["lot"] for row in latest)
    cure = f"Its latest lots are: {lots}." if lots else "It has no lots; `lot` starts one."
    return f"{folder} has no such items. {cure}"
