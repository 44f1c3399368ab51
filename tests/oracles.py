"""Slow, plain ways to the right answer, sharing no code with evallib."""

import numpy as np
from scipy import stats
from scipy.stats import rankdata


def cohorts_of(frame, levels):
    yield "overall", frame
    for level in levels:
        for values, rows in frame.groupby(list(level) if level[1:] else level[0]):
            values = values if level[1:] else [values]
            yield ", ".join(f"{n}={v}" for n, v in zip(level, values, strict=True)), rows


def placements(y, s):
    """DeLong's placements of the positives and of the negatives, from midranks."""
    y, s = np.asarray(y) == 1, np.asarray(s)
    ranks = rankdata(s)
    of_positives = (ranks[y] - rankdata(s[y])) / (~y).sum()
    return of_positives, 1 - (ranks[~y] - rankdata(s[~y])) / y.sum()


def delong_variance(sides):
    return sum(side.var(ddof=1) / len(side) for side in sides)


def confusion(y, flagged, weight=None):
    y, flagged = np.asarray(y) == 1, np.asarray(flagged)
    weight = np.ones(len(y)) if weight is None else np.asarray(weight)
    cells = {"tp": y & flagged, "fp": ~y & flagged, "fn": y & ~flagged, "tn": ~y & ~flagged}
    return {name: weight[members].sum() for name, members in cells.items()}


def mid_p(a, b, c, d):
    """The chance of a larger `a` in Fisher's table, and half that of this one."""
    chances = stats.hypergeom(a + b + c + d, a + c, a + b)
    return chances.sf(a) + chances.pmf(a) / 2 if a + b + c + d else 0.5
