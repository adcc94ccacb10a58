import errno
import shutil
from io import FileIO
from itertools import islice

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from spectraline_nodes.spool import frames, log
from spectraline_nodes.spool.frames import Kind
from spectraline_nodes.spool.log import Spool, SpoolFull
from spectraline_schemas.errors import InputError


def open_spool(folder, limit_bytes=4000):
    return Spool(folder, limit_bytes, lambda: b"checkpoint")


def read_all(spool, most_bytes=100):
    """By number, through the same reads that shipping uses."""
    spool.sync()
    records, number = {}, spool.oldest
    while number < spool.end:
        body, end = spool.read(number, most_bytes)
        records |= dict(enumerate(frames.parse(body), number))
        number = end
    return records


steps = st.one_of(
    st.tuples(st.just("append"), st.binary(max_size=300)),
    st.tuples(st.just("store"), st.floats(0, 1)),
    st.tuples(st.just("crash"), st.binary(max_size=80)),
    st.tuples(st.just("read"), st.integers(1, 1000)),
)


@given(st.lists(steps, max_size=60))
@example(
    [("append", b""), ("crash", b""), ("append", b""), ("read", 1), ("crash", b""), ("store", 1)]
)
def test_whatever_is_not_stored_can_be_read_again(tmp_path_factory, script):
    folder = tmp_path_factory.mktemp("spool")
    spool, owed = open_spool(folder), {}
    identity, shipped = spool.id, 0
    for step, value in [*script, ("read", 100)]:
        shipped = max(shipped, spool.synced)
        if step == "append":
            try:
                spool.append(Kind.RAW, value)
                assert spool.end - 1 not in owed
                owed[spool.end - 1] = value
            except SpoolFull:
                assert spool.size >= spool.limit_bytes
        elif step == "store":
            stored = int(value * shipped)  # After a crash, that may be more than is synced.
            spool.forget(stored)
            owed = {number: payload for number, payload in owed.items() if number >= stored}
        elif step == "crash":
            spool.close()
            for newest in sorted(folder.glob("*.spool"))[-1:]:
                with newest.open("ab") as file:
                    file.write(value)  # A record that was half written.
            end, spool = spool.end, open_spool(folder)
            assert (spool.id, spool.end) == (identity, end)
            assert not end or spool.recovered[0].payload == b"checkpoint"
        else:
            found = read_all(spool, value)
            assert {number: found[number].payload for number in owed} == owed
            assert spool.size == sum(path.stat().st_size for path in folder.glob("*.spool"))
    spool.close()


def test_a_damaged_record_is_passed_on_as_bytes_and_its_neighbours_survive(tmp_path):
    spool = open_spool(tmp_path)
    for payload in (b"first", b"second", b"third"):
        spool.append(Kind.RAW, payload)
    [path] = tmp_path.glob("*.spool")
    path.write_bytes(path.read_bytes().replace(b"second", b"sec0nd"))
    first, second, third = islice(read_all(open_spool(tmp_path)).values(), 1, None)
    assert (first.payload, third.payload) == (b"first", b"third")
    assert second.endswith(b"sec0nd")


def test_a_write_that_the_disk_cuts_short_leaves_no_trace(tmp_path, monkeypatch):
    class Disk(FileIO):
        room = 10**6

        def write(self, data):
            if not Disk.room:
                raise OSError(errno.ENOSPC, "No space left on device")
            written = super().write(data[: Disk.room])
            Disk.room -= written
            return written

    monkeypatch.setattr(log, "FileIO", Disk)
    spool = open_spool(tmp_path)
    spool.append(Kind.RAW, b"before")
    Disk.room = 10
    with pytest.raises(SpoolFull, match="No space left"):
        spool.append(Kind.RAW, b"refused")
    Disk.room = 10**6
    spool.append(Kind.RAW, b"after")
    assert [r.payload for r in read_all(spool).values()] == [b"checkpoint", b"before", b"after"]


def test_a_stray_copy_is_ignored_and_a_lost_identity_is_refused(tmp_path):
    spool = open_spool(tmp_path)
    spool.append(Kind.RAW, b"egg")
    [path] = tmp_path.glob("*.spool")
    shutil.copy(path, path.with_stem(f"{path.stem} (copy)"))
    assert (open_spool(tmp_path).end, log.is_settled(tmp_path)) == (2, False)
    spool.settle()
    assert log.is_settled(tmp_path)
    (tmp_path / "spool.json").unlink()
    with pytest.raises(InputError, match="is missing"):
        open_spool(tmp_path)


def test_a_spool_that_cannot_be_synced_takes_no_more_items(tmp_path):
    spool = open_spool(tmp_path / "spool")
    spool.append(Kind.RAW, b"egg")
    shutil.rmtree(tmp_path / "spool")  # The open file would still take writes.
    with pytest.raises(SpoolFull, match="Cannot sync"):
        spool.sync()
    with pytest.raises(SpoolFull, match="Cannot sync"):
        spool.append(Kind.RAW, b"egg")
