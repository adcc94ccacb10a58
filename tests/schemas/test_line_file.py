import pytest

from spectraline_schemas.errors import InputError
from spectraline_schemas.line import read_line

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
        ("archive =", "archiv =", "archiv: unknown key"),
        ("fail_safe", "failsafe", "failsafe: unknown key"),
        ('"eggs"', '"eggs/#"', "letters, digits"),
        ('"1"', '"status"', "reserved"),
        ("400", "-1", "travel_ms"),
        ("400", "nan", "travel_ms"),
        ("400", "400, lead_ms = 500", "shorter than travel_ms"),
        ("mqtt://", "http://", "mqtt://HOST:PORT"),
        ("mqtt://", "mqtt://me:hunter2@", "passwords out"),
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
