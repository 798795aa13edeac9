"""The Graph type and the three forms that its edges can take."""

from cliquekit.graph.adjacency import Adjacency, Complement
from cliquekit.graph.features import GroupedFeatures
from cliquekit.graph.graph import Graph

__all__ = ["Adjacency", "Complement", "Graph", "GroupedFeatures"]
