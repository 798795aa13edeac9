"""cliquekit discover"""

import os
from pathlib import Path
from typing import Annotated

import typer

from cliquekit._io.errors import InputError
from cliquekit.cli import terminal


def discover(
    paths: Annotated[
        list[Path],
        typer.Argument(
            metavar="PATH...", help="Folders or photos. Together they are one collection."
        ),
    ],
    out: Annotated[
        Path,
        typer.Option("--out", "-o", metavar="OUT", help="Folder for result.json and report.html."),
    ],
    name: Annotated[str, typer.Option(metavar="LABEL", help="What to call the object.")] = "object",
    recipe: Annotated[str, typer.Option(metavar="NAME", help="Which networks to use.")] = "default",
    device: Annotated[
        str, typer.Option(metavar="D", help="auto, or a torch device such as cpu or cuda:1.")
    ] = "auto",
) -> None:
    """Find the object that photos have in common, and box it in each of them."""
    from cliquekit import vision
    from cliquekit.vision.discovery import DiscoveryInterrupted

    _check_writable(out)
    was_interrupted = False
    try:
        with terminal.counter("images") as show:
            found = vision.discover(paths, recipe=recipe, name=name, device=device, callback=show)
    except DiscoveryInterrupted as interruption:
        found, was_interrupted = interruption.result, True
        terminal.say("Interrupted. Saving the images that were done.")
    found.save(out)
    n_present = sum(image.boxes[0].present for image in found.images)
    skipped = f" ({len(found.skipped)} more skipped)" if found.skipped else ""
    print(f"Found the object in {n_present} of {len(found.images)} images{skipped}.")
    print(f"Boxes:  {out / 'result.json'}")
    print(f"Report: {out / 'report.html'}")
    if was_interrupted:
        raise typer.Exit(terminal.INTERRUPTED)


def _check_writable(out: Path) -> None:
    """Fail now rather than after the networks have run."""
    nearest = next(path for path in (out, *out.absolute().parents) if path.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise InputError(
            f"{nearest} is not a folder that can be written to. Choose another with -o"
        )
