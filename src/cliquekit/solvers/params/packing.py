"""Tuned constants of the packing solver, its linear programs, and set packing."""

from dataclasses import dataclass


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
