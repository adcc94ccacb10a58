"""Who may reach the console, and what becomes of text from the line."""

import csv
import os
from contextlib import closing
from http.client import HTTPConnection
from types import SimpleNamespace
from urllib.parse import urlencode

import psutil
import pytest
from playwright.sync_api import expect

from spectraline_nodes.bus import Bus
from spectraline_schemas import topics
from spectraline_schemas.line import read_line
from spectraline_schemas.messages.inputs import Inbox
from tests.support import lines, secured
from tests.support.browser import chromium
from tests.support.commands import spectraline
from tests.support.consoles import console_page, download, press, visit
from tests.support.eggs import AXIS, OUTLETS, mean_model

PASSWORD = "a long enough one"
SCRIPT = "<script>alert(1)</script><img src=x onerror=alert(2)>"
SOCKET = "/_nicegui_ws/socket.io/?EIO=4&transport="
UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "c3BlY3RyYWxpbmUgdGVzdA==",
}


def status(port, path="/", method="GET", headers=None):
    with closing(HTTPConnection("127.0.0.1", port)) as connection:
        connection.request(method, path, headers=headers or {})
        return connection.getresponse().status


def test_by_default_it_serves_only_loopback_and_its_own_origin(tmp_path):
    port = lines.free_port()
    line_file = lines.write_line(tmp_path, console={"port": port})
    with lines.node("console", line_file) as console:
        lines.wait_for(lambda: lines.listening(port))
        sockets = psutil.Process(console.pid).net_connections()
        assert [tuple(s.laddr) for s in sockets if s.status == "LISTEN"] == [("127.0.0.1", port)]
        for origin, opened, polled in (
            (f"http://127.0.0.1:{port}", 101, 200),
            ("http://elsewhere.example", 403, 403),
            (f"http://127.0.0.1:{port + 1}", 403, 403),
            ("null", 403, 403),
        ):
            headers = {"Origin": origin}
            assert status(port, f"{SOCKET}websocket", headers=headers | UPGRADE) == opened
            assert status(port, f"{SOCKET}polling", headers=headers) == polled
        upload = "/_nicegui/client/any/upload/1"
        assert status(port, upload, "POST", {"Origin": "http://elsewhere.example"}) == 403
        assert status(port, headers={"Host": f"rebound.example:{port}"}) == 403
        assert status(port) == 200  # Even with no line to hear.
        assert "cannot listen" in spectraline("node", "console", line_file, status=2).stderr


@pytest.mark.parametrize(("password", "complaint"), [("", "needs a password"), ("egg", "short")])
def test_off_loopback_it_does_not_start_without_a_password(tmp_path, password, complaint):
    line_file = lines.write_line(tmp_path, console={"host": "0.0.0.0", "port": lines.free_port()})
    environment = os.environ | {"SPECTRALINE_CONSOLE_PASSWORD": password}
    result = spectraline("node", "console", line_file, status=2, env=environment, timeout=120)
    assert complaint in result.stderr


@pytest.fixture(scope="module")
def plant(tmp_path_factory):
    """Two lanes that take spectra over a secured broker, and a console with a password."""
    folder, port = tmp_path_factory.mktemp("plant"), lines.free_port()
    (folder / "password").write_text(f"{PASSWORD}\r\n", "utf-8-sig")
    mean_model().save(folder / "eggs.model")
    sorter = {"kind": "log", "travel_ms": 60_000, "outlets": OUTLETS}
    lanes = [{"name": name, "instrument": {"kind": "mqtt"}, "sorter": sorter} for name in "12"]
    console = {"port": port, "password_file": "password", "query_s": 60}
    keys = {"broker": secured.address(), "combine_middle": True, "console": console}
    line_file = lines.write_line(folder, lanes=lanes, model="eggs.model", **keys)
    with (
        secured.broker(line_file),
        lines.running(line_file),
        chromium() as browser,
        console_page(browser, port) as page,
    ):
        (folder / "secrets/test.operator.password").unlink()  # The console has its own account.
        page.goto("/")
        for attempt in ("not the password", PASSWORD):
            page.get_by_label("Password").fill(attempt)
            press(page, "Sign in")
            expect(
                page.locator("#state" if attempt == PASSWORD else "[role=alert]")
            ).to_be_visible()
        expect(page.locator("#state")).to_have_text("Running")
        yield SimpleNamespace(page=page, port=port, line_file=line_file)


def test_without_the_password_there_is_no_page_and_no_socket(plant):
    assert status(plant.port, "/actions") == 401
    assert status(plant.port, f"{SOCKET}polling") == 401
    assert status(plant.port, f"{SOCKET}websocket", headers=UPGRADE) == 403
    made_up = {"Cookie": f"spectraline-{plant.port}=9999999999.{'0' * 64}"}
    assert status(plant.port, headers=made_up) == 401
    assert status(plant.port, "/healthz") == 200


def test_ids_and_lots_stay_text_in_pages_and_spreadsheets(plant):
    page = plant.page
    visit(page, "/actions")
    page.get_by_label("Lot name").fill(SCRIPT)
    page.get_by_label("Supplier").fill(SCRIPT)
    press(page, "Start lot")
    expect(page.locator(".lot .notice")).to_contain_text(f"Lane 2: Lot {SCRIPT} has started.")
    visit(page, "/")
    for lane, sample_id in (("1", "=1+1"), ("2", SCRIPT)):
        with closing(Bus(read_line(plant.line_file), instance=lane, account="device")) as bus:
            assert bus.run_until(lambda: bus.connected, 60)
            egg = Inbox(wavelengths_nm=list(AXIS), values=[80] * len(AXIS), sample_id=sample_id)
            bus.publish(topics.INBOX, egg, lane=lane)
    expect(page.locator("#today")).to_have_text("2")
    expect(page.locator(".banner")).to_contain_text(SCRIPT)
    expect(page.locator(".spectrum").last).to_contain_text(SCRIPT)

    visit(page, "/item")
    page.get_by_role("link", name=SCRIPT).click()
    expect(page.locator("#sample-id")).to_have_text(SCRIPT)
    expect(page.locator("#record dd", has_text=SCRIPT)).to_have_count(2)
    for sample_id in (SCRIPT, "`${alert(3)}`\\", "=1+1"):
        visit(page, "/item?" + urlencode({"id": sample_id}))
        expect(page.get_by_label("Sample id")).to_have_value(sample_id)
    expect(page.locator("#sample-id")).to_have_text("=1+1")
    visit(page, "/item?" + urlencode({"id": "=1+1", "lane": "2"}))
    expect(page.locator(".notice")).to_contain_text("has no item =1+1")

    visit(page, "/query")
    expect(page.locator("#answer")).to_be_visible()
    page.get_by_label("SQL").fill(f'SELECT sample_id AS "{SCRIPT}", value FROM items ORDER BY lane')
    press(page, "Run")
    expect(page.locator("#answer tr > :first-child")).to_have_text([SCRIPT, "=1+1", SCRIPT])
    page.locator("canvas").hover(position={"x": 1000, "y": 150})
    expect(page.locator(".nicegui-echart")).to_contain_text(SCRIPT)  # Its tooltip.
    rows = csv.reader(download(page, "Download CSV").splitlines())
    assert [row[0] for row in rows] == [SCRIPT, "'=1+1", SCRIPT]


def test_one_lane_can_be_chosen_and_a_reference_needs_that(plant):
    visit(page := plant.page, "/actions")
    press(page, "Take dark")
    expect(page.locator(".references .notice")).to_contain_text("Choose a lane")
    page.locator("header .q-select").click()
    page.get_by_role("option", name="Lane 2").click()
    page.wait_for_url("**/actions?lane=2")
    page.get_by_role("link", name="Line").click()
    expect(page.locator("#nodes")).to_contain_text("sorter 2")
    expect(page.locator("#nodes")).not_to_contain_text("sorter 1")
