import pytest

from spectraline_nodes.orphans import refuse_orphans, renamed_line
from spectraline_nodes.spool.frames import Kind
from spectraline_nodes.spool.log import Spool
from spectraline_schemas.errors import InputError
from spectraline_schemas.line import read_line
from tests.support.lines import write_line


def test_a_retired_lane_stops_a_start_only_if_it_may_be_renamed_or_has_records(tmp_path):
    devices = {"instrument": {"kind": "mqtt"}, "sorter": {"kind": "log", "travel_ms": 400}}
    line = read_line(write_line(tmp_path, lanes=[{"name": n} | devices for n in ("here", "away")]))
    line.node_folder("sorter", "here").mkdir(parents=True)
    (line.folder / "sorter-here.tgz").touch()
    spool = Spool(line.node_folder("sorter", "retired") / "spool", 4000, bytes)
    spool.append(Kind.EVENT, b"stop")
    with pytest.raises(InputError, match="may not be archived"):
        refuse_orphans(line, "here")
    spool.settle()
    spool.close()
    refuse_orphans(line, "here")
    with pytest.raises(InputError, match="sorter-away"):
        refuse_orphans(line)


def test_a_new_line_beside_an_old_one_is_a_doubt(tmp_path):
    old, new = (read_line(write_line(tmp_path, line=name)) for name in ("old", "new"))
    assert renamed_line(old) is None
    old.node_folder("instrument", "1").mkdir(parents=True)
    assert renamed_line(old) is None
    assert "'old'" in renamed_line(new)
