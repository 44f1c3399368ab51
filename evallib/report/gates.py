"""How the gates fared, for one model and as far as they concern the report's owner."""

import json

import pyarrow as pa

from evallib.config import Gate
from evallib.report.results import Row
from evallib.report.scope import Scope
from evallib.report.wording import Wording
from evallib.stats.keys import level_name
from evallib.tables.formats import exact
from evallib.tables.gates import LISTED, NAMED


def gate_rows(scope: Scope, say: Wording, model: str, label_class: str | None) -> list[Row]:
    """A release has none. For an owner, a gate fails only on one of their own cohorts.

    Without `label_class`, they are all the gates of the model.
    """
    config, levels = scope.config, [level_name(x) for x in scope.levels if x or not scope.owner]
    gates = [gate for gate in config.gates for _ in config.gated(gate)]
    rows = []
    for gate, result in zip(gates, json.loads(scope.run.row.get("gates", "[]")), strict=True):
        whose = result.get("label_class")
        if result["model"] != model or label_class not in (None, whose) or gate.level not in levels:
            continue
        row = {key: result[key] for key in ("status", "fails_run")}
        for kind in ("failing", "unproven"):
            found = scope.position(pa.array(result.get(kind, []), pa.string()))
            row[kind] = [say.cohort(scope.values(at)) for at in found[found > 0][:NAMED]]
        if scope.owner and row["status"] == "failed" and not row["failing"]:
            all_listed = len(result.get("failing", [])) in range(1, LISTED)
            row |= {
                "status": "failed_elsewhere" if all_listed else "failed_somewhere",
                "fails_run": False,
            }
        rule = config.models[model].rule
        row["fixed"] = bool(rule and gate.level == "overall" and gate.metric in rule.fixes)
        rows.append(
            row | {"demand": _demand(gate, Wording(config, whose)), "why": result.get("why")}
        )
    return rows


def _demand(gate: Gate, say: Wording) -> str:
    limits = {"min": gate.min, "max": gate.max}
    demands = [say(f"gate.{end}", limit=exact(x)) for end, x in limits.items() if x is not None]
    if gate.verdict:
        verdicts = " / ".join(say(f"state.{verdict}") for verdict in gate.verdict)
        demands = [say(f"gate.{gate.against}", verdicts=verdicts)]
    level = say("page.overall") if gate.level == "overall" else gate.level
    return say(
        "gate.demand", metric=say.metric(gate.metric), level=level, demands=", ".join(demands)
    )
