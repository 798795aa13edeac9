"""cliquekit export"""

from pathlib import Path
from typing import Annotated

import typer

from cliquekit.cli import options


def export(
    result: Annotated[
        Path, typer.Argument(metavar="RESULT.json", help="From discover, or from its report.")
    ],
    out: Annotated[
        Path, typer.Option("--out", "-o", metavar="DIR", help="Gets one folder for each format.")
    ],
    formats: Annotated[
        str, typer.Option("--format", metavar="FORMATS", help="Any of coco,voc,yolo,csv.")
    ],
    val: options.Val = 0.2,
) -> None:
    """Write a result as a data set for training a detector, images included."""
    from cliquekit import vision

    found = vision.load(result)
    n_exported = found.export(out, formats, val=val)
    print(f"Exported {n_exported} of {len(found.images)} images to {out}")
