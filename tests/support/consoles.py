"""A running console, as a browser and a process list see it."""

from contextlib import contextmanager
from functools import partial

import psutil
from playwright.sync_api import expect

from tests.support import lines

PATIENCE_MS = 60_000
expect.set_options(timeout=PATIENCE_MS)
wait_for = partial(lines.wait_for, pause_s=0.4)
"""For conditions that cost a query or a scrape."""


def node_process(parent, name):
    """The process in which `run` or `demo` now runs a node."""

    def find():
        for child in psutil.Process(parent.pid).children():
            try:
                if f" node {name} " in " ".join(child.cmdline()):
                    return child
            except psutil.Error:
                continue
        return None

    return wait_for(find, what=f"the {name}")


@contextmanager
def frozen(process):
    process.suspend()
    try:
        yield
    finally:
        process.resume()


@contextmanager
def console_page(browser, port):
    """A page that must raise no error, and fetch nothing from anywhere else."""
    wait_for(lambda: lines.listening(port), what="the console")
    address, faults = f"http://127.0.0.1:{port}", []
    with browser.new_context(base_url=address, viewport={"width": 1440, "height": 900}) as context:
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error.message))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda asked: address in asked.url or faults.append(asked.url))
        yield page
    assert not faults, faults


def visit(page, path):
    """Open a page, and wait until its buttons work."""
    page.goto(path)
    page.wait_for_function("() => window.did_handshake")


def press(page, *names):
    for name in names:
        page.get_by_role("button", name=name, exact=True).click()


def download(page, button):
    with page.expect_download() as saving:
        press(page, button)
    return saving.value.path().read_text("utf-8-sig")
