"""Tuned constants of a run: its slices, its time, and how the searches share them."""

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
    """The work of a full slice, which takes a few milliseconds."""
    first_work: int = 200_000
    """The first slice's work. It is less, so that an easy graph soon meets the search for it."""
    growth: float = 1.1
    """The ratio of one slice to the one before, until they have their full length."""
    min_work_per_node: int = 20
    """The least work for each node, since weighing a clique after a slice takes time for each."""
    max_work_per_second: int = 2_000_000
    """The cap on that work, for each second of the time limit, so that no slice overshoots."""
    threaded_factor: int = 5
    """Slices on threads are this many times longer, as threads wait at the end of each."""


@dataclass(frozen=True)
class StallParams:
    """A local search's *patience*: the steps without a new incumbent after which it has stalled.

    That takes milliseconds for 30 nodes, and a second or two for 200 at density 0.5. From 400 nodes
    on it exceeds the default time limit, because planted cliques can hide for that long.
    """

    base_steps: int = 5000
    """The patience for any graph."""
    steps_per_node: int = 50
    """Further steps for each node."""
    edge_factor: float = 4
    """Further steps for the edges: this, times their number to the power `edge_exponent`."""
    edge_exponent: float = 1.5
    """It is above 1, since a planted clique hides far better in a larger graph."""
    max_unlimited_steps: int = 50_000_000
    """The most patience in a run with no limit: about a minute after its last improvement."""


@dataclass(frozen=True)
class RoundParams:
    """The rounds of a run on an executor."""

    first_steps: int = 100_000
    """Each search's steps in the first round. They are few, so that an easy problem ends soon."""
    growth: int = 3
    """The ratio of one round's steps to those of the one before."""


@dataclass(frozen=True)
class ScheduleParams:
    """How branch and bound and the portfolio share the slices."""

    small_nodes: int = 100
    """Up to this size branch and bound goes first, since it usually ends such a graph at once."""
    head_start: float = 16.0
    """The slices of a head start, which branch and bound or the packing solver may get."""
    warm_up_slices: int = 4
    """On other graphs the portfolio goes first, for this many slices and more for the edges."""
    edges_per_warm_up_slice: int = 20_000
    """One more slice for this many edges, as branch and bound takes longer to set up with more."""
    max_edge_warm_up_slices: int = 40
    """The most slices that the edges add."""
    exact_warm_up_slices: int = 2
    """The portfolio's whole warm-up, for the method "exact"."""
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
    """The first cycle. It has no reserved slots, as easy graphs end sooner without them.

    It stays for good if no search has a reserved share.
    """
    n_early_cycles: int = 12
    """The repeats of the first cycle, which make about 50 slices."""
    middle_slots: tuple[Slot, ...] = ("reserved", "leader", "reserved", "leader", "any")
    """The second cycle. By now the graph is not easy, so its optimum may hide from the leader."""
    n_middle_cycles: int = 80
    """The repeats of the second cycle, which make 400 slices."""
    late_slots: tuple[Slot, ...] = ("reserved", "leader", "reserved", "reserved", "any")
    """The last cycle. In a long run, little but the reserved searches can still help."""


@dataclass(frozen=True)
class TimingParams:
    """Estimates of how long the steps before the search take.

    Colouring, copying and ordering cannot be cut short, so a run that is short of time skips them.
    """

    seconds_per_node: float = 1e-6
    """Roughly what those steps take for each node."""
    seconds_per_edge: float = 5e-8
    """Roughly what they take for each listed edge."""
    unnoticed_seconds: float = 0.002
    """A presolve that is this short runs whatever the time limit."""
    time_share: float = 0.4
    """Reductions end after this share of the time limit."""
    copies: int = 2
    """The readings of the edges that are reserved from that share, to renumber and colour."""
    packing_share: float = 0.1
    """The packing solver joins only if those steps take under this share of the time left."""
    greedy_seconds_per_node: float = 2.5e-8
    """Roughly what a greedy clique takes, for each node of the graph."""
    seconds_per_work: float = 4e-9
    """Converts the reductions' time to work, so that the clock cannot change the result."""


@dataclass(frozen=True)
class PricingParams:
    """The rounds that put a price on each chosen node, to meet a limit on size."""

    first_slices: int = 60
    """The slices of the first round, unless it has a proof sooner."""
    nodes_per_slice: int = 2000
    """A full round gets one more slice for this many nodes."""
    max_small_nodes: int = 5000
    """With more nodes, a round of local search alone follows each full one that ends unproved."""
    min_binding_share: float = 0.8
    """Local search goes first only if a greedy set has this share of `max_size`."""
    growth: float = 1.2
    """The ratio of a round's slices to those of an unproved one before it."""
    settled_growth: float = 2
    """The same ratio, once the price no longer changes."""
    max_prices: int = 20
    """The most prices that are tried."""
    min_step: float = 0.1
    """A new price stays this share of the interval away from the too low and too high ones."""
    precision: float = 1e-3
    """The relative precision at which a price that need not be whole has settled."""
    max_bonus: int = 16
    """The most that a price goes below 0, in multiples of the largest weight."""
