"""Cliques from the Motzkin-Straus form, weighted as by Gibbons, Hearn, Pardalos and Ramana.

With c = 1 / (2 * weight), let A be -c on the diagonal, 0 for an edge, and -(c_u + c_v) for a pair
without one. The strict local maxima of x'Ax on the simplex are then the maximal cliques, and a
clique of weight W scores -1 / (2W). Each climb starts at a few random nodes and is rounded.
"""

import numpy as np

from cliquekit.graph import Adjacency, Graph, GroupedFeatures
from cliquekit.solvers.jit import kernel
from cliquekit.solvers.ledger import Ledger, Search, new_ledger, record_if_best
from cliquekit.solvers.local import moves
from cliquekit.solvers.local.clique import Clique, can_grow, drop_all, is_addable, move, new_clique
from cliquekit.solvers.local.links import Links
from cliquekit.solvers.node_set import NO_NODE, Floats, Integers, items, signed, size
from cliquekit.solvers.simplex import Simplex

_CACHE_BYTES = 200e6
_MAX_START_NODES = 10
_TOLERANCE = 1e-4  # as a share of the smallest c
# Rounding needs only the order of the masses, so a climb need not converge.
_BASE_STEPS, _STEPS_PER_MEMBER = 200, 20
# Nodes that weigh nothing or less still need a positive weight here; rounding judges them truly.
_MIN_WORTH = 1e-3


def start(graph: Graph, links: Links, seed: np.random.SeedSequence) -> Search:
    climbs = _Climbs(graph, links, np.random.default_rng(seed))
    return Search(climbs.ledger, climbs.run_slice, moves.patience_for(graph))


class _Climbs:
    def __init__(self, graph: Graph, links: Links, rng: np.random.Generator) -> None:
        self.ledger = new_ledger(graph.n_nodes)
        self._clique = new_clique(graph, links, self.ledger.tally)
        self._history, self._rng = moves.new_history(graph.n_nodes), rng
        self._cost = 1 / (2 * _worth(graph))
        one_group = np.zeros(graph.n_nodes, np.int64)
        self._simplex = Simplex(
            self._row, -self._cost, one_group, use_smo=False, cache_bytes=_CACHE_BYTES
        )
        self._steps_left = 0

    def run_slice(self) -> None:
        tally, simplex, n_nodes = self.ledger.tally, self._simplex, len(self._cost)
        while tally.work_left > 0 and tally.step < tally.step_limit and not tally.has_news:
            if self._steps_left == 0:
                self._restart()
            affordable = 1 + tally.work_left // (4 * n_nodes)
            n_steps = min(self._steps_left, affordable, tally.step_limit - tally.step)
            before = simplex.status.step
            simplex.advance(n_steps)
            taken = max(1, simplex.status.step - before)
            tally.step += taken
            tally.work_left -= 4 * n_nodes * taken + 50_000
            self._steps_left = 0 if simplex.status.has_converged else self._steps_left - taken
            if self._steps_left == 0 or tally.step >= tally.step_limit or tally.best_size == 0:
                held = np.flatnonzero(simplex.mass)
                order = held[np.argsort(-simplex.mass[held], kind="stable")]
                _round(self._clique, self._history, order, self.ledger)

    def _restart(self) -> None:
        n_nodes = len(self._cost)
        count = self._rng.integers(1, min(_MAX_START_NODES, n_nodes), endpoint=True)
        nodes = self._rng.choice(n_nodes, count, replace=False)
        masses = self._rng.dirichlet(np.ones(count))
        self._simplex.restart(nodes, masses, _TOLERANCE * self._cost.min())
        self._steps_left = _BASE_STEPS + _STEPS_PER_MEMBER * self.ledger.tally.best_size

    def _row(self, node: int) -> Floats:
        links = self._clique.links
        start, stop, listed = links.lists
        lacks_edge = np.full(len(self._cost), links.is_sparse)
        lacks_edge[listed[start[node] : stop[node]]] = not links.is_sparse
        row = np.where(lacks_edge, -self._cost - self._cost[node], 0)
        row[node] = -self._cost[node]
        return row


def _worth(graph: Graph) -> Floats:
    """The form has no edge weights, so a node is credited with those of a few average edges."""
    worth, edges = graph.node_weight.astype(np.float64), graph.edges
    if isinstance(edges, Adjacency) and edges.weight is not None:
        totals = np.bincount(edges.owners(), edges.weight, graph.n_nodes)
        worth += np.log2(graph.n_nodes) * totals / np.maximum(np.diff(edges.offsets), 1)
    elif isinstance(edges, GroupedFeatures):
        worth += edges.n_groups / 2 * (edges.vectors @ edges.vectors.mean(axis=0))
    return np.asarray(np.maximum(worth / (np.abs(worth).max() or 1), _MIN_WORTH))


@kernel
def _round(clique: Clique, history: moves.History, order: Integers, ledger: Ledger) -> None:
    """Take the nodes that fit, in order; then add or drop by true gain while that helps."""
    drop_all(clique)
    for node in order:
        if size(clique.members) == 0 or (can_grow(clique) and is_addable(clique, node)):
            move(clique, NO_NODE, signed(node))
            record_if_best(ledger, items(clique.members), clique.totals.weight)
    for _ in range(2 * len(clique.gain)):  # bounded, since rounding errors could make it cycle
        add, drop = moves.best_add(clique, history), moves.best_drop(clique, history)
        best = add if add.gain >= drop.gain else drop
        if best.gain <= 0:
            return
        moves.make(best, clique, history, ledger)
