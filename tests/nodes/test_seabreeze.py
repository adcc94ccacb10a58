"""The `seabreeze` instrument, through python-seabreeze's own driver on simulated USB."""

import errno
import json
import socket
import time

import numpy as np
import pytest
import usb.backend.libusb1
from seabreeze.backends import BackendConfig

from spectraline.commands import devices
from spectraline_nodes.instrument.arrivals import Arrival
from spectraline_nodes.instrument.spectrometer import attached
from spectraline_schemas.errors import InputError
from spectraline_schemas.messages.inputs import Measure
from tests.support.benches import Bench, pins  # noqa: F401
from tests.support.lines import wait_for
from tests.support.plcs import ModbusPlc
from tests.support.usb import DARK, Backend, NirQuest512, Usb2000Plus

PATIENT = {"kind": "seabreeze", "integration_ms": 2, "dwell_ms": 4000}


@pytest.fixture
def plug(monkeypatch):
    backend = Backend()
    monkeypatch.setattr(usb.backend.libusb1, "get_backend", lambda: backend)
    monkeypatch.setattr(attached.transport, "_pyusb_backend_instances", {})
    monkeypatch.setattr("spectraline_nodes.instrument.drivers.seabreeze.RETRY_S", 0.05)
    return lambda unit: backend.units.append(unit) or unit


@pytest.fixture
def unit(plug):
    return plug(Usb2000Plus())


@pytest.fixture
def start(tmp_path, plug):
    benches = []

    def start(**settings):
        benches.append(bench := Bench(tmp_path, PATIENT | settings))
        bench.driver.open()
        return bench

    yield start
    for bench in benches:
        bench.driver.close()


@pytest.fixture
def exact_triggers(monkeypatch):
    """A loaded test machine must not make triggers too vague to use."""
    monkeypatch.setattr("spectraline_nodes.instrument.drivers.seabreeze.EDGE_VAGUE_NS", 10**9)
    monkeypatch.setattr("spectraline_nodes.instrument.spectrometer.triggers.VAGUE_NS", 4 * 10**9)


def request(bench, age_s=0, timely=True, **fields):
    bench.requests.put(Arrival(Measure(**fields), time.monotonic_ns() - int(age_s * 1e9), timely))


def items(bench, count=1):
    found = []
    wait_for(lambda: found.extend(bench.driver.read()) or len(found) >= count)
    return found


def measure(bench, unit, light):
    unit.scene.light = light
    request(bench)
    (reading,) = items(bench)
    return reading


def shows(reading, unit, light, integration_ms=2):
    expected = unit.counts(light, integration_ms)
    return reading.status == "ok" and np.allclose(reading.values, expected, atol=0.5)


def recover(bench):
    wait_for(lambda: bench.driver.read() == [] and bench.driver._unit)


@pytest.mark.parametrize("model", [Usb2000Plus, NirQuest512])
def test_each_item_gets_its_own_counts_despite_stale_frames(plug, start, model):
    unit = plug(model())
    bench = start(scans=3)
    assert bench.axis.positions == pytest.approx(unit.wavelengths_nm)
    for light in (0.2, 0.9, 0.5):
        assert shows(measure(bench, unit, light), unit, light)
    assert not bench.raised


def test_the_first_item_does_not_get_the_old_exposure(unit, start):
    assert shows(measure(start(discard_scans=0), unit, 1), unit, 1)


@pytest.mark.parametrize("dark", [False, True])
@pytest.mark.parametrize("nonlinearity", [False, True])
def test_corrections_agree_with_the_library(unit, start, monkeypatch, dark, nonlinearity):
    from seabreeze.spectrometers import Spectrometer

    unit.scene.lamp, unit.saturation = 30, 50_000
    bench = start(correct_dark_counts=dark, correct_nonlinearity=nonlinearity, boxcar=2)
    ours = measure(bench, unit, 1).values
    monkeypatch.setattr(BackendConfig, "requested", "pyseabreeze")
    library = Spectrometer(bench.driver._source.device)
    library.integration_time_micros(2000)
    library.intensities()
    theirs = library.intensities(dark, nonlinearity)
    assert ours == pytest.approx([theirs[max(n - 2, 0) : n + 3].mean() for n in range(2048)])


@pytest.mark.parametrize(
    ("model", "settings", "advice"),
    [
        (NirQuest512, {"correct_dark_counts": True}, "no electric dark pixels"),
        (NirQuest512, {"correct_nonlinearity": True}, "no nonlinearity data"),
        (NirQuest512, {"trigger": {"kind": "edge", "mode": 4}}, "has modes 0, 1, 2, 3"),
        (Usb2000Plus, {"cooler_c": -5}, "no cooler"),
        (Usb2000Plus, {"integration_ms": 0.5}, "integrates for 1 to"),
        (Usb2000Plus, {"range_nm": [1500, 1600]}, "covers 340 to 1034 nm"),
        (Usb2000Plus, {"serial": "OTHER"}, "bus 1 device 2 is VIS-1"),
    ],
)
def test_what_a_unit_cannot_do_is_explained(plug, start, model, settings, advice):
    plug(model())
    assert advice in start(**settings).alarms["spectrometer"]


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ({"integration_ms": 100, "scans": 10, "items_per_hour": 4800}, "1122 ms.*leave 750 ms"),
        ({"integration_ms": 3000, "dwell_ms": 9000}, "must decide within 4980 ms"),
        ({"trigger": "timer"}, "needs items_per_hour"),
        ({"trigger": "edge", "scans": 2}, "set positions"),
        ({"positions": 2}, "set position_gap_ms"),
    ],
)
def test_an_exposure_that_cannot_work_is_refused(start, settings, advice):
    with pytest.raises(InputError, match=advice):
        start(**settings)


def test_a_nirquest_reports_the_whole_milliseconds_that_it_uses(plug, start):
    unit = plug(NirQuest512())
    assert start(integration_ms=10.999).driver.exposure()["integration_ms"] == 10
    assert unit.integration_ms == 10


def test_a_unit_in_use_and_the_network_are_left_alone(plug, start, monkeypatch):
    monkeypatch.setattr(socket, "socket", None)
    busy, _, wanted = plug(Usb2000Plus("A")), plug(Usb2000Plus("B")), plug(NirQuest512("C"))
    busy.refusal = errno.EBUSY
    assert "Give `serial`" in start().alarms["spectrometer"]
    assert shows(measure(start(serial="C"), wanted, 0.4), wanted, 0.4)
    assert busy.resets == 0


def test_saturation_is_judged_before_correction_and_only_within_range(unit, start):
    unit.saturation, unit.scene.lamp = 30_000, 40
    bench = start(correct_dark_counts=True, boxcar=50)
    assert measure(bench, unit, 1).status == "saturated"
    assert measure(bench, unit, 0.8).status == "ok"
    bench.driver.close()
    reading = measure(start(range_nm=[360, 420]), unit, 1)
    assert reading.status == "ok"
    assert 360 <= reading.axis.positions[0] < reading.axis.positions[-1] <= 420


@pytest.mark.parametrize(
    "spoil",
    [
        lambda frame: [b"\x07", frame],
        lambda frame: [frame[:1001]],
        lambda frame: [b"\0" + frame[:-1]],
        lambda frame: [b"\x10" * 4096 + b"\x69"],
    ],
    ids=["one byte", "short", "shifted", "flat"],
)
def test_a_bad_frame_fails_one_item(unit, start, spoil):
    bench = start(discard_scans=1)
    unit.spoil += [lambda frame: [frame], spoil]
    bad = measure(bench, unit, 0.3)
    assert bad.status in ("no_spectrum", "invalid")
    assert bad.values is None
    assert "spectrometer" in bench.alarms
    recover(bench)
    assert shows(measure(bench, unit, 0.6), unit, 0.6)


def test_a_frame_split_by_a_timeout_is_whole(unit, start):
    bench = start()
    unit.spoil += [lambda frame: [frame[:1024], frame[1024:]]] * 2
    assert shows(measure(bench, unit, 0.3), unit, 0.3)


@pytest.mark.parametrize("fault", ["unplugged", "stalled"])
def test_items_fail_safe_during_a_fault_and_the_settings_return(plug, start, fault):
    unit = plug(NirQuest512())
    bench = start(cooler_c=-5)
    setattr(unit.scene, fault, 1)
    assert [measure(bench, unit, light).status for light in (0.1, 0.2)] == ["no_spectrum"] * 2
    assert "spectrometer" in bench.alarms
    setattr(unit.scene, fault, 0)
    recover(bench)
    assert shows(measure(bench, unit, 0.7), unit, 0.7)
    assert unit.cooling
    assert "is back" in bench.alarms["spectrometer"]


def test_a_pulled_cable_is_noticed_on_an_idle_belt(unit, start):
    bench = start()
    unit.scene.unplugged = 1
    wait_for(lambda: bench.driver.read() == [] and "cable" in bench.alarms.get("spectrometer", ""))


def test_stale_bytes_at_opening_shift_nothing(unit, start):
    unit.scene.stale_bytes = 4097
    bench = start()
    assert "8194 bytes" in bench.alarms["stale_bytes"]
    assert shows(measure(bench, unit, 0.7), unit, 0.7)


def test_an_item_that_has_gone_is_not_given_the_next_ones_spectrum(unit, start):
    bench = start()
    request(bench, age_s=5, sample_id="gone")
    assert items(bench)[0].values is None
    request(bench, sample_id="overtaken")
    request(bench, sample_id="in view")
    overtaken, in_view = items(bench, 2)
    assert (overtaken.sample_id, overtaken.status) == ("overtaken", "no_spectrum")
    assert shows(in_view, unit, 1)
    unit.spoil.append(lambda frame: request(bench, sample_id="next") or [frame])
    request(bench, sample_id="left in mid-scan")
    assert [item.status for item in items(bench, 2)] == ["no_spectrum", "ok"]
    assert "missed_trigger" in bench.alarms


def test_shutdown_does_not_wait_for_a_long_exposure(unit, start):
    bench = start(integration_ms=100, scans=35)
    unit.spoil.append(lambda frame: bench.stopping.set() or [frame])
    assert measure(bench, unit, 1).status == "no_spectrum"
    assert not bench.raised


@pytest.mark.parametrize(("model", "mode"), [(Usb2000Plus, 4), (NirQuest512, 3)])
def test_an_idle_belt_keeps_one_request_open_for_an_edge(plug, start, exact_triggers, model, mode):
    unit = plug(model())
    bench = start(trigger="edge")
    for light in (0.3, 0.8):
        assert [bench.driver.read() for _ in range(10)] == [[]] * 10
        assert (unit.mode, unit.requests) == (mode, 1)
        unit.scene.light = light
        unit.edge()
        assert shows(*items(bench), unit, light)
    assert bench.driver.measure_reference("white").counts == pytest.approx(unit.counts(0.8, 2))
    wait_for(lambda: bench.driver.read() == [] and (unit.mode, unit.requests) == (mode, 1))
    assert not bench.raised


def test_an_edge_that_waited_unread_cannot_time_a_gate(unit, start):
    bench = start(trigger="edge")
    bench.driver.read()
    unit.edge()
    time.sleep(0.1)
    assert items(bench)[0].status == "no_spectrum"


def test_a_photo_eye_triggers_once_however_it_bounces(unit, start, pins):  # noqa: F811
    bench = start(trigger={"kind": "gpio", "pin": 17, "debounce_ms": 5000})
    eye, before_ns = pins.pin(17), time.monotonic_ns()
    for _ in range(3):
        eye.drive_high()
        eye.drive_low()
    (reading,) = items(bench)
    assert shows(reading, unit, 1)
    assert reading.clock_ns > before_ns
    assert bench.driver.read() == []


def test_an_edge_that_is_heard_late_gets_no_later_item_s_spectrum(unit, start, pins):  # noqa: F811
    bench = start(trigger={"kind": "gpio", "pin": 17})
    bench.driver._trigger._eye._fire_events(pins.ticks() - 5, True)  # As after a freeze.
    (reading,) = items(bench)
    assert (reading.status, reading.values) == ("no_spectrum", None)


def test_a_request_that_was_held_up_gets_no_later_item_s_spectrum(unit, start):
    request(bench := start(), timely=False, sample_id="gone")
    assert [(r.sample_id, r.status, r.values) for r in items(bench)] == [
        ("gone", "no_spectrum", None)
    ]


def test_a_timer_keeps_to_its_period(unit, start):
    readings = items(start(trigger="timer", items_per_hour=36_000), 4)
    assert set(np.diff([reading.clock_ns for reading in readings])) == {100_000_000}
    assert any(shows(reading, unit, 1) for reading in readings)


def test_positions_are_averaged_and_a_lost_one_spoils_only_its_item(unit, start):
    bench = start(positions=2, position_gap_ms=3000, dwell_ms=60_000)

    def position(light, **fields):
        unit.scene.light = light
        request(bench, **fields)
        return bench.driver.read()

    assert position(0.9, age_s=10) == []
    (short,) = position(0.2)
    assert (short.status, short.values) == ("no_spectrum", None)
    assert "1 of its 2 triggers" in bench.alarms["missed_trigger"]
    assert np.allclose(position(0.4)[0].values, unit.counts(0.3, 2), atol=1)
    assert position(0.5, item_number=1) == []
    assert position(0.5, item_number=2)[0].status == "no_spectrum"
    assert position(0.5, item_number=2)[0].item_number == 2


def test_the_plc_numbers_items_across_wraparound_misses_and_its_death(unit, start, exact_triggers):
    plc = ModbusPlc(TriggerCount=65_534, TriggerItem=2**32 - 2)
    with plc:
        bench = start(trigger=plc.settings | {"timeout_ms": 3000})
        assert bench.driver.read() == []
        for number, light in ((2**32 - 1, 0.2), (0, 0.4), (1, 0.6)):
            unit.scene.light = light
            plc.trigger(number)
            (reading,) = items(bench)
            assert reading.item_number == number
            assert shows(reading, unit, light)
        assert not bench.raised
        plc.trigger(4, pulses=3)
        assert [(item.item_number, item.status) for item in items(bench, 3)] == [
            (2, "no_spectrum"),
            (3, "no_spectrum"),
            (4, "ok"),
        ]
    wait_for(lambda: bench.driver.read() == [] and "trigger" in bench.alarms)
    plc.variables |= {"TriggerCount": 0, "TriggerItem": 0}
    with plc:
        wait_for(lambda: bench.driver.read() == [] and "trigger" not in bench.alarms)
        assert "restart" in bench.alarms["missed_trigger"]
        plc.trigger(1)
        assert shows(*items(bench), unit, 0.6)


def test_a_warm_detector_gives_no_grade_and_no_reference(plug, start):
    unit = plug(NirQuest512())
    unit.cools = False
    bench = start(cooler_c=-10, cooler_settle_s=0.2)
    assert measure(bench, unit, 1).status == "no_reference"
    assert "25.0 °C" in bench.alarms["cooler"]
    unit.cools = True
    with pytest.raises(InputError, match=r"0 of 0\.2 s"):
        bench.driver.measure_reference("dark")
    time.sleep(0.2)
    assert bench.driver.measure_reference("dark").temperature_c == -10
    assert measure(bench, unit, 1).status == "ok"


def test_a_dim_saturated_or_unsteady_reference_is_refused(unit, start):
    bench = start(correct_dark_counts=True)
    unit.scene.lamp = 0.1
    with pytest.raises(InputError, match="too dim"):
        bench.driver.measure_reference("white")
    unit.scene.lamp = 100
    with pytest.raises(InputError, match="saturates at 2 ms"):
        bench.driver.measure_reference("white")
    unit.scene.lamp = 20
    unit.spoil += [lambda frame: [frame]] * 5
    unit.spoil.append(lambda frame: setattr(unit.scene, "light", 0.5) or [frame])
    with pytest.raises(InputError, match="light changed"):
        bench.driver.measure_reference("white")


@pytest.mark.parametrize("first_ms", [1, 60])
def test_a_found_exposure_lasts_until_the_line_file_changes(unit, start, first_ms):
    unit.scene.lamp = 10
    bench = start(integration_ms=first_ms)
    bench.driver.find_exposure()
    assert measure(bench, unit, 1).values.max() == pytest.approx(0.75 * 65_535, rel=0.03)
    found_ms = pytest.approx((0.75 * 65_535 - DARK) / 4000, rel=0.03)
    for stated_ms, used_ms in ((first_ms, found_ms), (5, 5)):
        bench.driver.close()
        bench = start(integration_ms=stated_ms)
        assert unit.integration_ms == used_ms


def test_a_found_exposure_fits_the_rate_or_is_refused(unit, start):
    bench = start(items_per_hour=36_000)
    bench.driver.find_exposure()
    assert unit.integration_ms == 38
    for lamp, advice in ((0.01, "Check the lamp"), (500, "saturates even at 1 ms")):
        unit.scene.lamp = lamp
        with pytest.raises(InputError, match=advice):
            bench.driver.find_exposure()
        assert unit.integration_ms == 38


def test_devices_lists_units_and_explains_refusals(plug, capsys, monkeypatch):
    devices.command()
    assert "No spectrometer is attached" in capsys.readouterr().err
    plug(Usb2000Plus("FLMS1")).fpga = 0x3000
    plug(NirQuest512()).refusal = errno.EACCES
    plug(NirQuest512()).refusal = errno.EBUSY
    devices.command(as_json=True)
    flame, forbidden, busy = json.loads(capsys.readouterr().out)
    assert (flame["model"], flame["serial"], flame["pixels"]) == ("FLAMES", "FLMS1", 2048)
    assert 'ATTR{idVendor}=="2457"' in forbidden["problem"]
    assert "in use" in busy["problem"]
    devices.command()
    assert "FLAMES  serial FLMS1  2048 pixels, 340 to 1034 nm" in capsys.readouterr().out
    monkeypatch.setattr(usb.backend.libusb1, "get_backend", lambda: None)
    attached.transport._pyusb_backend_instances.clear()
    with pytest.raises(InputError, match=r"apt install libusb-1\.0-0"):
        devices.command()
