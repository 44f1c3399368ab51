import json

import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint

from evallib.stats.fisher import fisher_mid_p
from evallib.stats.rates import Rate, difference, quotient
from evallib.stats.verdicts import benjamini_hochberg
from tests.oracles import mid_p


def rate(hits, n):
    hits, misses = np.atleast_1d(hits).astype(float), np.atleast_1d(n - hits).astype(float)
    return Rate(hits, misses, hits, misses, hits + misses, 0 * hits, 0 * hits).estimate


def test_newcombes_published_intervals(published):
    table = json.loads((published / "newcombe_1998" / "expected.json").read_text())
    found = [rate(row["k"], row["n"]) for row in table["wilson"]]
    found += [
        difference(rate(r["k1"], r["n1"]), rate(r["k2"], r["n2"])) for r in table["difference"]
    ]
    for estimate, row in zip(found, table["wilson"] + table["difference"], strict=True):
        ends = [estimate.low[0], estimate.high[0]]
        assert ends == pytest.approx([row["lower"], row["upper"]], abs=row["tolerance"])


def test_intervals_match_statsmodels():
    rng = np.random.default_rng(0)
    n = rng.integers(1, 60, (2, 300))
    k = rng.integers(0, n + 1)
    a, b = rate(k[0], n[0]), rate(k[1], n[1])
    np.testing.assert_allclose(a[1:], proportion_confint(k[0], n[0], method="wilson"), atol=1e-12)
    expected = confint_proportions_2indep(k[0], n[0], k[1], n[1], method="newcomb")
    np.testing.assert_allclose(difference(a, b)[1:], expected, atol=1e-12)


@pytest.mark.parametrize(("p", "q", "n"), [(0.8, 0.6, 40), (0.1, 0.2, 100), (0.95, 0.9, 30)])
def test_the_interval_of_a_ratio_covers(p, q, n):
    rng = np.random.default_rng(1)
    found = quotient(rate(rng.binomial(n, p, 8000), n), rate(rng.binomial(5 * n, q, 8000), 5 * n))
    assert 0.935 < np.mean((found.low <= p / q) & (p / q <= found.high)) < 0.975


@pytest.mark.parametrize("largest", [4, 30, 1000, 200_000])
def test_fishers_test_matches_scipy(largest):
    rng = np.random.default_rng(largest)
    own, other = rng.integers(0, largest, (2, 150)) * [[1], [rng.integers(1, 20)]]
    p = rng.random(150)
    a, c = (
        rng.binomial(own, p),
        rng.binomial(other, (p + rng.normal(0, largest**-0.5, 150)).clip(0, 1)),
    )
    tables = np.array([a, own - a, c, other - c])
    expected = [mid_p(*table) for table in tables.T]
    np.testing.assert_allclose(
        fisher_mid_p(*tables.astype(float)), expected, rtol=1e-6, atol=1e-300
    )


@pytest.mark.parametrize(
    "table",
    [
        (0, 5000, 5000, 0),
        (1369, 532, 505, 461),
        (3, 0, 10, 10**7),
        (5, 5, 5, 5),
        (300, 0, 5, 400),
        (0, 0, 3, 4),
    ],
)
def test_fishers_test_at_the_extremes(table):
    expected = mid_p(*table)
    assert fisher_mid_p(*np.array(table, dtype=float)[:, None]) == pytest.approx(
        expected, rel=1e-6, abs=1e-300
    )


def test_fishers_test_on_huge_counts_is_close_to_exact():
    table = (8_006_000, 2_000_000, 80_000_000, 20_000_000)
    expected = mid_p(*table)
    assert fisher_mid_p(*np.array(table, dtype=float)[:, None]) == pytest.approx(expected, rel=2e-3)


def test_q_values_match_scipy():
    p = np.random.default_rng(2).random(500).round(2) ** 3
    np.testing.assert_allclose(benjamini_hochberg(p), stats.false_discovery_control(p))
