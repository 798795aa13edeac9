"""Common object discovery: a clique says which object is common, and its prototype says where.

Start with pipeline.py.
"""

from cliquekit.vision.discovery.examples import Example
from cliquekit.vision.discovery.pipeline import discover

__all__ = ["Example", "discover"]
