"""From counts to outlet, through real node processes."""

import os
import signal
import subprocess
import sys

import numpy as np
import pytest

from spectraline_data.archive import open_archive
from spectraline_data.formats import read
from spectraline_schemas import topics
from spectraline_schemas.errors import InputError
from spectraline_schemas.messages.commands import Deploy, DrawSamples, NameItems, Request
from spectraline_schemas.messages.inputs import Inbox, Measure
from tests.support.commands import SPECTRALINE, spectraline
from tests.support.lines import process
from tests.support.plcs import ModbusPlc
from tests.support.rig import Rig, brightness_model, light_of, outlet_of

PATIENT = {"timeout_ms": 3000, "watchdog_ms": 3000}
BY_REQUEST = {"integration_ms": 2, "dwell_ms": 3000}
BRIGHT_EGG = Inbox(wavelengths_nm=[400, 1100], values=[0.8, 0.8], quantity="transmittance")


def archived(rig, query):
    return open_archive(rig.folder / "archive").rows(query)


def check_none_is_mistaken(items, numbers):
    """A loaded machine may fail items safe, but may never mix them up."""
    assert [item["item_number"] for item in items] == list(numbers)
    for item in items:
        if item["status"] == "ok":
            value = item["predictions"][0]["value"]
            assert value == pytest.approx(light_of(item["item_number"]), abs=0.003)
        assert item["outlet"] == (outlet_of(item["item_number"]) if item["status"] == "ok" else 0)
    assert any(item["status"] == "ok" for item in items)


def measure(rig, light):
    count, rig.scene.light = len(rig.sorted), light
    rig.bus.publish(topics.MEASURE, Measure(), lane="1")
    rig.until(lambda: len(rig.sorted) > count)
    return rig.sorted[-1]


def test_the_egg_study_line(tmp_path):
    numbers = range(65_534, 65_540)
    with ModbusPlc(TriggerCount=65_533, TriggerItem=65_533) as plc:
        instrument = {"integration_ms": 100, "scans": 5, "boxcar": 7, "items_per_hour": 4800}
        instrument["trigger"] = plc.settings | {"timeout_ms": 3000}
        sorter = plc.settings | PATIENT | {"tracking": "encoder", "travel_ms": 3000}
        with Rig(tmp_path, instrument, sorter, brightness_model()) as rig:
            rig.take_references()
            items = rig.run_belt(plc, numbers, 0.75)
    check_none_is_mistaken(items, numbers)
    sent = [(item["item_number"], item["outlet"]) for item in items]
    assert sorted((a.item, a.outlet) for a in plc.accepted) == sent
    assert plc.heartbeats[-1] == 0
    rows = archived(rig, "select item_number, outlet from items where confirmed order by sequence")
    assert [tuple(row.values()) for row in rows] == sent
    assert archived(rig, 'select count(*) as n from "references"')[0]["n"] > 0


def test_a_hundred_items_a_second_reach_their_pins(tmp_path):
    items, pins = [], {"1": 17, "2": 27, "3": 22}
    with ModbusPlc(scan_s=0.001) as plc:
        instrument = {"integration_ms": 1, "items_per_hour": 360_000}
        instrument["trigger"] = plc.settings | {"timeout_ms": 3000, "poll_ms": 1}
        sorter = {"kind": "gpio", "pins": pins, "pulse_ms": 2, "travel_ms": 1000}
        with Rig(tmp_path, instrument, sorter, brightness_model()) as rig:
            rig.scene.lamp = 100
            rig.take_references()
            while sum(item["status"] == "ok" for item in items) < 3 and len(items) < 4000:
                items = rig.run_belt(plc, range(len(items) + 1, len(items) + 201), 0.01)
    check_none_is_mistaken(items, range(1, len(items) + 1))
    for outlet, pin in pins.items():
        sent = [item for item in items if item["outlet"] == int(outlet)]
        assert sum(i["confirmed"] for i in sent) <= len(rig.rises()[f"GPIO{pin}"]) <= len(sent)


def test_a_stop_waits_for_the_items_on_a_long_belt(tmp_path):
    sorter = {"kind": "gpio", "pins": {"1": 17, "2": 27, "3": 22}, "heartbeat_pin": 4}
    sorter |= {"travel_ms": 8000, "tolerance_ms": 2000}
    with Rig(tmp_path, {"kind": "mqtt"}, sorter, brightness_model()) as rig:
        graded = []
        rig.bus.subscribe(topics.GRADED, graded.append)
        rig.bus.publish(topics.INBOX, BRIGHT_EGG, lane="1")
        rig.until(lambda: graded)
    (pulse_s,) = rig.rises()["GPIO17"]
    assert rig.rises()["GPIO4"][-1] > pulse_s - 2
    assert archived(rig, "select outlet, confirmed from items") == [
        {"outlet": 1, "confirmed": True}
    ]


def test_the_line_alarms_fails_safe_and_recovers(tmp_path):
    plc = ModbusPlc()
    sorter = plc.settings | PATIENT | {"travel_ms": 4000}
    with Rig(tmp_path, BY_REQUEST, sorter, brightness_model()) as rig:

        def outcome(light):
            item = measure(rig, light)
            if item["status"] == "ok":
                assert item["predictions"][0]["value"] == pytest.approx(light, abs=0.003)
            return item["status"], item["outlet"], item["confirmed"]

        rig.until(lambda: "plc" in rig.alarms)
        with plc:
            rig.scene.lamp = 50
            assert outcome(0.8) == ("no_reference", 0, True)
            rig.take_references()
            rig.until(lambda: not rig.alarms)
            assert outcome(0.8) == ("ok", 1, True)
            for fault, light in (("unplugged", 0.2), ("stalled", 0.3)):
                rig.raised.clear()
                setattr(rig.scene, fault, 1)
                assert outcome(0.9) == ("no_spectrum", 0, True)
                rig.until(lambda: "spectrometer" in rig.alarms)
                assert outcome(0.7) == ("no_spectrum", 0, True)
                rig.scene.stale_bytes = 4097
                setattr(rig.scene, fault, 0)
                rig.until(lambda: "is back" in rig.statuses["instrument"].alarms["spectrometer"])
                assert "stale_bytes" in rig.raised | rig.alarms
                assert outcome(light) == ("ok", 3, True)
        assert outcome(0.5) == ("ok", 2, False)
        rig.until(lambda: "plc" in rig.alarms)
        with plc:
            rig.until(lambda: not rig.alarms)
            assert outcome(0.5) == ("ok", 2, True)


def test_references_are_found_and_renewed_and_counts_need_none(tmp_path):
    instrument = BY_REQUEST | {"items_per_hour": 2400}
    counts_model = brightness_model("counts", "AA>=10000,B")
    with Rig(tmp_path, instrument, {"travel_ms": 2500}, counts_model) as rig:

        def reference(kind, light, *options, status=0):
            rig.scene.light = light
            result = rig.command("reference", kind, rig.line_file, *options, status=status)
            return result.stdout + result.stderr

        rig.scene.lamp = 20
        assert [measure(rig, light)["grade"] for light in (1, 0.1)] == ["AA", "B"]
        assert not rig.alarms
        rig.take_references()
        rig.requests.ask("1", Deploy(model=brightness_model().to_bytes()))
        assert "hardly brighter" in reference("white", 0, status=2)
        assert "Set the exposure" in reference("product", 0.9)
        assert measure(rig, 0.5)["status"] == "no_reference"
        assert "no dark" in reference("white", 1, "--find-exposure")
        assert "Took the dark" in reference("dark", 0)
        assert measure(rig, 0.5)["grade"] == "A"
        rig.scene.lamp = 10
        assert measure(rig, 0.5)["grade"] == "B"
        rig.take_references()
        assert measure(rig, 0.5)["grade"] == "A"


@pytest.mark.parametrize(
    ("model", "alarm", "status"),
    [(None, "references", "no_model"), (brightness_model(), "model 1", "no_reference")],
    ids=["collecting", "grading"],
)
def test_expired_references_raise_an_alarm_and_give_no_grade(tmp_path, model, alarm, status):
    with Rig(tmp_path, BY_REQUEST | {"reference_hours": 2 / 3600}, {}, model) as rig:
        rig.scene.lamp = 20
        rig.take_references()
        rig.until(lambda: "have expired" in rig.statuses["instrument"].alarms.get(alarm, ""))
        item = measure(rig, 0.5)
        assert (item["status"], item["outlet"]) == (status, 0)
        with pytest.raises(InputError, match="have expired"):
            rig.requests.ask("1", Deploy(model=brightness_model().to_bytes()))


def test_a_calibration_is_collected_without_a_model_or_an_alarm(tmp_path):
    lights = np.linspace(0.1, 0.9, 12).round(3)
    with Rig(tmp_path, BY_REQUEST, {"travel_ms": 2000, "sample": 7}, None) as rig:
        rig.scene.lamp = 20
        rig.take_references()
        rig.command("ids", rig.line_file, "typed")
        rig.command("ids", rig.line_file, input="\ufeffscanned\r\n\n")
        command = (*SPECTRALINE, "sample", len(lights))
        with process(*command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as sample:
            rig.until(lambda: rig.statuses["instrument"].lanes["1"].samples_to_draw)
            items = [measure(rig, light) for light in (*lights, 0.5)]
            listed = sample.stdout.read().splitlines()
        assert listed[:4] == ["sample_id", "typed", "scanned", "1-000003"]
        assert [item["outlet"] for item in items] == [7] * len(lights) + [0]
        rig.until(lambda: not rig.statuses["instrument"].lanes["1"].samples_to_draw)
        with process(*command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as sample:
            rig.until(lambda: rig.statuses["instrument"].lanes["1"].samples_to_draw)
            replies = []
            rig.bus.subscribe(topics.REPLY, lambda got: replies.append(got.message))
            for _ in range(2):
                rig.bus.publish(topics.REQUEST, Request(id=42, do=DrawSamples(count=0)), lane="1")
            rig.until(lambda: sample.poll() is not None)
            assert "cancelled after 0 of 12" in sample.stderr.read()
        assert [reply.ok for reply in replies if reply.id == "42"] == [True, False]
        assert not rig.raised
        assert "Stop the line" in rig.command("outlets", rig.line_file, status=2).stderr

    sheet = [f"{row},{value}\n" for row, value in zip(listed, ["light", *lights], strict=True)]
    (tmp_path / "lab.csv").write_text("".join(sheet))
    spectraline("lab", "import", "lab.csv", cwd=tmp_path)
    spectra = read(tmp_path / "archive")
    assert spectra.column("light")[: len(lights)] == pytest.approx(lights)
    assert spectra.values == pytest.approx(np.outer([*lights, 0.5], np.ones(2048)), abs=0.001)


def test_a_watched_folder_feeds_a_line(tmp_path):
    instrument = {"kind": "folder", "path": ".", "pattern": "egg*", "quantity": "transmittance"}
    sorter = {"travel_ms": 60_000}
    with Rig(tmp_path, instrument | {"patience_s": 0.3}, sorter, brightness_model()) as rig:
        rig.requests.ask("1", NameItems(sample_ids=["scanned"]))
        for name, level in (("egg7", 0.8), ("egg8", 0.5), (os.fsdecode(b"egg\xe49"), 0.2)):
            rows = (f"{nm},{level}\n" for nm in range(500, 1002))
            (tmp_path / f"{name}.csv").write_text("".join(rows))
        (tmp_path / os.fsdecode(b"egg\xe410.csv")).write_text("Named in Latin-1, and no spectrum")
        rig.until(lambda: len(rig.sorted) == 4 and "bad_file" in rig.raised)
    outlets = {item["sample_id"]: item["outlet"] for item in rig.sorted}
    assert outlets == {"scanned": 1, "egg8": 2, "egg?9": 3, "egg?10": 0}


def test_spectra_that_were_held_up_on_their_way_move_no_gate(tmp_path):
    with Rig(tmp_path, {"kind": "mqtt"}, {"travel_ms": 2000}, brightness_model()) as rig:

        def send():
            rig.bus.publish(topics.INBOX, BRIGHT_EGG, lane="1")

        rig.nodes["instrument"].send_signal(signal.SIGSTOP)
        send()
        rig.idle(0.8)
        rig.nodes["instrument"].send_signal(signal.SIGCONT)
        rig.until(lambda: rig.sorted)
        assert rig.sorted[0]["outlet"] == 0
        rig.bus.every(0.1, send)
        rig.until(lambda: rig.sorted[-1]["outlet"] == 1)


PLUG_IN = """
import time
import numpy as np
from spectraline_nodes.instrument.driver import Reading
from spectraline_schemas.messages.context import Axis

class Lamp:
    def __init__(self, settings, bench):
        self.bench, self.values = bench, np.full(2, settings.level)
    def open(self):
        self.axis = Axis(positions=[400, 1100], quantity="transmittance")
        return self.axis
    def read(self):
        self.bench.stopping.wait(0.2)
        return [Reading(time.monotonic_ns(), self.values, self.axis)]
    def close(self): pass

class Flap:
    def __init__(self, settings, gate):
        self.gate, self.file = gate, open(settings.notes, "w")
    def act(self, actions):
        print(*(action.outlet for action in actions), file=self.file)
        self.gate.confirm(actions, True)
    def beat(self): pass
    def close(self):
        self.file.close()
"""


def test_an_instrument_and_an_actuator_plug_in(tmp_path):
    (tmp_path / "acme.py").write_text(PLUG_IN)
    (about := tmp_path / "acme-1.dist-info").mkdir()
    (about / "METADATA").write_text("Metadata-Version: 2.1\nName: acme\nVersion: 1\n")
    (about / "entry_points.txt").write_text(
        "[spectraline.instruments]\nlamp = acme:Lamp\n[spectraline.actuators]\nflap = acme:Flap\n"
    )
    settings = (
        {"kind": "lamp", "level": 0.9, "login": {"api_key": "hunter2"}},
        {"kind": "flap", "notes": tmp_path / "flap.txt", "urls": ["acme://me:hunter2@flap"]},
    )
    env = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])}
    with Rig(tmp_path, *settings, brightness_model(), env) as rig:
        rig.until(lambda: any(item["grade"] == "AA" and item["confirmed"] for item in rig.sorted))
    assert "1" in (tmp_path / "flap.txt").read_text().split()
    recorded = str(archived(rig, "select details from events where kind = 'start'"))
    assert ("0.9" in recorded, "@flap" in recorded, "hunter2" in recorded) == (True, True, False)


def test_an_instrument_with_its_own_tile_takes_each_reference_once(tmp_path):
    with Rig(tmp_path, {"kind": "simulator", "items": 1}, {}, None) as rig:
        rig.until(lambda: rig.statuses["instrument"].lanes["1"].items)
    events = archived(rig, "select text from events where kind = 'reference' order by time")
    assert [event["text"].split()[2] for event in events] == ["dark", "white"]
