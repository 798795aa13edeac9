"""cliquekit detect"""

from pathlib import Path
from typing import Annotated

import typer

from cliquekit._io.errors import needing_extra
from cliquekit.cli import cluster, options, results, terminal


def detect(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="From learn, or its ONNX export.")],
    paths: options.Images,
    out: options.ResultFolder,
    keep: Annotated[
        Path | None,
        typer.Option(metavar="RESULT", help="Keep what a person set there; label the rest again."),
    ] = None,
    min_score: Annotated[
        float | None, typer.Option(min=0, max=1, metavar="S", help="Replaces the model's cuts.")
    ] = None,
    masks: options.Masks = False,
    track: options.Track = False,
    fps: options.Fps = 1,
    export: options.Export = None,
    val: options.Val = 0.2,
    pixel_size: options.PixelSize = None,
    device: options.Device = "auto",
    cache_dir: options.CacheDir = None,
    jobs: options.Cores = None,
    scheduler: cluster.Scheduler = None,
    seed: options.Seed = 0,
) -> None:
    """Box a model's classes in photos or videos, and list the images worth labelling next."""
    if model.suffix.lower() == ".onnx":
        with needing_extra("runtime"):  # first, or the advice would be to install torch
            import onnxruntime  # noqa: F401
    from cliquekit import vision

    detector = vision.load_detector(model)

    def run() -> vision.Discovery:
        with cluster.workers(scheduler, jobs) as where, terminal.counter("images") as show:
            return detector.detect(
                paths,
                keep=keep,
                min_score=min_score,
                masks=masks,
                track=track,
                fps=fps,
                device=device,
                cache_dir=cache_dir,
                seed=seed,
                callback=show,
                **where,
            )

    results.write(run, out, export, val, pixel_size)
