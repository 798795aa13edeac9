"""Train a crop embedding on annotated boxes, with validation and a checkpoint to resume from."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from cliquekit._io import defaults
from cliquekit._io.archive import check_replaceable, read_archive, write_archive
from cliquekit._io.errors import InputError, require_extra
from cliquekit._io.hashing import hash_values
from cliquekit.vision.arrays import Indices
from cliquekit.vision.datasets.pairing import Faults, fit_to_photo, pair_images
from cliquekit.vision.datasets.reading import read_dataset
from cliquekit.vision.features.networks import RESNET
from cliquekit.vision.labels.classes import normalise_name
from cliquekit.vision.labels.file import back_up_file
from cliquekit.vision.labels.records import Labels
from cliquekit.vision.media import file_search
from cliquekit.vision.media.images import ImageRef, decode_all

if TYPE_CHECKING:
    from cliquekit.vision.models.embedding import Embedding

_KIND, _VERSION = "training checkpoint", 1
_MIN_SIDE = 16  # pixels
# With this many classes, whole classes are held out for validation, because the embedding will be
# used on objects that it never saw.
_MANY_CLASSES = 10
_VALIDATION_SHARE = 0.2


class Settings(NamedTuple):
    """The options that a resumed training must share with its checkpoint."""

    backbone: str = RESNET
    tune_backbone: bool = False
    max_per_class: int = defaults.EMBEDDING_BOXES_PER_CLASS
    seed: int = defaults.SEED


class Epoch(NamedTuple):
    """The losses and accuracy after one epoch of training."""

    number: int  # 0 is before any training
    training_loss: float | None
    validation_loss: float
    validation_accuracy: float
    is_best: bool


def train_embedding(
    annotations: Path,
    images: Path,
    model_path: Path,
    settings: Settings,
    *,
    n_epochs: int = defaults.EMBEDDING_EPOCHS,
    resume: bool = False,
    device: str = defaults.DEVICE,
    callback: Callable[[int, int], object],
) -> Iterator[Epoch]:
    """Train a crop embedding with a triplet loss, and yield each epoch once it is saved.

    `model_path` always holds the model of the best epoch so far. A checkpoint beside it lets a
    later call `resume`.
    """
    dataset = _read_annotated_photos(annotations, images)
    checkpoint = model_path.with_name(f"{model_path.name}.resume")
    _check_destination(model_path, checkpoint, resume=resume)
    with require_extra("vision"):
        from cliquekit.vision.models.embedding import Embedding, save_embedding
        from cliquekit.vision.models.triplets import Trainer

    embedding = Embedding(settings.backbone)
    crops, classes, image_numbers = _cut_crops(dataset, embedding, settings, callback)
    is_validation = _choose_validation_crops(
        classes, image_numbers, np.random.default_rng(settings.seed)
    )
    trainer = Trainer(
        embedding,
        crops,
        classes,
        is_validation,
        tune_backbone=settings.tune_backbone,
        device=device,
    )
    run_hash = hash_values(settings, classes.tobytes(), crops[:, 0].tobytes())
    first_epoch, best_loss = 0, np.inf
    if resume and checkpoint.exists():
        header, state = read_archive(checkpoint, _KIND, _VERSION)
        if header["run"] != run_hash:
            raise InputError(f"{checkpoint} is from other data or settings. Leave out --resume")
        trainer.load_state(state)
        first_epoch = header["epoch"] + 1
        best_loss = header["best_loss"] if model_path.exists() else np.inf
    elif model_path.exists():
        back_up_file(model_path, "earlier", "is from an earlier training")
        model_path.unlink()

    model_path.parent.mkdir(parents=True, exist_ok=True)
    for number in range(first_epoch, n_epochs + 1):
        # Seeding each epoch separately makes a resumed run equal to an unbroken one.
        random = np.random.default_rng([settings.seed, number])
        training_loss = trainer.train_epoch(random) if number else None
        loss, accuracy = trainer.validate()
        if is_best := loss < best_loss:
            best_loss = loss
            save_embedding(embedding, model_path, {"epoch": number, "validation_loss": loss})
        progress = {"run": run_hash, "epoch": number, "best_loss": best_loss}
        write_archive(checkpoint, _KIND, _VERSION, progress, trainer.copy_state())
        yield Epoch(number, training_loss, loss, accuracy, is_best)


def _check_destination(model_path: Path, checkpoint: Path, *, resume: bool) -> None:
    """Raise InputError if either file may not be replaced, or `resume` lacks its checkpoint."""
    with require_extra("vision"):
        from cliquekit.vision.models import embedding
    embedding.check_destination(model_path)
    check_replaceable(checkpoint, _KIND, _VERSION)
    if resume and model_path.exists() and not checkpoint.exists():
        raise InputError(f"cannot resume without {checkpoint}. Leave out --resume to start afresh")


def _read_annotated_photos(annotations: Path, images: Path) -> Labels:
    """Read the annotations that have a photo, and give each image that photo's path."""
    dataset = read_dataset(annotations)
    if not images.is_dir():
        raise InputError(f"{images} is not a folder. Give the folder of the annotated images")
    paths = list(filter(file_search.is_photo, file_search.walk_files(images)))
    image_by_path_index = pair_images(paths, dataset.images)
    if not image_by_path_index:
        raise InputError(f"no image in {images} has the name of an annotation in {annotations}")
    return replace(
        dataset,
        images=[
            replace(image_by_path_index[n], path=str(paths[n])) for n in sorted(image_by_path_index)
        ],
    )


def _cut_crops(
    dataset: Labels,
    embedding: "Embedding",
    settings: Settings,
    callback: Callable[[int, int], object],
) -> tuple[NDArray[np.uint8], Indices, Indices]:
    """Cut out up to `max_per_class` annotated boxes of each class, from images in random order.

    Return the crops, the class number of each, and the number of its image.
    """
    crops: list[NDArray[np.uint8]] = []
    names, image_numbers, faults = [], [], Faults()
    n_crops_left = [settings.max_per_class] * len(dataset.names)
    order = np.random.default_rng(settings.seed).permutation(len(dataset.images))
    for number, entry in enumerate(dataset.images[index] for index in order):
        callback(number, len(order))
        if not any(n_crops_left[box.object] for box in entry.boxes):
            continue
        image = next(decode_all([ImageRef(path := Path(entry.path or ""))]))
        if not isinstance(image, Image.Image):
            warnings.warn(f"skipped {path}: {image}", stacklevel=2)
            continue
        scale = np.tile(image.size, 2)
        for box in fit_to_photo(entry, path, image.size, faults).boxes:
            xyxy = np.clip(box.xyxy, 0, scale)
            if (
                n_crops_left[box.object]
                and not box.is_ignored
                and min(xyxy[2:] - xyxy[:2]) >= _MIN_SIDE
            ):
                n_crops_left[box.object] -= 1
                crops.append(embedding.cut_crops(image, xyxy[None] / scale)[0])
                names.append(normalise_name(dataset.names[box.object]))
                image_numbers.append(number)
    callback(len(order), len(order))
    faults.warn()
    return np.array(crops), np.unique(names, return_inverse=True)[1], np.array(image_numbers)


def _choose_validation_crops(
    classes: Indices, image_numbers: Indices, random: np.random.Generator
) -> NDArray[np.bool_]:
    """Choose about a fifth of the crops for validation, and return a mask of them.

    Whole classes are held out if there are many, and otherwise whole images. Raise InputError
    unless both sides get two classes with two crops each, which triplets need.
    """

    def list_repeated(numbers: Indices) -> Indices:
        return np.flatnonzero(np.bincount(numbers) > 1)

    by_class = len(list_repeated(classes)) >= _MANY_CLASSES
    groups, candidates = (
        (classes, list_repeated(classes)) if by_class else (image_numbers, np.unique(image_numbers))
    )
    for _ in range(100):
        validation_groups = random.permutation(candidates)[
            : max(2, round(_VALIDATION_SHARE * len(candidates)))
        ]
        is_validation = np.isin(groups, validation_groups)
        if all(len(list_repeated(classes[side])) >= 2 for side in (is_validation, ~is_validation)):
            return is_validation
    raise InputError(
        "too few boxes to train and validate on: triplets need two classes or more, each with "
        f"about ten boxes of at least {_MIN_SIDE} pixels, in several images"
    )
