"""Who the model is failing, in sentences, and what its reader can do about it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from evallib.report.judgements import STATES, Judged
from evallib.report.listing import Listing
from evallib.report.results import Row
from evallib.report.scope import Scope, has_outcomes
from evallib.report.wording import Wording, spoken
from evallib.stats.catalogue import CATALOGUE
from evallib.stats.slices import ERROR_RATES
from evallib.tables.budget import OTHER_HARM, harm_ranks
from evallib.tables.formats import people, rate
from evallib.tables.verdicts import gravest_first

MOST_FINDINGS = 20
_NAMED = 5
_CELLS = {"misses": ("fn", "tp"), "false_alarms": ("fp", "tn")}


@dataclass(frozen=True)
class Finding:
    title: str
    detail: str
    """The level of the cohort that the title names, if it names one."""
    harm: str | None
    sentence: str
    rank: tuple[int, float]
    """Sorts the findings of all a model's classes: weak spots, misses, the rest; then by excess."""


def weak_spots(scope: Scope, say: Wording, model: str) -> list[Finding]:
    """They are slices of everyone, so an owner meets them only as the causes of their own gaps."""
    columns = ["kind", "rank", "description", "errors", "denominator", "excess", "confused_with"]
    found = scope.run.read("weak_spots", columns, scope.of(model))
    rows, ranks = (
        found.to_pylist() if found and not scope.owner else [],
        harm_ranks(scope.config.fairness.flag_is),
    )
    rows.sort(key=lambda row: (ranks[ERROR_RATES[row["kind"]]], row["rank"]))

    def told(row: Row) -> Finding:
        fact = say(
            f"finding.{row['kind']}", errors=people(row["errors"]), of=people(row["denominator"])
        )
        sentence = say(
            "finding.spot",
            fact=_mostly(say, fact, row["confused_with"]),
            excess=people(round(row["excess"])),
        )
        return Finding(
            say.slice(row["description"]), "", row["kind"], sentence, (0, -row["excess"])
        )

    return list(map(told, rows))


def _mostly(say: Wording, fact: str, confused_with: str | None) -> str:
    return say("finding.mostly", fact=fact, other=confused_with) if confused_with else fact


def rank_findings(scope: Scope, judged: Judged, model: str) -> tuple[list[tuple[int, str]], int]:
    """The cohort and metric of the gravest findings that the weak spots leave, and their number.

    A cohort has one finding for each kind of harm.
    """
    flag_is = scope.config.fairness.flag_is
    ranks, parts = harm_ranks(flag_is), []
    told = np.zeros((OTHER_HARM + 1, len(scope)), dtype=bool)
    for metric in sorted(scope.metrics(model), key=ranks.__getitem__):
        found, rank = judged[model, metric], ranks[metric]
        # Other rates mostly retell a cohort's misses or false alarms.
        repeats = told.any(axis=0) if rank == OTHER_HARM else told[rank]
        at = np.flatnonzero(found.adverse & ~repeats & ~(found.explained & (not scope.owner)))
        told[rank, at] = True
        columns = {"at": at, "verdict": pa.array(STATES).take(found.state[at])}
        columns |= {"metric": pa.repeat(metric, len(at)), "excess": np.nan_to_num(found.excess[at])}
        parts.append(pa.table(columns))
    ranked = gravest_first(pa.concat_tables(parts), flag_is) if parts else pa.table({})
    return [(x["at"], x["metric"]) for x in ranked[:MOST_FINDINGS].to_pylist()], len(ranked)


def of_cohort(say: Wording, listing: Listing, model: str, position: int, metric: str) -> Finding:
    scope, at, own = listing.scope, listing.place[position], listing.models[model]
    compared, values = own["metrics"][metric], scope.values(position)
    level, against, causes = scope.level(position), compared["against"], compared["cause"]

    if against["codes"][at] >= 0:
        whose = say(
            "finding.named", name=say.value(level[-1], against["values"][against["codes"][at]])
        )
    elif len(level) > 1:
        whose = say("finding.rest_of", name=say.cohort({x: values[x] for x in level[:-1]}))
    else:
        whose = say("finding.rest")
    if (strata := scope.config.fairness.strata_of(level)) and CATALOGUE[metric].test == "fisher":
        whose = say("finding.adjusted", whose=whose, strata=spoken(strata, ", "))

    if (harm := CATALOGUE[metric].harm) in _CELLS:
        errors, others = (own[cell][at] for cell in _CELLS[str(harm)])
        fact = say(f"finding.{harm}", errors=people(errors), of=people(errors + others))
        if harm == "misses" and (called := own.get("confused")) and called["codes"][at] >= 0:
            fact = _mostly(say, fact, called["values"][called["codes"][at]])
        sentence = say(
            "finding.excess", fact=fact, excess=people(compared["excess"][at]), whose=whose
        )
    else:
        rates = {name: rate(compared[name][at], metric) for name in ("value", "reference")}
        sentence = say("finding.other", metric=say.metric(metric), whose=whose, **rates)
    cause = causes["values"][causes["codes"][at]] if causes["codes"][at] >= 0 else None
    if cause and cause != say.slice(" and ".join(f"{x} = {y}" for x, y in values.items())):
        sentence += say("finding.cause", cause=cause)
    rank = 1 if harm == "misses" else 2, -abs(compared["excess"][at] or 0)
    return Finding(say.cohort(values), spoken(level), harm, sentence, rank)


def next_steps(
    say: Wording,
    own: Row,
    findings: Sequence[Finding],
    states: dict[str, int],
    over_classes: bool = False,
) -> Iterator[str]:
    """`own` has the subject's figures, and `states` its cohorts' tally in the first metric."""
    if own["provisional"]:
        yield say("next.outcomes")
    for step in (*_CELLS, "other"):
        alike = [x.title for x in findings if (x.harm if x.harm in _CELLS else "other") == step]
        if names := list(dict.fromkeys(alike)):
            listed = say("next.and").join(names[:_NAMED])
            phrase = "next.classes" if over_classes and step in _CELLS else f"next.{step}"
            yield say(phrase, names=say("next.more", names=listed) if names[_NAMED:] else listed)
    if findings:
        yield say("next.cause")
    elif has_outcomes(own) and own["fn"] and not over_classes:
        yield say("next.usual")
    if states.get("watch"):
        yield say("next.watch")
    if states.get("inconclusive"):
        yield say("next.unsure")
