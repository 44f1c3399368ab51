"""Delta, Iceberg and catalog tables as input."""

import pyarrow as pa
import pytest
from deltalake import write_deltalake

from evallib.config.data import Location
from evallib.engine.session import get_session
from evallib.engine.table_formats import table_format
from evallib.errors import InputError
from evallib.inputs.lake_tables import open_table
from tests.lake.support import finish, start

ROWS = pa.table({"day": ["a", "b"], "x": [1, 2]})


def test_a_table_is_recognised_and_never_read_as_plain_files(tmp_path):
    write_deltalake(tmp_path / "t", ROWS, partition_by=["day"])
    (tmp_path / "i" / "data").mkdir(parents=True)
    (tmp_path / "i" / "metadata").mkdir()
    assert table_format(Location(path=str(tmp_path / "i"))) is None
    (tmp_path / "i" / "metadata" / "v1.metadata.json").touch()
    found = [table_format(Location(path=str(tmp_path / name))) for name in ("t", "i", "", "absent")]
    assert found == ["delta", "iceberg", None, None]
    file = next((tmp_path / "t" / "day=a").iterdir())
    for inside in ("t/day=a", "t/*", "t/day=*/*.parquet", file, "i/data"):
        with pytest.raises(InputError, match="leads inside the"):
            table_format(Location(path=str(tmp_path / inside)))
    with pytest.raises(InputError, match="Leave out the format"):
        table_format(Location(path=str(tmp_path / "t"), format="parquet"))


def assert_pinned(folder, warehouse):
    spark = get_session()
    tables = {
        f"delta.`{folder}/a b`": ("delta", [Location(path=f"{folder}/a b")], "delta version 0"),
        "predictions": ("delta", [Location(table="predictions")], "delta version 0"),
        "ice.source.p": ("iceberg", [Location(path=f"{warehouse}/source/p")], "iceberg snapshot "),
    }
    for name, (format, locations, version) in tables.items():
        spark.sql(f"CREATE TABLE {name} USING {format} AS SELECT 1 AS x")
        opened = [open_table(spark, location, "input") for location in locations]
        spark.sql(f"INSERT OVERWRITE {name} VALUES (2)")
        for location, (frame, first) in zip(locations, opened, strict=True):
            again, second = open_table(spark, location, "input")
            assert (frame.collect(), again.collect()) == ([(1,)], [(2,)]), location
            assert first.startswith(version)
            assert first != second
    spark.sql("CREATE VIEW seen AS SELECT * FROM predictions")
    frame, version = open_table(spark, Location(table="seen"), "input")
    assert (frame.collect(), version) == ([(2,)], None)
    absent = [Location(path=f"{folder}/absent", format=format) for format in ("delta", "iceberg")]
    for location in (Location(table="absent"), Location(table="no.such.table"), *absent):
        with pytest.raises(InputError, match=r"^input: .*(absent|such)"):
            open_table(spark, location, "input")


@pytest.mark.slow
def test_a_table_stays_at_the_version_that_was_opened(platform, tmp_path):
    arguments = (assert_pinned, tmp_path, platform.folder / "ice")
    assert finish(start(*arguments, environment=platform.environment)) == 0
