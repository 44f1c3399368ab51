"""A key is one person: ids are matched rightly, or refused with the cause."""

import uuid

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from evallib.errors import InputError
from tests.inputs.reading import read

GUIDS = [uuid.UUID(int=(0xABCDEF << 104) + (0x80 << 56) + x) for x in range(3)]
ROUNDED = {
    "float": np.float64([2**53, 2**53 + 1, 2**53 + 2]),
    "small float": np.float32([2**24, 2**24 + 1, 2**24 + 2]),
    "spreadsheet": ["4.82100E+11", "4.82100E+11", "4,82101E+11"],
    "pandas": ["9007199254740992.0", "9007199254740992.0", "1"],
    "exponent": ["1.2345678901234568e+18"] * 3,
}


@pytest.fixture
def people(spark, tmp_path, either_way):
    """How many people some ids stand for."""

    def count(ids):
        rows = {"id": ids, "school": ["a"] * len(ids), "y": [1] * len(ids), "s": range(len(ids))}
        pq.write_table(pa.table(rows), tmp_path / "a.parquet")
        source = {"entity": "id", "repeats": "latest", "order_by": "s"}
        tuning = either_way and either_way | {"sample_rows": 1}
        return len(read(spark, tmp_path, input=source, tuning=tuning)[0])

    return count


@pytest.mark.parametrize("kind", ROUNDED)
def test_rounded_ids_are_not_taken_for_repeats(people, kind):
    with pytest.raises(InputError, match=r"input\.entity.*repeats.*was rounded"):
        people(ROUNDED[kind])


def test_ids_that_a_spreadsheet_has_cut_to_fifteen_digits(people):
    ids = [110101200801011000 + 1000 * (x // 2) for x in range(40)]
    with pytest.raises(InputError, match=r"repeats '1101012008010.*000'.*was rounded"):
        people(list(map(str, ids)))
    assert people([str(x + x // 1000 % 7) for x in ids]) == 20


@pytest.mark.parametrize(
    ("ids", "count"),
    [
        ([str(GUIDS[0]), f"{{{GUIDS[0]}}}".upper(), GUIDS[0].hex, str(GUIDS[1])], 2),
        (pa.array([x.bytes for x in (*GUIDS, GUIDS[0])], pa.binary(16)), 3),
        ([12345678.0, 12345678.0, 2.0**53 - 1, 2.0**60, None, None], 5),
        (["ab", "AB", "12e34", "12e34"], 3),
    ],
)
def test_entities(people, ids, count):
    assert people(ids) == count


@pytest.mark.parametrize("side", [0, 1])
@pytest.mark.parametrize("kind", ["float", "spreadsheet", "pandas"])
def test_rounded_ids_find_no_label(join, kind, side):
    ours, theirs = [[2**53, 2**53 + 1, 7], ROUNDED[kind]][:: 1 - 2 * side]
    with pytest.raises(InputError, match=r"label\.join_on.*was rounded"):
        join(ours, [(key, 1) for key in theirs])


def test_a_rounded_id_beyond_the_first_rows(join, on_executors):
    with pytest.raises(InputError, match=r"label\.join_on.*was rounded"):
        join([*range(30), float(2**53)], [(key, 1) for key in (*range(30), 2**53 + 1)])


@pytest.mark.parametrize("form", [str, lambda x: x.hex.upper(), lambda x: x.bytes])
def test_guids_match_however_they_are_written(join, form):
    labels = [(str(GUIDS[0]).upper(), 1), (f"{{{GUIDS[1]}}}", 0)]
    assert join(list(map(form, GUIDS)), labels, "csv") == [1, 0, 2]


def test_guids_as_bytes_in_a_dataframe(spark, tmp_path):
    frame = spark.createDataFrame(
        [(x.bytes, "a", 0.5) for x in GUIDS], "id binary, school string, s double"
    )
    pd.DataFrame({"id": [str(GUIDS[1])], "y": [1]}).to_csv(tmp_path / "labels.csv")
    label = {"column": "y", "path": str(tmp_path), "join_on": "id"}
    assert [row[1] for row in read(spark, data=frame, label=label)[0]] == [1, 2, 2]


def test_other_ids_that_differ_by_case(join):
    with pytest.raises(InputError, match=r"'ab2' where the labels have 'AB2'.*letter case"):
        join(["ab1", "ab2"], [("ab1", 1), ("AB2", 0)])
    assert join(["ab", "aB", "cd"], [("ab", 1), ("aB", 0), ("cD", 1)]) == [1, 0, 2]
