"""The console of a running demo, in Chromium."""

import csv
import json
from datetime import datetime
from pathlib import Path
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from spectraline_data.archive import is_archive, open_archive
from spectraline_models.runtime.model import Model
from spectraline_nodes.operator import connect
from spectraline_schemas import topics
from spectraline_schemas.line import read_line
from tests.support import lines
from tests.support.browser import chromium
from tests.support.commands import SPECTRALINE, spectraline
from tests.support.consoles import (
    console_page,
    download,
    frozen,
    node_process,
    press,
    visit,
    wait_for,
)


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("demo"), lines.free_port()
    archive, log = folder / "archive", folder / "log"
    command = (*SPECTRALINE, "demo", "--rate", 20, "--port", port, "--archive", archive)
    with (
        log.open("w") as messages,
        lines.process(*command, stderr=messages) as process,
        chromium() as browser,
        console_page(browser, port) as page,
    ):
        wait_for(lambda: is_archive(archive))
        with open_archive(archive) as opened:
            wait_for(lambda: opened.rows("FROM items WHERE status = 'outlier' LIMIT 1"))
            line_file = Path(node_process(process, "console").cmdline()[-1])
            yield SimpleNamespace(
                process=process, page=page, rows=opened.rows, folder=folder, line_file=line_file
            )
    assert "Traceback" not in log.read_text()


def recorded(demo, kind):
    """The details of the console's latest action of this kind."""
    query = "SELECT details FROM events WHERE kind = ? AND (details ->> 'by') LIKE 'console%'"
    rows = wait_for(lambda: demo.rows(f"{query} ORDER BY time DESC", [kind]), what=kind)
    return json.loads(rows[0]["details"])


def notice(page, card=""):
    return page.locator(f"{card} .notice")


def test_a_lot_is_started_with_its_attributes_and_ended(demo):
    visit(page := demo.page, "/actions")
    press(page, "Start lot")
    expect(notice(page, ".lot")).to_have_text("Give the lot a name.")
    page.get_by_label("Lot name").fill(" Hof's 7 ")
    page.get_by_label("Supplier").fill("Müller")
    page.get_by_label("Other attributes").fill("house 3")
    press(page, "Start lot")
    expect(notice(page, ".lot")).to_contain_text("KEY=VALUE")
    page.get_by_label("Other attributes").fill("house = 3\n\n")
    press(page, "Start lot")
    expect(page.locator(".part-lot b")).to_have_text("Hof's 7")
    attributes = {"house": "3", "supplier": "Müller"}
    assert recorded(demo, "lot")["request"]["attributes"] == attributes
    wait_for(lambda: demo.rows("FROM items WHERE lot = ?", ["Hof's 7"]))
    press(page, "End lot")
    expect(page.locator(".part-lot")).to_contain_text("No lot")


def test_a_lot_is_started_and_ended_from_outside(demo):
    visit(page := demo.page, "/")
    request = b'{"id": "42", "by": "erp", "do": {"action": "lot", "lot": "from the office"}}'
    with connect(read_line(demo.line_file)) as bus:
        bus.publish_encoded(topics.REQUEST, request, lane="1")
    expect(page.locator(".banner")).to_contain_text("from the office")
    assert (
        "KEY=VALUE" in spectraline("lot", "start", "7", demo.line_file, "--set=x", status=2).stderr
    )
    spectraline("lot", "end", demo.line_file)
    expect(page.locator(".banner dd").first).to_have_text("none")


def test_a_reference_is_taken(demo):
    visit(page := demo.page, "/actions")
    press(page, "Take white", "Measure")
    expect(notice(page, ".references")).to_contain_text("Took the white reference")
    assert recorded(demo, "reference")["request"]["kind"] == "white"


def test_samples_are_drawn_and_listed_in_order(demo):
    visit(page := demo.page, "/actions")
    page.get_by_label("Items", exact=True).fill("4")
    press(page, "Draw samples")
    expect(page.locator("#drawn")).to_contain_text("of 4")
    expect(page.get_by_role("button", name="Cancel draw")).to_be_hidden()
    visit(page, "/actions")  # The list outlives the page.
    listed = [row["sample_id"] for row in csv.DictReader(download(page, "Download list").split())]
    query = "SELECT sample_id FROM items WHERE route = 'sample' ORDER BY sequence"
    wait_for(lambda: listed == [row["sample_id"] for row in demo.rows(query)] != [])
    assert recorded(demo, "sample")["request"]["count"] == 4

    page.get_by_label("Items", exact=True).fill("1000")
    press(page, "Draw samples", "Cancel draw")
    expect(page.locator(".part-draw")).to_contain_text("Cancelled")
    wait_for(lambda: recorded(demo, "sample")["request"]["count"] == 0)


def test_a_model_is_deployed_and_rolled_back(demo):
    old = Model.load(demo.line_file.with_name("trial.model"))
    new = old.with_grades("AA>=80,A>=70,B")
    visit(page := demo.page, "/actions")

    def deploy(content):
        file = {"name": "new.model", "mimeType": "application/zip", "buffer": content}
        page.locator("input[type=file]").set_input_files(file)
        expect(notice(page, ".model")).to_contain_text("ready to deploy")
        press(page, "Deploy", "Switch")

    deploy(b"sample_id,haugh")
    expect(notice(page, ".model")).to_contain_text("not a Spectraline model")
    deploy(new.to_bytes())
    expect(page.locator(".part-model b").first).to_have_text(new.digest)
    assert recorded(demo, "deploy")["lane"]["model"] == new.digest
    wait_for(lambda: demo.rows("FROM items WHERE model = ?", [new.digest]))
    press(page, "Roll back", "Switch")
    expect(page.locator(".part-model b").first).to_have_text(old.digest)
    assert recorded(demo, "rollback")["lane"]["model"] == old.digest


def test_an_item_says_why_it_went_where_it_went(demo):
    [egg] = demo.rows(
        "FROM items JOIN predictions USING (stream, sequence) WHERE route = 'grade' LIMIT 1"
    )
    visit(page := demo.page, "/item")
    page.get_by_label("Sample id").fill(egg["sample_id"])
    press(page, "Find")
    expect(page.locator(".why h2")).to_contain_text(f"went to outlet {egg['outlet']}")
    expect(page.locator("#why b").first).to_have_text(egg["grade"])
    expect(page.locator(".prediction")).to_contain_text(f"{egg['low']:.4g} to {egg['high']:.4g}")
    expect(page.locator("#record")).to_contain_text(egg["model"])
    expect(page.locator(".spectrum canvas")).to_be_visible()

    [cup] = demo.rows("FROM items WHERE status = 'outlier' AND route = 'fail_safe' LIMIT 1")
    visit(page, f"/item?stream={cup['stream']}&sequence={cup['sequence']}")
    expect(page.locator("#why")).to_contain_text("failed safe as outlier")
    expect(page.locator("#gates")).to_contain_text("over")

    visit(page, "/item?id=nobody")
    expect(notice(page)).to_contain_text("no item nobody")


def test_a_query_gives_a_table_a_plot_and_csv_and_can_do_no_more(demo):
    visit(page := demo.page, "/query")
    expect(page.locator("#answer")).to_contain_text("AA")
    expect(page.locator("canvas")).to_be_visible()

    def run(sql):
        page.get_by_label("SQL").fill(sql)
        press(page, "Run")

    run("SELECT range AS n, range / 4 AS quarter FROM range(20000)")
    expect(page.locator(".part-extent")).to_contain_text("10,000 rows")
    expect(page.locator(".part-extent")).to_contain_text("limit was reached")
    rows = list(csv.reader(download(page, "Download CSV").split()))
    assert (rows[0], rows[-1], len(rows)) == (["n", "quarter"], ["9999", "2499.75"], 10_001)

    run(f"COPY (FROM items) TO '{demo.folder}/copy.csv'")
    expect(notice(page)).to_contain_text("Only one SELECT")
    assert not (demo.folder / "copy.csv").exists()
    run("FROM eggs")
    expect(notice(page)).to_contain_text("The views are")
    run(f"FROM read_text('{demo.folder}/log')")
    expect(notice(page)).to_contain_text("Only one SELECT")


def test_drift_is_charted_and_accepted(demo):
    visit(page := demo.page, "/drift")
    expect(page.get_by_text("White reference, as a share")).to_be_visible()
    press(page, "Accept as normal", "Start anew")
    expect(notice(page)).to_contain_text("start anew")
    assert recorded(demo, "accept_drift")["lane"] == "1"


@pytest.mark.parametrize("width", [390, 820, 1440])
def test_the_line_fits_the_screen(demo, width):
    demo.page.set_viewport_size({"width": width, "height": 900})
    visit(demo.page, "/")
    expect(demo.page.locator("canvas")).to_have_count(2)
    assert demo.page.evaluate("document.documentElement.scrollWidth") == width
    assert demo.page.locator(".banner").bounding_box()["width"] > 0.85 * width


def test_a_frozen_console_says_so_and_the_line_sorts_on(demo):
    def latest():
        return demo.rows("SELECT max(sequence) AS n FROM items WHERE status = 'ok'")[0]["n"]

    visit(page := demo.page, "/")
    expect(page.get_by_text("No signal")).to_be_hidden()
    with frozen(node_process(demo.process, "console")):
        before = latest()
        expect(page.get_by_text("No signal")).to_be_visible()
        wait_for(lambda: latest() > before + 60)
    expect(page.get_by_text("No signal")).to_be_hidden()


def test_a_killed_node_shows_although_it_is_restarted_at_once(demo):
    visit(page := demo.page, "/")
    node_process(demo.process, "classifier").kill()
    expect(page.locator("#alarms")).to_contain_text("Classifier was restarted")
    expect(page.locator("#state")).to_have_text("Degraded")
    expect(page.locator("#nodes li", has_text="classifier")).to_contain_text("restarted")


def test_counts_equal_the_archives_after_all_this_and_a_restart(demo):
    def shown():
        cells = page.locator("#grades tr, #failures tr").all_inner_texts()
        counts = {words[0]: words[-1] for words in map(str.split, cells)}
        return counts | {"all": page.locator("#today").inner_text()}

    def archived():
        rows = demo.rows(
            """SELECT if(route = 'fail_safe', status, grade) AS outcome, count(*) AS n FROM items
            WHERE route = 'fail_safe' OR status = 'ok' GROUP BY ALL
            UNION ALL SELECT 'all', count(*) FROM items"""
        )
        return {row["outcome"]: f"{row['n']:,}" for row in rows}

    if demo.rows("FROM items WHERE time < ? LIMIT 1", [midnight()]):
        pytest.skip("midnight has passed, so not every item is today's")
    visit(page := demo.page, "/")
    with frozen(node_process(demo.process, "instrument")):
        expect(page.locator("#state")).to_have_text("Stopped")
        expect(page.locator("#alarms")).to_contain_text("Instrument 1 is lost")
        wait_for(lambda: shown() == archived(), what="the counts")
        with page.expect_event("load"):  # It reloads by itself.
            node_process(demo.process, "console").kill()
        wait_for(lambda: shown() == archived(), what="the counts of a new console")


def midnight():
    return datetime.now().astimezone().replace(hour=0, minute=0, second=0, microsecond=0)
