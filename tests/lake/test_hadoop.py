"""Parquet on a real one-node HDFS, through Spark's own client."""

import os
from pathlib import Path

import pytest

from evallib import pipeline
from evallib.engine.session import get_session
from evallib.engine.settings import package_for
from evallib.errors import ConfigError
from evallib.inputs.config_file import load_config
from evallib.lake.folder import Folder
from tests.lake.support import DAYS, QUICK_JAVA, finish, scheduled, start


def with_minicluster():
    """Its classes must share a class loader with Hadoop's, so only a second start can use them."""
    package = package_for("s3a").replace("hadoop-aws", "hadoop-client-minicluster")
    cache = Path.home() / ".cache" / "evallib"
    jar = cache / "jars" / f"{'-'.join(package.replace(':', '_', 1).split(':'))}.jar"
    settings = {"spark.jars.packages": package, "spark.jars.ivy": str(cache)}
    return get_session(lambda: settings | {"spark.driver.extraClassPath": str(jar)})


def assert_published_on_hdfs(folder):
    os.chdir(folder)
    spark = with_minicluster()
    hadoop = spark._jvm.org.apache.hadoop
    options = hadoop.conf.Configuration()
    options.set("hdfs.minidfs.basedir", str(folder / "hdfs"))
    cluster = getattr(hadoop.hdfs, "MiniDFSCluster$Builder")(options).build()
    try:
        output = f"hdfs://127.0.0.1:{cluster.getNameNodePort()}/lake/out put"
        config = load_config(scheduled(folder, output={"path": output}), [])
        lake = pipeline.open_output(config, engine := pipeline.engine_for(config))
        runs = [pipeline.run_job(engine, config, lake, day) for day in (DAYS[0], DAYS[1], DAYS[1])]
        ids = [run.evidence.layout.run_id for run in runs]
        plain = spark.read.parquet(f"{output}/cohort_metrics").groupBy("as_of_date", "run_id")
        assert sorted(plain.count().collect()) == [(DAYS[0], ids[0], 13), (DAYS[1], ids[2], 13)]
        assert lake.complete_run(DAYS[1])["run_id"] == ids[2]
        assert "cohort_changes" in lake.tables()
        assert "<html" in spark.read.text(runs[-1].reports["internal"], wholetext=True).first()[0]
        assert lake.folder.list("_staging") == []

        # Only Spark can reach this scheme: it takes a report, but no table in Parquet.
        other = "other://place/web"
        spark.conf.set("fs.other.impl", "org.apache.hadoop.fs.viewfs.ViewFileSystemOverloadScheme")
        spark.conf.set("fs.viewfs.mounttable.place.link./web", output.replace("out put", "web"))
        pages = [Folder(other).write_file("a.html", text) for text in (b"one", b"two")]
        assert spark.read.text(pages[0]).collect() == [("two",)]
        elsewhere = load_config(scheduled(folder, output=other), [])
        with pytest.raises(ConfigError, match="cannot be replaced in one step"):
            pipeline.open_output(elsewhere, engine)
    finally:
        cluster.shutdown()
        spark.stop()


@pytest.mark.slow
def test_a_rerun_on_hdfs_replaces_its_date(tmp_path):
    assert finish(start(with_minicluster, environment=QUICK_JAVA)) == 0
    assert finish(start(assert_published_on_hdfs, tmp_path, environment=QUICK_JAVA)) == 0
