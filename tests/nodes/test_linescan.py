import hashlib
import os
import sys
import time
from queue import Queue
from threading import Event
from types import SimpleNamespace

import numpy as np
import pytest
from pydantic import ValidationError

from spectraline_data.simulate.cubes import Camera, Scene, Slice, sausage_reflectance, write_study
from spectraline_nodes.instrument.arrivals import Arrival
from spectraline_nodes.instrument.drivers import linescan, linescan_sources
from spectraline_schemas.errors import InputError
from spectraline_schemas.line.camera import Linescan
from spectraline_schemas.messages.frames import Frames
from tests.support.commands import spectraline
from tests.support.cubes import GRADES, save_cube, snv
from tests.support.lines import mosquitto, running, wait_for, write_line

SCENE = Scene(80, [Slice(18, 20, 13, 3), Slice(22, 60, 14, 5), Slice(58, 61, 13, 7)])
EXPECTED = [("a", 20, "ok"), ("b", 60, "ok"), ("b", 61, "ok")]


class Rig:
    """A camera with saved references, and the node as its driver sees it."""

    def __init__(self, folder):
        self.camera, self.path = Camera(80, 32), folder
        self.dark, self.white = self.camera.write_references(folder)
        self.lane = SimpleNamespace(name="a", sorter=SimpleNamespace(travel_ms=8000))
        self.stopping = Event()
        self.messages, self.alarms = Queue(), {}
        self.alarm, self.events = self.alarms.__setitem__, []

    def record(self, kind, text):
        self.events.append(text)

    def listen(self, topic):
        return self.messages

    def room(self, timeout_s):
        return 100

    def start(self, **keys):
        settings = Linescan(dark=self.dark, white=self.white, lanes=["a", "b"], **keys)
        self.instrument = linescan.create(settings, self)
        self.instrument.open()

    def frames(self, scene=SCENE):
        return np.concatenate(list(self.camera.scan(scene)))

    def publish(self, frames, first=0, clock_ns=0, interleave="bil", timely=True):
        body = (frames.transpose(0, 2, 1) if interleave == "bil" else frames).tobytes()
        shape = {"samples": frames.shape[1], "bands": frames.shape[2], "interleave": interleave}
        message = Frames.decode(Frames(first_frame=first, body=body, **shape).encode())
        self.messages.put(Arrival(message, clock_ns, timely))
        return self.instrument.read()

    def collect(self, count):
        readings = []
        wait_for(lambda: readings.extend(self.instrument.read()) or len(readings) >= count)
        return readings


@pytest.fixture
def rig(tmp_path, monkeypatch):
    monkeypatch.setattr(linescan, "CHECK_REFERENCES_S", 0)
    return Rig(tmp_path)


def summary(readings):
    return [(reading.lane, round(reading.position), reading.status) for reading in readings]


@pytest.mark.parametrize("interleave", ["bil", "bip"])
def test_frames_from_the_bus_become_items_in_their_lanes(rig, interleave):
    rig.start(frames_per_s=100)
    frames = rig.frames()
    readings = [
        reading
        for top in range(0, 80, 5)
        for reading in rig.publish(frames[top : top + 5], top, (top + 4) * 10**7, interleave)
    ]
    assert summary(readings) == EXPECTED
    assert [reading.clock_ns / 1e7 for reading in readings] == [31, 36, 71]  # Trailing edges.
    truth = sausage_reflectance(rig.camera.wavelengths_nm, [3, 5, 7])
    np.testing.assert_allclose(snv(np.array([r.values for r in readings])), snv(truth), atol=0.05)


def test_a_cube_plays_at_the_camera_s_rate(rig):
    cube = rig.camera.write(rig.path / "belt.hdr", SCENE)
    rig.start(cube=cube, frames_per_s=2000, repeat=True)
    readings = rig.collect(6)[:6]
    assert summary(readings) == EXPECTED * 2
    assert readings[3].clock_ns - readings[0].clock_ns == pytest.approx(40e6, abs=10)
    assert readings[5].clock_ns < time.monotonic_ns()


def test_an_object_is_followed_from_one_file_to_the_next(rig, monkeypatch):
    frames = rig.frames()
    save_cube(rig.path / "earlier.hdr", frames)
    rig.start(folder=rig.path, frames_per_s=100)
    save_cube(rig.path / "1.hdr", frames[:20])
    data = (rig.path / "1.img").read_bytes()
    (rig.path / "1.img").write_bytes(data[:1000])
    assert rig.instrument.read() == []
    (rig.path / "1.img").write_bytes(data)
    save_cube(rig.path / "2.hdr", frames[20:])
    assert summary(rig.collect(3)) == EXPECTED

    monkeypatch.setattr(linescan_sources, "PATIENCE_S", 0)
    (rig.path / "0.hdr").write_text("damaged")
    save_cube(rig.path / "1.hdr", frames)
    assert summary(rig.collect(3)) == EXPECTED
    assert "0.hdr" in rig.alarms["bad_file"]


@pytest.mark.parametrize(("error_s", "status"), [(-600, "unsynced"), (600, "ok")])
def test_a_share_s_wrong_clock_shifts_no_gate(rig, error_s, status):
    rig.lane.sorter.travel_ms = 480_000
    rig.start(folder=rig.path, frames_per_s=1000)
    save_cube(rig.path / "1.hdr", rig.frames())
    os.utime(rig.path / "1.img", (time.time() + error_s,) * 2)
    readings = rig.collect(3)
    assert {reading.status for reading in readings} == {status}
    assert all(reading.clock_ns <= time.monotonic_ns() for reading in readings)


def test_a_camera_of_the_user_s_own(rig, monkeypatch):
    captures = iter([linescan_sources.Capture(rig.frames(), 0, 0)])
    camera = SimpleNamespace(open=lambda: None, read=captures.__next__)
    monkeypatch.setitem(sys.modules, "acme", SimpleNamespace(Camera=lambda settings: camera))
    rig.start(camera="acme:Camera")
    assert summary(rig.instrument.read()) == EXPECTED
    with pytest.raises(InputError, match="acme:Other"):
        rig.start(camera="acme:Other")


def test_objects_in_frames_that_were_held_up_fail_safe(rig):
    rig.start()
    assert [reading.status for reading in rig.publish(rig.frames(), timely=False)] == [
        "unsynced"
    ] * 3


def test_objects_that_lost_frames_fail_safe(rig):
    rig.start()
    frames = rig.frames()
    readings = rig.publish(frames[:20]) + rig.publish(frames[22:], 22)
    assert [reading.status for reading in readings] == ["invalid"] * 4 + ["ok"]
    assert rig.alarms["lost_frames"]


def test_straddling_touching_and_glaring_objects_fail_safe(rig):
    rig.start(max_pixels=700)
    slices = [Slice(16, 41, 12, 3), Slice(45, 60, 12, 3), Slice(67, 60, 12, 7)]
    frames = rig.frames(Scene(100, slices))
    frames[85:95, 25:35] = 4095
    assert summary(rig.publish(frames)) == [
        ("a", 41, "invalid"),
        ("b", 41, "invalid"),
        ("b", 60, "invalid"),
        ("a", 30, "saturated"),
    ]


def test_a_light_belt_and_its_rails(rig):
    belt = rig.camera.write(rig.path / "belt.hdr", Scene(16, light_belt=True))
    rig.start(belt=belt, edges=[4, 40, 78])
    frames = rig.frames(Scene(80, SCENE.slices, light_belt=True))
    frames[:, :4] = frames[:, 78:] = 100
    assert summary(rig.publish(frames)) == EXPECTED


def test_old_references_stop_grading_until_they_are_saved_again(rig):
    os.utime(rig.white.with_suffix(".img"), (0, time.time() - 9 * 3600))
    rig.start()
    assert {reading.status for reading in rig.publish(rig.frames())} == {"no_reference"}
    assert "9.0 hours" in rig.alarms["camera_references"]
    rig.camera.write_references(rig.path)
    assert summary(rig.publish(rig.frames(), 80)) == EXPECTED
    assert rig.alarms["camera_references"] is None
    renewed = hashlib.sha256(rig.white.with_suffix(".img").read_bytes()).hexdigest()[:16]
    assert [renewed in text for text in rig.events] == [False, True]


def test_frames_that_do_not_fit_are_refused(rig):
    rig.start()
    with pytest.raises(InputError, match=r"\(79, 32\).*\(80, 32\)"):
        rig.publish(rig.frames()[:, 1:])
    with pytest.raises(ValueError, match="a frame has 12 bytes, but 13"):
        Frames.decode(Frames(first_frame=0, samples=2, bands=3, body=bytes(13)).encode())


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ({}, "white reference"),
        ({"cube": "a", "folder": "b"}, "only one"),
        ({"folder": "a", "white": "w"}, "frames_per_s"),
        ({"cube": "a", "lanes": ["1", "2"], "edges": [0, 9]}, "3 ascending"),
    ],
)
def test_settings_that_cannot_work_are_refused(keys, complaint):
    with pytest.raises(ValidationError, match=complaint):
        Linescan(**keys)


def test_from_cubes_to_a_model_to_sorted_objects(tmp_path):
    from spectraline import open_archive

    scene = write_study(tmp_path, n_samples=20)
    options = ["--patches", 10, "--lab", "lab.csv", "-o", "table.csv"]
    spectraline("extract", "sample*.hdr", *options, cwd=tmp_path)
    options = ["--recipe", "sausage", "--grades", GRADES, "--folds", 2, "-o", "tvc.model"]
    spectraline("train", "table.csv", "--target", "tvc", *options, cwd=tmp_path)

    sorter = {"kind": "log", "travel_ms": 5000, "outlets": {"good": 3, "fair": 5, "spoiled": 7}}
    lanes = [{"name": name, "sorter": sorter} for name in "abc"]
    lanes[0]["instrument"] = {"kind": "linescan", "cube": "belt.hdr", "lanes": list("abc")}
    query = "select lane, outlet, position, status from items order by sequence, lane"

    def sorted_items():
        return open_archive(tmp_path / "archive").rows(query)

    with mosquitto(tmp_path) as broker:
        keys = {"model": "tvc.model", "broker": broker, "combine_middle": True}
        with running(write_line(tmp_path, lanes=lanes, **keys)):
            wait_for(lambda: any(tmp_path.glob("archive/**/*.parquet")), 120)
            wait_for(lambda: len(sorted_items()) == 9)
    assert [tuple(row.values()) for row in sorted_items()] == [
        ("abc"[index % 3], piece.tvc, piece.column, "ok")
        for index, piece in enumerate(scene.slices)
    ]
    events = open_archive(tmp_path / "archive").rows("from events where kind = 'reference'")
    assert "whiteReference.img has hash" in events[0]["text"]
