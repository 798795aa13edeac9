"""Define `cliquekit detect`."""

from pathlib import Path
from typing import Annotated

import typer

from cliquekit._io import defaults
from cliquekit._io.errors import require_extra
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
        float | None,
        typer.Option(
            min=0, max=1, metavar="S", help="The lowest score that counts. Default: the model's."
        ),
    ] = None,
    masks: options.Masks = False,
    track: options.Track = False,
    fps: options.Fps = defaults.FPS,
    export: options.Export = None,
    val: options.Val = defaults.VAL_SHARE,
    pixel_size: options.PixelSize = None,
    device: options.Device = defaults.DEVICE,
    cache_dir: options.CacheDir = None,
    jobs: options.Cores = None,
    scheduler: cluster.Scheduler = None,
    seed: options.Seed = defaults.SEED,
) -> None:
    """Box a model's classes in photos or videos, and list the images worth labelling next."""
    if model.suffix.lower() == ".onnx":
        # Check this before importing vision, whose error would advise installing torch.
        with require_extra("runtime"):
            import onnxruntime  # noqa: F401
    from cliquekit import vision

    detector = vision.load_detector(model)

    def run_detection() -> vision.Discovery:
        """Run the detector with the command's options, showing its progress."""
        with (
            cluster.connect_to_workers(scheduler, jobs) as worker_options,
            terminal.track_progress("images") as show_progress,
        ):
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
                callback=show_progress,
                **worker_options,
            )

    results.run_and_save(run_detection, out, export, val, pixel_size)
