"""s3a://, against an S3-compatible server on loopback."""

import os
import signal
import sys
from types import SimpleNamespace

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import write_deltalake
from pyarrow import fs

from evallib.lake import open_lake
from evallib.lake.folder import Folder
from tests.lake.support import (
    DAYS,
    JOINED,
    ask,
    command,
    dated_predictions,
    finish,
    free_port,
    polling,
    publish,
    publish_killed,
    race,
    scheduled,
    serving,
    start,
)

pytestmark = pytest.mark.slow

KEYS = {"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test", "AWS_REGION": "us-east-1"}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    port = free_port()
    endpoint = f"http://127.0.0.1:{port}"
    server = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", port]
    with (
        serving(server, port, tmp_path_factory.mktemp("store")),
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        files = fs.S3FileSystem(
            access_key="test",
            secret_key="test",
            region="us-east-1",
            endpoint_override=endpoint,
            allow_bucket_creation=True,
        )
        files.create_dir("lake")
        variables = KEYS | {"AWS_ENDPOINT_URL": endpoint, "AWS_EC2_METADATA_DISABLED": "true"}
        yield SimpleNamespace(files=files, endpoint=endpoint, variables=variables)


@pytest.fixture
def s3(store, monkeypatch):
    for name, value in store.variables.items():
        monkeypatch.setenv(name, value)
    return store


def runs_by_date(store, folder):
    rows = pq.read_table(f"{folder}/cohort_metrics", filesystem=store.files).to_pandas()
    sizes = rows.groupby(["as_of_date", "run_id"], observed=True).size()
    return [(str(day), n) for (day, _), n in sizes.items()]


def test_overlapping_runs_take_turns_under_a_polling_reader(s3, tmp_path):
    config = scheduled(tmp_path, output={"path": "s3a://lake/turns"})
    publish(config, DAYS[0])
    joined = ask("s3a://lake/turns", JOINED)[0]["n"]
    with polling(lambda: ask("s3://lake/turns", JOINED), pause=1) as seen:
        runs = [(config, DAYS[1]), (config, DAYS[1]), (config, DAYS[2])]
        assert race(*runs, environment=s3.variables) == [0, 0, 0]
    assert {tuple((row["same"], row["n"]) for row in rows) for rows in seen} == {((True, joined),)}
    assert runs_by_date(s3, "lake/turns") == [(str(day), 13) for day in DAYS[:3]]
    assert all(map(open_lake("s3a://lake/turns").complete_run, DAYS[:3]))


def test_a_killed_runs_ticket_lapses_and_its_staging_goes(s3, tmp_path):
    config = scheduled(tmp_path, output={"path": "s3a://lake/killed"})
    publish(config, DAYS[0])
    killed = start(
        publish_killed, [(Folder, "replace")], 2, config, DAYS[0], environment=s3.variables
    )
    assert finish(killed) == -signal.SIGKILL
    staging = fs.FileSelector("lake/killed/_staging")
    assert {info.extension for info in s3.files.get_file_info(staging)} == {"staged", "ticket"}
    assert runs_by_date(s3, "lake/killed") == [(str(DAYS[0]), 13)]
    assert ask("s3a://lake/killed", "FROM metric_history") == []
    run_id = publish(config, DAYS[0], "tuning.lease_seconds=2")
    assert open_lake("s3a://lake/killed").complete_run(DAYS[0])["run_id"] == run_id
    assert s3.files.get_file_info(staging) == []


def test_a_missing_bucket_is_an_error(s3, tmp_path):
    config = scheduled(tmp_path, output={"path": "s3a://absent/out"})
    assert finish(start(publish, config, DAYS[0], environment=s3.variables)) == 1


def test_sparks_own_settings_serve_the_input_the_output_and_sql(store, tmp_path):
    settings = {
        "bucket.lake.endpoint": store.endpoint,
        "endpoint": store.endpoint,
        "endpoint.region": "us-east-1",
        "path.style.access": "true",
        "access.key": "test",
        "secret.key": "test",
    }
    lines = [f"spark.hadoop.fs.s3a.{key}  {value}\n" for key, value in settings.items()]
    (tmp_path / "spark-defaults.conf").write_text("".join(lines))
    environment = {"SPARK_CONF_DIR": str(tmp_path)}
    assert "AWS_ENDPOINT_URL" not in os.environ
    rows = pa.Table.from_pandas(dated_predictions())
    pq.write_table(rows, "lake/predictions/0.parquet", filesystem=store.files)
    source = {"path": "s3a://lake/predictions", "date_column": "day", "where": "sex = 'F'"}
    config = scheduled(tmp_path, input=source, output={"path": "s3a://lake/d", "format": "delta"})

    ran = command("run", config, "--date", DAYS[0], cwd=tmp_path, environment=environment)
    assert ran.returncode == 0, ran.stderr
    assert f"confidential: s3a://lake/d/internal/{DAYS[0]}.html" in ran.stdout
    query = ("SELECT max(n) AS n FROM latest_metrics", "--format", "csv")
    asked = command("sql", "s3a://lake/d", *query, cwd=tmp_path, environment=environment)
    frame = rows.to_pandas()
    assert asked.stdout == f"n\n{((frame.sex == 'F') & (frame.day == DAYS[0])).sum()}\n", asked


def test_aws_variables_serve_a_delta_input(s3, tmp_path):
    options = s3.variables | {"AWS_ALLOW_HTTP": "true"}
    write_deltalake("s3://lake/source", dated_predictions(), storage_options=options)
    config = scheduled(tmp_path, input={"path": "s3://lake/source", "date_column": "day"})
    ran = command("run", config, "--date", DAYS[0], cwd=tmp_path)
    assert ran.returncode == 0, ran.stderr
    assert ask(tmp_path / "output", "SELECT rows_read, input_version FROM runs") == [
        {"rows_read": 400, "input_version": "delta version 0"}
    ]
