"""cliquekit solve"""

import json
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import cliquekit as ck
from cliquekit.cli import cluster, options, terminal
from cliquekit.solvers import METHODS

if TYPE_CHECKING:
    from cliquekit import Graph, Result

_JSON_KEYS = (
    "nodes",
    "weight",
    "optimal",
    "upper_bound",
    "stopped_by",
    "seconds",
    "seconds_to_best",
)
_STOP_REASONS = {
    "proof": "no clique can be heavier",
    "target": "the target was reached",
    "time": "the time limit was reached",
    "stalled": "the search had stopped improving",
    "interrupt": "interrupted",
}


if TYPE_CHECKING:
    Method = str  # mypy follows only an enum whose members are written out
else:
    Method = StrEnum("Method", METHODS)


class WeightScheme(StrEnum):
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
    method: Annotated[Method, typer.Option(help="The search method.")] = "auto",
    time_limit: Annotated[
        float, typer.Option(min=0, metavar="S", help="Seconds to search; inf for no limit.")
    ] = 10,
    seed: options.Seed = 0,
    jobs: Annotated[
        int | None, typer.Option(metavar="N", help="Searches at a time; -1 for one on each core.")
    ] = None,
    scheduler: cluster.Scheduler = None,
    target: Annotated[
        float | None, typer.Option(metavar="W", help="Stop at this weight or more.")
    ] = None,
    top: Annotated[
        int | None,
        typer.Option(min=1, metavar="K", help="Find up to K cliques that share no node."),
    ] = None,
    independent_set: Annotated[
        bool, typer.Option("--independent-set", help="Find an independent set, not a clique.")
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
            help="dimacs, edgelist, mtx, metis, graphml, gml, npy or npz, if the guess is wrong.",
        ),
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the weight and the bound over time.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Find a maximum weight clique in a graph file."""
    from cliquekit.graph.graph import describe_weights
    from cliquekit.graph.reweighting import reweighted

    if path.is_dir():
        raise ck.InputError(f"{path} is a folder. Give one graph file")
    if node_weights is not None and weights != WeightScheme.FILE:
        raise ck.InputError(f"--weights {weights} would replace --node-weights: leave out one")
    if plot is not None and top is not None:
        raise ck.InputError("--plot draws one search: leave out --top")
    if plot is not None:
        from cliquekit.solvers import plotting

        plotting.check_plot_path(plot)
        options.prepare_output_file(plot, inputs=[path])
    graph = reweighted(ck.read_graph(path, file_format, node_weights=node_weights), weights)
    size = f"{graph.n_nodes:,} nodes, {graph.n_edges:,} edges"
    if independent_set:
        graph = graph.complement()
    settings = {"method": method, "time_limit": time_limit, "target": target, "seed": seed}
    with cluster.workers(scheduler, jobs) as where:
        results, points = _search(graph, top, **settings, **where)
    cliques = [result for result in results if result.nodes]
    objective = f"heaviest {'independent set' if independent_set else 'clique'}"
    problem = f"{objective} ({describe_weights(graph)}) in {size}"
    if as_json:
        terminal.say(f"Solved for the {problem}.")
        listed = {} if top is None else {"cliques": [_as_json(result) for result in cliques]}
        print(json.dumps(_as_json(results[0]) | listed))
    else:
        print(f"problem  {problem}")
        print("\n\n".join(map(_summary, cliques or results)))
    if plot is not None:
        plotting.write_plot(points, plot)
    if any(result.stopped_by == "interrupt" for result in results):
        raise typer.Exit(terminal.INTERRUPTED)


def _search(
    graph: "Graph", top: int | None, **settings: Any
) -> tuple[list["Result"], list[tuple[float, float, float]]]:
    """Return at least one result, and the course of the search."""
    points: list[tuple[float, float, float]] = []
    with terminal.console.status("Searching") as status:

        def show(best: "Result") -> None:
            points.append((best.seconds, best.weight, best.upper_bound))
            status.update("Searching for {:.1f} s: weight {}, at most {}".format(*points[-1]))

        try:
            results = ck.top_cliques(graph, top, callback=show, **settings) if top else []
            results = results or [ck.solve(graph, callback=show, **settings)]
        except ck.Interrupted as interruption:
            results = interruption.results
    return results, [*points, (results[0].seconds, results[0].weight, results[0].upper_bound)]


def _as_json(result: "Result") -> dict[str, Any]:
    return {key: getattr(result, key) for key in _JSON_KEYS}


def _as_word(label: object) -> str:
    """Quote a name that has spaces, or characters that would steer the terminal."""
    text = str(label)
    return text if text.isprintable() and " " not in text else repr(text)


def _summary(result: "Result") -> str:
    verdict = "optimal" if result.optimal else f"not proved optimal; at most {result.upper_bound}"
    return (
        f"weight   {result.weight} ({verdict})\n"
        f"size     {len(result.nodes)}\n"
        f"nodes    {' '.join(map(_as_word, result.nodes))}\n"
        f"found    after {result.seconds_to_best:.2f} s\n"
        f"stopped  after {result.seconds:.2f} s: {_STOP_REASONS[str(result.stopped_by)]}"
    )
