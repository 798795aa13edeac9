"""Infection and immunization dynamics on the Motzkin-Straus form of the clique problem.

The form is weighted as by Gibbons, Hearn, Pardalos and Ramana.

With c = 1 / (2 * weight), let A be -c on the diagonal, 0 for an edge, and -(c_u + c_v) for a pair
without one. The strict local maxima of x'Ax on the simplex are then the maximal cliques, and a
clique of weight W scores -1 / (2W). Each climb starts at a few random nodes and is rounded.
"""

from dataclasses import dataclass

import numpy as np

from cliquekit.graph import Adjacency, Graph, GroupedFeatures
from cliquekit.solvers.kernels.jit import kernel
from cliquekit.solvers.kernels.monitor import Monitor, Search, new_monitor, update_incumbent
from cliquekit.solvers.kernels.node_set import (
    NO_NODE,
    Floats,
    Integers,
    count_nodes,
    get_nodes,
    to_signed,
)
from cliquekit.solvers.local.base import LocalSearch, Seed
from cliquekit.solvers.local.neighbourhoods import moves
from cliquekit.solvers.local.neighbourhoods.clique import (
    Clique,
    can_grow,
    drop_all_members,
    is_addable,
    new_clique,
    update_clique,
)
from cliquekit.solvers.local.neighbourhoods.layout import GraphLayout
from cliquekit.solvers.simplex import Simplex


@dataclass(frozen=True)
class DynamicsParams:
    cache_bytes: float = 200e6
    """The size of the cache for rows of A."""
    max_start_nodes: int = 10
    """A climb starts with its mass on up to this many random nodes."""
    base_steps: int = 200
    """The steps of a climb. It need not converge, as rounding needs only the masses' order."""
    steps_per_member: int = 20
    """Further steps for each node of the incumbent."""
    min_worth: float = 1e-3
    """The least weight that a node has in the form, which needs positive ones."""


_PARAMS = DynamicsParams()

_TOLERANCE = 1e-4  # as a share of the smallest c


class InfectionImmunization(LocalSearch):
    def start(self, seed: Seed) -> Search:
        """Return one thread's search by repeated climbs on the simplex."""
        graph, layout = self.context.graph, self.context.layout
        climbs = _Climbs(graph, layout, np.random.default_rng(seed))
        return Search(climbs.monitor, climbs.run_slice, moves.estimate_patience(graph))


class _Climbs:
    """One thread's search: repeated climbs on the simplex, each rounded to a clique."""

    def __init__(self, graph: Graph, layout: GraphLayout, rng: np.random.Generator) -> None:
        self.monitor = new_monitor(graph.n_nodes)
        self._clique = new_clique(graph, layout, self.monitor.counters)
        self._history, self._rng = moves.new_history(graph.n_nodes), rng
        self._cost = 1 / (2 * _estimate_node_weights(graph))
        one_group = np.zeros(graph.n_nodes, np.int64)
        self._simplex = Simplex(
            self._compute_row,
            -self._cost,
            one_group,
            use_smo=False,
            cache_bytes=_PARAMS.cache_bytes,
        )
        self._steps_left = 0

    def run_slice(self) -> None:
        """Advance the dynamics for one slice, and round each finished climb to a clique."""
        counters, simplex, n_nodes = self.monitor.counters, self._simplex, len(self._cost)
        while counters.work_left > 0 and counters.step < counters.step_limit:
            if counters.has_new_incumbent:
                return
            if self._steps_left == 0:
                self._restart()
            n_affordable = 1 + counters.work_left // (4 * n_nodes)
            n_steps = min(self._steps_left, n_affordable, counters.step_limit - counters.step)
            steps_before = simplex.status.step
            simplex.advance(n_steps)
            n_taken = max(1, simplex.status.step - steps_before)
            counters.step += n_taken
            counters.work_left -= 4 * n_nodes * n_taken + 50_000
            self._steps_left = 0 if simplex.status.has_converged else self._steps_left - n_taken
            is_over = self._steps_left == 0 or counters.step >= counters.step_limit
            if is_over or counters.incumbent_size == 0:
                support = np.flatnonzero(simplex.mass)
                order = support[np.argsort(-simplex.mass[support], kind="stable")]
                _round_to_clique(self._clique, self._history, order, self.monitor)

    def _restart(self) -> None:
        """Start a new climb, with random masses on a few random nodes."""
        n_nodes = len(self._cost)
        count = self._rng.integers(1, min(_PARAMS.max_start_nodes, n_nodes), endpoint=True)
        nodes = self._rng.choice(n_nodes, count, replace=False)
        masses = self._rng.dirichlet(np.ones(count))
        self._simplex.restart(nodes, masses, _TOLERANCE * self._cost.min())
        n_members = self.monitor.counters.incumbent_size
        self._steps_left = _PARAMS.base_steps + _PARAMS.steps_per_member * n_members

    def _compute_row(self, node: int) -> Floats:
        """Return a node's row of the matrix A of the Motzkin-Straus form."""
        layout = self._clique.layout
        start, stop, entries = layout.lists
        lacks_edge = np.full(len(self._cost), layout.is_sparse)
        lacks_edge[entries[start[node] : stop[node]]] = not layout.is_sparse
        row = np.where(lacks_edge, -self._cost - self._cost[node], 0)
        row[node] = -self._cost[node]
        return row


def _estimate_node_weights(graph: Graph) -> Floats:
    """Return a positive weight for each node, scaled to at most 1, for the Motzkin-Straus form.

    The form has no edge weights, so each node is credited with those of a few average edges.
    Rounding uses the true weights.
    """
    worth, edges = graph.node_weight.astype(np.float64), graph.edges
    if isinstance(edges, Adjacency) and edges.weight is not None:
        totals = np.bincount(edges.list_tails(), edges.weight, graph.n_nodes)
        worth += np.log2(graph.n_nodes) * totals / np.maximum(np.diff(edges.offsets), 1)
    elif isinstance(edges, GroupedFeatures):
        worth += edges.n_groups / 2 * (edges.vectors @ edges.vectors.mean(axis=0))
    return np.asarray(np.maximum(worth / (np.abs(worth).max() or 1), _PARAMS.min_worth))


@kernel
def _round_to_clique(
    clique: Clique, history: moves.History, order: Integers, monitor: Monitor
) -> None:
    """Build a clique from the nodes of `order` that fit, then add or drop nodes while that gains.

    Each clique on the way becomes the incumbent if it is heavier.
    """
    drop_all_members(clique)
    for node in order:
        if count_nodes(clique.members) == 0 or (can_grow(clique) and is_addable(clique, node)):
            update_clique(clique, NO_NODE, to_signed(node))
            update_incumbent(monitor, get_nodes(clique.members), clique.totals.weight)
    for _ in range(2 * len(clique.gain)):  # bounded, since rounding errors could make it cycle
        add, drop = moves.find_best_add(clique, history), moves.find_best_drop(clique, history)
        best = add if add.gain >= drop.gain else drop
        if best.gain <= 0:
            return
        moves.make_move(best, clique, history, monitor)
