"""Maximum weight cliques, the object that photos have in common, and small, fast SVMs."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cliquekit._io.errors import InputError
    from cliquekit._networkx import max_weight_clique
    from cliquekit.formats import read_graph
    from cliquekit.graph import Graph
    from cliquekit.solvers import (
        Interrupted,
        Result,
        max_weight_independent_set,
        maximal_cliques,
        min_weight_vertex_cover,
        solve,
        top_cliques,
    )

__all__ = [
    "Graph",
    "InputError",
    "Interrupted",
    "Result",
    "max_weight_clique",
    "max_weight_independent_set",
    "maximal_cliques",
    "min_weight_vertex_cover",
    "read_graph",
    "solve",
    "top_cliques",
]

# Names load on first use, so that `cliquekit --help` does not wait for Numba.
_MODULE_OF_NAME = {
    "Graph": "graph",
    "InputError": "_io.errors",
    "Interrupted": "solvers",
    "Result": "solvers",
    "max_weight_clique": "_networkx",
    "max_weight_independent_set": "solvers",
    "maximal_cliques": "solvers",
    "min_weight_vertex_cover": "solvers",
    "read_graph": "formats",
    "solve": "solvers",
    "top_cliques": "solvers",
}


def __getattr__(name: str) -> Any:
    """Import a public name from its module when it is first used."""
    if name not in _MODULE_OF_NAME:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return globals().setdefault(
        name, getattr(import_module(f"{__name__}.{_MODULE_OF_NAME[name]}"), name)
    )


def __dir__() -> list[str]:
    return __all__
