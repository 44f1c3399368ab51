"""`--preview`, and `notify` against a server on loopback."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pandas as pd
import pytest

from evallib.cli import main
from tests.report.pages import text
from tests.support import write_config, write_parquet
from tests.tables.test_drift import sliding

SECRET = "hunter2token"
GATE = {"metric": "recall", "level": "school", "min": 0.7}


@pytest.fixture
def job(spark, tmp_path, capsys):
    source = {
        "path": write_parquet(
            sliding(5, 2).eval("s = s - 0.2 * (school == 's0') * (at > 2)"), tmp_path / "input"
        ),
        "date_column": "day",
    }

    def run(dates, *options, **settings):
        config = write_config(tmp_path, input=source, cohorts=["school"], **settings)
        code = main(["run", config, "--date", dates, *options])
        return code, "".join(capsys.readouterr())

    return run


@pytest.fixture
def inbox(monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.messages.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(server.answer)
            self.end_headers()

        def log_message(self, *_):
            pass

    server = HTTPServer(("127.0.0.1", 0), Handler)
    server.messages, server.answer = [], 200
    threading.Thread(target=server.serve_forever, daemon=True).start()
    monkeypatch.setenv("ALERTS", f"json://user:{SECRET}@127.0.0.1:{server.server_port}/{SECRET}")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    yield server
    server.shutdown()


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_a_preview_reads_the_history_and_leaves_no_trace(job, tmp_path, inbox):
    job("2026-03-01", "--preview", "--to", str(tmp_path / "first.html"))
    assert not (tmp_path / "output").exists()
    job("2026-03-01..2026-03-04")
    before = contents(tmp_path / "output")
    settings = {"gates": [GATE], "notify": "ALERTS", "privacy": {"release": True}}
    code, said = job("2026-03-04", "--preview", "--set", "input.window_days=2", **settings)
    assert (code, contents(tmp_path / "output"), inbox.messages) == (3, before, [])
    assert "window 2026-03-03 to 2026-03-04" in said
    assert "Changes since the last earlier run" in said
    page = Path(re.search(r"confidential: (.+)", said)[1])
    assert "Confidential" in text(page.read_text("utf-8"))
    assert page.parent.stat().st_mode & 0o077 == 0
    assert job("2026-03-01..2026-03-04", "--preview")[0] == 2


def test_a_failed_gate_and_new_drift_are_told_once_without_figures(job, tmp_path, inbox):
    settings = {"gates": [GATE], "notify": ["${ALERTS}"]}
    assert job("2026-03-01..2026-03-02", **settings)[0] == 0
    assert inbox.messages == []
    job("2026-03-03")
    code, said = job("2026-03-04", **settings)
    [message] = inbox.messages
    assert (code, message["title"]) == (3, "evallib: screen")
    assert (
        "gate failed for m, recall at level school: at least 0.7. By school=s0."
        in message["message"]
    )
    assert "drift for m in school=s0, recall worse since 2026-03-04." in message["message"]
    assert not re.search(r"\d", re.sub(r"2026-03-0\d|s0|0\.7", "", message["message"]))
    job("2026-03-04..2026-03-05", notify="ALERTS")
    assert len(inbox.messages) == 1
    stored = b"".join(filter(None, contents(tmp_path / "output").values()))
    runs = str(pd.read_parquet(tmp_path / "output" / "runs").to_dict())
    assert SECRET not in said + runs + stored.decode("latin1")


@pytest.mark.parametrize("dates", ["2026-04-01", "2026-03-05..2026-03-06"])
def test_a_broken_run_is_told_without_its_error(job, inbox, dates):
    assert job(dates, notify="ALERTS")[0] == 2
    assert [x["message"] for x in inbox.messages] == [
        f"{dates[-10:]}: the run broke on its config or input. See its log."
    ]


def test_a_failed_delivery_loses_nothing(job, tmp_path, inbox, caplog):
    inbox.answer = 500
    caplog.set_level("DEBUG", "apprise")
    code, said = job("2026-03-05", gates=[GATE], notify="ALERTS")
    assert (code, len(inbox.messages)) == (3, 1)
    assert "the message to ALERTS was not delivered" in said
    assert SECRET not in said + caplog.text
    assert (tmp_path / "output/internal/2026-03-05.html").exists()


@pytest.mark.parametrize(
    ("notify", "message"),
    [
        (f"json://127.0.0.1/{SECRET}", "name the environment variables"),
        ("UNSET", "UNSET is not set"),
        ("NONSENSE", "no Apprise address"),
    ],
)
def test_a_bad_address_is_refused_before_the_run_and_is_not_printed(
    job, tmp_path, monkeypatch, notify, message
):
    monkeypatch.setenv("NONSENSE", f"nosuch://{SECRET}")
    code, said = job("2026-03-01", notify=notify)
    assert (code, message in said, SECRET in said) == (2, True, False)
    assert not (tmp_path / "output").exists()
