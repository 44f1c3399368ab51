"""The queries of docs/dashboards.md, and an output for them to run on."""

import re
from pathlib import Path
from types import SimpleNamespace

from tests.lake.support import DAYS, publish, scheduled

PAGE = (Path(__file__).parents[2] / "docs" / "dashboards.md").read_text(encoding="utf-8")
QUERIES = dict(re.findall(r"^### (.+?)\n.*?```sql\n(.*?)```", PAGE, re.DOTALL | re.MULTILINE))
MODELS = {
    "v2": {"score": "s", "threshold": 0.4, "thresholds": [0.2, 0.6]},
    "v1": {"score": "s", "threshold": 0.5},
}


def screening(folder):
    config = scheduled(folder, models=MODELS)
    for day in DAYS[:2]:
        publish(config, day)
    return SimpleNamespace(config=config, output=folder / "output")
