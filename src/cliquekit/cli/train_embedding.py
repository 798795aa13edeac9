"""cliquekit train-embedding"""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from cliquekit._io.errors import InputError
from cliquekit.cli import options, terminal


class Tuned(StrEnum):
    HEAD = "head"
    BACKBONE = "backbone"


def train_embedding(
    annotations: Annotated[
        Path, typer.Argument(metavar="ANNOTATIONS", help="A VOC or YOLO folder, or a COCO file.")
    ],
    images: Annotated[Path, Option(metavar="DIR", help="The folder of the annotated images.")],
    out: Annotated[Path, Option("--out", "-o", metavar="MODEL", help="The file to write.")],
    backbone: Annotated[
        str | None, Option(metavar="MODEL", help="A timm or Hugging Face name; ResNet-50 if none.")
    ] = None,
    tune: Annotated[Tuned, Option(help="Only a linear head, or the backbone too.")] = Tuned.HEAD,
    epochs: Annotated[int, Option(min=0, metavar="N", help="Passes over the boxes.")] = 10,
    max_per_class: Annotated[
        int, Option(min=2, metavar="N", help="The most boxes to use of one class.")
    ] = 500,
    resume: Annotated[
        bool, Option("--resume", metavar="", help="Go on from MODEL.resume.")
    ] = False,
    device: options.Device = "auto",
    seed: options.Seed = 0,
) -> None:
    """Train a triplet network on annotated boxes, for `discover --embedder MODEL`."""
    from cliquekit.vision import triplet_training
    from cliquekit.vision.features.networks import RESNET

    if out.is_dir():
        raise InputError(f"{out} is a folder. Give -o a file name, such as {out / 'embedding.npz'}")
    options.check_writable(out.parent)
    settings = triplet_training.Settings(
        backbone or RESNET, tune == Tuned.BACKBONE, max_per_class, seed
    )
    try:
        with terminal.counter("images") as show:
            for epoch in triplet_training.train_embedding(
                annotations,
                images,
                out,
                settings,
                n_epochs=epochs,
                resume=resume,
                device=device,
                callback=show,
            ):
                loss = epoch.training_loss
                trained = "untrained" if loss is None else f"loss {loss:.4f}"
                print(
                    f"epoch {epoch.number}/{epochs}: {trained}, validation loss "
                    f"{epoch.validation_loss:.4f}, in order {epoch.validation_accuracy:.1%}"
                    + (" (best so far, saved)" if epoch.is_best else ""),
                    flush=True,
                )
    except KeyboardInterrupt:
        terminal.say("Interrupted. Add --resume to go on from the last whole epoch.")
        raise
    print(f"Use it with: cliquekit discover PHOTOS -o OUT --recipe paper --embedder {out}")
