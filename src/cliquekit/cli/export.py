"""Define `cliquekit export`."""

from pathlib import Path
from typing import Annotated

import typer

from cliquekit._io import defaults
from cliquekit._io.atomic import write_atomically
from cliquekit.cli import options, terminal


def export(
    result: Annotated[
        Path, typer.Argument(metavar="DATASET|MODEL", help=f"{options.DATASET} Or a detector.")
    ],
    out: Annotated[
        Path, typer.Option("--out", "-o", metavar="OUT", help="A folder, or the ONNX file.")
    ],
    formats: Annotated[
        str,
        typer.Option(
            "--format",
            metavar="FORMATS",
            help=f"As in coco,yolo. Any of {options.FORMATS}; or onnx.",
        ),
    ],
    images: options.Photos = None,
    val: options.Val = defaults.VAL_SHARE,
    min_score: Annotated[
        float,
        typer.Option(min=0, max=1, metavar="S", help="Leave out unchecked boxes that score less."),
    ] = 0,
    backgrounds: Annotated[
        bool,
        typer.Option(
            "--backgrounds/--no-backgrounds",
            metavar="",
            help="Include the images that are known to have no box.",
        ),
    ] = True,
    pixel_size: options.PixelSize = None,
) -> None:
    """Export a result or a data set with its images, or a detector as ONNX."""
    from cliquekit import vision

    if formats.strip().lower() == "onnx":
        from cliquekit.vision.learning.model import read_model

        model = read_model(result)
        options.prepare_output_file(out, inputs=[result])
        if not (model.header.is_compact or model.is_onnx):
            terminal.print_notice("Tracing the networks. This takes a few minutes.")
        write_atomically(out, model.to_onnx())
        print(f"Wrote {out}")
        return
    dataset = vision.load(result, images)
    n_exported = dataset.export(
        out, formats, val=val, min_score=min_score, backgrounds=backgrounds, pixel_size=pixel_size
    )
    print(f"Exported {n_exported} of {len(dataset.images)} images to {out}")
