"""The clique engine. `solving.py` is the way in."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from cliquekit.solvers.local.registry import METHODS
from cliquekit.solvers.result import Interrupted, Result

if TYPE_CHECKING:
    from cliquekit.solvers.solving import solve, top_cliques

__all__ = ["METHODS", "Interrupted", "Result", "solve", "top_cliques"]


def __getattr__(name: str) -> Any:
    # These two load on first use, so that `METHODS` can be read without waiting for Numba.
    if name not in ("solve", "top_cliques"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.solving"), name)
