"""Link boxes through a video, as cliques of tracklets.

After Zamir, Dehghan and Shah, "GMCP-Tracker: Global Multi-object Tracking Using Generalized
Minimum Clique Graphs", ECCV 2012: a track must agree with itself in every pair of its parts, and
not only from one frame to the next.
"""

from cliquekit.vision.tracking.pipeline import add_tracks

__all__ = ["add_tracks"]
