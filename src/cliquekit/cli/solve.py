"""Define `cliquekit solve`."""

import json
import warnings
from collections.abc import Callable, Hashable
from enum import StrEnum
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import cliquekit as ck
from cliquekit._io import defaults
from cliquekit._io.source import ReadOptions
from cliquekit.cli import cluster, options, terminal
from cliquekit.cli.solve_summary import COVER, convert_to_json, describe_bound, summarise_result
from cliquekit.solvers import METHODS

if TYPE_CHECKING:
    from cliquekit import Graph, Result
    from cliquekit.formats.parsed_graph import ParsedGraph


if TYPE_CHECKING:
    Method = str  # mypy follows only an enum whose members are written out
else:
    Method = StrEnum("Method", METHODS)


class WeightScheme(StrEnum):
    """The choices of --weights: the file's own weights, or a convention of the benchmarks."""

    FILE = "file"
    UNIT = "unit"
    NODE_MOD200 = "node-mod200"
    EDGE_MOD200 = "edge-mod200"


def solve(
    path: Annotated[
        Path,
        typer.Argument(
            metavar="GRAPH", help="A graph file, plain or compressed; - for standard input."
        ),
    ],
    method: Annotated[Method, typer.Option(help="The search method.")] = defaults.METHOD,
    time_limit: Annotated[
        float, typer.Option(min=0, metavar="S", help="Seconds to search; inf for no limit.")
    ] = defaults.TIME_LIMIT,
    seed: options.Seed = defaults.SEED,
    jobs: Annotated[
        int | None, typer.Option(metavar="N", help="Searches at a time; -1 for one on each core.")
    ] = None,
    scheduler: cluster.Scheduler = None,
    target: Annotated[
        float | None, typer.Option(metavar="W", help="Stop at this weight or better.")
    ] = None,
    top: Annotated[
        int | None,
        typer.Option(min=1, metavar="K", help="Find up to K answers that share no node."),
    ] = None,
    overlapping: Annotated[
        bool,
        typer.Option(
            "--overlapping", metavar="", help="With --top: the K heaviest maximal answers."
        ),
    ] = False,
    min_size: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="The fewest nodes in an answer.")
    ] = None,
    max_size: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="The most nodes in an answer.")
    ] = None,
    include: Annotated[
        list[str] | None,
        typer.Option(metavar="NODES", help="Nodes that the answer must hold, as a,b,c."),
    ] = None,
    exclude: Annotated[
        list[str] | None, typer.Option(metavar="NODES", help="Nodes that the answer must not hold.")
    ] = None,
    independent_set: Annotated[
        bool,
        typer.Option(
            "--independent-set", metavar="", help="Find an independent set, not a clique."
        ),
    ] = False,
    vertex_cover: Annotated[
        bool,
        typer.Option("--vertex-cover", metavar="", help="Find the lightest vertex cover instead."),
    ] = False,
    sets: Annotated[
        bool,
        typer.Option(
            "--sets", metavar="", help="GRAPH has set,item rows: find sets that share no item."
        ),
    ] = False,
    weights: Annotated[
        WeightScheme, typer.Option(help="The file's weights, or a benchmark convention.")
    ] = WeightScheme.FILE,
    node_weights: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A node and its weight in each row.")
    ] = None,
    file_format: Annotated[
        str | None,
        typer.Option(
            "--format",
            metavar="F",
            help="edgelist, adjlist, sif, dimacs, metis, mtx, graphml, gexf, gml, pajek, graph6, "
            "npy or npz, if the guess is wrong.",
        ),
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the weight and the bound over time.")
    ] = None,
    as_json: options.Json = False,
    separator: options.Separator = None,
    header: options.Header = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = None,
    columns: options.Columns = None,
) -> None:
    """Find a maximum weight clique in a graph file."""
    from cliquekit.formats import read_graph_with_options
    from cliquekit.graph.graph import describe_size, describe_weights
    from cliquekit.graph.reweighting import apply_weight_scheme

    if path.is_dir():
        raise ck.InputError(f"{path} is a folder. Give one graph file")
    if node_weights is not None and weights != WeightScheme.FILE:
        raise ck.InputError(f"--weights {weights} would replace --node-weights: leave out one")
    if vertex_cover and (independent_set or top is not None):
        raise ck.InputError("--vertex-cover goes with neither --independent-set nor --top")
    if sets and (independent_set or vertex_cover or file_format or weights != WeightScheme.FILE):
        raise ck.InputError(
            "--sets goes with none of --independent-set, --vertex-cover, --format and --weights"
        )
    if plot is not None and top is not None:
        raise ck.InputError("--plot draws one search: leave out --top")
    if overlapping and top is None:
        raise ck.InputError("--overlapping is about several answers: give --top K too")
    if include and top is not None and not overlapping:
        raise ck.InputError(
            "the answers of --top share no node: to --include any, add --overlapping"
        )
    if plot is not None:
        from cliquekit.solvers import plotting

        plotting.check_plot_path(plot)
        options.prepare_output_file(plot, inputs=[path])
    read_options = ReadOptions(separator, header, decimal, encoding, columns)
    if sets:
        from cliquekit.formats.tabular.set_table import read_sets

        kind, graph = "packing", read_sets(path, node_weights, read_options)
    else:
        kind = COVER if vertex_cover else "independent set" if independent_set else "clique"
        adjust = partial(_drop_unused_weights, scheme=weights, kind=kind)
        graph = apply_weight_scheme(
            read_graph_with_options(path, file_format, node_weights, read_options, adjust), weights
        )
    size = describe_size(graph)
    if independent_set:
        graph = graph.complement()
    search = ck.min_weight_vertex_cover if vertex_cover else ck.solve
    settings = {"method": method, "time_limit": time_limit, "target": target, "seed": seed}
    settings |= {"min_size": min_size, "max_size": max_size}
    settings |= _parse_node_lists(graph, include=include, exclude=exclude)
    with cluster.connect_to_workers(scheduler, jobs) as worker_options:
        results, points = _run_search(
            search, graph, top, not overlapping, **settings, **worker_options
        )
    cliques = [result for result in results if result.nodes]
    problem = (
        f"{'lightest' if vertex_cover else 'heaviest'} {kind} ({describe_weights(graph)}) in {size}"
    )
    if as_json:
        terminal.print_notice(f"Solved for the {problem}.")
        top_fields = (
            {} if top is None else {"cliques": [convert_to_json(result) for result in cliques]}
        )
        size_fields = {} if min_size is None else {"feasible": results[0].feasible}
        print(json.dumps(convert_to_json(results[0]) | size_fields | top_fields))
    else:
        print(f"problem  {problem}")
        first, *later_results = cliques or results
        summaries = (
            summarise_result(first, kind),
            *(
                summarise_result(later_result, f"remaining {kind}")
                for later_result in later_results
            ),
        )
        print("\n\n".join(summaries))
    if plot is not None:
        plotting.write_plot(points, plot, is_cover=vertex_cover)
    if any(result.stopped_by == "interrupt" for result in results):
        raise typer.Exit(terminal.INTERRUPTED)


def _drop_unused_weights(
    parsed_graph: "ParsedGraph", *, scheme: WeightScheme, kind: str
) -> "ParsedGraph":
    """Drop the file's weights that `scheme` replaces, or that this `kind` of problem cannot use.

    They are then never parsed, so a fault in them does not stop the file being read.
    """
    if scheme != WeightScheme.FILE:
        return parsed_graph._replace(node_weight=None, edge_weight=None)
    if kind != "clique" and parsed_graph.edge_weight is not None:
        reason = (
            "a vertex cover weighs only its nodes"
            if kind == COVER
            else "an independent set has no edges"
        )
        warnings.warn(f"{reason}: any edge weights are dropped", stacklevel=2)
        return parsed_graph._replace(edge_weight=None)
    return parsed_graph


def _parse_node_lists(graph: "Graph", **texts_by_option: list[str] | None) -> dict[str, Any]:
    """Split each option's comma-separated node names, and return their labels by option.

    A name that contains a comma is kept whole. An unknown name is passed on, for `solve` to refuse.
    """
    lists = {option: texts for option, texts in texts_by_option.items() if texts}
    label_of = {str(label): label for label in graph.labels} if lists else {}

    def parse_labels(text: str) -> list[Hashable]:
        """Return the labels of the nodes that one comma-separated value names."""
        names = [text] if text in label_of else filter(None, map(str.strip, text.split(",")))
        return [label_of.get(name, name) for name in names]

    return {option: [*chain(*map(parse_labels, texts))] for option, texts in lists.items()}


def _run_search(
    search: Callable[..., "Result"],
    graph: "Graph",
    top: int | None,
    disjoint: bool,
    **settings: Any,
) -> tuple[list["Result"], list[tuple[float, float, float]]]:
    """Run `search`, or find the `top` best answers, while showing the progress.

    Return at least one result, also after Ctrl-C, and a (seconds, weight, bound) point for each
    report of progress, to plot.
    """
    from cliquekit.solvers.running.incumbent import Clock

    points: list[tuple[float, float, float]] = []
    with terminal.console.status("Searching") as status:

        def show_progress(best: "Result") -> None:
            """Record a point for the plot, and show the best weight so far in the status line."""
            points.append(_make_point(best))
            bound = describe_bound(best)
            status.update(f"Searching for {best.seconds:.1f} s: weight {best.weight}, {bound}")

        settings["callback"], clock = show_progress, Clock()
        try:
            results = ck.top_cliques(graph, top, disjoint=disjoint, **settings) if top else []
            # Also search if --top found nothing, to get a result that says if that is proved.
            if not results:
                settings["time_limit"] = max(
                    settings["time_limit"] - clock.get_elapsed_seconds(), 0
                )
                results = [search(graph, **settings)]
        except ck.Interrupted as interruption:
            results = interruption.results
    return results, [*points, _make_point(results[0])]


def _make_point(result: "Result") -> tuple[float, float, float]:
    """Return a result's (seconds, weight, bound), as a point for the plot of the search."""
    bound = result.upper_bound if result.lower_bound is None else result.lower_bound
    return result.seconds, result.weight, bound
