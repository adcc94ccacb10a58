"""The quick way through large tables gives Python's own numbers, or declines."""

from io import BytesIO

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spectraline_data.formats import plain_rows
from spectraline_data.formats.layout import find_layout
from spectraline_data.formats.table import Header

HEADINGS = ["id", "fat", "400", "410", "420", "430", "440", "450", "note"]
numbers = st.builds(
    format, st.floats(allow_nan=False), st.sampled_from(["", ".6f", ".18e", ".0f", "g"])
)


def parse(text, mark="."):
    rows = [HEADINGS, *[["s", "1", "2", "7", "3", "4", "5", "6", "x"]] * 3]
    header, content = Header(HEADINGS, find_layout(rows, mark).bands, mark), text.encode()
    blocks, labels = plain_rows.parse_plain(BytesIO(content), range(len(content)), header, ";")
    return np.concatenate(blocks).tolist(), labels


@given(
    st.lists(st.lists(numbers, min_size=6, max_size=6), min_size=1, max_size=8),
    st.sampled_from(".,"),
    st.sampled_from(["\n", "\r\n"]),
    st.booleans(),
    st.integers(1, 400),
)
def test_numbers_and_labels(rows, mark, ending, is_ended, piece_bytes):
    cells = [[cell.replace(".", mark) for cell in row] for row in rows]
    text = ending.join(";".join(['"s.1"', "1,5", *row, ""]) for row in cells)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(plain_rows, "PIECE_BYTES", piece_bytes)
        values, labels = parse(text + ending * is_ended, mark)
    assert values == [[float(cell) for cell in row] for row in rows]
    assert labels == [b"s.1", b"1,5", b""] * len(rows)


@pytest.mark.parametrize(
    "text",
    [
        "s;1;2;7;3;4;5;6\nx;s;1;2;7;3;4;5;6;x\n",
        "s;1;2;;3;4;5;6;x\n",
        "s;1;1.234;7;3;4;5;6;x\n",
        '"s;1;2;7";3;4;5;6;x\n',
        '"s ""1""";1;2;7;3;4;5;6;x\n',
    ],
    ids=["uneven rows", "a gap", "the other mark", "a quoted separator", "a quoted quote"],
)
def test_anything_else_is_declined(text):
    with pytest.raises(ValueError):
        parse(text, ",")
