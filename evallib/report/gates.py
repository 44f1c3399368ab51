"""How the gates fared. `runs` may quote hidden cohorts, so breaches are found anew here."""

import json

import pyarrow as pa

from evallib.config import Gate
from evallib.report.results import Row
from evallib.report.scope import Scope
from evallib.report.wording import Wording
from evallib.tables.gates import NAMED


def gate_rows(scope: Scope, say: Wording) -> list[Row]:
    config = scope.config
    gates = [gate for gate in config.gates for _ in config.gated_models(gate)]
    rows = []
    for gate, result in zip(gates, json.loads(scope.run.row["gates"]), strict=True):
        found = scope.position(pa.chunked_array([result.get("failing", [])], pa.string()))
        breaches = [at for at in found if at > 0 and not scope.hidden[at]]
        cohorts = [" › ".join(scope.values(at)) for at in breaches[:NAMED]]
        own = {key: result[key] for key in ("model", "status", "fails_run")}
        rows.append(own | {"demand": _demand(gate, say), "cohorts": cohorts})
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
