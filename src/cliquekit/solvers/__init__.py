"""The clique engine: `solve`, its `Result`, and one module for each search method."""

from cliquekit.solvers.result import Interrupted, Result
from cliquekit.solvers.solving import solve, top_cliques

__all__ = ["Interrupted", "Result", "solve", "top_cliques"]
