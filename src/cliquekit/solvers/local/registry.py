"""The list of all local searches, and the names that `method` takes.

Classes are named and not imported, so that `cliquekit --help` can list the methods without Numba.
"""

from typing import NamedTuple


class Entry(NamedTuple):
    class_path: str  # "module:Class", in this folder
    method: str | None = None  # the `method` that runs it alone, if there is one


# The portfolio starts its searches, and spawns their seeds, in this order. A new one goes last.
LOCAL_SEARCHES = (
    Entry("coordinate_ascent:CoordinateAscent"),
    Entry("simulated_annealing:SimulatedAnnealing"),
    Entry("tabu_search:MultiNeighbourhoodTabuSearch", method="tabu"),
    Entry("dynamic_local_search:DynamicLocalSearch"),
    Entry("iterated_local_search:IteratedLocalSearch"),
    Entry("min_conflicts:MinConflicts"),
    Entry("lsmwc:LSMWC", method="lsmwc"),
    Entry("infection_immunization:InfectionImmunization", method="dynamics"),
    Entry("heat_bath:HeatBath"),
)

# These run the portfolio beside branch and bound.
MIXED_METHODS = ("auto", "exact")
METHODS = (*MIXED_METHODS, *(entry.method for entry in LOCAL_SEARCHES if entry.method))
