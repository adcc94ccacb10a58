"""The actuators, against real Modbus and OPC UA servers on loopback, and mock pins."""

import asyncio
import time
from contextlib import closing

import pytest

from spectraline_nodes.sorter.driver import Action
from spectraline_nodes.sorter.plc import PlcClock
from spectraline_schemas.errors import InputError
from tests.support.benches import Gate, pins  # noqa: F401
from tests.support.commands import spectraline
from tests.support.lines import free_port, wait_for, write_line
from tests.support.pins import changes
from tests.support.plcs import ModbusPlc, OpcuaPlc

PATIENT = {"timeout_ms": 3000, "watchdog_ms": 3000}
GPIO = {"kind": "gpio", "pins": {"1": 17, "2": 27}, "tolerance_ms": 2000}


@pytest.fixture(scope="module", params=[ModbusPlc, OpcuaPlc])
def served(request):
    with request.param() as plc:
        yield plc


@pytest.fixture
def plc(served):
    served.accepted, served.heartbeats, served.refuses = [], [], set()
    served.running = served.echoes = True
    return served


@pytest.fixture
def start(tmp_path):
    gates = []
    yield lambda settings: gates.append(Gate(tmp_path, settings)) or gates[-1]
    for gate in gates:
        gate.driver.close()


def action(sequence, outlet=1, in_s=30, item_number=None):
    return Action("a" * 16, sequence, outlet, time.monotonic_ns() + int(in_s * 1e9), item_number)


def carry_out(gate, *actions):
    gate.driver.act(actions)
    wait_for(lambda: all(each.sequence in gate.confirmed for each in actions))
    return [gate.confirmed[each.sequence] for each in actions]


def test_each_command_names_its_item_and_its_time(plc, start):
    gate = start(plc.settings | PATIENT | {"pulse_ms": 35})
    actions = [action(n, n % 4, 30 + n, 70_000 + n) for n in range(20)]
    assert all(carry_out(gate, *actions))
    assert [(a.item, a.outlet, a.pulse_ms) for a in plc.accepted] == [
        (70_000 + n, n % 4, 35) for n in range(20)
    ]
    assert [a.due_s for a in plc.accepted] == pytest.approx(
        [each.due_ns / 1e9 for each in actions], abs=0.4
    )
    assert not gate.raised


def test_a_refused_or_late_command_does_not_shift_the_others(plc, start):
    gate, plc.refuses = start(plc.settings | PATIENT), {2}
    actions = [action(0, in_s=-1), action(1), action(2, outlet=2), action(3, outlet=3)]
    assert carry_out(gate, *actions) == [False, True, False, True]
    assert [(a.item, a.outlet) for a in plc.accepted] == [(1, 1), (3, 3)]
    assert "refused" in gate.alarms["unconfirmed"]


def test_an_encoder_follows_only_items_that_the_plc_numbered(plc, start):
    gate = start(plc.settings | PATIENT | {"tracking": "encoder"})
    plc.trigger(500)
    actions = [action(500), action(1, item_number=499), action(2, item_number=500)]
    assert carry_out(gate, *actions) == [False, False, True]
    assert [(a.item, a.by_encoder) for a in plc.accepted] == [(500, True)]


def test_only_the_deciding_loop_advances_the_heartbeat_and_exit_zeroes_it(plc, start):
    gate = start(plc.settings | PATIENT)
    for beats in (1, 2):
        gate.driver.beat()
        carry_out(gate, action(beats), action(10 + beats))
        assert plc.heartbeats[-1] == beats
    gate.driver.close()
    wait_for(lambda: plc.heartbeats[-3:] == [1, 2, 0])


@pytest.mark.parametrize("ailment", ["running", "echoes"])
def test_a_stopped_program_is_an_alarm_and_its_commands_are_withdrawn(plc, start, ailment):
    gate = start(plc.settings | {"timeout_ms": 700})
    assert carry_out(gate, action(0)) == [True]
    setattr(plc, ailment, False)
    assert carry_out(gate, action(1)) == [False]
    wait_for(lambda: "is its program running" in gate.alarms.get("plc", ""))
    sequence = gate.driver._sequence
    wait_for(lambda: gate.driver._sequence > sequence + 1)
    setattr(plc, ailment, True)
    assert carry_out(gate, action(2)) == [True]
    assert [a.item for a in plc.accepted] == [0, 2]
    assert "plc" not in gate.alarms


def test_a_dead_plc_is_found_again(start):
    plc = ModbusPlc()
    with plc:
        gate = start(plc.settings | PATIENT)
        carry_out(gate, action(0))
    wait_for(lambda: "does not answer" in gate.alarms.get("plc", ""))
    assert carry_out(gate, action(1, in_s=0.1)) == [False]
    plc.zero_s = time.monotonic()
    with plc:
        assert carry_out(gate, late := action(2)) == [True]
    assert [a.item for a in plc.accepted] == [0, 2]
    assert plc.accepted[1].due_s == pytest.approx(late.due_ns / 1e9, abs=0.4)


def test_the_sequence_and_the_clock_wrap_around(start):
    with ModbusPlc(clock_ms=2**32 - 20_000, Echo=65_532) as plc:
        gate = start(plc.settings | PATIENT)
        actions = [action(n) for n in range(6)]
        assert all(carry_out(gate, each) == [True] for each in actions)
        assert plc._state["Echo"] == 4
    assert [a.due_s for a in plc.accepted] == pytest.approx(
        [each.due_ns / 1e9 for each in actions], abs=0.4
    )
    clock = PlcClock()
    for clock_ms in (2**32 - 2000, 2**32 - 1000, 5000):
        clock.note(clock_ms)
    assert clock.at(time.monotonic_ns()) == pytest.approx(5000, abs=400)
    with pytest.raises(ConnectionError, match="restart"):
        clock.note(3)


def test_a_wrong_map_is_explained(plc, start):
    wrong = {"address": 900} if isinstance(plc, ModbusPlc) else {"nodes": "ns=2;s=Typo.{}"}
    gate = start(plc.settings | PATIENT | wrong)
    wait_for(lambda: f"check `{next(iter(wrong))}`" in gate.alarms.get("plc", ""))


def test_an_absent_opcua_server_is_an_alarm(start):
    gate = start({"kind": "opcua", "url": f"opc.tcp://127.0.0.1:{free_port()}"})
    wait_for(lambda: "does not answer" in gate.alarms.get("plc", ""))


def test_opcua_signs_in_over_an_encrypted_channel(tmp_path, start, monkeypatch):
    from asyncua.crypto.cert_gen import setup_self_signed_certificate
    from cryptography.x509 import ExtendedKeyUsageOID as Use

    for name, use in (("plc", Use.SERVER_AUTH), ("lane", Use.CLIENT_AUTH)):
        files = tmp_path / f"{name}.pem", tmp_path / f"{name}.der"
        asyncio.run(setup_self_signed_certificate(*files, f"urn:{name}", "127.0.0.1", [use], {}))
    plc = OpcuaPlc()
    plc.security = (tmp_path / "plc.der", tmp_path / "plc.pem", "sorter", "secret")
    settings = plc.settings | PATIENT | {"user": "sorter"}
    with pytest.raises(InputError, match="no password is sent"):
        start(settings)
    settings |= {"certificate": "lane.der", "private_key": "lane.pem"}
    settings |= {"server_certificate": "plc.der"}
    with pytest.raises(InputError, match="SPECTRALINE_OPCUA_PASSWORD"):
        start(settings)
    monkeypatch.setenv("SPECTRALINE_OPCUA_PASSWORD", "wrong")
    with plc:
        gate = start(settings)
        wait_for(lambda: "BadUserAccessDenied" in gate.alarms.get("plc", ""))
        monkeypatch.setenv("SPECTRALINE_OPCUA_PASSWORD", "secret")
        assert carry_out(gate, action(0)) == [True]
        gate.driver.close()


def test_a_pin_pulses_at_its_items_time_and_the_fail_safe_has_none(pins, start):  # noqa: F811
    gate = start(GPIO | {"pulse_ms": 30})
    actions = [action(0, 2, 0.9), action(1, 0, 0.5), action(2, 1, 0.1)]
    assert all(carry_out(gate, *actions))
    for pin, each in ((27, actions[0]), (17, actions[2])):
        (on_s, on), (off_s, off) = changes(pins.pin(pin))
        assert (on, off) == (True, False)
        assert each.due_ns / 1e9 - 1e-6 <= on_s <= off_s - 0.03


def test_a_pulse_is_never_late_and_never_takes_the_next_item(pins, start):  # noqa: F811
    gate = start(GPIO | {"pulse_ms": 1000, "further_ms": {"2": 5000}})
    assert carry_out(gate, action(0, in_s=-3)) == [False]
    assert changes(pins.pin(17)) == []
    gate.driver.act([action(1, 1, 0.05), action(2, 2, 5.06)])
    wait_for(lambda: 1 in gate.confirmed)
    assert (gate.confirmed[1], pins.pin(17).state) == (False, False)
    assert "Lower pulse_ms" in gate.alarms["unconfirmed"]


def test_pins_rest_inactive_beat_and_are_released_at_exit(pins, tmp_path):  # noqa: F811
    gate = Gate(tmp_path, GPIO | {"active_high": False, "heartbeat_pin": 22, "pulse_ms": 1000})
    with closing(gate.driver):
        assert pins.pin(17).state
        gate.driver.beat()
        assert not pins.pin(22).state
        gate.driver.act([action(0, in_s=0)])
        wait_for(lambda: not pins.pin(17).state)
    assert pins.pin(17).state
    assert pins.pin(17).function == "input"


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        (GPIO | {"fail_safe": 1}, "where items go when no pin is on"),
        (GPIO | {"outlets": {"B": 3}}, "outlet 3 has no pin"),
        (GPIO | {"pins": {"1": 17, "2": "BOARD11"}}, "already in use"),
        (GPIO | {"pins": {"1": 99}}, "Cannot use pin 99"),
        ({"kind": "opcua", "url": "opc.tcp://me:secret@127.0.0.1:4840"}, "keep accounts"),
        ({"kind": "opcua", "url": "opc.tcp://127.0.0.1:4840", "nodes": "{}"}, "like ns=2"),
    ],
)
def test_unsafe_wiring_is_refused(pins, start, settings, advice):  # noqa: F811
    with pytest.raises(InputError, match=advice):
        start(settings)


def test_outlets_fires_each_in_turn(tmp_path):
    with ModbusPlc() as plc:
        plc.refuses = {9}
        table = {"outlets": {"AA": 1, "A": 2, "B": 2}, "sample": 9, "tracking": "encoder"}
        line = write_line(tmp_path, None, plc.settings | PATIENT | table)
        result = spectraline("outlets", line, "--pause", 0.7, status=1)
        wait_for(lambda: plc.heartbeats[-1] == 0)
    assert result.stdout.splitlines() == [
        "Outlet 0 (fail-safe): confirmed",
        "Outlet 1 (AA): confirmed",
        "Outlet 2 (A, B): confirmed",
        "Outlet 9 (sample): NOT confirmed",
    ]
    assert [a.outlet for a in plc.accepted] == [0, 1, 2]
