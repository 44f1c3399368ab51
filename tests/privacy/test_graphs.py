from itertools import product

import numpy as np
import pytest

from evallib.privacy import graphs


def random_graph(seed):
    rng = np.random.default_rng(seed)
    edges = rng.integers(1, 14)
    return np.array([rng.integers(0, 4, edges), rng.integers(4, 9, edges)]), rng


@pytest.mark.parametrize("seed", range(40))
def test_a_bridge_is_an_edge_whose_loss_parts_the_graph(seed):
    ends, _ = random_graph(seed)
    parts = graphs.components(ends, 9).max()
    expected = [
        graphs.components(np.delete(ends, edge, axis=1), 9).max() > parts
        for edge in range(ends.shape[1])
    ]
    assert graphs.bridges(ends, 9).tolist() == expected


@pytest.mark.parametrize("seed", range(40))
def test_a_cut_without_weight_is_always_found(seed):
    ends, rng = random_graph(seed)
    weights = rng.integers(0, 3, ends.shape[1]).astype(float)
    cuts = (np.not_equal(*np.array(sides)[ends]) for sides in product([0, 1], repeat=9))
    exists = any(cut.any() and not weights[cut].any() for cut in cuts)
    assert (graphs.thinly_held(ends, weights, 1, 9).max() >= 0) == exists
