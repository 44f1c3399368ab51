import numpy as np
import opendp.prelude as dp
import pytest
from scipy import stats

from evallib.privacy import noise

dp.enable_features("contrib")


def opendp_epsilon(deviations, tables):
    """For releases that each move two counts of every table by one."""
    space = dp.vector_domain(dp.atom_domain(T=int)), dp.l2_distance(T=float)
    both = dp.c.make_composition([dp.m.make_gaussian(*space, scale=x) for x in deviations])
    return dp.c.make_zCDP_to_approxDP(both).map((2 * tables) ** 0.5).epsilon(noise.DELTA)


@pytest.mark.parametrize("tables", [1, 7, 60])
@pytest.mark.parametrize("epsilon", [0.01, 1, 6.6, 20])
def test_the_budget_agrees_with_opendp(epsilon, tables):
    rho = noise.rho_of(epsilon)
    deviation = noise.deviation_for(rho, tables)
    assert opendp_epsilon([deviation], tables) == pytest.approx(epsilon, rel=1e-4)
    assert opendp_epsilon([deviation] * 3, tables) == pytest.approx(
        noise.epsilon_of(3 * rho), rel=1e-4
    )


@pytest.mark.parametrize("deviation", [0.5, 3, 40])
def test_the_noise_is_a_discrete_gaussian(deviation):
    drawn = noise.discrete_gaussian(deviation, 1_000_000)
    values = np.arange(-round(3 * deviation), round(3 * deviation) + 1)
    chances = np.exp(-0.5 * (values / deviation) ** 2)
    seen = np.bincount(drawn[np.abs(drawn) <= values[-1]] - values[0], minlength=len(values))
    assert stats.chisquare(seen, chances / chances.sum() * seen.sum()).pvalue > 1e-9
    assert np.abs(drawn).max() > 3.5 * deviation


def test_no_seed_repeats_the_noise():
    draws = []
    for _ in range(2):
        np.random.seed(0)
        draws.append(noise.discrete_gaussian(3, 100).tolist())
    assert draws[0] != draws[1]
