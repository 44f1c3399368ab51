from datetime import date, datetime, timedelta, timezone

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from evallib.config.window import window_for
from evallib.engine.choice import Engine
from evallib.errors import InputError
from evallib.inputs.opening import open_input
from tests.inputs.reading import AS_OF, config_for, read, rows_of

WINDOW = {"date_column": "day", "window_days": 2, "lag_days": 1}  # 8 and 9 March
DAYS = [date(2026, 3, day) for day in (7, 8, 9, 10)]
EDGES = [
    datetime(2026, 3, 7, 23, 59, 59),
    datetime(2026, 3, 8),
    datetime(2026, 3, 9, 23, 59, 59),
    datetime(2026, 3, 10),
]
# New York's clocks go forward on 8 March, so its window is an hour short.
IN_UTC = [
    (x + timedelta(hours=h)).replace(tzinfo=timezone.utc)
    for x, h in zip(EDGES, (5, 5, 4, 4), strict=True)
]
COLUMNS = {
    "date": pa.array([*DAYS, None]),
    "naive": pa.array([*EDGES, None]),
    "nanoseconds": pa.array([*EDGES, None], pa.timestamp("ns")),
    "aware": pa.array([*IN_UTC, None], pa.timestamp("us", "Asia/Tokyo")),
    "int96": pa.array([*IN_UTC, None], pa.timestamp("us", "UTC")),
    "text": pa.array([*map(str, DAYS), ""]),
    "offsets": pa.array([*(x.isoformat() for x in IN_UTC), "NA"]),
    "integer": pa.array([*(int(f"{x:%Y%m%d}") for x in DAYS), None]),
    "float": pa.array([*(float(f"{x:%Y%m%d}") for x in DAYS), float("nan")]),
}


def dated(days):
    count = len(days)
    return pa.table({"school": range(count), "y": [1] * count, "s": [0.5] * count, "day": days})


def kept(spark, days, **source):
    return [int(row[0]) for row in rows_of(spark, data=dated(days), input=WINDOW | source)]


@pytest.fixture
def far_session(spark):
    before = spark.conf.get("spark.sql.session.timeZone")
    spark.conf.set("spark.sql.session.timeZone", "Pacific/Auckland")
    yield spark
    spark.conf.set("spark.sql.session.timeZone", before)


@pytest.mark.parametrize("kind", COLUMNS)
@pytest.mark.parametrize("where", [None, "s > 0"], ids=["direct", "spark"])
def test_the_window_holds_its_days(far_session, tmp_path, either_size, kind, where):
    options = {"row_group_size": 1, "use_deprecated_int96_timestamps": kind == "int96"}
    pq.write_table(dated(COLUMNS[kind]), tmp_path / "a.parquet", **options)
    source = WINDOW | {"timezone": "America/New_York", "where": where}
    found, audit = read(far_session, tmp_path, input=source, tuning=either_size)
    assert [row[0] for row in found] == ["1", "2"]
    assert (audit.read, +audit.excluded) == (3, {"missing_date": 1})


def test_the_default_zone_is_utc_whatever_the_sessions(far_session):
    frame = far_session.sql(
        "SELECT id school, 1 y, 0.5 s, timestamp'2026-03-07 23:30:00Z' + id * interval 1 hour day "
        "FROM range(2)"
    )
    assert rows_of(far_session, data=frame, input=WINDOW) == [("1", 1, 0.5)]


@pytest.mark.parametrize(
    "pattern",
    [
        "%Y/%m/%d",
        "%Y%m%d",
        "%d.%m.%Y",
        "%d %b %Y",
        "%B %d, %Y",
        "%d-%b-%Y",
        "%Y年%m月%d日",
        "%d/%m/%Y",
        "%m/%d/%Y",
        "%m/%d/%Y %I:%M %p",
        " %Y-%m-%d %H:%M:%S.%f123 ",
    ],
)
def test_other_spellings(pattern):
    assert kept(None, [x.strftime(pattern) for x in [*EDGES, datetime(2026, 3, 25)]]) == [1, 2]


def test_spellings_may_mix():
    assert kept(None, ["2026-3-8", "9 March 2026", "2026-03-08T01:00+02:00", "2026-03-09"]) == [
        0,
        1,
        3,
    ]


@pytest.mark.parametrize(
    "days", [["08/03/2026", "03/08/2026"], ["08/03/2026", "13/03/2026", "03/14/2026"]]
)
def test_an_open_order_of_day_and_month_is_refused(days):
    with pytest.raises(InputError, match=r"'08/03/2026'.*input\.date_format"):
        kept(None, days)


@pytest.mark.parametrize(
    ("pattern", "days"),
    [
        ("%d/%m/%Y", ["03/08/2026", "08/03/2026"]),
        ("%m/%d/%y", ["8/3/26", "3/8/26"]),
        (
            "epoch_millis",
            [int(x.replace(tzinfo=timezone.utc).timestamp()) * 1000 for x in EDGES[:2]],
        ),
    ],
)
def test_date_format_settles_it(pattern, days):
    assert kept(None, days, date_format=pattern) == [1]


@pytest.mark.parametrize(
    "value", ["soon", "2026-02-30", "2026-13-03", "8/3/26", "46089", "2026-03"]
)
def test_an_unreadable_date_is_named(value):
    with pytest.raises(InputError, match=rf"'{value}'.*input\.date_format"):
        kept(None, ["2026-03-08", value])


def test_folders_outside_the_window_are_never_opened(spark, tmp_path, either_way):
    pq.write_to_dataset(dated(DAYS), tmp_path, ["day"])
    (tmp_path / "day=2026-03-07" / "broken.parquet").write_text("not Parquet")
    for where in (None, "day > '2026-01-01'"):
        assert [
            x[0]
            for x in rows_of(spark, tmp_path, input=WINDOW | {"where": where}, tuning=either_way)
        ] == [
            "1",
            "2",
        ]


@pytest.mark.parametrize("kind", ["date", "nanoseconds", "text", "integer"])
def test_row_groups_outside_the_window_are_not_read(tmp_path, kind):
    pq.write_table(dated(COLUMNS[kind][:4]), tmp_path / "a.parquet", row_group_size=1)
    config = config_for(tmp_path, input=WINDOW)
    assert open_input(Engine(config), config, window_for(config.input, AS_OF))[0].rows == 2


@pytest.mark.parametrize("name", ["a.parquet", "a.csv", "day=2026-01-01/a.parquet"])
def test_an_empty_window_is_named(spark, tmp_path, either_way, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    frame = dated([DAYS[0], None] * 4).to_pandas()
    (frame.to_csv if name == "a.csv" else frame.to_parquet)(tmp_path / name)
    with pytest.raises(InputError, match="window 2026-03-08 to 2026-03-09"):
        rows_of(spark, tmp_path, input=WINDOW, tuning=either_way)


def test_a_window_beyond_the_first_rows_is_found(spark, tmp_path, on_executors):
    dated([DAYS[0]] * 50 + [DAYS[1]]).to_pandas().to_csv(tmp_path / "a.csv")
    assert rows_of(spark, tmp_path, input=WINDOW, tuning=on_executors) == [("50", 1, 0.5)]
