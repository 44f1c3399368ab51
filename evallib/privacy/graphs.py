"""Where a graph can be cut. Nodes are numbers, and edge i joins `ends[0, i]` to `ends[1, i]`."""

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import breadth_first_order, connected_components

from evallib.stats.arrays import Array


def components(ends: Array, nodes: int) -> Array:
    return connected_components(_matrix(ends, nodes), directed=False)[1]


def bridges(ends: Array, nodes: int) -> Array:
    """Mark the edges that lie on no cycle.

    Pritchard and Thurimella (2011): send a random amount round the cycle that each edge outside a
    spanning forest closes. The bridges are the edges that carry nothing.
    """
    roots = np.unique(components(ends, nodes), return_index=True)[1]
    rooted = np.hstack([ends, [roots, np.full(len(roots), nodes)]])
    above = breadth_first_order(_matrix(rooted, nodes + 1), nodes, directed=False)[1]
    above[nodes] = nodes

    upward = np.full(nodes, -1)  # each node's edge in the forest
    for lower, upper in (ends, ends[::-1]):
        climbs = np.flatnonzero(above[lower] == upper)
        upward[lower[climbs]] = climbs
    below = np.flatnonzero(upward >= 0)
    amounts = np.random.default_rng(0).integers(1, 1 << 30, size=ends[0].shape)
    amounts[upward[below]] = 0

    carried = np.bincount(ends[0], amounts, nodes + 1) - np.bincount(ends[1], amounts, nodes + 1)
    while (above < nodes).any():  # sum over each subtree, doubling the reach each time
        carried += np.bincount(above, carried, nodes + 1)
        carried[nodes] = 0
        above = above[above]
    marks = np.zeros(ends.shape[1], dtype=bool)
    marks[upward[below]] = carried[below] == 0
    return marks


def dangling(ends: Array, nodes: int) -> Array:
    """A number for each group of nodes that hangs by one edge, and -1 for the other nodes."""
    single = bridges(ends, nodes)
    group = components(ends[:, ~single], nodes)
    held_by = np.bincount(group[ends[:, single]].ravel(), minlength=nodes)
    return np.where(held_by[group] == 1, group, -1)


def thinly_held(ends: Array, weights: Array, least: float, nodes: int) -> Array:
    """A number for each group of nodes whose outward edges weigh under `least`, and -1 elsewhere.

    Groups grow along their heaviest edges, as in Boruvka's algorithm, until a thin one is seen.
    That finds a thin cut unless it runs through a group's heaviest edge.
    """
    group = np.arange(nodes)
    while ends.size:
        both, doubled = ends.ravel(), np.tile(weights, 2)
        thin = (np.bincount(both, doubled, nodes) < least) & (np.bincount(both, None, nodes) > 0)
        if thin.any():
            return np.where(thin[group], group, -1)
        heaviest = np.zeros(nodes)
        np.maximum.at(heaviest, both, doubled)
        joined = components(ends[:, (heaviest[ends] == weights).any(axis=0)], nodes)
        group, ends = joined[group], joined[ends]
        outward = ends[0] != ends[1]
        ends, weights = ends[:, outward], weights[outward]
    return np.full(nodes, -1)


def _matrix(ends: Array, nodes: int) -> csr_matrix:
    return csr_matrix((np.ones(ends.shape[1]), (ends[0], ends[1])), shape=(nodes, nodes))
