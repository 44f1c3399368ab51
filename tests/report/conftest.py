import os
import shutil
from pathlib import Path

import pytest

from evallib import cli
from evallib.cli import demo
from tests.support import write_parquet

_QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]


@pytest.fixture(scope="session")
def demo_output(spark, tmp_path_factory):
    """The demo's last two runs."""
    folder = tmp_path_factory.mktemp("demo")
    source = write_parquet(demo.screen().to_pandas(), folder / "input")
    config = Path(__file__).parents[2] / "conf" / "demo.yaml"
    places = ["--set", f"input.path={source}", "--set", f"output.path={folder / 'output'}"]
    for day in ("2026-03-29", "2026-04-26"):
        assert cli.main(
            ["run", str(config), *places, "--set", "privacy.release=true", "--date", day]
        ) in (0, 3)
    return folder / "output"


@pytest.fixture(scope="session")
def demo_report(demo_output):
    return (demo_output / "internal" / "2026-04-26.html").read_text("utf-8")


@pytest.fixture
def released(evaluate, tmp_path_factory):
    """`evaluate`, with a release into an output of its own."""

    def run(frame, privacy=(), **settings):
        output = tmp_path_factory.mktemp("output")
        return evaluate(
            frame, **{"output": output, "privacy": {"release": True, **dict(privacy)}} | settings
        )

    return run


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium and not os.environ.get("CI"):
        pytest.skip("no Chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=_QUIET)
        yield browser
        browser.close()


@pytest.fixture
def visit(browser, tmp_path):
    """Open a report offline. The test fails on any console error, dialog or request."""
    context, trouble = browser.new_context(offline=True), []
    context.set_default_timeout(120_000)

    def open_page(report, width=1280):
        file = tmp_path / "report.html"
        file.write_text(report, encoding="utf-8")
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 800})
        page.on("console", lambda x: x.type == "error" and trouble.append(x.text))
        page.on("pageerror", lambda error: trouble.append(error.stack))
        page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda x: x.url != file.as_uri() and trouble.append(x.url))
        page.goto(file.as_uri())
        if "<iframe" not in report:
            page.wait_for_selector("html[data-ready]", timeout=60_000)
        return page

    yield open_page
    context.close()
    assert not trouble
