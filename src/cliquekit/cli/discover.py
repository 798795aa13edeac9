"""cliquekit discover"""

from pathlib import Path
from typing import Annotated

from typer import Option

from cliquekit.cli import cluster, options, results, terminal

_WHAT, _HOW = "What to find", "Method"


def discover(
    paths: options.Images,
    out: options.ResultFolder,
    objects: Annotated[
        int, Option(min=1, metavar="N", help="How many different objects.", rich_help_panel=_WHAT)
    ] = 1,
    example: Annotated[
        list[str] | None,
        Option(
            metavar="BOX",
            help="A box around the object, as [NAME=]FILE[@FRAME]:X1,Y1,X2,Y2. May be repeated.",
            rich_help_panel=_WHAT,
        ),
    ] = None,
    hint: Annotated[
        str | None,
        Option(metavar="TEXT", help="A few words for the object.", rich_help_panel=_WHAT),
    ] = None,
    runner_up: Annotated[
        int,
        Option(
            min=0,
            metavar="N",
            help="Box this runner-up of the same command's report instead.",
            rich_help_panel=_WHAT,
        ),
    ] = 0,
    keep: Annotated[
        Path | None,
        Option(
            metavar="RESULT",
            help="Keep this result; label new images alike.",
            rich_help_panel=_WHAT,
        ),
    ] = None,
    all_instances: Annotated[
        bool | None,
        Option(
            "--all-instances/--no-all-instances",
            metavar="",
            help="Box every instance, which is the default, or only the best.",
            rich_help_panel=_WHAT,
        ),
    ] = None,
    name: Annotated[
        str | None, Option(metavar="LABEL", help="What to call the object.", rich_help_panel=_WHAT)
    ] = None,
    recipe: Annotated[
        str, Option(metavar="NAME", help="default, paper or detector-free.", rich_help_panel=_HOW)
    ] = "default",
    proposer: Annotated[
        str | None,
        Option(
            metavar="MODEL",
            help="A Hugging Face detector, fasterrcnn, or its .pth file.",
            rich_help_panel=_HOW,
        ),
    ] = None,
    ranking: Annotated[
        str | None, Option(metavar="BY", help="objectness or entropy.", rich_help_panel=_HOW)
    ] = None,
    embedder: Annotated[
        str | None,
        Option(
            metavar="MODEL",
            help="A timm or Hugging Face backbone, or a trained file.",
            rich_help_panel=_HOW,
        ),
    ] = None,
    solver: Annotated[
        str | None, Option(metavar="METHOD", help="A method of solve.", rich_help_panel=_HOW)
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
    """Find the object that photos or a video have in common, and box it in each image."""
    from cliquekit import vision

    def run() -> vision.Discovery:
        with cluster.workers(scheduler, jobs) as where, terminal.counter("images") as show:
            return vision.discover(
                paths,
                n_objects=objects,
                all_instances=all_instances,
                examples=example or (),
                hint=hint,
                runner_up=runner_up,
                keep=keep,
                name=name,
                masks=masks,
                track=track,
                fps=fps,
                recipe=recipe,
                proposer=proposer,
                ranking=ranking,
                embedder=embedder,
                solver=solver,
                device=device,
                cache_dir=cache_dir,
                seed=seed,
                callback=show,
                **where,
            )

    results.write(run, out, export, val, pixel_size)
