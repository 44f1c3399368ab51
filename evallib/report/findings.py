"""Who the model is failing, in sentences, ranked by the people harmed."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from evallib.report.judgements import STATES, Judged
from evallib.report.listing import Listing
from evallib.report.scope import Scope
from evallib.report.wording import Wording, spoken
from evallib.stats.catalogue import CATALOGUE
from evallib.tables.budget import OTHER_HARM, harm_ranks
from evallib.tables.formats import people, rate
from evallib.tables.verdicts import gravest_first

MOST_FINDINGS = 20
_CELLS = {"misses": ("fn", "tp"), "false_alarms": ("fp", "tn")}


@dataclass(frozen=True)
class Finding:
    at: int
    metric: str


def rank_findings(scope: Scope, judged: Judged, model: str) -> tuple[list[Finding], int]:
    """The gravest findings, and how many there are. A cohort has one for each kind of harm."""
    flag_is = scope.config.fairness.flag_is
    ranks, parts = harm_ranks(flag_is), []
    told = np.zeros((OTHER_HARM + 1, len(scope)), dtype=bool)
    for metric in sorted(scope.metrics(model), key=ranks.__getitem__):
        found, rank = judged[model, metric], ranks[metric]
        # Other rates mostly retell a cohort's misses or false alarms.
        repeats = told.any(axis=0) if rank == OTHER_HARM else told[rank]
        at = np.flatnonzero(found.adverse & ~repeats)
        told[rank, at] = True
        columns = {"at": at, "verdict": pa.array(STATES).take(found.state[at])}
        columns |= {"metric": pa.repeat(metric, len(at)), "excess": np.nan_to_num(found.excess[at])}
        parts.append(pa.table(columns))
    ranked = gravest_first(pa.concat_tables(parts), flag_is) if parts else pa.table({})
    return [Finding(x["at"], x["metric"]) for x in ranked[:MOST_FINDINGS].to_pylist()], len(ranked)


def sentence(say: Wording, listing: Listing, model: str, finding: Finding) -> str:
    scope, at, metric = listing.scope, listing.place[finding.at], finding.metric
    own = listing.models[model]
    compared = own["metrics"][metric]
    level, against = scope.level(finding.at), compared["against"]

    if against["codes"][at] < 0:
        whose = say("finding.reference")
    elif scope.config.fairness.reference_of(level) != "rest":
        whose = say("finding.named", name=against["values"][against["codes"][at]])
    elif len(level) > 1:
        whose = say("finding.rest_of", name=" › ".join(scope.values(finding.at)[:-1]))
    else:
        whose = say("finding.rest")
    if (strata := scope.config.fairness.strata_of(level)) and CATALOGUE[metric].test == "fisher":
        whose = say("finding.adjusted", whose=whose, strata=spoken(strata, ", "))

    known, harm = compared["reference"][at] is not None, str(CATALOGUE[metric].harm)
    if harm not in _CELLS:
        return say(
            "finding.other" if known else "finding.other_unstated",
            metric=say(f"metric.{metric}"),
            value=rate(compared["value"][at], metric),
            reference=rate(compared["reference"][at], metric),
            whose=whose,
        )
    errors, others = (own[cell][at] for cell in _CELLS[harm])
    fact = say(f"finding.{harm}", errors=people(errors), of=people(errors + others))
    ending = "finding.excess" if known else "finding.excess_unstated"
    return say(ending, fact=fact, excess=people(compared["excess"][at]), whose=whose)
