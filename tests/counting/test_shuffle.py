import pickle

import numpy as np
import psutil
import pyarrow as pa
from pyspark.sql import functions as F

import evallib
from evallib.engine import shuffle
from evallib.inputs import frames
from evallib.stats.categorical import Categorical
from evallib.stats.keys import Keys
from tests.support import predictions


def test_keys_of_any_width_survive_the_wire():
    rng = np.random.default_rng(0)
    sizes = [1, 2, 20, 256, 257, 3, 70_000, 6, 5000]
    columns = {
        f"k{size}": pa.array(rng.permutation(90_000) % size).cast("string") for size in sizes
    }
    sent = Keys({name: Categorical.of(x) for name, x in columns.items()}, 90_000)
    received = pickle.loads(pickle.dumps(sent))
    assert {name: received[name].text() for name in received.level} == columns


def test_blocks_of_any_size_cross_in_small_pieces():
    sent = [shuffle.Block(at, 7, np.arange(size)) for at, size in enumerate([0, 2048, 900_000])]
    batches = list(shuffle._in_pieces(iter(sent), [0], lambda _: 0))
    assert max(len(x) for batch in batches for x in batch["data"].to_pylist()) <= 16 << 10
    received = shuffle.received(
        iter(pa.Table.from_batches(batches).combine_chunks().to_batches(100))
    )
    for one, other in zip(sent, received, strict=True):
        assert one[:2] == other[:2]
        np.testing.assert_array_equal(one.data, other.data)


def test_each_route_leads_to_its_own_task(spark):
    for tasks in (1, 4, 7):
        routes = spark.createDataFrame(enumerate(shuffle.routes_to(tasks)), "task int, route int")
        dealt = routes.repartition(tasks, "route").select("task", F.spark_partition_id()).collect()
        assert sorted(map(tuple, dealt)) == [(task, task) for task in range(tasks)]


def test_batches_stay_measured_for_the_users_python_and_afterwards(spark):
    key, plain = "spark.sql.execution.arrow.maxBytesPerBatch", spark.range(9).where("id > 1")
    scored = plain.mapInArrow(lambda batches: batches, "id long")
    by_udf = plain.select(F.pandas_udf(lambda ids: ids, "long")("id"))
    for frame, during in [(plain, str(2**31 - 1)), (scored, None), (by_udf, None)]:
        with frames.unmeasured_batches(frame):
            assert spark.sparkContext.getLocalProperty(key) == during
        assert spark.sparkContext.getLocalProperty(key) is None


def test_a_task_keeps_nothing_of_what_it_has_sent():
    scores, process = np.zeros(200_000), psutil.Process()
    before = process.memory_info().rss
    rows = shuffle._in_pieces((shuffle.Block(0, 0, scores) for _ in range(400)), [0], lambda _: 0)
    sent = sum(batch.nbytes for batch in rows)
    assert process.memory_info().rss - before < sent / 4


def test_an_open_result_is_not_taken_for_a_later_run_of_the_same_plan(
    spark, tmp_path, on_executors
):
    on_executors["collect_bytes"], found = 0, []
    for rows in (300, 500):
        predictions(rows).to_parquet(tmp_path / "rows.parquet")
        frame = spark.read.parquet(str(tmp_path)).where("s > 0")
        found.append(evallib.evaluate(frame, label="y", score="s", tuning=on_executors))
    assert [result.arrow("cohort_metrics")["n"][0].as_py() for result in found] == [300, 500]
