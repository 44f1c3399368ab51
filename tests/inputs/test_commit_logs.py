"""Files that their writer never committed, or has since replaced, are no rows."""

import json
import shutil

import pytest

from evallib.errors import InputError
from evallib.inputs.files import list_files
from tests.inputs.reading import read
from tests.support import predictions, write_parquet


@pytest.mark.parametrize("kind", ["parquet", "json"])
def test_a_streaming_sink(spark, tmp_path, kind):
    source, sink = (
        write_parquet(predictions(60), tmp_path / "in", files=3),
        tmp_path / "all" / "a b",
    )
    stream = spark.readStream.schema(spark.read.parquet(source).schema)
    writer = stream.option("maxFilesPerTrigger", 1).parquet(source).writeStream.partitionBy("sex")
    spark.conf.set("spark.sql.streaming.fileSink.log.compactInterval", "2")
    query = writer.trigger(availableNow=True).start(
        str(sink), kind, checkpointLocation=str(tmp_path / "c")
    )
    query.awaitTermination()
    spark.conf.unset("spark.sql.streaming.fileSink.log.compactInterval")
    assert (sink / "_spark_metadata" / "1.compact").exists()
    for file in list(sink.glob("*/part-*")):  # as a retried batch leaves them
        shutil.copy(file, file.with_name(f"part-9{file.name[6:]}"))
    women = (predictions(60)["sex"] == "F").sum()
    assert spark.read.load(str(sink), kind).count() == 60
    for path, rows in [
        (sink, 60),
        (sink.parent, 60),
        (sink / "sex=F", women),
        (sink / "*" / "p*", 60),
    ]:
        assert read(spark, path)[1].read == rows


def test_databricks_marks(tmp_path):
    def part(write, task=0):
        return f"part-0000{task}-tid-{write}-7c1e-1-c000.csv"

    for name in (part(1), part(2), part(3), part(3, 1), part(4), "mine.csv"):
        (tmp_path / name).write_text("y,s\n")
    for write in (2, 3, 4):  # the marks of 1 have been vacuumed, and 4 has failed
        (tmp_path / f"_started_{write}").touch()
    (tmp_path / "_committed_2").write_text(json.dumps({"added": [part(2)], "removed": []}))
    (tmp_path / "_committed_3").write_text(json.dumps({"added": [part(3)], "removed": [part(2)]}))
    listed = [file.path.rpartition("/")[2] for file in list_files(str(tmp_path), "input.path")[1]]
    assert listed == ["mine.csv", part(1), part(3)]
    (tmp_path / "_committed_3").write_text("{")
    with pytest.raises(InputError, match="log of its committed files that cannot be read"):
        list_files(str(tmp_path), "input.path")


@pytest.mark.parametrize("mark", [".hoodie/a", "_delta_log/0.json", "metadata/v1.metadata.json"])
def test_the_files_of_a_table_are_never_read_as_plain_ones(tmp_path, mark):
    write_parquet(predictions(10), tmp_path / "t" / "day=1")
    (tmp_path / "t" / mark).parent.mkdir()
    (tmp_path / "t" / mark).write_text("{}")
    for path in ("", "*", "*/*/*.parquet", "t/day=1", *(["t"] if "hoodie" in mark else [])):
        with pytest.raises(InputError, match=r"inside the \w+ table .*/t, whose files"):
            read(None, tmp_path / path)
    write_parquet(predictions(7), tmp_path / "plain")
    assert read(None, tmp_path / "p*")[1].read == 7
