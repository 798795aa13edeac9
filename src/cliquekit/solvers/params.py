"""The solver's tuned constants. None is public, and a change to one changes what a seed finds.

Those of a single local search are at the top of its module in `local/`, in a class named likewise:
`TabuParams`, `AnnealingParams`, and so on. Sentinels, bit layouts and tolerances are not tuned, and
stay beside their code. Kernels read these classes through `jit.constants`.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple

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
    max_work_per_second: int = 2_000_000
    """Of the time limit. Many nodes lengthen a slice no further, or it would overshoot."""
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
    """Branch and bound's first slices, on such a graph or for "exact"; the packing solver's too."""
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
    """Colouring, copying and ordering cannot be cut short, so a run short of time skips them."""

    seconds_per_node: float = 1e-6
    """Roughly what they take for each node."""
    seconds_per_edge: float = 5e-8
    """And for each listed edge."""
    unnoticed_seconds: float = 0.002
    """So short a presolve runs whatever the time limit."""
    time_share: float = 0.4
    """Reductions end after this share of the time limit."""
    copies: int = 2
    """Less the time of so many readings of the edges, to renumber and colour what they leave."""
    packing_share: float = 0.1
    """The packing solver joins only if one such step takes under this share of the time left."""
    greedy_seconds_per_node: float = 2.5e-8
    """Roughly what a greedy clique takes, for each node of the graph."""
    seconds_per_work: float = 4e-9
    """That is reckoned in work, so that the clock has no say in the result."""


@dataclass(frozen=True)
class PricingParams:
    """The rounds that put a price on each chosen node, to meet a limit on size."""

    first_slices: int = 60
    """Of a round that has no proof sooner."""
    nodes_per_slice: int = 2000
    """A full round gets one more for so many nodes."""
    max_small_nodes: int = 5000
    """With more, rounds of local search alone take turns with full ones that end unproved."""
    min_binding_share: float = 0.8
    """Local search goes first only if a greedy set has this share of `max_size`."""
    growth: float = 1.2
    """The ratio of a round's slices to those of an unproved one before it."""
    settled_growth: float = 2
    """The same once the price no longer changes."""
    max_prices: int = 20
    """That are tried."""
    least_step: float = 0.1
    """A new price is this share of the way from one that was too low or too high, or further."""
    precision: float = 1e-3
    """Of a price that need not be whole."""
    max_bonus: int = 16
    """The most that a price goes below 0, in multiples of the largest weight."""


@dataclass(frozen=True)
class FillingParams:
    """The search for a set that fills every group, and its turns with the other searches."""

    max_mean_degree: int = 16
    """With more conflicts a node, its chains cost too much."""
    max_edges: int = 500_000
    """Finding the groups cannot be cut short."""
    max_gap: float = 0.01
    """It runs only if the groups' bound is within this share of the incumbent."""
    first_turn: int = 150
    """The slices of the other searches before its first turn. Each turn is twice the last."""
    share: float = 0.5
    """Its slices, for each of theirs."""
    temperature: float = 0.53
    """As a share of a group's weight. One more hole is accepted about one time in seven."""


@dataclass(frozen=True)
class PruningParams:
    """Dropping the nodes of a large sparse graph that have too few neighbours."""

    min_nodes: int = 20_000
    """A smaller graph fits into the processor's cache, and is proved as fast without."""
    n_seeds: int = 3
    """The best-connected nodes, from each of which a greedy clique is grown."""
    max_kept_share: float = 0.8
    """Of the lists' entries. With more, the copy is not worth its time."""


class StructionLimits(NamedTuple):
    """The heavier sets that may replace a node and its neighbours."""

    max_sets: int
    extra_sets: int  # beyond the number of neighbours: with 1, the graph need not shrink


@dataclass(frozen=True)
class PassParams:
    """The passes of reductions. Cheap structions go first, since costly ones would spoil them."""

    first: StructionLimits = StructionLimits(1, 0)  # noqa: RUF009  (it is a tuple)
    """Before the minimum cut."""
    later: tuple[StructionLimits, ...] = (
        StructionLimits(4, 0),
        StructionLimits(16, 0),
        *[StructionLimits(60, 1)] * 12,
    )
    """After it."""
    min_gain: float = 0.08
    """A pass with extra sets is the last, unless it removes this share of the nodes."""
    node_exponent: int = 3
    """A pass is kept if it lowers the edges times the nodes to this power."""


@dataclass(frozen=True)
class ReductionParams:
    """The effort spent in one pass of reductions."""

    max_compared: int = 1024
    """Comparing a node's neighbours takes the square of their number."""
    max_listed: int = 500
    """The independent sets of a neighbourhood that a struction looks at."""
    hub_degree: int = 256
    """A node with more neighbours than this is a hub."""
    hub_ratio: int = 4
    """A node reads no hub's list that is this many times as long as its own."""
    max_hub_visits: int = 8
    """A hub would otherwise be visited whenever one of its neighbours changes."""
    folds_per_node: int = 2
    """Room for new nodes."""
    arcs_per_arc: int = 3
    """And for new edges."""
    work_per_entry: int = 48
    """A pass may do this work for each entry of the lists, however little it achieves."""
    work_per_node: int = 5000
    """And this for each node."""
    visits_per_removal: int = 12
    """Each node that goes earns the work of so many visits to nodes of its degree."""
    work_per_visit: int = 200
    """Apart from the entries that a visit reads."""
    copying_work: int = 12
    """For each entry, to set a pass up and renumber what it leaves."""
    work_per_call: int = 1_000_000
    """Between calls of the kernel, Python can see Ctrl-C."""


@dataclass(frozen=True)
class MinCutParams:
    """The effort spent on the minimum cut."""

    max_mean_degree: int = 6
    """A denser component seldom has a critical set, and is tried only if it is bipartite."""
    max_waves: int = 2000
    """A grid of a million nodes takes a few hundred."""
    patience: int = 3
    """With no bipartite component, it ends once so many waves in a row have stranded few roles."""
    few: float = 0.01
    """As a share of the nodes."""
    work_per_entry: int = 8
    """In one wave."""


@dataclass(frozen=True)
class PartitionParams:
    """The effort spent on finding groups of non-neighbours."""

    min_share_met: float = 0.6
    """A clique that meets every group is in reach if a few milliseconds find this share of one."""
    max_groups: int = 256
    """The searches that use them have tables of the groups times the nodes."""
    n_trial_groups: int = 4
    """The groups that are grown before their size can end the attempt: they may be fragments."""
    n_repairs: int = 3
    """The recolourings that join fragments."""
    n_retries: int = 16
    """In other orders, while fragments are left."""
    min_evenness: float = 0.8
    """The mean size of the groups over the largest. Under it, small ones need be no fragments."""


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


@dataclass(frozen=True)
class SmallParams:
    """The plain branch and bound, which is quick to compile and to set up."""

    max_nodes: int = 128
    """A graph of this size tries it first."""
    max_slices: int = 12
    """The slices that it then gets."""


@dataclass(frozen=True)
class BranchAndReduceParams:
    """Where branch and reduce runs, and the effort that it spends on its bound."""

    max_nodes: int = 600
    """Of a component. A larger one that reductions have left is seldom within its reach."""
    max_mean_degree: float = 32
    """With more conflicts, a search by colour classes is quicker."""
    max_excess: float = 0.1
    """Propagation is tried if the cliques' bound must fall by no more than this share."""
    max_tested_size: int = 3
    """Of a clique. Every node of a larger one seldom fails."""


@dataclass(frozen=True)
class LinearParams:
    """The linear relaxation, its cuts, and the search that branches on it."""

    max_rows_per_node: int = 6
    """If more cliques are needed to cover the edges, they are too small to bound well."""
    max_uniform_ratio: float = 1.3
    """It is given up if spreading each clique evenly yields this many times the best set."""
    max_right: int = 1000
    """The largest right-hand side. Cuts of cuts grow, and the program's precision falls."""
    min_violation: float = 0.02
    """Of a cut."""
    max_slack: float = 0.4
    """Of the rows that a cut is made of."""
    max_cuts_per_node: int = 2
    """In a round, a node that so many cuts hold starts no search for another."""
    n_fruitless_seeds: int = 40
    """Nor do this many of the nodes nearest to a search that found none."""
    max_idle_rounds: int = 2
    """A cut that has been slack for longer is dropped."""
    root_stall: tuple[int, float] = (4, 0.08)
    """Cutting ends once this many rounds close less than this share of the gap."""
    branch_stall: tuple[int, float] = (1, 0.15)
    """The same after a branch."""
    min_fixed_share: float = 0.25
    """Once reduced costs decide this share of the nodes, the others are solved afresh."""
    core_share: float = 0.5
    """The work for the core, as a share of that for the root."""
    call_work: int = 150_000
    """Of a call of HiGHS, or of a search for cuts, however small the program."""
    round_work: int = 400_000
    """Of the rest of a round."""
    work_per_entry: int = 30
    """And for each entry of the rows."""
    step_work: int = 8000
    """Of a simplex step."""
    step_work_per_entry: int = 10
    """And for each entry in the columns of the largest connected set of fractional nodes."""
    min_steps: int = 50
    """Between pauses. Each pause costs a factorisation."""
    max_steps: int = 4000
    """Steps can grow costly within one run."""
    work_per_call: int = 1_000_000
    """Of the kernel that grows cliques."""
    entries_per_call: int = 100_000
    """The room for what it finds."""
    run_work: int = 8_000_000
    """Between pauses of HiGHS."""


@dataclass(frozen=True)
class SmoothingParams:
    """The rough solution of a large relaxation. Temperatures are shares of the mean weight."""

    hottest: float = 0.3
    """The first."""
    coldest: float = 0.01
    """The last. Colder ones need far more sweeps, and leave too few nodes in the core."""
    n_temperatures: int = 20
    """In even ratios."""
    n_sweeps: int = 15
    """At each."""
    work_per_entry: int = 2
    """In a sweep."""


@dataclass(frozen=True)
class PackingParams:
    """How components are solved, and parts of them."""

    min_density: float = 0.5
    """A graph with listed edges must be this dense. Its conflicts are then no more to list."""
    max_reduced_degree: int = 64
    """With more conflicts a node, its relaxation is far quicker than its reductions."""
    max_open: int = 128
    """The components that are worked on in turn."""
    max_small_nodes: int = 256
    """A component of this size runs the plain branch and bound beside branch and cut."""
    small_head_start: int = 10_000_000
    """Its work before branch and cut begins."""
    linear_head_start_per_node: int = 200_000
    """In a sparse component, branch and cut's work before branch and reduce begins."""
    hopeless_gap: float = 0.08
    """From then on, its share falls from 1 to 0 as its gap grows to this share of the weight."""
    linear_shares: tuple[float, float] = (0.05, 0.8)
    """The least and the most that it gets."""
    max_medium_nodes: int = 2000
    """A larger component is *large*: it gets smoothed values, a core and windows too."""
    min_core_value: float = 0.01
    """The smoothed value that puts a node in the core."""
    core_work: int = 5000
    """For each node of the component."""
    head_start_per_node: int = 100_000
    """Branch and cut's work before the windows begin. It falls with the gap, and turns negative."""
    even_gap: float = 300
    """Both begin together when the gap, as a share of the weight, times the nodes comes to this."""
    work_per_pause: int = 20_000
    """Of the bookkeeping."""
    report_work: int = 4
    """For each entry of the lists, to lift a set and combine it with another."""
    work_between_reports: int = 40
    """Likewise."""
    window_work_per_entry: int = 2
    """Of the component's lists, to cut a window out."""
    first_window: int = 1000
    """The nodes that are re-solved at a time. It grows after a proof and shrinks without one."""
    min_window: int = 100
    """The fewest."""
    max_window: int = 4000
    """The most."""
    window_work: int = 40_000
    """For each of its nodes."""


@dataclass(frozen=True)
class ShareParams:
    """The packing solver's share of the slices, which follows the *gap* from its bound."""

    promising: float = 0.85
    """While the gap is narrowing, or near to closing."""
    doubtful: float = 0.3
    """Otherwise."""
    stalled: float = 0.05
    """Once it has gone long without narrowing the gap or finding an incumbent."""
    narrowing: float = 0.9
    """A gap has narrowed when it is under this share of what it was."""
    grace_per_node: int = 15_000
    """The work for which it then counts as narrowing, besides half of the work before."""
    near_gap: float = 2.0
    """Over the root of the nodes, as a share of the incumbent: cuts close less on large graphs."""
    patience: int = 100_000_000
    """The least work after which it has stalled."""
    patience_per_node: int = 100_000
    """For a large problem."""


@dataclass(frozen=True)
class SetParams:
    """How a family of sets is searched, and when its conflicts are listed."""

    max_listed_entries: int = 4_000_000
    """Lists of this length take 16 MB."""
    listed_per_entry: int = 12
    """Longer ones may be this many times as long as the sets."""
    annealing_period: int = 3
    """While the items are being priced, annealing gets one slice in so many."""
    smoothing: SmoothingParams = SmoothingParams(coldest=0.002, n_temperatures=28)
    """It ends colder than for a component, since many sets compete for each item."""
    dense_slices: int = 200
    """After so many, the conflicts of as many sets as branch and bound can take are listed too."""
    first_check: int = 8
    """The slices before it first asks whether the sets that may still help can be listed."""
