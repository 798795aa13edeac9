"""Discover the object that images have in common, and box it in each.

A heaviest clique of similar proposals decides what the object is. A prototype learnt from that
clique then finds it in every image. Start with pipeline.py.
"""

from cliquekit.vision.discovery.listing.examples import Example
from cliquekit.vision.discovery.pipeline import discover

__all__ = ["Example", "discover"]
