"""What other systems export gives the rows that they hold."""

import gzip
import json
import uuid
from datetime import date, datetime

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from evallib.errors import InputError
from tests.inputs.reading import read, rows_of

DAY = {"date_column": "day"}  # the window is 10 March
ROWS = [("a", 1, 0.75), ("b", 0, 0.25)]


def test_athena(tmp_path):
    (tmp_path / "7c1e.csv").write_text(
        '"school","y","s","day"\n"a","true","7.5E-1","2026-03-10 08:00:00.000"\n'
        '"b","false","0.25","2026-03-10 09:00:00.000"\n"c","true",,"2026-03-10 09:00:00.000"\n'
    )
    (tmp_path / "7c1e.csv.metadata").write_bytes(b"\n\x1b2026\xff\x00hive")
    (tmp_path / "7c1e-manifest.csv").write_text("s3://results/7c1e\n")
    assert rows_of(None, tmp_path, input=DAY) == ROWS


def test_bigquery(tmp_path):
    def row(school, score, **more):
        probs = [{"label": "1", "prob": score}, {"label": "0", "prob": 1 - score}]
        return json.dumps({"school": school, "y_probs": probs} | more) + "\n"

    early = row("c", 0.5, day="2026-03-09 23:59:59 UTC") * 3000  # null keys are left out
    late = row("a", 0.75, y="1", day="2026-03-10 08:00:00.5 UTC")
    late += row("b", 0.25, y="0", day="2026-03-10 08:00:00 UTC")
    (tmp_path / "000000000000.json.gz").write_bytes(gzip.compress((early + late).encode()))
    models = {"m": {"score": "y_probs[0].prob"}}
    assert rows_of(None, tmp_path, input=DAY, models=models) == ROWS


@pytest.mark.parametrize("day", ["10MAR2026", "10MAR2026:08:30:00", "10Mar2026 8:30:00"])
def test_sas(tmp_path, day):
    rows = [f"a,1,0.75,{day}", f"b,0,0.25,{day}", f"c,.,0.5,{day}", f"d,1,.,{day}", "e,1,0.5,."]
    (tmp_path / "a.csv").write_text("\n".join(["SCHOOL,Y,S,DAY", *rows]))
    found, audit = read(None, tmp_path, input=DAY)
    assert found == [*ROWS, ("c", 2, 0.5)]
    assert +audit.excluded == {"missing_label": 1, "missing_score": 1, "missing_date": 1}


def test_pandas_writes_a_whole_number_as_a_float_beside_a_gap(tmp_path):
    for name, schools in {"1.csv": [7, 10], "2.csv": [7, None], "3.csv": ["07.0", "7.10"]}.items():
        pd.DataFrame({"school": schools, "y": 1, "s": 0.5}).to_csv(tmp_path / name)
    names = [row[0] for row in rows_of(None, tmp_path)]
    assert names == ["(missing)", "07.0", "10", "7", "7", "7.10"]


GUID = uuid.UUID("5ce01c37-3b7b-4ae1-9207-37f84ee93a0b")


@pytest.mark.parametrize(
    ("cells", "names"),
    [
        (pd.array(["2026-01", None], "period[M]"), ["(missing)", "2026-01"]),
        (pd.interval_range(0, 2), ["(0, 1]", "(1, 2]"]),
        (pd.array([7, None], "Int64"), ["(missing)", "7"]),
        (pd.Categorical([2.0, 1.0]), ["1", "2"]),
    ],
)
def test_pandas_own_types(spark, tmp_path, either_way, cells, names):
    frame = pd.concat([pd.DataFrame({"school": cells, "y": 1, "s": 0.5})] * 3)
    frame.to_parquet(tmp_path / "a.parquet")
    expected = [(name, 1, 0.5) for name in names for _ in range(3)]
    assert rows_of(None, data=frame) == rows_of(spark, tmp_path, tuning=either_way) == expected
    source = {"where": "school IS NULL OR s > 0"}
    assert rows_of(spark, tmp_path, input=source, tuning=either_way) == expected


@pytest.mark.parametrize("kind", [pa.binary(16), getattr(pa, "uuid", lambda: pa.binary(16))()])
def test_uuids(spark, tmp_path, kind):
    ids = pa.array([GUID.bytes, None], pa.binary(16)).cast(kind)
    pq.write_table(pa.table({"school": ids, "y": [1, 0], "s": [0.5] * 2}), tmp_path / "a.parquet")
    expected = [("(missing)", 0, 0.5), (str(GUID), 1, 0.5)]
    assert rows_of(None, tmp_path) == expected
    assert rows_of(spark, tmp_path, input={"where": f"school = '{GUID}'"}) == expected[1:]


@pytest.fixture
def workbook(tmp_path):
    def save(merged=None, **sheets):
        book = openpyxl.Workbook()
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        if merged:
            sheet.merge_cells(merged)
        book.save(tmp_path / "a.xlsx")
        return tmp_path / "a.xlsx"

    return save


SHEET = [
    ["Screening, spring term"],
    [],
    [None, "School", "y", "s", "day"],
    [None, "042", True, 0.7, date(2026, 3, 10)],
    [None, 7, 0, 1e-20, datetime(2026, 3, 10, 23, 59)],
    [None, 'a, "b"\n\\', "#N/A", 1.234, "2026-03-10"],
    [None, "late", 1, 0.5, date(2026, 3, 11)],
]


def test_a_workbook(spark, workbook, either_way):
    path = workbook(Notes=[["school", "closed"]], Rows=SHEET)
    expected = [("042", 1, 0.7), ("7", 0, 1e-20), ('a, "b"\n\\', 2, 1.234)]
    assert rows_of(spark, path, input=DAY, tuning=either_way) == expected
    assert rows_of(spark, path, input=DAY | {"decimal": ","}) == expected


def test_a_cell_that_is_merged_down_names_each_of_its_rows(workbook):
    path = workbook(merged="B4:B6", Rows=SHEET)
    assert [row[0] for row in rows_of(None, path)] == ["042", "042", "042", "late"]


def test_a_doubtful_workbook(workbook):
    path = workbook(Spring=SHEET, Autumn=[*SHEET[:4], [None, "Total", 1, 0.7]])
    with pytest.raises(InputError, match=r"'Spring', 'Autumn'.*input\.sheet"):
        rows_of(None, path)
    with pytest.raises(InputError, match=r"no sheet 'Sprung'.*'Spring'"):
        rows_of(None, path, input={"sheet": "Sprung"})
    with pytest.raises(InputError, match="look like totals"):
        rows_of(None, path, input={"sheet": "Autumn"})
    assert rows_of(None, path, input={"sheet": "Autumn", "total_rows": "drop"}) == [("042", 1, 0.7)]
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(InputError, match="cannot be read as a workbook"):
        rows_of(None, path)


def test_long_ids_that_a_workbook_holds_as_numbers(workbook):
    rows = [[9100000000000000 + x, "a", 1, 0.5] for x in (0, 1)]
    path = workbook(Rows=[["id", "school", "y", "s"], *rows])
    with pytest.raises(InputError, match=r"repeats '9\.1E\+15', an id that was rounded"):
        rows_of(None, path, input={"entity": "id"})
