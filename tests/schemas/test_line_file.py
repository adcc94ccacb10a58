import pytest

from spectraline_schemas.errors import InputError
from spectraline_schemas.line import read_line
from tests.support.lines import write_line

LINE = """
line = "eggs"
model = "eggs.model"
archive = "archive"
broker = "mqtt://127.0.0.1:1883"

[[lanes]]
name = "1"
instrument = { kind = "mqtt" }
sorter = { kind = "log", travel_ms = 400, fail_safe = 0, outlets = { AA = 1, A = 2, B = 3 } }
"""


def test_paths_are_relative_to_the_file(tmp_path):
    (tmp_path / "line.toml").write_text(LINE)
    line = read_line(tmp_path / "line.toml")
    assert (line.model, line.archive) == (tmp_path / "eggs.model", tmp_path / "archive")
    assert line.lane(None).sorter.deadline_ms == 380


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("archive =", "archiv =", "unknown key 'archiv'; did you mean 'archive'"),
        ("fail_safe", "failsafe", "unknown key 'failsafe'; did you mean 'fail_safe'"),
        ('"mqtt" }', '"mqtt", rate = 10 }', "'rate'; remove it, or choose from kind, .*quantity"),
        ("3 } }", "3 } }\n[monitor]\nkeep_items_days = 9", "move it to the top"),
        ("3 } }", "3 } }\n[sorter]", r"head its table \[lanes.sorter\]"),
        ("[[lanes]]", "[lanes]", "double brackets"),
        ("archive =", "model =", "given twice"),
        ("fail_safe", "travel_ms", "given twice"),
        ("line =", "```toml\nline =", "Remove the lines of backticks"),
        ("travel_ms = 400, ", "", "travel_ms: missing; add it"),
        ('"eggs"', '"eggs/#"', "letters, digits"),
        ('"1"', '"status"', "reserved"),
        ("400", "-1", "travel_ms"),
        ("400", "nan", "travel_ms"),
        ("400", "400, lead_ms = 500", "shorter than travel_ms"),
        ("mqtt://", "http://", "mqtt://HOST:PORT"),
        ("mqtt://", "mqtt://me:hunter2@", "passwords out"),
        ("mqtt://", "mqtt://me:hunter2/x@", "passwords out"),
        ("mqtt://", "mqtt://me:1234#hunter2@", "passwords out"),
        ("1883", "hunter2", "mqtt://HOST:PORT"),
        ("127.0.0.1", "127.0..1", "mqtt://HOST:PORT"),
        ('"log"', '"modbus", host = "127.0..1"', "a name or an address"),
        ('"log"', '"modbus", host = "127.0.0.1:502"', "with no port"),
        ('"log"', '"opcua", url = "opc.tcp://me:hunter2/x@127.0.0.1:4840"', "passwords out"),
        ("fail_safe = 0, outlets = { AA = 1", "outlets = { AA = 0", "where they belong"),
        ("fail_safe = 0", "sample = 0", "where they belong"),
        ('instrument = { kind = "mqtt" }', "", "needs one instrument"),
        ('"eggs.model"', '"models\\new.model"', "backslash"),
        ("[[lanes]]", "[[lanes]", "not valid TOML"),
        ("line = ", "line =\xa0", "Retype the no-break space"),
        ('"eggs"', "“eggs”", "Retype the left double quotation mark"),
    ],
)
def test_mistakes_are_named(tmp_path, old, new, complaint):
    (tmp_path / "line.toml").write_text(LINE.replace(old, new, 1))
    with pytest.raises(InputError, match=complaint) as caught:
        read_line(tmp_path / "line.toml")
    assert "line.toml" in str(caught.value)
    assert "hunter2" not in str(caught.value)


MODBUS = {"kind": "modbus", "host": "127.0.0.1", "travel_ms": 400}
OPCUA = {"kind": "opcua", "url": "opc.tcp://127.0.0.1:4840", "travel_ms": 400}


def two_lanes(folder, first, second, instrument=None):
    lanes = [
        {"name": name, "instrument": instrument or {"kind": "mqtt"}, "sorter": sorter}
        for name, sorter in (("a", first), ("b", second))
    ]
    return read_line(write_line(folder, lanes=lanes))


@pytest.mark.parametrize(
    ("sorter", "too_close", "apart"),
    [
        (MODBUS, {}, {"device_id": 2}),
        (MODBUS, {"address": 53}, {"address": 54}),
        (OPCUA, {}, {"nodes": "ns=2;s=Lane2.{}"}),
    ],
)
def test_lanes_cannot_share_their_place_in_a_plc(tmp_path, sorter, too_close, apart):
    two_lanes(tmp_path, sorter, sorter | apart)
    with pytest.raises(InputError, match="'a' and 'b' would overwrite"):
        two_lanes(tmp_path, sorter, sorter | too_close)


def test_a_lane_takes_another_s_triggers_only_if_it_says_so(tmp_path):
    trigger, sorters = {"kind": "modbus", "host": "127.0.0.1"}, (MODBUS, MODBUS | {"address": 100})
    two_lanes(tmp_path, *sorters, {"kind": "seabreeze", "trigger": trigger | {"address": 0}})
    with pytest.raises(InputError, match="`address = 100`"):
        two_lanes(tmp_path, *sorters, {"kind": "seabreeze", "trigger": trigger})


def test_a_grade_may_share_a_fail_safe_outlet_that_was_chosen(tmp_path):
    line = read_line(write_line(tmp_path, sorter={"outlets": {"bad": 0}, "fail_safe": 0}))
    assert line.lane(None).sorter.outlets == {"bad": 0}
