"""How the gates fared. `runs` may quote hidden cohorts, so breaches are found anew here."""

import json

import numpy as np
import pyarrow.compute as pc

from evallib.config import Gate
from evallib.report.judgements import STATES, Judged
from evallib.report.results import Row
from evallib.report.scope import Scope
from evallib.report.wording import Wording
from evallib.stats.arrays import Array
from evallib.stats.catalogue import CATALOGUE
from evallib.stats.keys import level_name
from evallib.tables.gates import NAMED, by_value


def gate_rows(scope: Scope, judged: Judged, say: Wording) -> list[Row]:
    config = scope.config
    gates = [gate for gate in config.gates for _ in config.gated_models(gate)]
    rows = []
    for gate, result in zip(gates, json.loads(scope.run.row["gates"]), strict=True):
        nameable = result["status"] == "failed" and gate.level != "overall"
        breaches = _breaches(scope, judged, gate, result["model"]) if nameable else []
        cohorts = [" › ".join(scope.values(at)) for at in breaches[:NAMED]]
        own = {key: result[key] for key in ("model", "status", "fails_run")}
        rows.append(own | {"demand": _demand(gate, say), "cohorts": cohorts})
    return rows


def _breaches(scope: Scope, judged: Judged, gate: Gate, model: str) -> Array | list[int]:
    """The shown cohorts that breach a gate, unless it is against a baseline or an earlier run."""
    levels = [i for i, level in enumerate(scope.levels) if level_name(level) == gate.level]
    members = np.flatnonzero(np.isin(scope.level_of, levels))
    if gate.verdict:
        found = judged.get((model, gate.metric))
        if not found or gate.against != "reference":
            return []
        members = members[np.isin(found.state[members], [STATES.index(x) for x in gate.verdict])]
        return members[np.argsort(-found.excess[members], kind="stable")]
    ends = ("", "_lo", "_hi") if CATALOGUE[gate.metric].interval else ("",)
    columns = ["provisional", *(gate.metric + end for end in ends)]
    rows = scope.read("shareable_metrics", columns, pc.field("model") == model, members)
    return [] if rows is None else by_value(gate, rows)[0]["at"].to_numpy()


def _demand(gate: Gate, say: Wording) -> str:
    limits = {"min": gate.min, "max": gate.max}
    demands = [say(f"gate.{end}", limit=f"{x:g}") for end, x in limits.items() if x is not None]
    if gate.verdict:
        verdicts = " / ".join(say(f"state.{verdict}") for verdict in gate.verdict)
        demands = [say(f"gate.{gate.against}", verdicts=verdicts)]
    metric = say.phrases.get(f"metric.{gate.metric}", gate.metric)
    level = say("page.overall") if gate.level == "overall" else gate.level
    return say("gate.demand", metric=metric, level=level, demands=", ".join(demands))
