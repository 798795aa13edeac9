"""Define `cliquekit learn`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cliquekit._io import defaults
from cliquekit.cli import cluster, options, terminal

if TYPE_CHECKING:
    from cliquekit.vision import Detector
    from cliquekit.vision.learning.measuring.report import Trial


def learn(
    labels: Annotated[Path, typer.Argument(metavar="DATASET", help=options.DATASET)],
    out: Annotated[
        Path,
        typer.Option("--out", "-o", metavar="MODEL", help="The file to write: .npz, or .onnx."),
    ],
    images: options.Photos = None,
    compact: Annotated[
        bool, typer.Option("--compact", help="Train a small, fast network to deploy.")
    ] = False,
    time_limit: Annotated[
        float | None,
        typer.Option(
            metavar="S",
            help=f"The seconds that --compact may take; {defaults.COMPACT_TIME_LIMIT:g} "
            "by default.",
        ),
    ] = None,
    split: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME", help="The split to learn from; train by default. May be repeated."
        ),
    ] = None,
    device: options.Device = defaults.DEVICE,
    cache_dir: options.CacheDir = None,
    jobs: options.Cores = None,
    scheduler: cluster.Scheduler = None,
    seed: options.Seed = defaults.SEED,
) -> None:
    """Learn a detector from a few labelled images, or from a result of discover."""
    from cliquekit import vision
    from cliquekit.vision.labels.file import back_up_file
    from cliquekit.vision.learning.model import check_destination
    from cliquekit.vision.learning.pipeline import LearningInterrupted

    options.prepare_output_file(out, inputs=[labels])
    check_destination(out)
    unit, is_interrupted = "seconds" if compact else "views", False
    try:
        with (
            cluster.connect_to_workers(scheduler, jobs) as worker_options,
            terminal.track_progress(unit) as show_progress,
        ):
            detector = vision.learn(
                labels,
                images,
                compact=compact,
                time_limit=time_limit,
                split=split or (),
                device=device,
                cache_dir=cache_dir,
                seed=seed,
                callback=show_progress,
                **worker_options,
            )
    except LearningInterrupted as interruption:
        detector, is_interrupted = interruption.result, True
    except KeyboardInterrupt:
        terminal.print_notice("Interrupted: no model was written. A rerun resumes.")
        raise typer.Exit(terminal.INTERRUPTED) from None
    if is_interrupted and out.exists():
        back_up_file(out, "earlier", "may be better than the interrupted run's")
    detector.save(out)
    _print_report(detector)
    print(f"Model: {out}")
    if is_interrupted:
        raise typer.Exit(terminal.INTERRUPTED)


def _print_report(detector: "Detector") -> None:
    """Print each class's precision, recall and counting error, and how they were measured."""

    def format_percentage(percentage: float | None, sign: str = "") -> str:
        """Format a percentage without decimals, or None as "-". `sign` "+" always shows a sign."""
        return "-" if percentage is None else f"{percentage:{sign}z.0f}%"

    titles = ["class", "boxes", "images", "precision", "recall", "count error", "count bias"]
    rows = [
        [
            repr(row["name"]),
            f"{row['n_boxes']:,}",
            f"{row['n_images']:,}",
            *map(format_percentage, (row["precision"], row["recall"], row["count_error"])),
            format_percentage(row["count_bias"], "+"),
        ]
        for row in detector.report
        if row["n_boxes"]
    ]
    terminal.print_table([titles, *rows])
    if not detector.trials:
        print("The shares are cross-validated.")
        return
    main_trial = detector.trials[0]
    if main_trial["n_held_out"]:
        print(f"The shares are of the held-out images, against {main_trial['truth']}.")
    else:
        print("There were too few images to hold one out, so the accuracy is unknown.")
    print()
    _print_trials(detector.trials)


def _print_trials(trials: list["Trial"]) -> None:
    """Print a table that compares detectors by held-out accuracy and by speed."""
    titles = ["detector", "learnt from", "held out", "against", "AP50", "AP50:95", "ms a frame"]
    rows = [
        [
            trial["detector"],
            f"{trial['n_learnt']:,}",
            f"{trial['n_held_out']:,}",
            trial["truth"],
            *("-" if ap is None else f"{ap:.1f}" for ap in (trial["ap50"], trial["ap50_95"])),
            f"{trial['milliseconds']:,.0f}",
        ]
        for trial in trials
    ]
    terminal.print_table([titles, *rows])
