"""Define `cliquekit discover`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from cliquekit._io import defaults
from cliquekit.cli import cluster, options, results, terminal

_WHAT_PANEL, _METHOD_PANEL = "What to find", "Method"


def discover(
    paths: options.Images,
    out: options.ResultFolder,
    objects: Annotated[
        int,
        Option(min=1, metavar="N", help="How many different objects.", rich_help_panel=_WHAT_PANEL),
    ] = 1,
    example: Annotated[
        list[str] | None,
        Option(
            metavar="BOX",
            help="A box around the object, as [NAME=]FILE[@FRAME]:X1,Y1,X2,Y2. May be repeated.",
            rich_help_panel=_WHAT_PANEL,
        ),
    ] = None,
    hint: Annotated[
        str | None,
        Option(metavar="TEXT", help="A few words for the object.", rich_help_panel=_WHAT_PANEL),
    ] = None,
    runner_up: Annotated[
        int,
        Option(
            min=0,
            metavar="N",
            help="Box another candidate object, by its number in the report.",
            rich_help_panel=_WHAT_PANEL,
        ),
    ] = 0,
    keep: Annotated[
        Path | None,
        Option(
            metavar="RESULT",
            help="Keep this result's boxes, and find its objects in new images.",
            rich_help_panel=_WHAT_PANEL,
        ),
    ] = None,
    all_instances: Annotated[
        bool | None,
        Option(
            "--all-instances/--no-all-instances",
            metavar="",
            help="Box every instance, which is the default, or only the best.",
            rich_help_panel=_WHAT_PANEL,
        ),
    ] = None,
    name: Annotated[
        str | None,
        Option(metavar="LABEL", help="What to call the object.", rich_help_panel=_WHAT_PANEL),
    ] = None,
    recipe: Annotated[
        str,
        Option(
            metavar="NAME", help="default, paper or detector-free.", rich_help_panel=_METHOD_PANEL
        ),
    ] = defaults.RECIPE,
    proposer: Annotated[
        str | None,
        Option(
            metavar="MODEL",
            help="A Hugging Face detector, fasterrcnn, or its .pth file.",
            rich_help_panel=_METHOD_PANEL,
        ),
    ] = None,
    ranking: Annotated[
        str | None,
        Option(
            metavar="BY",
            help="Rank proposals by objectness or entropy.",
            rich_help_panel=_METHOD_PANEL,
        ),
    ] = None,
    embedder: Annotated[
        str | None,
        Option(
            metavar="MODEL",
            help="A timm or Hugging Face backbone, or a trained file.",
            rich_help_panel=_METHOD_PANEL,
        ),
    ] = None,
    solver: Annotated[
        str | None,
        Option(
            metavar="METHOD",
            help="The clique search, as in solve --method.",
            rich_help_panel=_METHOD_PANEL,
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
    """Find the object that photos or a video have in common, and box it in each image."""
    from cliquekit import vision

    def run_discovery() -> vision.Discovery:
        """Call `vision.discover` with the command's options, showing its progress."""
        with (
            cluster.connect_to_workers(scheduler, jobs) as worker_options,
            terminal.track_progress("images") as show_progress,
        ):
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
                callback=show_progress,
                **worker_options,
            )

    results.run_and_save(run_discovery, out, export, val, pixel_size)
