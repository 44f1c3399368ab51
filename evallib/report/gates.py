"""How the gates fared, without the figures that `runs` quotes of any cohort."""

import json
import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evallib.config.judging import Gate
from evallib.report.scope import Scope
from evallib.report.source import Row
from evallib.report.wording import Wording

_AFTER_THE_NAME = re.compile(r"( \([-+.\deinf]+\))?(, and [\d,]+ more)?\.?$")


def gate_rows(scope: Scope, say: Wording) -> list[Row]:
    config = scope.config
    gates = [gate for gate in config.gates for _ in config.gated_models(gate)]
    rows = []
    for gate, result in zip(gates, json.loads(scope.run.row["gates"]), strict=True):
        quoted = result["detail"].split("; ") if result["status"] == "failed" else []
        names = pa.array([_AFTER_THE_NAME.sub("", text) for text in quoted], pa.string())
        named = pc.is_in(scope.roster["cohort_name"], names).to_numpy() & ~scope.hidden
        cohorts = [" › ".join(scope.values(at)) for at in np.flatnonzero(named) if at]
        rows.append(
            {key: result[key] for key in ("model", "status", "fails_run")}
            | {"demand": _demand(gate, say), "cohorts": cohorts}
        )
    return rows


def _demand(gate: Gate, say: Wording) -> str:
    limits = {"min": gate.min, "max": gate.max}
    demands = [say(f"gate.{end}", limit=f"{x:g}") for end, x in limits.items() if x is not None]
    if gate.verdict:
        verdicts = " / ".join(say(f"state.{verdict}") for verdict in gate.verdict)
        demands = [say(f"gate.{gate.against}", verdicts=verdicts)]
    metric = say.phrases.get(f"metric.{gate.metric}", gate.metric)
    level = say("page.overall") if gate.level == "overall" else gate.level
    return say("gate.demand", metric=metric, level=level, demands=", ".join(demands))
