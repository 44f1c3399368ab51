import os
import pickle
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest

import evallib
from evallib.counting.scanner import Scanner, map_blocks, reduce_blocks
from evallib.engine.session import get_session
from evallib.engine.shuffle import Outputs
from evallib.inputs.decoder import Decoder
from evallib.privacy import noise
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
def tuning():
    """The config's `tuning`. Other fixtures add to it, and `evaluate` passes it on."""
    return {}


@pytest.fixture
def on_executors(tuning):
    """A tuning that sends even a tiny input through Spark's tasks and shuffle."""
    tuning.update(sample_rows=4, driver_rows=0, local_work=0)
    return tuning


@pytest.fixture
def on_threads(tuning):
    """The same for this machine's threads."""
    tuning.update(sample_rows=4, driver_rows=0)
    return tuning


@pytest.fixture(params=["driver", "threads", "executors"])
def either_way(request):
    return request.getfixturevalue("tuning" if request.param == "driver" else f"on_{request.param}")


@pytest.fixture(params=["driver", "executors"])
def either_size(request):
    """For a test that mostly needs Spark, where threads would only repeat the executors."""
    return request.getfixturevalue("tuning" if request.param == "driver" else "on_executors")


@pytest.fixture(scope="session")
def published():
    if "EVALLIB_PUBLISHED_DATA" not in os.environ:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("EVALLIB_PUBLISHED_DATA is not set")
    return Path(os.environ["EVALLIB_PUBLISHED_DATA"])


@pytest.fixture
def evaluate(spark, tmp_path_factory, tuning):
    """`evallib.evaluate` on a pandas frame saved as Parquet; by default `y` against `s`."""

    def run(frame, files=1, **settings):
        path = write_parquet(frame, tmp_path_factory.mktemp("input"), files)
        if not settings.keys() & {"models", "prediction", "classes"}:
            settings = {"score": "s", "threshold": 0.4} | settings
        return evallib.evaluate(path, **({"label": "y", "tuning": tuning} | settings))

    return run


@pytest.fixture
def scatter(monkeypatch):
    """Deal the rows at random to several tasks and buckets, as Spark would, but in-process."""

    def deal(tasks, buckets=5, seed=0):
        def run(scanner, plan):
            table, decoder = pa.concat_tables(scanner.source.sample), Decoder(scanner.config)
            hands = np.array_split(np.random.default_rng(seed).permutation(len(table)), tasks)
            blocks = [
                pickle.loads(pickle.dumps(block))
                for hand in hands
                for block in map_blocks(plan, decoder, [table.take(hand)], buckets)
            ]
            blocks.sort(key=lambda block: block[:2])
            return Outputs.of(reduce_blocks(plan, blocks, scanner.config.tuning))

        monkeypatch.setattr(Scanner, "_on_driver", run)

    return deal


@pytest.fixture
def seeded_noise(monkeypatch):
    """A release's own sampler, on bytes that repeat."""
    monkeypatch.setattr(
        noise, "secrets", SimpleNamespace(token_bytes=np.random.default_rng(0).bytes)
    )
