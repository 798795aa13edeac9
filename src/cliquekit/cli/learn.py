"""cliquekit learn"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cliquekit.cli import cluster, options, terminal

if TYPE_CHECKING:
    from cliquekit.vision import Detector


def learn(
    labels: Annotated[Path, typer.Argument(metavar="DATASET", help=options.DATASET)],
    out: Annotated[Path, typer.Option("--out", "-o", metavar="MODEL", help="The file to write.")],
    images: options.Photos = None,
    split: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME", help="The split to learn from; train by default. May be repeated."
        ),
    ] = None,
    device: options.Device = "auto",
    cache_dir: options.CacheDir = None,
    jobs: options.Cores = None,
    scheduler: cluster.Scheduler = None,
    seed: options.Seed = 0,
) -> None:
    """Learn a detector from a few labelled images, or from a result of discover."""
    from cliquekit import vision
    from cliquekit.vision.learning.model import check_destination

    options.prepare_output_file(out, inputs=[labels])
    check_destination(out)
    try:
        with cluster.workers(scheduler, jobs) as where, terminal.counter("views") as show:
            detector = vision.learn(
                labels,
                images,
                split=split or (),
                device=device,
                cache_dir=cache_dir,
                seed=seed,
                callback=show,
                **where,
            )
    except KeyboardInterrupt:
        terminal.say("Interrupted: no model was written. A rerun resumes.")
        raise typer.Exit(terminal.INTERRUPTED) from None
    detector.save(out)
    _print_report(detector)
    print(f"Model: {out}")


def _print_report(detector: "Detector") -> None:
    rows = [row for row in detector.report if row["n_boxes"]]
    width = max(len(repr(name)) for name in ["class", *(row["name"] for row in rows)])
    print(f"{'class':{width}}   boxes  images  precision  recall  (cross-validated)")
    for row in rows:
        precision, recall = (
            "-" if share is None else f"{share:.0f}%" for share in (row["precision"], row["recall"])
        )
        counts = f"{row['n_boxes']:8,}{row['n_images']:8,}"
        print(f"{row['name']!r:{width}}{counts}{precision:>11}{recall:>8}")
