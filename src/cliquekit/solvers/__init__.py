"""The clique solvers. `solve` is the main entry point."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from cliquekit.solvers.local.registry import METHODS
from cliquekit.solvers.result import Interrupted, Result

if TYPE_CHECKING:
    from cliquekit.solvers.api.independent_sets import (
        max_weight_independent_set,
        min_weight_vertex_cover,
    )
    from cliquekit.solvers.api.maximal import maximal_cliques
    from cliquekit.solvers.api.solving import solve
    from cliquekit.solvers.api.top import top_cliques

__all__ = [
    "METHODS",
    "Interrupted",
    "Result",
    "max_weight_independent_set",
    "maximal_cliques",
    "min_weight_vertex_cover",
    "solve",
    "top_cliques",
]

# These load on first use, so that `METHODS` can be read without waiting for Numba.
_MODULE_OF = {
    "max_weight_independent_set": "independent_sets",
    "maximal_cliques": "maximal",
    "min_weight_vertex_cover": "independent_sets",
    "solve": "solving",
    "top_cliques": "top",
}


def __getattr__(name: str) -> Any:
    """Return a public function, importing its module on first use."""
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.api.{_MODULE_OF[name]}"), name)
