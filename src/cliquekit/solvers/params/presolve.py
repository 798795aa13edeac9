"""Tuned constants of presolve: pruning, reductions, the minimum cut, and finding groups."""

from dataclasses import dataclass
from typing import NamedTuple


@dataclass(frozen=True)
class PruningParams:
    """Dropping the nodes of a large sparse graph that have too few neighbours."""

    min_nodes: int = 20_000
    """A smaller graph fits into the processor's cache, and is proved as fast without pruning."""
    n_seeds: int = 3
    """A greedy clique is grown from each of this many best-connected nodes."""
    max_kept_share: float = 0.8
    """If more than this share of the lists' entries would stay, the copy is not worth its time."""


class StructionLimits(NamedTuple):
    """Limits on how many heavier sets may replace a node and its neighbours in a struction."""

    max_sets: int
    extra_sets: int  # allowed beyond the number of neighbours; with 1, the graph need not shrink


@dataclass(frozen=True)
class PassParams:
    """The passes of reductions. Cheap structions go first, since costly ones would spoil them."""

    first: StructionLimits = StructionLimits(1, 0)  # noqa: RUF009  (it is a tuple)
    """The limits of the pass before the minimum cut."""
    later: tuple[StructionLimits, ...] = (
        StructionLimits(4, 0),
        StructionLimits(16, 0),
        *[StructionLimits(60, 1)] * 12,
    )
    """The limits of each pass after it."""
    min_gain: float = 0.08
    """A pass with extra sets is the last, unless it removes this share of the nodes."""
    node_exponent: int = 3
    """A pass is kept unless it raises the number of edges times that of nodes to this power."""


@dataclass(frozen=True)
class ReductionParams:
    """The effort spent in one pass of reductions."""

    max_compared: int = 1024
    """The most neighbours that are compared, since that takes quadratic time."""
    max_listed: int = 500
    """The most independent sets of a neighbourhood that a struction looks at."""
    hub_degree: int = 256
    """A node with more neighbours than this is a hub."""
    hub_ratio: int = 4
    """A node reads no hub's list that is this many times as long as its own."""
    max_hub_visits: int = 8
    """The most visits to a hub, which would otherwise get one whenever a neighbour changes."""
    folds_per_node: int = 2
    """The room for new nodes, for each node of the graph."""
    arcs_per_arc: int = 3
    """The room for new edges, for each edge of the graph."""
    work_per_entry: int = 48
    """A pass may do this work for each entry of the lists, however little it achieves."""
    work_per_node: int = 5000
    """It may also do this work for each node."""
    visits_per_removal: int = 12
    """Each removed node earns the pass the work of this many visits to nodes of its degree."""
    work_per_visit: int = 200
    """The fixed work of a visit, on top of the entries that it reads."""
    copying_work: int = 12
    """The work for each entry, to set a pass up and renumber what it leaves."""
    work_per_call: int = 1_000_000
    """The work of one call of the kernel. Between calls, Python can see Ctrl-C."""


@dataclass(frozen=True)
class MinCutParams:
    """The effort spent on the minimum cut."""

    max_mean_degree: int = 6
    """A denser component seldom has a critical set, and is tried only if it is bipartite."""
    max_waves: int = 2000
    """The most waves of flow. A grid of a million nodes takes a few hundred."""
    patience: int = 3
    """With no bipartite component, the flow ends once this many waves have achieved too little."""
    min_progress: float = 0.01
    """Too little means that they have stranded fewer roles than this share of the nodes."""
    work_per_entry: int = 8
    """The work of one wave, for each entry of the lists."""


@dataclass(frozen=True)
class PartitionParams:
    """The effort spent on finding groups of non-neighbours."""

    min_share_met: float = 0.6
    """Groups are used only if the incumbent has about this share of one node for each group."""
    max_groups: int = 256
    """The most groups, since the searches that use them have tables of groups times nodes."""
    n_trial_groups: int = 4
    """The groups that are grown before their size can end the attempt: they may be fragments."""
    n_repairs: int = 3
    """The recolourings that join fragments."""
    n_retries: int = 16
    """The further attempts, in other orders, while fragments are left."""
    min_evenness: float = 0.8
    """If the mean group is under this share of the largest, small ones need not be fragments."""
