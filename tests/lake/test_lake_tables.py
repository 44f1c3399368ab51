"""Delta, Iceberg and catalog tables as input."""

import pyarrow as pa
import pytest
from deltalake import write_deltalake

from evallib.config.data import Location
from evallib.config.load import check_config
from evallib.engine.session import get_session
from evallib.engine.settings import settings_for
from evallib.engine.table_formats import table_format
from evallib.errors import InputError
from evallib.inputs.lake_tables import open_table
from tests.inputs.test_plain_scans import SETTINGS, check
from tests.lake.support import finish, start
from tests.support import predictions, write_parquet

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
        with pytest.raises(InputError, match="is inside the"):
            table_format(Location(path=str(tmp_path / inside)))
    with pytest.raises(InputError, match="Leave out the format"):
        table_format(Location(path=str(tmp_path / "t"), format="parquet"))


def assert_pinned(folder, warehouse):
    spark = get_session()
    tables = {
        f"delta.`{folder}/a b`": ("delta", [Location(path=f"{folder}/a b")], "delta version 0"),
        "predictions": ("delta", [Location(table="predictions")], "delta version 0"),
        "ice.source.p": (
            "iceberg",
            [Location(table="ice.source.p"), Location(path=f"{warehouse}/source/p")],
            "iceberg snapshot ",
        ),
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


def assert_read_rightly(rows, folder):
    """In a Spark of its own: one behind Connect does not show its plans."""
    both = {"input": {"path": "a", "format": "delta"}, "output": {"path": "b", "format": "iceberg"}}
    settings = settings_for(
        check_config({"name": "x"} | SETTINGS | both, "test"), "iceberg", True
    ) | {
        "spark.sql.warehouse.dir": f"{folder}/a b",
        "spark.sql.catalog.ice": "org.apache.iceberg.spark.SparkCatalog",
        "spark.sql.catalog.ice.type": "hadoop",
        "spark.sql.catalog.ice.warehouse": f"{folder}/ice",
        "spark.sql.shuffle.partitions": "2",
        "spark.databricks.delta.snapshotPartitions": "2",
    }
    spark = get_session(lambda: settings)
    spark.read.parquet(rows).createOrReplaceTempView("rows")
    by_vectors = "'delta.enableDeletionVectors' = 'true'"
    for name, kind, settings in [
        ("rewritten", "delta", "'a' = 'b'"),
        ("marked", "delta", by_vectors),
        ("ice.plain.rewritten", "iceberg", "'write.delete.mode' = 'copy-on-write'"),
        ("ice.plain.marked", "iceberg", "'write.delete.mode' = 'merge-on-read'"),
    ]:
        spark.sql(
            f"CREATE TABLE {name} USING {kind} TBLPROPERTIES ({settings}) AS FROM rows SELECT *"
        )
        spark.sql(f"DELETE FROM {name} WHERE s > 0.7")
        check(spark.table(name), directly="rewritten" in name, table=name)
    swaps = [("school", "was"), ("sex", "school"), ("was", "sex")]
    for old, new in swaps:
        spark.sql(f"ALTER TABLE ice.plain.rewritten RENAME COLUMN {old} TO {new}")
    check(spark.table("ice.plain.rewritten"), directly=False, table="ice.plain.rewritten")


@pytest.mark.slow
def test_deleted_rows_and_renamed_columns_are_never_read_from_the_files(tmp_path):
    rows = write_parquet(predictions(400), tmp_path / "rows")
    assert finish(start(assert_read_rightly, rows, tmp_path)) == 0
