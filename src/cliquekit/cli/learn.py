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
    def format_share(share: float | None, sign: str = "") -> str:
        return "-" if share is None else f"{share:{sign}z.0f}%"

    titles = ["class", "boxes", "images", "precision", "recall", "count error", "count bias"]
    rows = [
        [
            repr(row["name"]),
            f"{row['n_boxes']:,}",
            f"{row['n_images']:,}",
            *map(format_share, (row["precision"], row["recall"], row["count_error"])),
            format_share(row["count_bias"], "+"),
        ]
        for row in detector.report
        if row["n_boxes"]
    ]
    terminal.print_table([titles, *rows])
    print("The shares are cross-validated.")
