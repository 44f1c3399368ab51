import fcntl
import os
import shutil
import sys
from types import SimpleNamespace

import pytest

from evallib.config import Tuning
from tests.cluster.machines import CHECKOUT, SPARK_HOME, run, succeed, true_cells
from tests.support import predictions, write_parquet


def _input(folder, rows):
    frame = predictions(rows)
    return SimpleNamespace(
        frame=frame, source={"path": write_parquet(frame, folder, 4)}, cells=true_cells(frame)
    )


@pytest.fixture(scope="session")
def large(tmp_path_factory):
    """Too many rows to be counted on the driver."""
    return _input(tmp_path_factory.mktemp("large"), Tuning().driver_rows + 50_000)


@pytest.fixture(scope="session")
def bare(tmp_path_factory):
    """The environment of a machine that has Spark, and a Python without any package."""
    folder = tmp_path_factory.mktemp("bare")
    succeed(sys.executable, "-m", "venv", "--without-pip", folder)
    variables = {"PATH": f"{folder}/bin:{os.environ['PATH']}", "SPARK_HOME": SPARK_HOME}
    for package in ("evallib", "numpy"):
        assert run("python3", "-c", f"import {package}", cwd=folder, **variables).returncode
    return variables


@pytest.fixture(scope="session")
def sources(tmp_path_factory):
    """What a build needs, as a git repository apart from the checkout."""
    folder = tmp_path_factory.mktemp("sources")
    for name in ("pyproject.toml", "README.md", "Makefile"):
        shutil.copy(CHECKOUT / name, folder)
    for name in ("evallib", "conf"):
        shutil.copytree(CHECKOUT / name, folder / name, ignore=shutil.ignore_patterns("*.pyc"))
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Sources"]):
        succeed(*git, *command)
    return folder


@pytest.fixture(scope="session")
def dist(sources, tmp_path_factory, worker_id):
    """Built once for all of pytest's workers."""
    own = tmp_path_factory.getbasetemp()
    folder = (own if worker_id == "master" else own.parent) / "dist"
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            succeed("make", "dist", f"PYTHON={sys.executable}", cwd=sources)
            (sources / "dist").rename(folder)
    return folder
