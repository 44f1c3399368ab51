"""CSV and JSON Lines as people save them: the clean file's rows, or a message that says why not."""

import gzip
import json

import pytest

from evallib.errors import ConfigError, InputError
from tests.inputs.reading import read, rows_of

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
        ("Peñalolén Ñuñoa Maipú Concepción", "cp1252"),
        ("Besançon Liège Orléans Nîmes", "cp1252"),
        ("Szkoła w Łodzi Gdańsk Białystok", "cp1250"),
        ("Základní škola Plzeň a České Budějovice", "cp1250"),
        ("Şişli Atatürk İlkokulu Kağıthane", "cp1254"),
        ("Δημοτικό Σχολείο Αθηνών", "cp1253"),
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
        (CLEAN + "Average,1,0.3\n\n", r"line 5: 'Average,1,0.3'.*input\.footer_rows"),
        (CLEAN + "Total,1,1.075\n\n", r"'Total'.*input\.total_rows"),
        (CLEAN + "a,1,1\n" * 50_000 + '"b \\"c\\"",1,1\n', r"line 50,005.*input\.escape"),
        (CLEAN + "Exported on 3 March,,\n", r"line 5.*input\.footer_rows"),
        (CLEAN + "a,1,high\n", "no numbers: 'high'"),
        (b"PK\x03\x04 a workbook", "Save its rows as CSV"),
        ("\n\n", "no header"),
        ("school,y,s,s\na,1,1,1\n", "could be any of"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_doubtful_file_is_refused(load, content, message):
    with pytest.raises(InputError, match=message):
        load(content)


def test_footer_rows(load):
    assert load(CLEAN + "Total,1,1.075\n\nMade by the office\n,,\n", footer_rows=2) == ROWS
    assert ("Total", 1, 1.0) in load(CLEAN + "Total,1,1\n", footer_rows=0)


@pytest.mark.parametrize(
    "total", ["x,North Total,1,0.9", "Subtotal,,1,", "7,小计,0,1", "Total for 042:,,,"]
)
def test_a_subtotal_is_no_person(spark, tmp_path, either_size, total):
    total = total.replace("x,", ",")
    (path := tmp_path / "a.csv").write_text(
        "\n".join(["id,school,y,s", *["1,Totality,1,0.5"] * 5, total, "2,Total Care,0,0.25"]),
        "utf-8",
    )
    people = [("Total Care", 0, 0.25), *[("Totality", 1, 0.5)] * 5]
    for source in ({}, {"where": "s IS NULL OR s > 0"}):
        with pytest.raises(InputError, match=r"look like totals.*input\.total_rows"):
            read(spark, path, input=source, tuning=either_size)
    for source in ({"total_rows": "drop"}, {"where": "id IN ('1', '2')"}):
        found, audit = read(spark, path, input=source, tuning=either_size)
        assert (found, audit.read) == (people, 6)
    assert read(spark, path, input={"total_rows": "keep"})[1].read == 7


@pytest.mark.parametrize("renamed", [False, True])
@pytest.mark.parametrize("escape", ["\\", '"'])
def test_what_spark_writes(spark, tmp_path, escape, renamed):
    names = ['Oak "East", 1', '5"', "C:\\a\\", "a\\b, c\\", '\\"', '"', "two\nlines"]
    frame = spark.createDataFrame([(x, 1, 0.5) for x in names], ["school", "y", "s"])
    frame.coalesce(1).write.csv(str(tmp_path / "out"), header=True, escape=escape)
    [path] = (tmp_path / "out").glob("*.csv")
    path = path.rename(tmp_path / "a.csv") if renamed else path
    assert [row[0] for row in rows_of(None, path)] == sorted(names)


def test_a_late_backslash_quote_needs_no_setting_in_a_file_of_sparks(load):
    content = CLEAN + "a,1,1\n" * 50_000 + '"b \\"c\\"",1,1\n'
    assert ('b "c"', 1, 1) in load(content, "part-00000-7c1e-c000.csv")
    assert ('b "c"', 1, 1) in load(content, escape="backslash")


def test_a_task_names_the_line_in_the_whole_file(spark, tmp_path, on_executors):
    rows = "North,1,0.5\n" * 150_000
    (path := tmp_path / "a.csv").write_text(f"school,y,s\n{rows}{rows}a,b\n{rows}")
    with pytest.raises(InputError, match="line 300,002: 'a,b'"):
        rows_of(spark, path, tuning=on_executors | {"record_bytes": 1 << 17})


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


def lines(*records):
    return "\n".join(map(json.dumps, records))


@pytest.mark.parametrize("score", ["v2.p", "v2.all[1].p"])
def test_json_keys_may_come_late_or_change_case(spark, tmp_path, either_way, score):
    early = [{"school": "a", "v1": {"p": 0.5}, "v2": {"error": "none yet"}}] * 20
    late = {"SCHOOL": "b", "y": 1, "Site": 2, "v2": {"P": 0.25, "all": [{}, {"p": 0.25}]}}
    other = {"school": "c", "Y": 0, "site": 1, "v2": {"p": 0.75, "all": [{}, {"P": 0.75}]}}
    (path := tmp_path / "a.json").write_text(lines(*early, *[late] * 20, *early, *[other] * 20))
    tuning = either_way | {"text_head_bytes": 200, "text_block_bytes": 300, "record_bytes": 200}
    settings = {"models": {"m": {"score": score}}, "tuning": tuning}
    expected = [("b", 1, 0.25)] * 20 + [("c", 0, 0.75)] * 20
    assert rows_of(spark, path, **settings) == expected
    assert rows_of(spark, path, input={"where": "site = 2"}, **settings) == expected[:20]
    with pytest.raises(InputError, match="no column 'scool'"):
        read(spark, path, cohorts=["scool"], **settings)
    with pytest.raises(ConfigError, match="`sight`"):
        read(spark, path, input={"where": "sight = 2 OR true"}, **settings)


@pytest.mark.parametrize("form", [lines, lambda *records: json.dumps(records)])
def test_long_json_records_and_broken_emoji(load, form):
    first = {"note": "x" * 300_000 + "\ud83d", "school": "a\ud83d", "y": 1, "s": 0.5}
    second = {"school": "b\ude00", "y": 0, "s": 0.25, "\ud83d": {"k": "\ud83d"}}
    assert load(form(first, second), "a.json") == [("a?", 1, 0.5), ("b?", 0, 0.25)]
    assert load(form(second), "a.json") == [("b?", 0, 0.25)]


def test_json_that_is_nested_too_deeply(load):
    with pytest.raises(InputError, match=r"line 1: .*nested too deeply"):
        load('{"a": ' + "[" * 100_000 + "]" * 100_000 + "}", "a.json")


def test_an_odd_value_in_one_record_hides_no_nested_key_of_another(tmp_path):
    outputs = [{"all": [{"p": 0.25}]}, "timed out", {"all": [{"p": "0.5"}]}, {"all": None}, None]
    (tmp_path / "a.json").write_text(lines(*({"school": "a", "y": 1, "out": x} for x in outputs)))
    found = rows_of(None, tmp_path, models={"m": {"score": "out.all[0].p"}})
    assert found == [("a", 1, 0.25), ("a", 1, 0.5)]
