"""Tuned constants of the searches, apart from those that a single local search keeps itself."""

from dataclasses import dataclass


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
class LayoutParams:
    """How a graph is laid out for local search."""

    neighbour_list_density: float = 0.25
    """Neighbour lists pay only below this density, as they are walked again to find the moves."""
    max_tabulated_rows: int = 8192
    """Up to here a feature graph's cosines are computed once (512 MB); beyond, at each move."""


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
class OverlapParams:
    """The search for the heaviest maximal cliques."""

    first_share: float = 0.5
    """The share of the time limit for the heaviest clique. A proof leaves more to the others."""
    n_insertions: int = 20
    """The nodes that are forced, one at a time, into each of the cliques."""
    steps_per_insertion: int = 2000
    """The search steps after each insertion, which take about as long as setting the search up."""
