import os
from pathlib import Path

import pytest

from evallib.inputs import feed
from evallib.spark import get_session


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
