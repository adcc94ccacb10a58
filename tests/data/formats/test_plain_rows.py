"""The quick way through large tables gives Python's own numbers, or declines."""

from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spectraline_data.formats import aligned_rows, spans
from spectraline_data.formats.layout import find_layout
from spectraline_data.formats.table import Header

HEADINGS = ["id", "fat", "400", "410", "420", "430", "440", "450", "note"]
numbers = st.builds(
    format, st.floats(allow_nan=False), st.sampled_from(["", ".6f", ".18e", ".0f", "g"])
)


def parse(text, mark="."):
    rows = [HEADINGS, *[["s", "1", "2", "7", "3", "4", "5", "6", "x"]] * 3]
    header, content = Header(HEADINGS, find_layout(rows, mark).bands, mark), text.encode()
    values = np.empty((len(content.splitlines()), 6))
    with (
        TemporaryDirectory() as folder,
        patch.object(aligned_rows, "FEWEST_BANDS", 1),
        patch.object(spans.Body, "_parse_with_gaps", side_effect=ValueError),
        patch.object(spans.Body, "_parse_odd", side_effect=ValueError),
    ):
        (path := Path(folder, "table.csv")).write_bytes(content)
        labels, _ = spans.Body(path, header, ";", 0, 2).parse(range(len(content)), 0, values)
    return values.tolist(), labels


def tables_of(cells):
    return st.lists(st.lists(cells, min_size=6, max_size=6), min_size=1, max_size=8)


@st.composite
def aligned(draw):
    whole, decimals = draw(st.integers(1, 6)), draw(st.integers(0, 12))
    pattern = f"-?[0-9]{{{whole}}}" + rf"\.[0-9]{{{decimals}}}" * bool(decimals)
    return draw(tables_of(st.from_regex(pattern, fullmatch=True)))


@given(
    tables_of(numbers) | aligned(),
    st.sampled_from(".,"),
    st.sampled_from(["\n", "\r\n"]),
    st.booleans(),
    st.integers(1, 400),
)
def test_numbers_and_labels(rows, mark, ending, is_ended, piece_bytes):
    cells = [[cell.replace(".", mark) for cell in row] for row in rows]
    text = ending.join(";".join(['"s.1"', "1,5", *row, ""]) for row in cells)
    with patch.object(spans, "PIECE_BYTES", piece_bytes):
        values, labels = parse(text + ending * is_ended, mark)
    assert values == [[float(cell) for cell in row] for row in rows]
    assert labels == [["s.1", "1,5", ""]] * len(rows)


def test_aligned_rows_need_no_search():
    with patch.object(spans, "parse_plain", side_effect=AssertionError):
        values, _ = parse("s-1;1;-0.10;9.99;0.00;1.01;-2.50;3.33;x\r\n")
    assert values == [[-0.1, 9.99, 0, 1.01, -2.5, 3.33]]


@pytest.mark.parametrize("odd", ["-1.5", "12.5", "1250", "1e-3", "+.25"])
def test_a_number_of_the_same_length_in_another_pattern(odd):
    values, _ = parse(f"s;1;0.10;9.99;0.00;1.01;2.50;3.33;x\ns;1;0.10;9.99;{odd};1.01;2.50;3.33;x")
    assert values[1] == [0.1, 9.99, float(odd), 1.01, 2.5, 3.33]


@pytest.mark.parametrize(
    "text",
    [
        "s;1;2;7;3;4;5;6\nx;s;1;2;7;3;4;5;6;x\n",
        "s;1;2;;3;4;5;6;x\n",
        "s;1;2;--7;3;4;5;6;x\n",
        "s;1;2;7-;3;4;5;6;x\n",
        "s;1;2;7;3;4;5;x\ns;1;2;7;3;4;5;6;6;x\n",
        "s;1;1.234;7;3;4;5;6;x\n",
        '"s;1;2;7";3;4;5;6;x\n',
        '"s ""1""";1;2;7;3;4;5;6;x\n',
    ],
    ids=[
        "uneven rows",
        "a gap",
        "two signs",
        "a late sign",
        "a band in the next row",
        "the other mark",
        "a quoted separator",
        "a quoted quote",
    ],
)
def test_anything_else_is_declined(text):
    with pytest.raises(ValueError):
        parse(text, ",")
