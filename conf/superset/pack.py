"""Bind the dashboard to an output: python conf/superset/pack.py OUTPUT FOLDER

FOLDER gets views.duckdb, which holds views and no data, and dashboard.zip, which Superset imports.
"""

import sys
from pathlib import Path
from zipfile import ZipFile

import duckdb
import yaml

from evallib.errors import EvallibError
from evallib.lake import open_lake
from evallib.lake.dialects import DUCKDB
from evallib.lake.views import script

DASHBOARD = Path(__file__).parent / "dashboard"


def pack(output: str, folder: Path) -> Path:
    statements = script(open_lake(output), DUCKDB)
    folder.mkdir(parents=True, exist_ok=True)
    views, fresh = folder / "views.duckdb", folder / "new.duckdb"
    # A running Superset holds a lock on the old file, so that is replaced and not opened.
    with duckdb.connect(fresh) as connection:
        connection.execute(";".join(statements))
    fresh.replace(views)

    with ZipFile(folder / "dashboard.zip", "w") as bundle:
        for path in sorted(DASHBOARD.rglob("*.yaml")):
            document = yaml.safe_load(path.read_bytes())
            if "sqlalchemy_uri" in document:
                document["sqlalchemy_uri"] = f"duckdb:///{views}"
            bundle.writestr(path.relative_to(DASHBOARD.parent).as_posix(), yaml.safe_dump(document))
    return folder / "dashboard.zip"


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    try:
        packed = pack(sys.argv[1], Path(sys.argv[2]).resolve())
    except EvallibError as error:
        sys.exit(f"evallib: {error}")
    print(f"Import it with: superset import-dashboards --username admin --path {packed}")
