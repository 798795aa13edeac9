"""Train a crop embedding on annotated boxes, with validation and a checkpoint to resume from."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain, count
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from cliquekit._io import defaults
from cliquekit._io.archive import check_replaceable, read_archive, write_archive
from cliquekit._io.errors import InputError, require_extra
from cliquekit._io.hashing import hash_values
from cliquekit._io.tables.table import join_quoted_names
from cliquekit.vision.arrays import Floats, Indices
from cliquekit.vision.datasets.opening import (
    find_result,
    list_photos,
    pair_with_photos,
    relink_to_photos,
)
from cliquekit.vision.datasets.pairing import Faults, fit_to_photo
from cliquekit.vision.datasets.reading import Annotations, read_dataset
from cliquekit.vision.features.networks import RESNET
from cliquekit.vision.labels.classes import normalise_name
from cliquekit.vision.labels.file import read_labels
from cliquekit.vision.labels.records import Labels, locate_image
from cliquekit.vision.media import file_search
from cliquekit.vision.media.images import ImageRef, decode_all, read_size
from cliquekit.vision.media.photos import UnreadableError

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


class _Choice(NamedTuple):
    """A box to train on."""

    ref: ImageRef
    image_number: int
    class_name: str
    xyxy: Floats  # from 0 to 1


def train_embedding(
    annotations: Path,
    images: Path | None,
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
    dataset = _read_annotated_images(annotations, images)
    checkpoint = model_path.with_name(f"{model_path.name}.resume")
    _check_destination(model_path, checkpoint, resume=resume)
    with require_extra("vision"):
        from cliquekit.vision.models.embedding import Embedding, save_embedding
        from cliquekit.vision.models.triplets import Trainer

    embedding = Embedding(settings.backbone)
    crops, classes, image_numbers = _cut_crops(
        _choose_boxes(dataset, settings), embedding, callback
    )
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
        _back_up_model(model_path)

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


def _back_up_model(model_path: Path) -> None:
    """Rename an earlier model to a name that no other backup has, with a warning."""
    suffixes = chain(["previous"], (f"previous-{number}" for number in count(2)))
    paths = (model_path.with_name(f"{model_path.name}.{suffix}") for suffix in suffixes)
    backup_path = model_path.replace(next(path for path in paths if not path.exists()))
    warnings.warn(f"the model that was at {model_path} is now {backup_path.name}", stacklevel=3)


def _read_annotated_images(annotations: Path, folder: Path | None) -> Labels:
    """Read a result, or a data set's annotations that have a photo, with the images' paths.

    A result gives the boxes that it would export. `folder` holds the photos, if they lie elsewhere.
    """
    if folder and not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Give the folder of the annotated images")
    found_files = file_search.walk_files(folder) if folder else ()
    files = [
        file for file in found_files if file_search.is_photo(file) or file_search.is_video(file)
    ]
    if file := find_result(annotations):
        result = relink_to_photos(read_labels(file), files)
        if changed_paths := [image.path for image in result.images if image.needs_check]:
            warnings.warn(
                f"left out {join_quoted_names(changed_paths)}, until they are checked and marked "
                "done",
                stacklevel=3,
            )
        images = [
            replace(image, boxes=[box for box in image.boxes if box.present])
            for image in result.images
            if not (image.left_out or image.needs_check)
        ]
        return replace(result, images=images)
    dataset = read_dataset(annotations)
    photos = list_photos(dataset, files)
    image_of_photo, _ = pair_with_photos(
        dataset, photos, dataset.images, is_given=bool(files), may_lack=bool(files)
    )
    images = [replace(image, path=str(photos[n])) for n, image in image_of_photo.items()]
    return replace(dataset, root=Path(), images=images)


def _choose_boxes(dataset: Labels, settings: Settings) -> list[_Choice]:
    """Choose up to `max_per_class` boxes of each class, from images in random order.

    Warn of all the boxes that are left out, with the reasons.
    """
    choices, faults, n_left_out = [], Faults(), Counter[str]()
    n_wanted = [settings.max_per_class] * len(dataset.names)
    order = np.random.default_rng(settings.seed).permutation(len(dataset.images))
    for number, index in enumerate(order.tolist()):
        faults.add_broken_boxes(image := dataset.images[index])
        ref = locate_image(dataset, image)
        # A result knows its images' sizes, but a data set may state other ones.
        if isinstance(dataset, Annotations) and any(n_wanted[box.object] for box in image.boxes):
            try:
                image = fit_to_photo(image, ref.path, read_size(ref), faults)
            except UnreadableError as error:
                faults[f"skipped ({error})"].append(str(ref))
                continue
        scale = np.tile(image.size, 2)
        for box in image.boxes:
            xyxy = np.clip(box.xyxy, 0, scale)
            if not n_wanted[box.object]:
                n_left_out[f"beyond --max-per-class {settings.max_per_class}"] += 1
            elif box.is_ignored:
                n_left_out["marked difficult or as a crowd"] += 1
            elif min(xyxy[2:] - xyxy[:2]) < _MIN_SIDE:
                n_left_out[f"under {_MIN_SIDE} pixels wide or high"] += 1
            else:
                n_wanted[box.object] -= 1
                name = normalise_name(dataset.names[box.object])
                choices.append(_Choice(ref, number, name, xyxy / scale))
    faults.warn()
    if n_left_out:
        warnings.warn(
            f"left out {n_left_out.total():,} of {n_left_out.total() + len(choices):,} boxes: "
            + "; ".join(f"{n:,} {reason}" for reason, n in n_left_out.items()),
            stacklevel=3,
        )
    return choices


def _cut_crops(
    choices: list[_Choice], embedding: "Embedding", callback: Callable[[int, int], object]
) -> tuple[NDArray[np.uint8], Indices, Indices]:
    """Cut out the chosen boxes. Return the crops, the class number of each, and its image's."""
    indices_of_ref = defaultdict(list)
    for index, choice in enumerate(choices):
        indices_of_ref[choice.ref].append(index)
    # In this order, a video is decoded only once.
    refs = sorted(indices_of_ref, key=lambda ref: (str(ref.path), ref.frame or 0))
    crops, faults = {}, Faults()
    for n_done, (ref, image) in enumerate(zip(refs, decode_all(refs), strict=True), start=1):
        if isinstance(image, Image.Image):
            for index in indices_of_ref[ref]:
                crops[index] = embedding.cut_crops(image, choices[index].xyxy[None])[0]
        else:
            faults[f"skipped ({image})"].append(str(ref))
        callback(n_done, len(refs))
    faults.warn()
    indices = sorted(crops)
    return (
        np.array([crops[index] for index in indices]),
        np.unique([choices[index].class_name for index in indices], return_inverse=True)[1],
        np.array([choices[index].image_number for index in indices]),
    )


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
