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


@dataclass(frozen=True)
class FillingParams:
    """The search for a set that fills every group, and its turns with the other searches."""

    max_mean_degree: int = 16
    """With more conflicts for each node, its chains of moves cost too much."""
    max_edges: int = 500_000
    """The most conflicts in all, because finding the groups cannot be cut short."""
    max_gap: float = 0.01
    """It runs only if the groups' bound is within this share of the incumbent."""
    first_turn: int = 150
    """The slices of the other searches before its first turn. Each turn is twice the last."""
    share: float = 0.5
    """Its slices, for each slice of the other searches."""
    temperature: float = 0.53
    """As a share of a group's mean weight. One more empty group is accepted one time in seven."""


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


@dataclass(frozen=True)
class LayoutParams:
    """How a graph is laid out for local search."""

    neighbour_list_density: float = 0.25
    """Neighbour lists pay only below this density, as they are walked again to find the moves."""
    max_tabulated_rows: int = 8192
    """Up to here a feature graph's cosines are computed once (512 MB); beyond, at each move."""


@dataclass(frozen=True)
class OverlapParams:
    """The search for the heaviest maximal cliques."""

    first_share: float = 0.5
    """The share of the time limit for the heaviest clique. A proof leaves more to the others."""
    n_insertions: int = 20
    """The nodes that are forced, one at a time, into each of the cliques."""
    steps_per_insertion: int = 2000
    """The search steps after each insertion, which take about as long as setting the search up."""


@dataclass(frozen=True)
class BranchAndBoundParams:
    """Limits on the memory and the time of branch and bound."""

    max_unlisted_nodes: int = 5000
    """The largest complement or feature graph, since listing its edges takes n x n entries."""
    max_conflict_work: int = 1_000_000
    """The work on conflicts in one step, which with thousands of classes could take seconds."""


@dataclass(frozen=True)
class SmallParams:
    """The plain branch and bound, which is quick to compile and to set up."""

    max_nodes: int = 128
    """A graph of up to this size tries it first."""
    max_slices: int = 12
    """The slices that it then gets."""


@dataclass(frozen=True)
class BranchAndReduceParams:
    """Where branch and reduce runs, and the effort that it spends on its bound."""

    max_nodes: int = 600
    """The largest component. A larger one that reductions have left is seldom within its reach."""
    max_mean_degree: float = 32
    """With more conflicts for each node, a search by colour classes is quicker."""
    max_excess: float = 0.1
    """Propagation is tried if the cliques' bound must fall by no more than this share."""
    max_tested_size: int = 3
    """The largest clique that propagation tests. It is rare that all nodes of a larger one fail."""


@dataclass(frozen=True)
class LinearParams:
    """The linear relaxation, its cuts, and the search that branches on it."""

    max_rows_per_node: int = 6
    """If more cliques are needed to cover the edges, they are too small to bound well."""
    max_uniform_ratio: float = 1.3
    """The relaxation is skipped if even shares of the cliques weigh this times the best set."""
    max_right: int = 1000
    """The largest right-hand side. Cuts of cuts grow, and the program's precision falls."""
    min_violation: float = 0.02
    """The least violation for which a cut is added."""
    max_slack: float = 0.4
    """The most slack of a row that a zero-half cut is made of."""
    max_cuts_per_node: int = 2
    """In a round, a node that is in this many cuts starts no search for another."""
    n_fruitless_seeds: int = 40
    """After a search that found no cut, this many of the nearest nodes start none either."""
    max_idle_rounds: int = 2
    """A cut that has been slack for this many rounds in a row is dropped."""
    root_stall: tuple[int, float] = (4, 0.08)
    """At the root, cutting ends once this many rounds close less than this share of the gap."""
    branch_stall: tuple[int, float] = (1, 0.15)
    """The same two limits, after a branch."""
    min_fixed_share: float = 0.25
    """Once reduced costs decide this share of the nodes, the others are solved afresh."""
    core_share: float = 0.5
    """The work for the core, as a share of that for the root."""
    call_work: int = 150_000
    """The fixed work of a call of HiGHS, or of a search for cuts."""
    round_work: int = 400_000
    """The fixed work of the rest of a round."""
    work_per_entry: int = 30
    """The further work of a call or a round, for each entry that it reads."""
    step_work: int = 8000
    """The fixed work of a simplex step."""
    step_work_per_entry: int = 10
    """A step's further work, for each entry in the largest connected set of fractional columns."""
    min_steps: int = 50
    """The fewest simplex steps between pauses, since each pause costs a factorisation."""
    max_steps: int = 4000
    """The most steps between pauses, since steps can grow costly within one call."""
    work_per_call: int = 1_000_000
    """The work of one call of the kernel that grows cliques."""
    entries_per_call: int = 100_000
    """The room for the cliques that one such call finds."""
    run_work: int = 8_000_000
    """The work that HiGHS should do between pauses."""


@dataclass(frozen=True)
class SmoothingParams:
    """The rough solution of a large relaxation. Temperatures are shares of the mean weight."""

    hottest: float = 0.3
    """The first temperature."""
    coldest: float = 0.01
    """The last temperature. Colder ones need far more sweeps, and leave too small a core."""
    n_temperatures: int = 20
    """The number of temperatures, which fall in even ratios."""
    n_sweeps: int = 15
    """The sweeps at each temperature."""
    work_per_entry: int = 2
    """The work of a sweep, for each entry of the rows."""


@dataclass(frozen=True)
class PackingParams:
    """How the packing solver solves components, and parts of them."""

    min_density: float = 0.5
    """A graph with listed edges must be this dense, so that it has no more conflicts than edges."""
    max_reduced_degree: int = 64
    """With more conflicts for each node, reductions are skipped: the relaxation is far quicker."""
    max_open: int = 128
    """The most components that are worked on in turns."""
    max_small_nodes: int = 256
    """A component of up to this size runs the plain branch and bound beside branch and cut."""
    small_head_start: int = 10_000_000
    """The plain branch and bound's work before branch and cut begins."""
    linear_head_start_per_node: int = 200_000
    """In a sparse component, branch and cut's work before branch and reduce begins."""
    hopeless_gap: float = 0.08
    """Branch and cut's share then falls from 1 to 0 as its relative gap grows to this."""
    linear_shares: tuple[float, float] = (0.05, 0.8)
    """The least and the greatest share that branch and cut gets."""
    max_medium_nodes: int = 2000
    """A larger component is *large*: it gets smoothed values, a core and windows too."""
    min_core_value: float = 0.01
    """The smoothed value that puts a node in the core."""
    core_work: int = 5000
    """The work for the core, for each node of the component."""
    head_start_per_node: int = 100_000
    """The scale of the head start between the windows and branch and cut, in work for each node."""
    even_gap: float = 300
    """Both begin together if the relative gap times the nodes is this. With more, windows lead."""
    work_per_pause: int = 20_000
    """The work of the bookkeeping at each pause."""
    report_work: int = 4
    """The work of lifting a set and combining it with another, for each entry of the lists."""
    work_between_reports: int = 40
    """The work between two such exchanges of sets, for each entry of the lists."""
    window_work_per_entry: int = 2
    """The work of cutting a window out, for each entry of the component's lists."""
    first_window: int = 1000
    """The nodes of the first window. Later ones grow after a proof, and shrink without one."""
    min_window: int = 100
    """The nodes of the smallest window."""
    max_window: int = 4000
    """The nodes of the largest window."""
    window_work: int = 40_000
    """The work for solving a window, for each of its nodes."""


@dataclass(frozen=True)
class ShareParams:
    """The packing solver's share of the slices. It follows the *gap* from bound to incumbent."""

    promising: float = 0.85
    """The share while the gap is narrowing, or near to closing."""
    doubtful: float = 0.3
    """The share while the solver is neither promising nor stalled."""
    stalled: float = 0.05
    """The share once it has gone long without narrowing the gap or finding an incumbent."""
    narrowing: float = 0.9
    """A gap has narrowed when it is under this share of what it was."""
    grace_per_node: int = 15_000
    """It then counts as narrowing for this work per node, plus half of the work so far."""
    near_gap: float = 2.0
    """A relative gap under this, over the square root of the nodes, is near to closing.

    The square root is there because cuts close less of the gap on large graphs.
    """
    patience: int = 100_000_000
    """The least work without progress after which the solver has stalled."""
    patience_per_node: int = 100_000
    """The same for each node, which counts for a large problem."""


@dataclass(frozen=True)
class SetParams:
    """How a family of sets is searched, and when its conflicts are listed."""

    max_listed_entries: int = 4_000_000
    """Conflict lists of up to this many entries, or 16 MB, are always affordable."""
    listed_per_entry: int = 12
    """Longer ones are too, up to this many times the entries of the sets themselves."""
    annealing_period: int = 3
    """While the items are being priced, annealing gets one slice in this many."""
    smoothing: SmoothingParams = SmoothingParams(coldest=0.002, n_temperatures=28)
    """Pricing ends colder than for a component, since many sets compete for each item."""
    dense_slices: int = 200
    """After this many slices, the conflicts are listed if branch and bound can take the sets."""
    first_check: int = 8
    """The slices before the first test of whether the remaining sets' conflicts can be listed."""
