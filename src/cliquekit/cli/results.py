"""Saving, exporting and summing up what discover or detect finds, also after Ctrl-C."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from cliquekit.cli import options, terminal

if TYPE_CHECKING:
    from cliquekit.vision import Discovery


def write(
    run: Callable[[], "Discovery"],
    out: Path,
    export: str | None,
    val: float,
    pixel_size: str | None,
) -> None:
    from cliquekit.vision.datasets.export import check_formats
    from cliquekit.vision.datasets.measuring import parse_pixel_size
    from cliquekit.vision.runs import DiscoveryInterrupted

    options.check_writable(out)
    formats = check_formats(out, export) if export else []
    if pixel_size is not None:
        parse_pixel_size(pixel_size)  # so that a slip is refused before the work
    try:
        found = run()
    except DiscoveryInterrupted as interruption:
        _save(interruption.result, out, pixel_size)
        raise typer.Exit(terminal.INTERRUPTED) from None
    _save(found, out, pixel_size)
    if formats:
        found.export(out, formats, val=val)
        print(f"Export: {', '.join(str(out / each) for each in formats)}")


def _save(found: "Discovery", out: Path, pixel_size: str | None) -> None:
    from cliquekit.vision.labels.records import summarise_classes

    if pixel_size:
        found.settings["pixel_size"] = pixel_size
    found.save(out)
    for line in summarise_classes(found):
        print(line)
    if found.skipped:
        print(f"Skipped: {len(found.skipped)}, listed in the report")
    if found.runners_up:
        choices = " or ".join(str(each.number) for each in found.runners_up)
        print(f"Not what you meant? The report shows what --runner-up {choices} would box.")
    if found.suggested:
        print("Worth labelling next:")
    for image in (found.images[place] for place in found.suggested):
        print(f"  {image.path!r}" + ("" if image.frame is None else f", frame {image.frame}"))
    print(f"Boxes:  {out / 'result.json'}")
    print(f"Report: {out / 'report.html'}")
