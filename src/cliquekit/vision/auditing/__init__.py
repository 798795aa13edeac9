"""Find the labels that are probably wrong. pipeline.py is `audit`, step by step."""

from cliquekit.vision.auditing.pipeline import audit

__all__ = ["audit"]
