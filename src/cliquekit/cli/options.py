"""Define the options that several commands share, and check the paths that they write to."""

import os
from pathlib import Path
from typing import Annotated

import typer

from cliquekit._io import defaults
from cliquekit._io.errors import InputError

DATASET = "A result, a data.yaml, or COCO, VOC, YOLO, CVAT or labelme files."
# The spaces let --help wrap this list. As a single word, it would be cut off.
FORMATS = ", ".join(defaults.EXPORT_FORMATS)
_TABLES_PANEL = "Reading tables, if a guess is wrong"

Separator = Annotated[
    str | None,
    typer.Option(
        metavar="CHAR",
        help="The character between cells, or tab or space.",
        rich_help_panel=_TABLES_PANEL,
    ),
]
Header = Annotated[
    bool | None,
    typer.Option(
        "--header/--no-header",
        metavar="",
        help="Whether the first row names the columns.",
        rich_help_panel=_TABLES_PANEL,
    ),
]
Decimal = Annotated[
    str | None,
    typer.Option(metavar="MARK", help="The decimal mark: . or ,", rich_help_panel=_TABLES_PANEL),
]
Encoding = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="Such as cp1252 or utf-16. Default: UTF-8.",
        rich_help_panel=_TABLES_PANEL,
    ),
]
Columns = Annotated[
    str | None,
    typer.Option(
        metavar="SOURCE,TARGET[,WEIGHT]",
        help="By name, or by number from 1. With --sets: SET,ITEM[,WEIGHT].",
        rich_help_panel=_TABLES_PANEL,
    ),
]
Device = Annotated[
    str, typer.Option(metavar="D", help="auto, or a torch device such as cpu or cuda:1.")
]
CacheDir = Annotated[Path | None, typer.Option(metavar="DIR", help="Where to cache features.")]
Cores = Annotated[
    int | None, typer.Option(metavar="N", help="Cores for the networks; all of them by default.")
]
Export = Annotated[
    str | None,
    typer.Option(metavar="FORMATS", help=f"Export into OUT, as in coco,yolo. Any of {FORMATS}."),
]
PixelSize = Annotated[
    str | None,
    typer.Option(metavar="LENGTH", help='Such as "0.25 um", for sizes in counts and geojson.'),
]
Photos = Annotated[
    list[Path] | None,
    typer.Option(metavar="PATH", help="The photos, unless beside the labels. May be repeated."),
]
Fps = Annotated[float, typer.Option(metavar="N", help="Video frames per second; inf for all.")]
Images = Annotated[
    list[Path],
    typer.Argument(metavar="PATH", help="Folders, photos or videos: together, one collection."),
]
ResultFolder = Annotated[
    Path, typer.Option("--out", "-o", metavar="OUT", help="Folder for the results.")
]
# Without an empty metavar, the help shows a flag as if it took a value.
Masks = Annotated[
    bool, typer.Option("--masks", metavar="", help="Give each box a mask, from SAM 2.1.")
]
Track = Annotated[
    bool,
    typer.Option(
        "--track", metavar="", help="Link boxes through a video. Give a higher --fps with it."
    ),
]
Json = Annotated[bool, typer.Option("--json", metavar="", help="Print one JSON object.")]
Seed = Annotated[int, typer.Option(min=0, metavar="N", help="Seed for the random choices.")]
Val = Annotated[
    float, typer.Option(min=0, max=0.99, metavar="SHARE", help="Share of images to export as val.")
]


def check_writable(folder: Path) -> None:
    """Raise InputError unless `folder` can be written to or created.

    Commands call this first, so that they do not fail only after their work is done.
    """
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise InputError(f"{nearest} is not a folder that can be written to. Choose another")


def prepare_output_file(path: Path, inputs: list[Path]) -> None:
    """Create the folder for the output file `path`.

    Raise InputError first if `path` is a folder, is one of `inputs`, or cannot be written.
    """
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file")
    if path.exists() and any(source.exists() and path.samefile(source) for source in inputs):
        raise InputError(f"{path} is an input, and would be lost. Choose another name")
    check_writable(path.parent)
    path.parent.mkdir(parents=True, exist_ok=True)
