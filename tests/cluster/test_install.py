import shutil
import sys
import tarfile

import pytest

from tests.cluster.machines import JOB, SPARK_HOME, cells, run, succeed
from tests.support import write_config

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def elsewhere(tmp_path_factory):
    folder = tmp_path_factory.mktemp("elsewhere")
    succeed(sys.executable, "-m", "venv", folder)
    return folder / "bin"


def test_the_archive_holds_no_spark(dist):
    with tarfile.open(dist / "evallib.tar.gz") as archive:
        packages = {name.split("/")[1] for name in archive.getnames() if "/" in name}
    assert packages >= {"evallib", "numpy", "pandas", "pyarrow", "pydantic"}
    assert not [name for name in packages if "spark" in name or "py4j" in name]


def test_the_archive_names_the_python_that_it_needs(dist, tmp_path):
    done = run(dist / "environment/python", "-V", PATH=tmp_path)
    assert done.returncode == 1
    assert f"needs python3.{sys.version_info.minor}," in done.stderr


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_installed_copy_runs_the_job(origin, elsewhere, sources, dist, large, tmp_path):
    pip = [elsewhere / "python", "-m", "pip"]
    succeed(*pip, "uninstall", "--yes", "evallib", cwd=tmp_path)
    package = next(dist.glob("*.whl")) if origin == "wheel" else f"git+{sources.as_uri()}"
    pins = sources / "conf/constraints.txt"
    succeed(*pip, "install", "--no-compile", "--constraint", pins, package, cwd=tmp_path)
    assert "spark" not in succeed(*pip, "list", cwd=tmp_path).stdout

    config = write_config(tmp_path, input=large.source)
    if origin == "wheel":
        succeed(elsewhere / "evallib", "run", config, cwd=tmp_path, PATH=elsewhere)  # without Java
        assert cells(tmp_path / "output") == large.cells
        shutil.rmtree(tmp_path / "output")
        submit = [SPARK_HOME / "bin/spark-submit", JOB, config]
        succeed(*submit, cwd=tmp_path, SPARK_HOME=SPARK_HOME, PYSPARK_PYTHON=elsewhere / "python")
    else:
        spark = ":".join(map(str, SPARK_HOME.glob("python/lib/*.zip")))
        command = [elsewhere / "evallib", "run", config, "--set", "engine=spark"]
        succeed(*command, cwd=tmp_path, SPARK_HOME=SPARK_HOME, PYTHONPATH=spark)
    assert cells(tmp_path / "output") == large.cells


@pytest.mark.parametrize("command", ["run", "check"])
def test_without_pyspark_there_is_one_message(command, dist, bare, large, tmp_path):
    config = write_config(tmp_path, input=large.source, engine="spark")
    done = run(dist / "environment/python", "-m", "evallib", command, config, cwd=tmp_path, **bare)
    assert done.returncode == 1
    (message,) = done.stderr.splitlines()
    assert message.startswith("evallib: PySpark is not installed.")
