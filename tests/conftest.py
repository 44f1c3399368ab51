import os
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import evallib
from evallib.counting.entries import Entries
from evallib.counting.exchange import Exchange, Outputs
from evallib.counting.routing import receive, send
from evallib.inputs import feed
from evallib.inputs.ledger import Ledger
from evallib.spark import get_session
from tests.support import write_parquet


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    settings = {
        "spark.master": "local[2]",
        "spark.driver.memory": "2g",
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
    }
    return get_session(lambda: settings)


@pytest.fixture
def on_executors(monkeypatch):
    """Make even a tiny input go through Spark's tasks and shuffle."""
    monkeypatch.setattr(feed, "SAMPLE_ROWS", 4)
    monkeypatch.setattr(feed, "DRIVER_ROWS", 0)


@pytest.fixture(params=["driver", "executors"])
def either_way(request):
    if request.param == "executors":
        request.getfixturevalue("on_executors")


@pytest.fixture(scope="session")
def published():
    if "EVALLIB_PUBLISHED_DATA" not in os.environ:
        pytest.skip("EVALLIB_PUBLISHED_DATA is not set")
    return Path(os.environ["EVALLIB_PUBLISHED_DATA"])


@pytest.fixture
def evaluate(spark, tmp_path_factory):
    """`evallib.evaluate` on a pandas frame saved as Parquet; by default `y` against `s`."""

    def run(frame, files=1, **settings):
        path = write_parquet(frame, tmp_path_factory.mktemp("input"), files)
        if not settings.keys() & {"models", "prediction"}:
            settings = {"score": "s", "threshold": 0.4} | settings
        return evallib.evaluate(path, **({"label": "y"} | settings))

    return run


@pytest.fixture
def scatter(monkeypatch):
    """Deal the rows at random to several tasks and buckets, as Spark would, but in-process."""

    def deal(tasks, buckets=5, seed=0):
        def run(exchange, plan):
            table = pa.concat_tables(exchange.feed.sample)
            hands = np.array_split(np.random.default_rng(seed).permutation(len(table)), tasks)
            ledger = Ledger()
            parcels = [
                parcel._replace(entries=Entries.from_bytes(parcel.entries.to_bytes()))
                for hand in hands
                for rows in exchange.decoder.chunks([table.take(hand)], ledger)
                for parcel in send(plan, rows, buckets)
            ]
            parcels.sort(key=lambda parcel: parcel[:2])
            return Outputs.of(ledger, receive(plan, parcels))

        monkeypatch.setattr(Exchange, "_on_driver", run)

    return deal
