"""CSV and JSON Lines as people save them: the clean file's rows, or a message that says why not."""

import csv
import gzip
import io
import json
import random
from itertools import pairwise

import pytest

from evallib.errors import InputError
from evallib.inputs.columns import input_columns
from evallib.inputs.dates import Calendar
from evallib.inputs.file_scan import FileScan
from evallib.inputs.files import Split, list_files
from evallib.inputs.formats import FileSet
from tests.inputs.reading import config_for, read, rows_of

CLEAN = "school,y,s\nÉcole Süd,1,0.7\n042,0,0.25\nNA,0,0.125\n"
ROWS = [("042", 0, 0.25), ("NA", 0, 0.125), ("École Süd", 1, 0.7)]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
SAVED = {
    "clean": CLEAN,
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "decimal commas": GERMAN,
    "quoted decimal commas": 'school,y,s\nÉcole Süd,"1,0","0,7"\n042,0,"0,25"\nNA,0,"0,125"\n',
    "separator hint": "sep=;\n" + GERMAN,
    "unseen characters": CLEAN.replace("É", "E\u0301").replace(" ", "\xa0").replace("NA", "NA\0"),
    "pipes": CLEAN.replace(",", "|"),
    "titles": 'Results for 5" screens, by school\nschool,North\n\n' + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n,,\n\n  \n"),
    "no last line end": CLEAN.strip(),
    "case and spaces": CLEAN.replace("school,y,s", " School ,Y,S\xa0").replace(
        "042,0,", " 042 , 0, "
    ),
    "spaces before quotes": 'y, s, "school"\n1, 0.7, "École Süd"\n0, .25, "042"\n0, 0.125, "NA"\n',
    "percentages": CLEAN.replace("0.7", "70%").replace("0.25", "25 %").replace("0.125", "12.5%"),
    "booleans": CLEAN.replace(",1,", ",TRUE,").replace(",0,", ",False,"),
    "joined files": CLEAN.replace("042", "\ufeffschool,y,s\n042"),
    "line breaks": '"note\n(free)",school,y,s\n"a,\n""b""",École Süd,1,0.7\n'
    '5",042,0,.25\n,NA,0,.125\n',
    "trailing separators": CLEAN.replace("\n", ",,\n"),
}


@pytest.fixture
def load(tmp_path):
    def run(content, name="a.csv", weight=None, **source):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return rows_of(None, tmp_path / name, input=source, weight=weight)

    return run


@pytest.mark.parametrize("form", SAVED)
def test_gives_the_clean_files_rows(load, form):
    assert load(SAVED[form]) == ROWS


def test_gzip(load):
    assert load(gzip.compress(GERMAN.encode("cp1252")), "a.CSV.gz") == ROWS


def test_each_file_of_a_folder_has_its_own_layout(tmp_path):
    (tmp_path / "a.csv").write_text(CLEAN, "utf-8")
    (tmp_path / "b.csv").write_text("Title\ns;extra;school;y\n0,5;x;West;1\n")
    (tmp_path / "~$b.csv").write_text("a lock")
    assert rows_of(None, tmp_path) == sorted([*ROWS, ("West", 1, 0.5)])
    (tmp_path / "c.csv").write_text("school,y,score\nWest,1,0.5\n")
    with pytest.raises(InputError, match=r"c\.csv has no column 's'"):
        rows_of(None, tmp_path)


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("北京一中", "gbk"),
        ("東京高校さくら", "cp932"),
        ("Школа Север", "cp1251"),
        ("Peñalolén", "cp1252"),
    ],
)
def test_code_pages(load, name, encoding):
    assert load(f"school,y,s\n{name},1,0.5\n".encode(encoding)) == [(name, 1, 0.5)]


def test_a_late_accent_is_never_garbled(load):
    content = "school,y,s\n" + "North,0,0.5\n" * 40_000 + "Łódź,1,0.5\n"
    assert load(content)[-1] == ("Łódź", 1, 0.5)
    with pytest.raises(InputError, match=r"not all utf-8.*input\.encoding"):
        load(content.encode("cp1250"))
    assert load(content.encode("cp1250"), encoding="cp1250")[-1] == ("Łódź", 1, 0.5)


def test_missing_cells_are_counted(tmp_path):
    (path := tmp_path / "a.csv").write_text("id,school,y,s\n1,a,NA,0.5\n2,a,1,#N/A\n3,,,\n4,,1,1\n")
    found, audit = read(None, path)
    assert found == [("(missing)", 1, 1.0), ("a", 2, 0.5)]
    assert (audit.read, +audit.excluded) == (4, {"missing_label": 2, "missing_score": 1})


@pytest.mark.parametrize(
    ("cells", "separator", "decimal", "scores"),
    [
        (["1.234", "2"], ",", None, [1.234, 2]),
        (["1.234", "0,5"], ";", None, [0.5, 1234]),
        (["1,234", "0,5"], ";", None, [0.5, 1.234]),
        (["1,234", "1,000.5"], "\t", None, [1000.5, 1234]),
        (["1 234,5", "-1,5E-2"], ";", None, [-0.015, 1234.5]),
        (["1.234"], ";", ".", [1.234]),
        (["1.234"], ";", ",", [1234]),
        (["1,234"], "\t", ",", [1.234]),
        (["1,234"], "\t", ".", [1234]),
    ],
)
def test_decimal_marks(load, cells, separator, decimal, scores):
    rows = [["school", "y", "s"], *(["a", "1", cell] for cell in cells)]
    found = load("\n".join(map(separator.join, rows)), decimal=decimal)
    assert [row[2] for row in found] == scores


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("school;y;s\na;1;1.234\n", r"'1\.234'.*input\.decimal"),
        ("school\ty\ts\na\t1\t1,234\n", r"'1,234'.*input\.decimal"),
        (CLEAN + "St Mary, East,1,0.5\n" + "a,1,1\n", r"a\.csv, line 5: 'St Mary.* 4 cells.* 3"),
        ("Title\n" + CLEAN + "a,1\n", r"line 6: 'a,1' has 2 cells"),
        ('y,s,school\n1,0.5,"North\n0,0.5,South\n', "line 2: a quote is opened"),
        ('school,y,s\n"North,1,0.5\n"South,0,0.5\n', "line 2: a quote is opened"),
        (CLEAN + "Total,1,1.075\n\n", r"line 5: 'Total,1,1.075'.*input\.footer_rows"),
        (CLEAN + "Exported on 3 March,,\n", r"line 5.*input\.footer_rows"),
        (CLEAN + "a,1,high\n", "no numbers: 'high'"),
        (b"PK\x03\x04 a workbook", "Save its rows as CSV"),
        ("\n\n", "no header"),
        ("school,y,s,s\na,1,1,1\n", "could be any of"),
    ],
)
def test_a_doubtful_file_is_refused(load, content, message):
    with pytest.raises(InputError, match=message):
        load(content)


def test_footer_rows(load):
    assert load(CLEAN + "Total,1,1.075\n\nMade by the office\n,,\n", footer_rows=2) == ROWS
    assert ("Total", 1, 1.0) in load(CLEAN + "Total,1,1\n", footer_rows=0)


@pytest.mark.parametrize("kind", ["csv", "json"])
@pytest.mark.parametrize("seed", range(6))
def test_splits_and_blocks_lose_and_double_nothing(tmp_path, kind, seed):
    rng = random.Random(seed)
    pieces = ["a", "é", "北", ",", '"', "\n", "\r\n", ' "', "1,0"][: 3 + 2 * (seed % 4)]
    names = ["<" + "".join(rng.choices(pieces, k=rng.randrange(6))) + ">" for _ in range(30_000)]
    content = io.StringIO()
    if kind == "csv":
        quoting = csv.QUOTE_ALL if seed % 2 else csv.QUOTE_MINIMAL
        csv.writer(content, quoting=quoting).writerows(
            [["y", "school", "s"], *([1, name, at] for at, name in enumerate(names))]
        )
    else:
        for at, name in enumerate(names):
            print(json.dumps({"y": 1, "school": name, "s": at}, ensure_ascii=False), file=content)
    (tmp_path / "a").write_bytes(content.getvalue().encode())
    config = config_for(tmp_path, tuning={"text_head_bytes": 2000})
    filesystem, [file] = list_files(str(tmp_path), "input.path")
    file_set = FileSet(filesystem, config.input, "input", config.tuning, ["y", "s"])
    scan = FileScan(file_set, kind, [file], input_columns(config), Calendar(config.input))
    cuts = [0, *sorted(rng.sample(range(file.size), 4)), file.size]
    splits = [Split(file, start, end) for start, end in pairwise(cuts)]
    tables = [table for split in splits for table in scan.read(split, batch_rows=1100)]
    assert len(tables) > len(splits)
    assert [x for table in tables for x in table["dimension_0"].to_pylist()] == names


def test_a_task_names_the_line_in_the_whole_file(spark, tmp_path, on_executors):
    rows = "North,1,0.5\n" * 150_000
    (path := tmp_path / "a.csv").write_text(f"school,y,s\n{rows}{rows}a,b\n{rows}")
    with pytest.raises(InputError, match="line 300,002: 'a,b'"):
        rows_of(spark, path, tuning=on_executors)


RECORDS = [
    {"school": "042", "y": True, "s": 1},
    {"school": 12345678901234567890, "y": "0", "s": "0.25"},
    {"School": "2026-03-08T01:00:00+02:00", "y": 0.0, "s": 0.5},
    {"y": 1, "s": 0.75, "other": [1, {}]},
]


@pytest.mark.parametrize(
    "content",
    [
        "\n".join(map(json.dumps, RECORDS)),
        "\r\n\r\n".join(map(json.dumps, RECORDS)).encode("utf-16"),
        json.dumps(RECORDS),
        json.dumps(RECORDS, indent=2),
    ],
)
def test_json_values_stay_as_written(load, content):
    assert load(content, "a.json") == [
        ("(missing)", 1, 0.75),
        ("042", 1, 1.0),
        ("12345678901234567890", 0, 0.25),
        ("2026-03-08T01:00:00+02:00", 0, 0.5),
    ]


def test_broken_json_is_named_by_line(load):
    line = '{"school": "a", "y": 1, "s": 0.5}\n'
    with pytest.raises(InputError, match=r"a\.jsonl, line 20,001: this is not JSON"):
        load(line * 20_000 + line[:20] + "\n" + line, "a.jsonl")
