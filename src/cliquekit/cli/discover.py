"""cliquekit discover"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from cliquekit.cli import cluster, options, terminal

if TYPE_CHECKING:
    from cliquekit.vision import Discovery

_WHAT, _HOW = "What to find", "Method"


def discover(
    paths: Annotated[
        list[Path],
        typer.Argument(
            metavar="PATH...", help="Folders, photos or videos: together, one collection."
        ),
    ],
    out: Annotated[Path, Option("--out", "-o", metavar="OUT", help="Folder for the results.")],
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
    keep: Annotated[
        Path | None,
        Option(
            metavar="RESULT",
            help="Keep this result; label new images alike.",
            rich_help_panel=_WHAT,
        ),
    ] = None,
    all_instances: Annotated[
        bool, Option("--all-instances", help="Box every instance.", rich_help_panel=_WHAT)
    ] = False,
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
    fps: Annotated[
        float,
        Option(metavar="N", help="Video frames per second; inf for all. A TIFF gives every page."),
    ] = 1,
    export: Annotated[
        str | None, Option(metavar="FORMATS", help="Any of coco,voc,yolo,csv, written into OUT.")
    ] = None,
    val: options.Val = 0.2,
    device: options.Device = "auto",
    cache_dir: Annotated[
        Path | None, Option(metavar="DIR", help="Where to cache features.")
    ] = None,
    jobs: Annotated[
        int | None, Option(metavar="N", help="Cores for the networks; all of them by default.")
    ] = None,
    scheduler: cluster.Scheduler = None,
    seed: options.Seed = 0,
) -> None:
    """Find the object that photos or a video have in common, and box it in each image."""
    from cliquekit import vision
    from cliquekit.vision.datasets.export import check_formats
    from cliquekit.vision.discovery.pipeline import DiscoveryInterrupted

    options.check_writable(out)
    formats = check_formats(out, export) if export else []
    try:
        with cluster.workers(scheduler, jobs) as where, terminal.counter("images") as show:
            found = vision.discover(
                paths,
                n_objects=objects,
                all_instances=all_instances,
                examples=example or (),
                hint=hint,
                keep=keep,
                name=name,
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
    except DiscoveryInterrupted as interruption:
        _save(interruption.result, out)
        raise typer.Exit(terminal.INTERRUPTED) from None
    _save(found, out)
    if formats:
        found.export(out, formats, val=val)
        print(f"Export: {', '.join(str(out / each) for each in formats)}")


def _save(found: "Discovery", out: Path) -> None:
    found.save(out)
    for number, name in enumerate(found.names):
        counts = [sum(box.present for box in image.boxes_of(number)) for image in found.images]
        print(f"{name!r}: {sum(counts)} boxes, in {sum(map(bool, counts))} of {len(counts)} images")
    if found.skipped:
        print(f"Skipped: {len(found.skipped)}, listed in the report")
    print(f"Boxes:  {out / 'result.json'}")
    print(f"Report: {out / 'report.html'}")
