"""A column's decimal mark and date order hold for all its rows, however they are divided."""

import pytest

from evallib.errors import InputError
from tests.inputs.reading import read, rows_of

DAY = {"date_column": "day"}  # the window is 10 March


@pytest.fixture
def in_blocks(on_executors):
    return on_executors | {"text_head_bytes": 200, "text_block_bytes": 200, "split_bytes": 600}


def write(path, header, rows):
    path.write_text("\n".join([header, *rows, ""]))
    return path


@pytest.mark.parametrize(
    ("telling", "inside", "outside"),
    [("29/03/2026", "10/03/2026", "03/10/2026"), ("03/29/2026", "03/10/2026", "10/03/2026")],
)
@pytest.mark.parametrize("at", [0, 120])
def test_one_date_settles_the_order(spark, tmp_path, in_blocks, telling, inside, outside, at):
    rows = [f"in,1,0.5,{inside}", f"out,1,0.5,{outside}"] * 60
    rows.insert(at, f"out,1,0.5,{telling}")
    path = write(tmp_path / "a.csv", "school,y,s,day", rows)
    assert rows_of(spark, path, input=DAY, tuning=in_blocks) == [("in", 1, 0.5)] * 60


def test_one_file_settles_the_order_for_another(spark, tmp_path, either_way):
    write(tmp_path / "a.csv", "school,y,s,day", ["in,1,0.5,10/03/2026"] * 9)
    write(tmp_path / "b.csv", "school,y,s,day", ["out,1,0.5,29/03/2026"] * 9)
    assert len(rows_of(spark, tmp_path, input=DAY, tuning=either_way)) == 9


def test_a_column_with_both_orders_is_refused(spark, tmp_path, in_blocks):
    days = ["29/03/2026", "10/03/2026"] * 40 + ["03/29/2026", "03/10/2026"] * 40
    path = write(tmp_path / "a.csv", "school,y,s,day", [f"a,1,0.5,{day}" for day in days])
    for tuning in ({}, in_blocks):
        with pytest.raises(InputError, match=r"input\.date_format"):
            read(spark, path, input=DAY, tuning=tuning)


def test_the_first_rows_settle_the_decimal_mark(spark, tmp_path, in_blocks):
    path = write(tmp_path / "a.csv", "school;y;s", ["a;1;0,5"] * 3 + ["b;1;1,250"] * 200)
    assert {row[2] for row in rows_of(spark, path, tuning=in_blocks)} == {0.5, 1.25}


def test_a_decimal_comma_after_decimal_points_is_refused(spark, tmp_path, in_blocks):
    path = write(tmp_path / "a.csv", "school;y;s", ["a;1;0.5"] * 100 + ["b;1;0,25"] * 100)
    with pytest.raises(InputError, match="0,25"):
        read(spark, path, tuning=in_blocks)
