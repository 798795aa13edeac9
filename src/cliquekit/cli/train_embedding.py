"""Define `cliquekit train-embedding`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from cliquekit._io import defaults
from cliquekit._io.errors import InputError
from cliquekit.cli import options, terminal


class TunedPart(StrEnum):
    """The choices of --tune: which part of the network is trained."""

    HEAD = "head"
    BACKBONE = "backbone"


def train_embedding(
    annotations: Annotated[Path, typer.Argument(metavar="DATASET", help=options.DATASET)],
    out: Annotated[Path, Option("--out", "-o", metavar="MODEL", help="The file to write.")],
    images: Annotated[
        Path | None, Option(metavar="DIR", help="The photos, unless beside the labels.")
    ] = None,
    backbone: Annotated[
        str | None, Option(metavar="MODEL", help="A timm or Hugging Face name; ResNet-50 if none.")
    ] = None,
    tune: Annotated[
        TunedPart, Option(help="Only a linear head, or the backbone too.")
    ] = TunedPart.HEAD,
    epochs: Annotated[
        int, Option(min=0, metavar="N", help="Passes over the boxes.")
    ] = defaults.EMBEDDING_EPOCHS,
    max_per_class: Annotated[
        int, Option(min=2, metavar="N", help="The most boxes to use of one class.")
    ] = defaults.EMBEDDING_BOXES_PER_CLASS,
    resume: Annotated[
        bool, Option("--resume", metavar="", help="Continue from the checkpoint MODEL.resume.")
    ] = False,
    device: options.Device = defaults.DEVICE,
    seed: options.Seed = defaults.SEED,
) -> None:
    """Train a triplet network on annotated boxes, for `discover --embedder MODEL`."""
    from cliquekit.vision import triplet_training
    from cliquekit.vision.features.networks import RESNET

    if out.is_dir():
        raise InputError(f"{out} is a folder. Give -o a file name, such as {out / 'embedding.npz'}")
    options.check_writable(out.parent)
    settings = triplet_training.Settings(
        backbone or RESNET, tune == TunedPart.BACKBONE, max_per_class, seed
    )
    try:
        with terminal.track_progress("images") as show_progress:
            for epoch in triplet_training.train_embedding(
                annotations,
                images,
                out,
                settings,
                n_epochs=epochs,
                resume=resume,
                device=device,
                callback=show_progress,
            ):
                loss = epoch.training_loss
                training_summary = "untrained" if loss is None else f"loss {loss:.4f}"
                print(
                    f"epoch {epoch.number}/{epochs}: {training_summary}, validation loss "
                    f"{epoch.validation_loss:.4f}, in order {epoch.validation_accuracy:.1%}"
                    + (" (best so far, saved)" if epoch.is_best else ""),
                    flush=True,
                )
    except KeyboardInterrupt:
        terminal.print_notice("Interrupted. Add --resume to go on from the last whole epoch.")
        raise
    print(f"Use it with: cliquekit discover PHOTOS -o OUT --recipe paper --embedder {out}")
