"""Define `cliquekit audit`."""

import json
from collections import Counter
from pathlib import Path
from typing import Annotated, Any

import typer

from cliquekit._io import defaults
from cliquekit.cli import options, terminal

_N_SHOWN = 10


def audit(
    dataset: Annotated[Path, typer.Argument(metavar="DATASET", help=options.DATASET)],
    out: Annotated[
        Path, typer.Option("--out", "-o", metavar="OUT", help="Folder for the labels and findings.")
    ],
    images: options.Photos = None,
    as_json: options.Json = False,
    device: options.Device = defaults.DEVICE,
    cache_dir: options.CacheDir = None,
    jobs: options.Cores = None,
    seed: options.Seed = defaults.SEED,
) -> None:
    """Find the labels of a data set that are probably wrong."""
    from cliquekit import vision

    options.check_writable(out)
    try:
        with terminal.track_progress("images") as show_progress:
            findings = vision.audit(
                dataset,
                images,
                out=out,
                device=device,
                cache_dir=cache_dir,
                seed=seed,
                callback=show_progress,
                n_jobs=jobs,
            )
    except KeyboardInterrupt:
        terminal.print_notice("Interrupted: nothing was written. A rerun resumes.")
        raise typer.Exit(terminal.INTERRUPTED) from None
    if as_json:
        print(json.dumps({"findings": findings}))
    elif findings:
        _print_summary(findings)
        print(f"\nTo accept or dismiss each: cliquekit review {out}")
    else:
        print("No findings.")


def _print_summary(findings: list[dict[str, Any]]) -> None:
    """Print a table of the findings by kind, and then the ten with the highest scores."""
    counts = Counter(finding["kind"] for finding in findings)
    likely_counts = Counter(
        finding["kind"] for finding in findings if finding["score"] >= defaults.LIKELY_FINDING_SCORE
    )
    rows = ([kind, f"{n:,}", f"{likely_counts[kind]:,}"] for kind, n in counts.most_common())
    terminal.print_table(
        [["kind", "findings", f"scoring {defaults.LIKELY_FINDING_SCORE} or more"], *rows]
    )
    print("\nThe likeliest:")
    for finding in findings[:_N_SHOWN]:
        corners = ",".join(f"{coordinate:.0f}" for coordinate in finding.get("xyxy", ()))
        location = f"{finding['image']!r}{f' at {corners}' if corners else ''}"
        print(f"  {finding['score']:.2f}  {finding['kind']:15} {location}")
