"""The oldest versions that evallib declares are the ones that `make test-spark35` runs on."""

from importlib.metadata import requires
from pathlib import Path

from packaging.requirements import Requirement
from packaging.version import Version

PINS = (Path(__file__).parents[1] / "conf/constraints-spark35.txt").read_text().splitlines()
NEEDED = {x.name: x for x in map(Requirement, requires("evallib")) if "extra" not in str(x.marker)}


def test_each_floor_is_pinned():
    pinned = dict(line.split("==") for line in PINS if not line.startswith("#"))
    floors = {name: Version(y.version) for name, x in NEEDED.items() for y in x.specifier}
    assert floors == {name: Version(pinned[name]) for name in floors}
    assert (floors["numpy"].major, floors["pandas"].major) == (1, 1)


def test_what_a_bare_python_lacks_is_declared():
    assert NEEDED["tzdata"].marker is None
    assert NEEDED["setuptools"].marker.evaluate({"python_version": "3.12"})
