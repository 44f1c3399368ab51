"""Who the model is failing, in sentences, ranked by the people harmed."""

from dataclasses import dataclass

import numpy as np

from evallib.report.judgements import Judged
from evallib.report.listing import Listing
from evallib.report.scope import Scope
from evallib.report.wording import Wording, people, rate, spoken
from evallib.tables.references import strata_of

MOST_FINDINGS = 20
_HARMS = {"recall": "misses", "fnr": "misses", "fpr": "alarms", "specificity": "alarms"}
_CELLS = {"misses": ("fn", "tp"), "alarms": ("fp", "tn")}


@dataclass(frozen=True)
class Finding:
    at: int
    metric: str


def rank_findings(scope: Scope, judged: Judged, model: str) -> tuple[list[Finding], int]:
    """The gravest findings, and how many there are. Misses lead, unless a flag is a burden."""
    harms = ["misses", "alarms"][:: -1 if scope.config.fairness.flag_is == "burden" else 1]
    metrics = scope.metrics(model)
    told = {harm: np.zeros(len(scope), dtype=bool) for harm in [*harms, "other"]}
    findings = []
    for harm, already in told.items():
        if harm == "other":  # other rates mostly retell a cohort's misses or false alarms
            already |= told["misses"] | told["alarms"]
        found = []
        for metric in (x for x in metrics if _HARMS.get(x, "other") == harm):
            adverse = np.flatnonzero(judged[model, metric].adverse & ~already)
            already[adverse] = True
            excess = np.abs(np.nan_to_num(judged[model, metric].excess[adverse]))
            worst = np.argsort(-excess, kind="stable")[:MOST_FINDINGS]
            found += [(excess[i], Finding(int(adverse[i]), metric)) for i in worst]
        findings += [finding for _, finding in sorted(found, key=lambda pair: -pair[0])]
    either = told["misses"] | told["alarms"]
    total = told["misses"].sum() + told["alarms"].sum() + (told["other"] & ~either).sum()
    return findings[:MOST_FINDINGS], int(total)


def sentence(say: Wording, listing: Listing, model: str, finding: Finding) -> str:
    scope, at, metric = listing.scope, listing.place[finding.at], finding.metric
    own = listing.models[model]
    compared = own["metrics"][metric]
    level, against = scope.level(finding.at), compared["against"]

    if against["codes"][at] < 0:
        whose = say("finding.reference")
    elif scope.config.fairness.reference.get(level[-1], "rest") != "rest":
        whose = say("finding.named", name=against["values"][against["codes"][at]])
    elif len(level) > 1:
        whose = say("finding.rest_of", name=" › ".join(scope.values(finding.at)[:-1]))
    else:
        whose = say("finding.rest")
    if (strata := strata_of(scope.config, level)) and metric != "auc":
        whose = say("finding.adjusted", whose=whose, strata=spoken(strata, ", "))

    known = compared["reference"][at] is not None
    if metric not in _HARMS:
        return say(
            "finding.other" if known else "finding.other_unstated",
            metric=say(f"metric.{metric}"),
            value=rate(compared["value"][at], metric),
            reference=rate(compared["reference"][at], metric),
            whose=whose,
        )
    errors, others = (own[cell][at] for cell in _CELLS[_HARMS[metric]])
    fact = say(f"finding.{_HARMS[metric]}", errors=people(errors), of=people(errors + others))
    ending = "finding.excess" if known else "finding.excess_unstated"
    return say(ending, fact=fact, excess=people(compared["excess"][at]), whose=whose)
