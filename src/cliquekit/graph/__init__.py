"""Define the Graph type and the four forms in which it can store its edges.

Each form can count its edges, keep those among some nodes, count every node's edges to some nodes,
and sum the edge weights of a clique.
"""

from cliquekit.graph.adjacency import Adjacency, Complement
from cliquekit.graph.features import GroupedFeatures
from cliquekit.graph.graph import Graph
from cliquekit.graph.sets import SetFamily

__all__ = ["Adjacency", "Complement", "Graph", "GroupedFeatures", "SetFamily"]
