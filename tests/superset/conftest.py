import os
import secrets
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from evallib.dashboard import bundle
from tests.cluster.machines import BIN, CHECKOUT, free_port, started, succeed, wait_to_print

# The policy keeps the browser from loading anything from outside, such as Superset's usage pixel.
SETTINGS = """
SECRET_KEY = {secret!r}
TALISMAN_CONFIG = {{
    "content_security_policy": {{"default-src": "'self' 'unsafe-inline' blob: data:"}},
    "force_https": False,
    "session_cookie_secure": False,
}}
"""
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]


@pytest.fixture(scope="module")
def superset(tmp_path_factory):
    """A new Superset, with the dashboard imported over the demo's results."""
    if "EVALLIB_SUPERSET" not in os.environ:
        pytest.skip("`make test-superset` installs Superset and runs this")
    program = Path(os.environ["EVALLIB_SUPERSET"]).absolute()
    home, password, port = tmp_path_factory.mktemp("superset"), secrets.token_hex(), free_port()

    succeed(sys.executable, "-m", "evallib.cli.demo", "lake/predictions", cwd=home)
    dates = ["--date", "2026-02-01..2026-04-26", "--every", 28]
    succeed(BIN / "evallib", "run", CHECKOUT / "conf/demo.yaml", *dates, cwd=home)
    succeed(BIN / "evallib", "dashboard", "lake/evaluation", "--to", "lake/superset", cwd=home)

    (home / "settings.py").write_text(SETTINGS.format(secret=secrets.token_hex()))
    variables = {"SUPERSET_HOME": home, "SUPERSET_CONFIG_PATH": home / "settings.py"}
    admin = ["--firstname", "Admin", "--lastname", "Account", "--email", "admin@example.com"]
    for command in (
        ["db", "upgrade"],
        ["fab", "create-admin", "--username", "admin", "--password", password, *admin],
        ["init"],
        ["import-dashboards", "--username", "admin", "--path", "lake/superset/dashboard.zip"],
    ):
        succeed(program, *command, cwd=home, **variables)
    log = home / "server.log"
    serve = [program, "run", "--host", "127.0.0.1", "--port", port]
    with started(*serve, log=log, **variables) as server:
        wait_to_print("Running on", server, log)

        def load(bundle):
            succeed(
                program, "import-dashboards", "--username", "admin", "--path", bundle, **variables
            )

        yield SimpleNamespace(
            url=f"http://127.0.0.1:{port}/", password=password, home=home, load=load
        )


def address(superset, path):
    slug = bundle.read(path)["dashboards/evallib.yaml"]["slug"]
    return f"{superset.url}superset/dashboard/{slug}/"


@pytest.fixture
def page(superset):
    """The dashboard, as it first opens."""
    from playwright.sync_api import expect, sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        page = browser.new_page(viewport={"width": 1440, "height": 1800})
        page.set_default_timeout(45_000)
        expect.set_options(timeout=45_000)
        page.route(lambda url: not url.startswith(superset.url), lambda route: route.abort())
        page.goto(f"{superset.url}login/")
        page.fill("#username", "admin")
        page.fill("#password", superset.password)
        page.keyboard.press("Enter")
        page.wait_for_url("**/welcome/**")
        page.goto(address(superset, superset.home / "lake/superset/dashboard.zip"))
        yield page
