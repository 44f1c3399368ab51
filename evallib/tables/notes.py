"""What a run noticed that is no error, but that its reader should know."""

from collections.abc import Iterator

import numpy as np
import pyarrow.compute as pc

from evallib.coded import Coded
from evallib.config.root import Config
from evallib.counting.count import Counted
from evallib.errors import quoted


def notes(config: Config, counted: Counted) -> Iterator[str]:
    for dimension in config.cohort_dimensions:
        level = next(level for level in config.levels if dimension in level)
        values = counted.cohorts.levels[level].keys[dimension].trimmed().values
        folded = Coded.of(pc.utf8_lower(values)).codes
        if (twins := np.bincount(folded)[folded] > 1).any():
            alike = sorted(values.filter(twins)[:1000].to_pylist(), key=lambda v: (v.lower(), v))
            yield (
                f"{dimension} has values that differ only by letter case, and they are separate "
                f"cohorts: {quoted(alike, 6)}. To merge them, derive a dimension with lower(...)."
            )
    overall = next(iter(counted.counts.values()))
    if config.label and overall.n[0] and not overall.positives[0]:
        positive = quoted(config.label.positive or ["1"])
        yield f"No row has the positive label {positive}. Check label.positive."
