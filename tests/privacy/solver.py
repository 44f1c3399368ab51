"""A reader who tries to work out hidden counts, and who knows which finest cells have people."""

import numpy as np
import pandas as pd
from scipy.linalg import null_space
from scipy.optimize import Bounds, LinearConstraint, linprog, milp

CELLS = ["tp", "fp", "fn", "tn"]


class Reader:
    def __init__(self, finest, shown):
        """`finest` has a row of counts per finest cell. `shown` marks each known sum's cells."""
        self.finest, self.known = finest, np.array(shown, dtype=float).reshape(-1, len(finest))
        self.freedom = null_space(self.known) if len(shown) else np.eye(len(finest))

    def can_subtract(self, members):
        return np.abs(members @ self.freedom).max(initial=0) < 1e-8

    def bounds(self, members, *cells):
        """The least and the most that a cohort can have in some cells, all counts being >= 0."""
        if not len(self.known):
            return 0, np.inf
        totals = [self.known @ self.finest[cell].to_numpy() for cell in cells]
        return tuple(
            sum(sign * linprog(sign * members, A_eq=self.known, b_eq=t).fun for t in totals)
            for sign in (1.0, -1.0)
        )

    def least_in_a_known_group(self, weights):
        """Over all groups of finest cells that adding and subtracting gives, the least weight."""
        people = (self.finest[CELLS].sum(axis=1) > 0).to_numpy(dtype=float)
        rules = [LinearConstraint(people, lb=1)]
        if self.freedom.size:
            rules.append(LinearConstraint(self.freedom.T, -1e-7, 1e-7))
        found = milp(weights, constraints=rules, integrality=1, bounds=Bounds(0, 1))
        return found.fun if found.success else np.inf


def finest_cells(rows, dimensions, score="s", threshold=0.5):
    rows = rows.dropna(subset=[score, "y"])
    flagged, positive = rows[score] >= threshold, rows["y"] == 1
    cells = {
        "tp": flagged & positive,
        "fp": flagged & ~positive,
        "fn": ~flagged & positive,
        "tn": ~flagged & ~positive,
    }
    return pd.DataFrame(cells).groupby([rows[d] for d in dimensions]).sum().reset_index()


def members_of(finest, values):
    """Mark the finest cells that have all the given values."""
    marks = np.ones(len(finest), dtype=bool)
    for dimension, value in values.items():
        marks &= (finest[dimension] == value).to_numpy()
    return marks


def district(seed, rows=None):
    """Schools and classes of very uneven size, with rare groups and a clinic of diabetic pupils."""
    rng = np.random.default_rng(seed)
    rows = rows or int(rng.integers(150, 1500))

    def skewed(values, evenness):
        return rng.choice(values, rows, p=rng.dirichlet(np.full(values, evenness)))

    school, grade = skewed(rng.integers(3, 8), 1.5), skewed(rng.integers(2, 5), 1.5)
    grade[school == 1] = 0  # a school with one class
    sex = np.where((school == 2) & (seed % 3 == 0), 0, skewed(2, 6))  # a school of girls
    y = rng.random(rows) < rng.uniform(0.05, 0.4)
    y |= (school == 0) & (grade == 1) & (seed % 2 == 0)
    named = {
        "district": school // 3,
        "school": school,
        "class": grade,
        "age": grade // 2,
        "sex": sex,
        "ethnicity": skewed(rng.integers(2, 5), 1.2),
    }
    return pd.DataFrame(
        {name: np.char.add(name[0], codes.astype(str)) for name, codes in named.items()}
        | {"y": y.astype(int), "s": 1 / (1 + np.exp(1 - 2 * y - rng.normal(size=rows)))}
    )


def assert_nothing_can_be_solved(finest, cohorts, by_bounds=True):
    """`cohorts` has each one's values, and whether it is shown. Returns how many are sensitive."""
    members = [(members_of(finest, values), values, shown) for values, shown in cohorts]
    reader = Reader(finest, [marks for marks, _, shown in members if shown])
    sensitive = 0
    for marks, values, shown in members:
        counts = finest.loc[marks, CELLS].sum()
        assert shown or not reader.can_subtract(marks), f"subtraction gives {values}"
        if counts.sum() < 10 or not counts["fp"] + counts["tn"]:
            sensitive += 1
            assert not shown, values
            assert reader.bounds(marks, "fp", "tn")[1] > 0.5, f"{values} must be all positive"
            for cell in counts.index[(counts > 0) & by_bounds]:
                low, high = reader.bounds(marks, cell)
                assert high - low > 0.5, f"{cell} of {values} is pinned"
    assert reader.least_in_a_known_group(finest[CELLS].sum(axis=1).to_numpy()) > 9.5
    assert reader.least_in_a_known_group((finest["fp"] + finest["tn"]).to_numpy()) > 0.5
    return sensitive
