"""cliquekit solve"""

import json
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import cliquekit as ck
from cliquekit.cli import options, terminal

if TYPE_CHECKING:
    from cliquekit import Result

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


class Method(StrEnum):
    AUTO = "auto"
    TABU = "tabu"
    LSMWC = "lsmwc"
    DYNAMICS = "dynamics"


class WeightScheme(StrEnum):
    FILE = "file"
    UNIT = "unit"
    NODE_MOD200 = "node-mod200"
    EDGE_MOD200 = "edge-mod200"


def solve(
    path: Annotated[
        Path,
        typer.Argument(metavar="GRAPH", help="A DIMACS file: text or binary, plain or compressed."),
    ],
    method: Annotated[Method, typer.Option(help="The search method.")] = Method.AUTO,
    time_limit: Annotated[
        float, typer.Option(min=0, metavar="S", help="Seconds to search; inf for no limit.")
    ] = 10,
    seed: options.Seed = 0,
    target: Annotated[
        float | None, typer.Option(metavar="W", help="Stop at this weight or more.")
    ] = None,
    independent_set: Annotated[
        bool, typer.Option("--independent-set", help="Find an independent set, not a clique.")
    ] = False,
    weights: Annotated[
        WeightScheme, typer.Option(help="The file's weights, or a benchmark convention.")
    ] = WeightScheme.FILE,
    as_json: options.Json = False,
) -> None:
    """Find a maximum weight clique in a graph file."""
    from cliquekit.graph.graph import describe_weights
    from cliquekit.graph.reweighting import reweighted

    if path.is_dir():
        raise ck.InputError(f"{path} is a folder. Give one graph file")
    graph = reweighted(ck.read_graph(path), weights)
    size = f"{graph.n_nodes:,} nodes, {graph.n_edges:,} edges"
    if independent_set:
        graph = graph.complement()
    try:
        with terminal.console.status("Searching") as status:
            result = ck.solve(
                graph,
                method=method,
                time_limit=time_limit,
                target=target,
                seed=seed,
                callback=lambda best: status.update(
                    f"Searching: weight {best.weight} after {best.seconds:.1f} s"
                ),
            )
    except ck.Interrupted as interruption:
        result = interruption.result
    if as_json:
        print(json.dumps({key: getattr(result, key) for key in _JSON_KEYS}))
    else:
        kind = "independent set" if independent_set else "clique"
        print(f"problem  heaviest {kind} ({describe_weights(graph)}) in {size}")
        _print_summary(result)
    if result.stopped_by == "interrupt":
        raise typer.Exit(terminal.INTERRUPTED)


def _print_summary(result: "Result") -> None:
    verdict = "optimal" if result.optimal else f"not proved optimal; at most {result.upper_bound}"
    print(f"weight   {result.weight} ({verdict})")
    print(f"size     {len(result.nodes)}")
    print(f"nodes    {' '.join(map(str, result.nodes))}")
    print(f"found    after {result.seconds_to_best:.2f} s")
    print(f"stopped  after {result.seconds:.2f} s: {_STOP_REASONS[str(result.stopped_by)]}")
