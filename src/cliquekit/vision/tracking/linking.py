"""Join tracklets into tracks by finding heaviest cliques, in rounds that span ever longer gaps."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csgraph

from cliquekit.graph import Graph
from cliquekit.solvers import solve
from cliquekit.vision.arrays import Floats, Indices
from cliquekit.vision.tracking.affinity import Affinity
from cliquekit.vision.tracking.params import TrackingParams
from cliquekit.vision.tracking.tracklets import SequenceBoxes, build_tracklets


def link_tracks(sequence: SequenceBoxes, params: TrackingParams, seed: int) -> list[list[int]]:
    """Link a sequence's boxes into tracks, and return each track as a list of rows."""
    tracks, affinity = build_tracklets(sequence, params), Affinity(sequence, params)
    for round_number, max_gap in enumerate(params.max_gaps):
        tracks = [
            sorted(row for node in clique for row in batch[node])
            for batch in _batch_tracks(sequence, tracks, params.max_nodes, round_number)
            for clique in _partition_into_cliques(
                affinity.score_pairs(batch, max_gap), params.n_steps, seed
            )
        ]
    return sorted(tracks)


def _batch_tracks(
    sequence: SequenceBoxes, tracks: list[list[int]], size: int, round_number: int
) -> Iterator[list[list[int]]]:
    """Yield batches of up to `size` tracks that are near in time.

    The borders between batches move from one round to the next, so that tracks on either side can
    still be joined.
    """
    tracks = sorted(tracks, key=lambda rows: sequence.times[rows[-(round_number % 2)]])
    first_size = size // 2 if round_number % 2 and len(tracks) > size else size
    for start in range(first_size - size, len(tracks), size):
        yield tracks[max(start, 0) : start + size]


def _partition_into_cliques(odds: Floats, n_steps: int, seed: int) -> Iterator[Indices]:
    """Partition tracklets into tracks by repeatedly taking out the heaviest clique.

    `odds` holds the edge weights, with NaN for no edge. A clique is split unless pairs with
    positive log odds connect it. Yield the nodes of each track.
    """
    groups = [*_split_into_components(odds, np.arange(len(odds)))]
    while groups:
        nodes = groups.pop()
        if len(nodes) <= 2:
            yield nodes
            continue
        group_odds = odds[np.ix_(nodes, nodes)]
        graph = Graph.from_adjacency(
            ~np.isnan(group_odds), np.zeros(len(nodes)), np.nan_to_num(group_odds)
        )
        best_pair = np.unravel_index(np.nanargmax(group_odds), group_odds.shape)
        result = solve(
            graph,
            method="tabu",
            initial=[*map(int, best_pair)],
            time_limit=None,
            max_steps=n_steps,
            seed=seed,
        )
        clique = nodes[np.array(result.nodes)]
        yield from _split_into_components(odds, clique)
        groups += _split_into_components(odds, np.setdiff1d(nodes, clique))


def _split_into_components(odds: Floats, nodes: Indices) -> Iterator[Indices]:
    """Split `nodes` into the groups that pairs with positive log odds connect."""
    n_parts, parts = csgraph.connected_components(odds[np.ix_(nodes, nodes)] > 0, directed=False)
    return (nodes[parts == part] for part in range(n_parts))
