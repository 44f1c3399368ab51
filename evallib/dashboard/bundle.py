"""Superset's bundles: reading one, giving it the ids of one evaluation, and writing it.

An import replaces a dashboard that has the same id, but silently keeps a database, dataset or chart
that has. So the dashboard's id follows the evaluation, and every other id follows its content too.
"""

import json
import uuid
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import yaml

from evallib.errors import ConfigError

Documents = dict[str, dict[str, Any]]
"""By their paths within the bundle."""
_KINDS = ("databases", "datasets", "charts", "dashboards")
"""Each refers only to those before it."""


def read(path: Path) -> Documents:
    try:
        with ZipFile(path) as bundle:
            names = [x for x in bundle.namelist() if x.endswith(".yaml") and "/._" not in x]
            found = {x.partition("/")[2]: yaml.safe_load(bundle.read(x)) for x in names}
    except (OSError, BadZipFile, yaml.YAMLError) as error:
        raise ConfigError(f"--from: cannot read {path} as a zip of YAML files ({error}).") from None
    own = {x: y for x, y in found.items() if x.partition("/")[0] in _KINDS}
    if not all(isinstance(x, dict) and "uuid" in x for x in own.values()) or not any(
        x.startswith("dashboards/") for x in own
    ):
        raise ConfigError(
            f"--from: {path} is no dashboard bundle. Zip its one folder, or export it again."
        )
    return own


def bound(documents: Documents, name: str, slug: str, whose: str, uri: str) -> Documents:
    """The documents for the evaluation `name`, whose results `whose` tells from any other's."""
    ids: dict[str, str] = {}
    found: Documents = {"metadata.yaml": {"version": "1.0.0", "type": "Dashboard"}}
    for path in sorted(documents, key=lambda path: _KINDS.index(path.partition("/")[0])):
        kind, document = path.partition("/")[0], _renamed(documents[path], ids)
        if kind == "databases":
            # Several of Superset's processes can open a DuckDB file only if none may write to it.
            options = {"connect_args": {"read_only": True}} if uri.startswith("duckdb:") else {}
            document |= {"sqlalchemy_uri": uri, "extra": {"engine_params": options}}
        old, content = document.pop("uuid"), json.dumps(document, sort_keys=True, default=str)
        new = ids[old] = str(
            uuid.uuid5(uuid.NAMESPACE_URL, whose + (kind if kind == "dashboards" else content))
        )
        # Names must be unique too.
        if kind == "databases":
            document["database_name"] = f"evallib {name} {new[:8]}"
        elif kind == "datasets":
            document["table_name"] = f"evallib_{Path(path).stem}_{new[:8]}"
        elif kind == "dashboards":
            document |= {
                "dashboard_title": f"{name}: for whom does it fail?",
                "slug": f"{slug}-{new[:8]}",
            }
        found[path] = document | {"uuid": new, "version": "1.0.0"}
    return found


def _renamed(value: Any, ids: dict[str, str]) -> Any:
    if isinstance(value, dict):
        return {key: _renamed(item, ids) for key, item in value.items()}
    if isinstance(value, list):
        return [_renamed(item, ids) for item in value]
    return ids.get(value, value) if isinstance(value, str) else value


def write(documents: Documents, path: Path) -> None:
    with ZipFile(path, "w") as bundle:
        for name, document in documents.items():
            bundle.writestr(f"dashboard/{name}", yaml.safe_dump(document, allow_unicode=True))
