"""Joining tracklets into tracks: heaviest cliques, in rounds that span ever longer gaps."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csgraph

from cliquekit.graph import Graph
from cliquekit.solvers import solve
from cliquekit.vision.arrays import Floats, Indices
from cliquekit.vision.tracking.affinity import Affinity
from cliquekit.vision.tracking.params import TrackingParams
from cliquekit.vision.tracking.tracklets import SequenceBoxes, tracklets_of


def tracks_of(seen: SequenceBoxes, params: TrackingParams, seed: int) -> list[list[int]]:
    tracks, affinity = tracklets_of(seen, params), Affinity(seen, params)
    for number, max_gap in enumerate(params.max_gaps):
        tracks = [
            sorted(row for node in clique for row in batch[node])
            for batch in _batches(seen, tracks, params.max_nodes, number)
            for clique in _cliques(affinity.between(batch, max_gap), params.n_steps, seed)
        ]
    return sorted(tracks)


def _batches(
    seen: SequenceBoxes, tracks: list[list[int]], size: int, number: int
) -> Iterator[list[list[int]]]:
    """Of tracks that are near in time. Their borders move from one round to the next."""
    tracks = sorted(tracks, key=lambda rows: seen.times[rows[-(number % 2)]])
    first = size // 2 if number % 2 and len(tracks) > size else size
    for start in range(first - size, len(tracks), size):
        yield tracks[max(start, 0) : start + size]


def _cliques(odds: Floats, n_steps: int, seed: int) -> Iterator[Indices]:
    """Take out the heaviest, again and again. Only likely pairs can hold a clique together."""
    groups = [*_components(odds, np.arange(len(odds)))]
    while groups:
        nodes = groups.pop()
        if len(nodes) <= 2:
            yield nodes
            continue
        own = odds[np.ix_(nodes, nodes)]
        graph = Graph.from_adjacency(~np.isnan(own), np.zeros(len(nodes)), np.nan_to_num(own))
        best = np.unravel_index(np.nanargmax(own), own.shape)
        found = solve(
            graph,
            method="tabu",
            initial=[*map(int, best)],
            time_limit=None,
            max_steps=n_steps,
            seed=seed,
        )
        clique = nodes[np.array(found.nodes)]
        yield from _components(odds, clique)
        groups += _components(odds, np.setdiff1d(nodes, clique))


def _components(odds: Floats, nodes: Indices) -> Iterator[Indices]:
    n_parts, parts = csgraph.connected_components(odds[np.ix_(nodes, nodes)] > 0, directed=False)
    return (nodes[parts == part] for part in range(n_parts))
