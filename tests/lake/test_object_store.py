"""s3a://, against an S3-compatible server on loopback."""

import os
import signal
import sys
import threading
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import write_deltalake
from pyarrow import fs
from pyiceberg.catalog.memory import InMemoryCatalog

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


@pytest.fixture
def gateway(s3):
    """The store as a role sees it that may touch only `lake/team/`. It notes each upload."""
    uploads = {}

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def forward(self):
            address = urlsplit(self.path)
            listed = parse_qs(address.query).get("prefix", [""])[0]
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            while self.headers["Transfer-Encoding"]:  # passed on in its chunks
                body += (size := self.rfile.readline()) + self.rfile.read(int(size, 16) + 2)
                if not int(size, 16):
                    break
            if not f"{address.path.rstrip('/')}/{listed}".startswith("/lake/team/"):
                return self.send_error(403)
            store = HTTPConnection(urlsplit(s3.variables["AWS_ENDPOINT_URL"]).netloc)
            store.request(
                self.command,
                self.path,
                body,
                {k: x for k, x in self.headers.items() if k != "Expect"},
            )
            answer = store.getresponse()
            if self.command == "PUT" and not address.path.endswith("/"):
                uploads[address.path] = self.headers.get(
                    "x-amz-server-side-encryption-aws-kms-key-id"
                )
            self.send_response_only(answer.status)
            for header in answer.getheaders():
                self.send_header(*header)
            self.end_headers()
            return self.wfile.write(answer.read())

        do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = forward

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield SimpleNamespace(endpoint=f"http://127.0.0.1:{server.server_port}", uploads=uploads)
        server.shutdown()


def with_defaults(folder, endpoint, **more):
    settings = {"endpoint": endpoint, "path.style.access": "true"} | more
    lines = [f"spark.hadoop.fs.s3a.{key}  {value}\n" for key, value in settings.items()]
    (folder / "spark-defaults.conf").write_text("".join(lines))
    return {"cwd": folder, "environment": {"SPARK_CONF_DIR": str(folder)}}


def test_a_role_that_is_limited_to_a_prefix_can_write(s3, gateway, tmp_path):
    config = scheduled(tmp_path, output={"path": "s3a://lake/team/plain"})
    limited = s3.variables | {"AWS_ENDPOINT_URL": gateway.endpoint}
    assert finish(start(publish, config, DAYS[0], environment=limited)) == 0
    assert f"/lake/team/plain/internal/{DAYS[0]}.html" in gateway.uploads
    assert runs_by_date(s3, "lake/team/plain") == [(str(DAYS[0]), 13)]


def test_everything_is_written_under_the_users_key(s3, gateway, tmp_path):
    config = scheduled(tmp_path, output={"path": "s3a://lake/team/keyed"})
    keyed = {
        "encryption.algorithm": "SSE-KMS",
        "encryption.key": "ours",
        "multiobjectdelete.enable": "false",
    }
    place = with_defaults(tmp_path, gateway.endpoint, **keyed)
    ran = command("run", config, "--date", DAYS[0], **place)
    assert ran.returncode == 0, ran.stderr
    assert runs_by_date(s3, "lake/team/keyed") == [(str(DAYS[0]), 13)]
    refused = command("report", "s3a://lake/team/keyed", "--internal", "--each", "school", **place)
    assert refused.returncode == 2
    assert "fs.s3a.encryption.algorithm" in refused.stderr
    assert set(gateway.uploads.values()) == {"ours"}


def test_a_role_with_keys_of_its_own_is_left_to_spark(s3, tmp_path):
    settings = {
        "assumed.role.arn": "arn:aws:iam::123456789012:role/r",
        "access.key": "k",
        "secret.key": "s",
    }
    refused = command(
        "sql", "s3a://lake/any", "SELECT 1", **with_defaults(tmp_path, s3.endpoint, **settings)
    )
    assert refused.returncode == 2
    assert "fs.s3a.assumed.role.arn together with fs.s3a.access.key" in refused.stderr


def test_an_iceberg_output_is_read_with_sparks_settings(store, tmp_path):
    publish(scheduled(tmp_path), DAYS[0])
    keys = {"s3.access-key-id": "test", "s3.secret-access-key": "test", "s3.region": "us-east-1"}
    catalog = InMemoryCatalog(
        "made", warehouse="s3://lake", **keys, **{"s3.endpoint": store.endpoint}
    )
    catalog.create_namespace("ice")
    for table in ("cohort_metrics", "runs"):
        rows = open_lake(str(tmp_path / "output")).whole(table)
        catalog.create_table(f"ice.{table}", rows.schema, f"s3://lake/ice/{table}").append(rows)
    settings = {"endpoint.region": "us-east-1", "access.key": "test", "secret.key": "test"}
    place = with_defaults(tmp_path, store.endpoint, **settings)
    asked = command(
        "sql", "s3a://lake/ice", "SELECT max(n) n FROM latest_metrics", "--format", "csv", **place
    )
    assert asked.stdout == "n\n400\n", asked.stderr
