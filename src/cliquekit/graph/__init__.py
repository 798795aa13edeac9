"""The Graph type and the four forms that its edges can take."""

from cliquekit.graph.adjacency import Adjacency, Complement
from cliquekit.graph.features import GroupedFeatures
from cliquekit.graph.graph import Graph
from cliquekit.graph.sets import SetFamily

__all__ = ["Adjacency", "Complement", "Graph", "GroupedFeatures", "SetFamily"]
