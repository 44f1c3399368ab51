"""Putting a report's content, styles and scripts into one HTML file."""

from collections.abc import Mapping
from functools import cache
from html import escape
from importlib.metadata import distribution
from importlib.resources import files
from pathlib import Path

import jinja2

from evallib.report.content import Content
from evallib.report.past import Past
from evallib.report.scope import Scope
from evallib.report.wording import spoken
from evallib.tables import formats

_FORMATS = ("people", "rate", "points", "signed", "number")
_SCRIPTS = ("data", "drawing", "threshold", "plots", "table", "explorer", "trend", "page")


def render(past: Past, owner: Mapping[str, str]) -> str:
    """The report of the run that `past` leads up to, for everyone or for one owner."""
    content = Content(Scope(past.run, owner), past)
    return _template().render(report=content, say=content.say, config=content.config)


def framed(page: str) -> str:
    """For a notebook: without allow-same-origin, neither page can reach into the other."""
    return (
        '<iframe sandbox="allow-scripts allow-downloads" title="evallib report" '
        f'style="width:100%;height:820px;border:1px solid #d9dee5" srcdoc="{escape(page)}">'
        "</iframe>"
    )


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        optimized=False,  # each template is compiled for a single use
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    environment.filters |= {name: getattr(formats, name) for name in _FORMATS} | {"spoken": spoken}
    # Found through the package's metadata, since importing plotly would cost more than the page.
    library = distribution("plotly").locate_file("plotly/package_data/plotly.min.js")
    environment.globals |= {
        "chart_library": Path(str(library)).read_text("utf-8"),
        "scripts": "\n".join(_asset(f"{name}.js") for name in _SCRIPTS),
        "styles": "\n".join(_asset(f"{x}.css") for x in ("page", "parts", "print")),
    }
    return environment.get_template("page.html")


def _asset(name: str) -> str:
    return files(__package__).joinpath("assets").joinpath(name).read_text("utf-8")
