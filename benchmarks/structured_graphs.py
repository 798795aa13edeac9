"""Generated independent set problems of the kinds that users bring.

Each family takes a number of nodes and a random generator, and gives the conflicting pairs.
"""

import numpy as np
from scipy.spatial import Delaunay, KDTree


def overlapping_boxes(centres, sizes):
    pairs = KDTree(centres / sizes.max(axis=0)).query_pairs(1, p=np.inf, output_type="ndarray")
    one, other = pairs.T
    return pairs[(2 * np.abs(centres[one] - centres[other]) < sizes[one] + sizes[other]).all(1)]


def within_groups(n_nodes, size):
    """Each run of `size` nodes holds the options for one thing."""
    pairs = np.column_stack(np.triu_indices(size, 1))
    return (np.arange(0, n_nodes, size)[:, None, None] + pairs).reshape(-1, 2)


def rectangles(n_nodes, rng):
    sizes = rng.uniform([1, 0.5], [3, 1], (n_nodes, 2))
    return overlapping_boxes(rng.random((n_nodes, 2)) * n_nodes**0.5, sizes)


def labels(n_nodes, rng):
    """A place's label can touch it with any of its four corners."""
    places = rng.random((n_nodes // 4, 1, 2)) * 0.8 * n_nodes**0.5
    sizes = rng.uniform([1, 0.6], [3, 0.6], places.shape).repeat(4, axis=1)
    centres = places + sizes / 2 * [(1, 1), (-1, 1), (1, -1), (-1, -1)]
    overlaps = overlapping_boxes(centres.reshape(-1, 2), sizes.reshape(-1, 2))
    return np.concatenate([overlaps, within_groups(n_nodes, 4)])


def discs(n_nodes, rng, degree=12):
    tree = KDTree(rng.random((n_nodes, 2)) * n_nodes**0.5)
    return tree.query_pairs((degree / np.pi) ** 0.5, output_type="ndarray")


def grid(n_nodes, rng, reach=1.0):
    cells = np.column_stack(np.divmod(np.arange(n_nodes), round(n_nodes**0.5)))
    return KDTree(cells).query_pairs(reach, output_type="ndarray")


def king_grid(n_nodes, rng):
    return grid(n_nodes, rng, reach=1.5)


def intervals(n_nodes, rng, lengths=(2, 20)):
    return overlapping_boxes(
        rng.random((n_nodes, 1)) * n_nodes, rng.uniform(*lengths, (n_nodes, 1))
    )


def schedule(n_nodes, rng):
    """Each job has four slots to choose from, near each other, on one machine."""
    times = rng.random(n_nodes // 4).repeat(4) * n_nodes + rng.normal(0, 30, n_nodes)
    lengths = rng.uniform(2, 10, n_nodes // 4).repeat(4)
    overlaps = overlapping_boxes(times[:, None], lengths[:, None])
    return np.concatenate([overlaps, within_groups(n_nodes, 4)])


def mesh(n_nodes, rng):
    triangles = Delaunay(rng.random((n_nodes, 2))).simplices
    return np.unique(np.sort(triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)), axis=0)


def roads(n_nodes, rng):
    pairs = mesh(n_nodes, rng)
    return pairs[rng.random(len(pairs)) < 0.55]


def components(n_nodes, rng):
    """Random graphs of 5 to 100 nodes, with some eight edges at each."""
    stops = np.minimum(np.cumsum(rng.integers(5, 101, n_nodes // 5)), n_nodes)
    tails = np.arange(n_nodes).repeat(4)
    part = stops.searchsorted(tails, "right")
    return np.column_stack([tails, rng.integers(np.append(0, stops)[part], stops[part])])


FAMILIES = {
    family.__name__.replace("_", " "): family
    for family in (
        *(rectangles, labels, discs, grid, king_grid),
        *(intervals, schedule, roads, mesh, components),
    )
}


def generate(family, n_nodes, seed):
    """Return weights from 1 to 200, and each conflict once, with the nodes shuffled."""
    rng = np.random.default_rng(seed)
    pairs = np.sort(rng.permutation(n_nodes)[FAMILIES[family](n_nodes, rng)])
    return rng.integers(1, 201, n_nodes), np.unique(pairs[pairs[:, 0] < pairs[:, 1]], axis=0)
