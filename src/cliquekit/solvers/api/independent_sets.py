"""Independent sets and vertex covers, which are solved as cliques of the complement."""

from collections.abc import Hashable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from cliquekit._io.arguments import check_number
from cliquekit._io.errors import InputError
from cliquekit.graph import Graph
from cliquekit.graph.graph import convert_to_graph
from cliquekit.graph.weights import sum_exactly
from cliquekit.solvers.api.solving import check_sizes, solve
from cliquekit.solvers.conflicts import Mask, to_mask
from cliquekit.solvers.presolve.fixing import LabelIndex, find_missing_edge
from cliquekit.solvers.result import Interrupted, Result


def max_weight_independent_set(graph: Graph | Any, **options: Any) -> Result:
    """Search for the heaviest set of nodes of which no two are adjacent.

    Parameters
    ----------
    graph : Graph, networkx.Graph or igraph.Graph
        As for `solve`. Edge weights are dropped, with a warning.
    **options
        As for `solve`.

    Returns
    -------
    Result
        The heaviest set found, an upper bound, and why the search ended.

    Examples
    --------
    >>> import cliquekit as ck
    >>> ck.max_weight_independent_set(ck.Graph.from_edges([(0, 1), (1, 2)])).nodes
    [0, 2]
    """
    return solve(convert_to_graph(graph).complement(), **options)


def min_weight_vertex_cover(graph: Graph | Any, **options: Any) -> Result:
    """Search for the lightest set of nodes that holds an end of every edge.

    Parameters
    ----------
    graph : Graph, networkx.Graph or igraph.Graph
        As for `solve`. Edge weights are dropped, with a warning.
    **options
        As for `solve`, but they speak of the cover. So `target` stops at that weight or less.

    Returns
    -------
    Result
        The lightest cover found. None is lighter than its `lower_bound`.

    Examples
    --------
    >>> import cliquekit as ck
    >>> path = ck.Graph.from_edges([(0, 1), (1, 2)], node_weight=[1, 5, 1])
    >>> cover = ck.min_weight_vertex_cover(path)
    >>> cover.nodes, cover.weight, cover.lower_bound
    ([0, 2], 2, 2)
    """
    covering = _Covering(convert_to_graph(graph).complement())
    try:
        return covering.convert_result(solve(covering.graph, **covering.convert_options(**options)))
    except Interrupted as interruption:
        raise Interrupted(covering.convert_result(interruption.result)) from None


class _Covering:
    """Converts between a vertex cover and the independent set of all the other nodes."""

    def __init__(self, complement: Graph) -> None:
        self.graph, self._total = complement, sum_exactly(complement.node_weight)
        self._label_index = LabelIndex(complement)

    def convert_options(
        self,
        *,
        include: Iterable[Hashable] | None = None,
        exclude: Iterable[Hashable] | None = None,
        initial: Iterable[Hashable] | None = None,
        min_size: int | None = None,
        max_size: int | None = None,
        target: float | None = None,
        **options: Any,
    ) -> dict[str, Any]:
        """Check a vertex cover's options, and return those for the matching independent set."""
        labels, n_nodes = self.graph.labels, self.graph.n_nodes
        is_included, is_excluded = (
            self._mark_nodes(include, "include"),
            self._mark_nodes(exclude, "exclude"),
        )
        is_outside = is_excluded if initial is None else ~self._mark_nodes(initial, "initial")
        is_outside = (is_outside & ~is_included) | is_excluded
        if len(overlap := np.flatnonzero(is_included & is_excluded)):
            raise InputError(f"node {labels[overlap[0]]!r} is in both include and exclude")
        self._check_covered(is_excluded, "exclude")
        self._check_covered(is_outside, "initial")
        marks = {"exclude": is_included, "include": is_excluded, "initial": is_outside}
        options |= {
            name: [labels[index] for index in np.flatnonzero(is_marked).tolist()]
            for name, is_marked in marks.items()
            if is_marked.any()
        }
        check_sizes(min_size, max_size)
        if max_size is not None:
            options["min_size"] = max(n_nodes - max_size, 0)
        if min_size:
            if min_size > (n_free := n_nodes - np.count_nonzero(is_excluded)):
                raise InputError(f"min_size={min_size} is more than the {n_free} usable nodes")
            options["max_size"] = n_nodes - min_size
            if np.count_nonzero(is_outside) > options["max_size"]:
                del options["initial"]  # as in `solve`, it does not count under `min_size`
        check_number("target", target)
        if target is not None:
            options["target"] = self._total - target
        if callback := options.get("callback"):
            options["callback"] = lambda partial_result: callback(
                self.convert_result(partial_result)
            )
        return options

    def convert_result(self, independent: Result) -> Result:
        """Turn an independent set's result into that of the vertex cover of all the other nodes."""
        cover = np.flatnonzero(~self._mark_nodes(independent.nodes, "nodes") & independent.feasible)
        weight = sum_exactly(self.graph.node_weight[cover])
        return replace(
            independent,
            nodes=[self.graph.labels[index] for index in cover.tolist()],
            weight=weight,
            lower_bound=weight if independent.optimal else self._total - independent.upper_bound,
            upper_bound=weight,
            trace=[(t, self._total - w, self._total - bound) for t, w, bound in independent.trace],
        )

    def _mark_nodes(self, labels: Iterable[Hashable] | None, name: str) -> Mask:
        """Return a mask of the nodes with these labels.

        `name` is the option that an error names.
        """
        return to_mask(self._label_index.find_indices(labels, name), self.graph.n_nodes)

    def _check_covered(self, is_outside: Mask, name: str) -> None:
        """Raise InputError if an edge has both its ends among the nodes outside the cover."""
        if edge := find_missing_edge(self.graph, np.flatnonzero(is_outside)):
            raise InputError(
                f"{name} leaves the edge between {edge[0]!r} and {edge[1]!r} uncovered"
            )
