"""Settling each model's threshold, with exact passes over the overall scores where a rule asks."""

from evallib.config.root import Config
from evallib.counting.count import Request, count
from evallib.counting.entries import Entries
from evallib.counting.exchange import Exchange
from evallib.errors import InputError
from evallib.stats.thresholds import best_of

HARD_THRESHOLD = 1.0
"""A hard prediction is counted as a score of 0 or 1."""


def settle_thresholds(exchange: Exchange, config: Config) -> dict[str, float | None]:
    thresholds = {
        name: HARD_THRESHOLD if model.prediction else None if model.rule else model.threshold
        for name, model in config.models.items()
    }
    ruled: dict[str, float | None] = {n: None for n, model in config.models.items() if model.rule}
    if ruled:
        counted = count(exchange, config, Request(ruled, [()], 0, frozenset({"choices"})))
        for name in ruled:
            found = [entries for topic, entries in counted.stream("choices") if topic.model == name]
            choices = Entries.concat(found) if found else None
            thresholds[name] = best_of(choices["threshold"], choices["merit"]) if choices else None
            if thresholds[name] is None:
                raise InputError(
                    f"models.{name}.threshold: no threshold meets {{{config.models[name].rule}}} "
                    "on these rows. Check that both classes are labelled, ask for less, or give "
                    "a number."
                )
        counted.release()
    return thresholds  # type: ignore[return-value]
