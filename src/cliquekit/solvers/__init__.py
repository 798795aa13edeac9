"""The clique engine: `solve`, its `Result`, and one module for each search method."""

from cliquekit.solvers.result import Interrupted, Result
from cliquekit.solvers.schedule import METHODS
from cliquekit.solvers.solving import solve, top_cliques

__all__ = ["METHODS", "Interrupted", "Result", "solve", "top_cliques"]
