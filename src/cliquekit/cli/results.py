"""Save, export and summarise the result of discover or detect."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from cliquekit.cli import options, terminal

if TYPE_CHECKING:
    from cliquekit.vision import Discovery


def run_and_save(
    run: Callable[[], "Discovery"],
    out: Path,
    export: str | None,
    val: float,
    pixel_size: str | None,
) -> None:
    """Check the output options, call `run`, save its result in `out`, and export it if asked.

    `export` has the formats, separated by commas. After Ctrl-C, save the partial result without
    exporting it, and exit with the code 130.
    """
    from cliquekit.vision.datasets.exporting.export import check_formats
    from cliquekit.vision.datasets.exporting.measuring import parse_pixel_size
    from cliquekit.vision.runs import DiscoveryInterrupted

    options.check_writable(out)
    formats = check_formats(out, export) if export else []
    if pixel_size is not None:
        parse_pixel_size(pixel_size)  # only to refuse a bad value before the work starts
    try:
        result = run()
    except DiscoveryInterrupted as interruption:
        _save_and_summarise(interruption.result, out, pixel_size)
        raise typer.Exit(terminal.INTERRUPTED) from None
    _save_and_summarise(result, out, pixel_size)
    if formats:
        result.export(out, formats, val=val)
        print(f"Export: {', '.join(str(out / name) for name in formats)}")


def _save_and_summarise(result: "Discovery", out: Path, pixel_size: str | None) -> None:
    """Save a result in `out`, and print what it holds and where its files are."""
    from cliquekit.vision.labels.file import RESULT_NAME
    from cliquekit.vision.labels.records import summarise_classes
    from cliquekit.vision.page.report import REPORT_NAME

    if pixel_size:
        result.settings["pixel_size"] = pixel_size
    result.save(out)
    for line in summarise_classes(result):
        print(line)
    if result.skipped:
        print(f"Skipped: {len(result.skipped)}, listed in the report")
    if result.runners_up:
        choices = " or ".join(str(runner_up.number) for runner_up in result.runners_up)
        print(f"Not what you meant? The report shows what --runner-up {choices} would box.")
    if result.suggested:
        print("Worth labelling next:")
    for image in (result.images[index] for index in result.suggested):
        print(f"  {image.path!r}" + ("" if image.frame is None else f", frame {image.frame}"))
    print(f"Boxes:  {out / RESULT_NAME}")
    print(f"Report: {out / REPORT_NAME}")
