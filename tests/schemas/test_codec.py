import json
import struct
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from spectraline_schemas import topics
from spectraline_schemas.limits import MAX_BANDS, MAX_BATCH, MAX_JSON_BYTES
from spectraline_schemas.messages.batches import Batch, Raw
from spectraline_schemas.messages.items import Graded

HASH = "0123456789abcdef"


def header(rows, ids=None):
    ids = ids or ["x"] * rows
    return {
        "stream": HASH,
        "sequences": list(range(rows)),
        "sample_ids": ids,
        "model": HASH,
        "deadline_ms": 400,
    }


@st.composite
def batches(draw):
    rows = draw(st.integers(1, 5))
    shapes = st.tuples(st.just(rows), st.integers(0, 9))
    named = draw(st.dictionaries(st.text(max_size=5), arrays(np.float32, shapes), max_size=3))
    ids = draw(st.lists(st.text(max_size=8), min_size=rows, max_size=rows))
    return Batch.of(named, **header(rows, ids))


@given(batches())
def test_a_batch_survives_bit_for_bit(batch):
    again = Batch.decode(batch.encode())
    assert again.sample_ids == batch.sample_ids
    assert {name: (a.shape, a.tobytes()) for name, a in again.arrays.items()} == {
        name: (a.shape, a.tobytes()) for name, a in batch.arrays.items()
    }


@given(batches(), st.data())
def test_a_cut_batch_is_refused(batch, data):
    payload = batch.encode()
    with pytest.raises(ValueError):
        Batch.decode(payload[: data.draw(st.integers(0, len(payload) - 1))])


@given(st.sampled_from(topics.ALL), batches(), st.binary(max_size=4), st.integers(0, 200))
def test_noise_raises_nothing_but_value_error(topic, batch, noise, place):
    payload = batch.encode()
    with suppress(ValueError):
        assert topic.message.decode(payload[:place] + noise + payload[place + 2 :]).version == 1


def test_the_wire_format_needs_only_the_standard_library():
    line, _, body = (
        Batch.of({"x": np.array([[1, 2], [3, 4.5]])}, **header(2)).encode().partition(b"\n")
    )
    assert json.loads(line)["widths"] == {"x": 2}
    assert struct.unpack("<4f", body) == (1, 2, 3, 4.5)


def test_limits():
    with pytest.raises(ValueError, match=f"at most {MAX_BATCH}"):
        Batch.of({}, **header(MAX_BATCH + 1))
    with pytest.raises(ValueError, match="bands"):
        Raw.of({"spectrum": np.ones((1, MAX_BANDS + 1))}, axis=HASH, times_ns=[0], **header(1))
    with pytest.raises(ValueError, match="over the limit"):
        Graded.decode(b" " * (MAX_JSON_BYTES + 1))
    with pytest.raises(ValueError, match="recursion"):
        Graded.decode(b"[" * 100_000)
    with pytest.raises(ValueError, match="announces"):
        Batch.decode(json.dumps(header(1) | {"widths": {"x": 10**12}}).encode() + b"\n")
    with pytest.raises(ValueError, match="version"):
        Graded.decode(b'{"version": 2, "items": []}')
