"""The solver's tuned constants. None is public, and a change to one changes what a seed finds.

Those of a single local search are at the top of its module in `local/`, in a class named likewise:
`TabuParams`, `AnnealingParams`, and so on. Sentinels, bit layouts and tolerances are not tuned, and
stay beside their code. Kernels read these classes through `jit.constants`.
"""

from dataclasses import dataclass
from typing import Literal

# Who gets a slice. "leader": the search with the best score. "any": all in rotation, so that none
# is ever given up. "reserved": those that have a reserved share, in rotation.
Slot = Literal["leader", "any", "reserved"]

# Below this density a graph is left to branch and bound, and to one style of tabu search.
SPARSE_DENSITY = 0.1


@dataclass(frozen=True)
class SliceParams:
    """The length of a slice, in work: array entries visited."""

    work: int = 1_000_000
    """A few milliseconds."""
    first_work: int = 200_000
    """The first slices are shorter, so that an easy graph soon meets the search that suits it."""
    growth: float = 1.1
    """The ratio of one slice to the one before, until they have their full length."""
    min_work_per_node: int = 20
    """Weighing a clique after a slice takes time for each node."""
    threaded_factor: int = 5
    """Threads lose time at the end of each slice, so theirs are longer."""


@dataclass(frozen=True)
class StallParams:
    """*Patience*: the steps without a new incumbent after which a local search has stalled.

    Milliseconds for 30 nodes, a second or two for 200 at density 0.5, and from 400 nodes on more
    than the default time limit, because planted cliques of that size can hide for that long.
    """

    base_steps: int = 5000
    """For any graph."""
    steps_per_node: int = 50
    """Further steps for each node."""
    edge_factor: float = 4
    """Further steps for the edges: this, times their number to the power `edge_exponent`."""
    edge_exponent: float = 1.5
    """Above 1, since a planted clique hides far better in a larger graph."""
    max_unlimited_steps: int = 50_000_000
    """With no limit of any kind a run must still end, about a minute after its last success."""


@dataclass(frozen=True)
class RoundParams:
    """The rounds of a run on an executor."""

    first_steps: int = 100_000
    """For each search. Few, so that an easy problem ends soon."""
    growth: int = 3
    """The ratio of one round's steps to those of the one before."""


@dataclass(frozen=True)
class ScheduleParams:
    """How branch and bound and the portfolio share the slices."""

    small_nodes: int = 100
    """Branch and bound usually ends such a graph, or a sparse one, before a local search starts."""
    head_start: float = 16.0
    """Branch and bound's slices in a row, on such a graph or for the method "exact"."""
    warm_up_slices: int = 4
    """On other graphs the portfolio goes first, for this many slices and more for the edges."""
    edges_per_warm_up_slice: int = 20_000
    """Setting up branch and bound takes time for each edge, in which an easy graph is solved."""
    max_edge_warm_up_slices: int = 40
    """The most slices that the edges add."""
    exact_warm_up_slices: int = 2
    """The whole warm-up of the method "exact"."""
    far_share: float = 0.06
    """Branch and bound's share while a proof is far off."""
    near_share: float = 0.5
    """Its share once a proof is near."""
    exact_share: float = 0.9
    """Its share for the method "exact"."""
    near_horizon: int = 10
    """A proof is near if, at its pace, it takes under this many times all the slices so far."""


@dataclass(frozen=True)
class PortfolioParams:
    """How local searches share the portfolio's slices: by cycles of slots."""

    score_memory: int = 60
    """The span of the moving average that scores a search, in its own slices."""
    early_slots: tuple[Slot, ...] = ("leader", "leader", "leader", "any")
    """Easy graphs end sooner without reserved slices. If no search has any, this cycle stays."""
    n_early_cycles: int = 12
    """About 50 slices."""
    middle_slots: tuple[Slot, ...] = ("reserved", "leader", "reserved", "leader", "any")
    """The graph is not easy, so its optimum may be hidden from the leader."""
    n_middle_cycles: int = 80
    """400 slices."""
    late_slots: tuple[Slot, ...] = ("reserved", "leader", "reserved", "reserved", "any")
    """In a long run, little but the reserved searches can still help."""


@dataclass(frozen=True)
class PresolveParams:
    """Colouring, reducing and ordering cannot be cut short, so a run short of time skips them."""

    seconds_per_node: float = 1e-6
    """Roughly what they take for each node."""
    seconds_per_edge: float = 5e-8
    """And for each listed edge."""
    unnoticed_seconds: float = 0.002
    """So short a presolve runs whatever the time limit."""


@dataclass(frozen=True)
class ReductionParams:
    """The effort spent on reducing an independent set problem."""

    max_compared: int = 16
    """Comparing neighbours takes the square of their number, and rarely succeeds with many."""
    hub_degree: int = 256
    """A node with more neighbours than this is a hub."""
    max_hub_visits: int = 8
    """A hub would otherwise be visited whenever one of its neighbours changes."""
    visits_per_call: int = 50_000
    """Between calls of the kernel, Python can see Ctrl-C."""


@dataclass(frozen=True)
class PartitionParams:
    """The effort spent on finding groups of non-neighbours."""

    n_trial_groups: int = 4
    """The groups that are grown before their size can end the attempt: they may be fragments."""
    n_repairs: int = 3
    """The recolourings that join fragments."""


@dataclass(frozen=True)
class LayoutParams:
    """How a graph is laid out for local search."""

    neighbour_list_density: float = 0.25
    """Neighbour lists must be walked again to find the next moves, so they pay only below this."""
    max_tabulated_rows: int = 8192
    """Up to here a feature graph's cosines are computed once (512 MB); beyond, at each move."""


@dataclass(frozen=True)
class OverlapParams:
    """The search for the heaviest maximal cliques."""

    first_share: float = 0.5
    """Of the time limit, for the heaviest clique. A proof leaves more to the others."""
    n_insertions: int = 20
    """The nodes that are forced, one at a time, into each of the cliques."""
    steps_per_insertion: int = 2000
    """They take about as long as setting up their search."""


@dataclass(frozen=True)
class BranchAndBoundParams:
    """Limits on the memory and the time of branch and bound."""

    max_unlisted_nodes: int = 5000
    """The edges of a complement or a feature graph must be listed, which takes n x n entries."""
    max_conflict_work: int = 1_000_000
    """With thousands of classes, trying every conflict would make one step take seconds."""
