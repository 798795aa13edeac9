"""What the benchmark scripts share."""

import os
import sys
import time
from pathlib import Path

RESULTS = Path(__file__).parent / "results"


def data_folder(name):
    if not os.environ.get("CLIQUEKIT_DATA"):
        sys.exit(
            "Set CLIQUEKIT_DATA to the data folder; docs/benchmarks/README.md gives its layout."
        )
    return Path(os.environ["CLIQUEKIT_DATA"]) / name


def timed(function, *arguments):
    started = time.perf_counter()
    return function(*arguments), time.perf_counter() - started


def print_header(*titles):
    print_row(*titles)
    print("|" + "---|" * len(titles))


def print_row(*cells):
    """Print one line of a Markdown table."""
    texts = (f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("| " + " | ".join(texts) + " |", flush=True)
