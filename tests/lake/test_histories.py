"""Whatever has happened to a table, evallib counts the rows that Spark reads from it.

These run in a Spark of their own: one behind Connect does not show its plans.
"""

import random
import sys

import pytest
from py4j.protocol import Py4JJavaError
from pyspark.errors import AnalysisException

import evallib
from evallib.config.data import Location
from evallib.config.load import check_config
from evallib.engine.session import get_session
from evallib.engine.settings import settings_for
from evallib.errors import InputError
from evallib.inputs.lake_tables import open_table
from tests.inputs.test_plain_scans import SETTINGS, check
from tests.lake.support import QUICK_JAVA, finish, start
from tests.support import predictions

pytestmark = pytest.mark.slow


def session(folder):
    both = {"input": {"path": "a", "format": "delta"}, "output": {"path": "b", "format": "iceberg"}}
    settings = settings_for(check_config({"name": "x"} | SETTINGS | both, "test"), "iceberg", True)
    settings |= {
        "spark.sql.warehouse.dir": f"{folder}/a b",
        "spark.sql.catalog.ice": "org.apache.iceberg.spark.SparkCatalog",
        "spark.sql.catalog.ice.type": "hadoop",
        "spark.sql.catalog.ice.warehouse": f"{folder}/ice",
        "spark.sql.shuffle.partitions": "2",
        "spark.databricks.delta.snapshotPartitions": "1",
        "spark.hadoop.fs.viewfs.mounttable.far.link./lake": f"file://{folder}",
    }
    spark = get_session(lambda: settings)
    assert not [path for path in sys.path if path.endswith(".jar")]  # which would slow each task
    for seed in range(4):
        spark.createDataFrame(predictions(60, seed)).coalesce(1).createTempView(f"rows{seed}")
    return spark


SWAP = [
    f"ALTER TABLE {{t}} RENAME COLUMN {x}" for x in ("school TO was", "sex TO school", "was TO sex")
]
ADD_AGAIN = ["ALTER TABLE {t} DROP COLUMN school", "ALTER TABLE {t} ADD COLUMN school string"]
MAPPED = "ALTER TABLE {t} SET TBLPROPERTIES ('delta.columnMapping.mode' = 'name')"
VECTORS = "ALTER TABLE {t} SET TBLPROPERTIES ('delta.enableDeletionVectors' = 'true')"
ON_READ = "ALTER TABLE {t} SET TBLPROPERTIES ('write.delete.mode' = 'merge-on-read')"
DELETE = "DELETE FROM {t} WHERE s BETWEEN 0.{n} AND 0.{n}9"
INSERT = "INSERT INTO {t} (school, sex, y, s) SELECT school, sex, y, s FROM rows{n}"
UPDATE = "UPDATE {t} SET y = 1 - y WHERE s < 0.{n}5"
EVENTS = {
    "parquet": [[INSERT], [INSERT.replace("INTO", "OVERWRITE")]],
    "delta": [[INSERT], [DELETE], [UPDATE], ["OPTIMIZE {t}"], [VECTORS, DELETE], [MAPPED, *SWAP]],
    "iceberg": [
        *([INSERT], [DELETE], [UPDATE], [ON_READ, DELETE], SWAP, ADD_AGAIN),
        [
            "CALL ice.system.expire_snapshots(table => '{t}', "
            "older_than => TIMESTAMP '2100-01-01', clean_expired_metadata => true)"
        ],
    ],
}


def assert_histories(folder, kind, seeds):
    spark = session(folder)
    for seed in seeds:
        rng, name = random.Random(seed), f"{'ice.db.' if kind == 'iceberg' else ''}t{seed}"
        parts = "PARTITIONED BY (school)" if seed % 2 and kind != "iceberg" else ""
        spark.sql(f"CREATE TABLE {name} USING {kind} {parts} AS SELECT * FROM rows0")
        path = f"{folder}/ice/db/t{seed}" if kind == "iceberg" else f"{folder}/a b/{name}"
        check(early := spark.table(name), directly=True, table=name)
        for event in rng.sample(EVENTS[kind] * 2, 4):
            for statement in event:
                spark.sql(statement.format(t=name, n=rng.randrange(1, 4)))
            print(seed, event)
            check(spark.table(name), None, **rng.choice([{}, {"table": name}, {"path": path}]))
            early = None if {MAPPED, VECTORS} & set(event) else early
            if kind == "delta" and early:
                check(early, None)  # a frame from before the change sees it too


@pytest.mark.parametrize("kind", EVENTS)
def test_random_histories(tmp_path, kind):
    assert finish(start(assert_histories, tmp_path, kind, range(2), environment=QUICK_JAVA)) == 0


def assert_iceberg(folder):
    spark, table = session(folder), "ice.db.t"

    def run(*statements):
        for statement in statements:
            spark.sql(statement.format(t=table, n=1))

    run("CREATE TABLE {t} USING iceberg AS SELECT * FROM rows0")
    frame, version = open_table(spark, Location(table=table), "input")
    run("ALTER TABLE {t} CREATE BRANCH x", INSERT)
    assert (frame.count(), version[:17]) == (60, "iceberg snapshot ")
    check(spark.table(f"{table}.branch_x"), directly=True, table=f"{table}.branch_x")
    run("ALTER TABLE {t} SET TBLPROPERTIES ('write.wap.enabled' = 'true')")
    spark.conf.set("spark.wap.branch", "x")
    assert spark.table(table).count() == 60
    check(spark.table(table), directly=True, table=table)
    spark.conf.unset("spark.wap.branch")
    for change in (SWAP, [INSERT, *EVENTS["iceberg"][-1]], ADD_AGAIN):
        run(*change)
        for source in ({"table": table}, {"path": f"{folder}/ice/db/t"}):
            check(spark.table(table), directly=False, **source)
    # The files agree with the newest columns, but not with those of the snapshot that is read.
    run("REPLACE TABLE {t} USING iceberg PARTITIONED BY (y) AS SELECT * FROM rows0")
    check(spark.table(table).where("y = 1"), directly=None)
    run(*SWAP, "DELETE FROM {t} WHERE y = 0", "ALTER TABLE {t} CREATE TAG swapped", *SWAP)
    check(spark.table(table), directly=True)
    check(spark.read.option("versionAsOf", "swapped").table(table), directly=False)
    run("REPLACE TABLE {t} (school string, y int, s double) USING iceberg")
    for source in ({"table": table}, {"path": f"{folder}/ice/db/t"}):
        with pytest.raises(InputError, match="the input is empty"):
            evallib.evaluate(**source, **SETTINGS)


def assert_delta(folder):
    spark, table = session(folder), f"delta.`{folder}/t`"
    spark.sql(f"CREATE TABLE {table} USING delta PARTITIONED BY (sex) AS SELECT * FROM rows0")
    spark.sql(DELETE.format(t=table, n=1))
    check(early := spark.table(table), directly=True)
    only_for_spark = "viewfs://far/lake/t"
    check(early, directly=False, path=only_for_spark)
    with pytest.raises(InputError, match="leads inside the Delta table"):
        check(early, directly=False, path=f"{only_for_spark}/sex=F")
    spark.sql(VECTORS.format(t=table))
    spark.sql(DELETE.format(t=table, n=2))
    for read in (early.select("s").collect, lambda: evallib.evaluate(early, **SETTINGS)):
        with pytest.raises(Py4JJavaError, match="rowIndexColumn"):  # Delta refuses the old frame
            read()
    check(current := spark.table(table), directly=False)

    def forbid(**options):
        if "versionAsOf" in options:
            raise AnalysisException("Time travel is not supported with row filters")
        return spark.read

    type(spark.read).options = lambda _, **options: forbid(**options)
    frame, version = open_table(spark, Location(path=f"{folder}/t"), "input")
    assert (frame.count(), version) == (current.count(), None)


@pytest.mark.parametrize("steps", [assert_iceberg, assert_delta])
def test_branches_changed_columns_and_far_tables(tmp_path, steps):
    assert finish(start(steps, tmp_path, environment=QUICK_JAVA)) == 0
