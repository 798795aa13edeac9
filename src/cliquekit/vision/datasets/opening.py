"""Open a result, or a data set with its photos, as one `Labels` record."""

import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath

from cliquekit._io.errors import InputError
from cliquekit._io.tables.table import join_quoted_names
from cliquekit.vision.datasets import documents, layout
from cliquekit.vision.datasets.formats import data_yaml
from cliquekit.vision.datasets.pairing import (
    MAX_OVERHANG,
    Faults,
    find_photos,
    fit_to_photo,
    pair_images,
)
from cliquekit.vision.datasets.reading import Annotations, read_dataset
from cliquekit.vision.labels import ownership
from cliquekit.vision.labels.file import RESULT_NAME, read_labels
from cliquekit.vision.labels.findings import Finding
from cliquekit.vision.labels.records import Box, LabelledImage, Labels, Skipped
from cliquekit.vision.labels.relinking import relink_images
from cliquekit.vision.media import file_search
from cliquekit.vision.media import images as media
from cliquekit.vision.media.images import ImageRef
from cliquekit.vision.media.photos import UnreadableError

NO_PHOTO = "it has annotations, but no photo"

_RESULT_START = re.compile(rb'\W*format": *\d+,\s*"root"')


def find_result(path: Path) -> Path | None:
    """Return the cliquekit result file that `path` is or holds, or None if there is none.

    The content decides, since Label Studio calls its COCO files result.json too. A damaged
    result.json is returned, so that reading it reports the damage.
    """
    file = path / RESULT_NAME if path.is_dir() else path
    if not file.is_file() or file.suffix.lower() in (".xml", ".yaml", ".yml", ".txt"):
        return None
    with file.open("rb") as stream:
        if _RESULT_START.match(stream.read(100)):
            return file
    if file.name != RESULT_NAME and file.suffix.lower() == ".json" and not _has_result_keys(file):
        return None  # a large COCO file would otherwise be parsed here, and again by its reader
    try:
        document = documents.load_json(file)
    except InputError:
        return file if file.name == RESULT_NAME or file.suffix.lower() != ".json" else None
    is_other = not isinstance(document, dict) or document.keys() & {"categories", "shapes"}
    return None if is_other or not (document.keys() & {"format", "names"}) else file


def _has_result_keys(file: Path) -> bool:
    """Return whether a JSON file's text has the key "format" or "names", without parsing it."""
    text = file.read_bytes().replace(b"\0", b"")  # dropping zeros lets UTF-16 match too
    return b'"format"' in text or b'"names"' in text


def check_no_foreign_result(folder: Path) -> None:
    """Raise InputError if `folder` holds a result.json that another tool wrote."""
    if (folder / RESULT_NAME).exists() and not find_result(folder):
        raise InputError(f"{folder / RESULT_NAME} is not from cliquekit. Choose another folder")


def open_labels(path: Path, photos: Sequence[file_search.Source] = ()) -> Labels:
    """Open the result or the data set at `path`. Any `photos` say where its photos are now."""
    if zipfile.is_zipfile(path):
        raise InputError(
            f"{path} is an archive. Unpack a data set first; to export a detector, give "
            "--format onnx"
        )
    if not (file := find_result(path)):
        return open_dataset(read_dataset(path), photos)
    labels = replace(read_labels(file), source_folders=frozenset([file.resolve().parent]))
    return relink_to_photos(labels, photos) if photos else labels


def relink_to_photos(labels: Labels, photos: Sequence[file_search.Source]) -> Labels:
    """Return a copy of the labels whose paths and root point at the photos' current files.

    Each image is looked for by content, at its own path and among `photos`.
    """
    refs = []
    for source in photos:
        with suppress(UnreadableError):
            refs.append(media.make_image_ref(source))
    pairs = relink_images(labels, refs)
    root = media.find_common_folder(ref for ref, _ in pairs)
    images = [
        replace(image, path=media.format_path(ref.path, root), pixels=ref.pixels)
        for ref, image in pairs
    ]
    return replace(labels, root=root, images=images)


def list_photos(dataset: Annotations, user_files: Sequence[file_search.Source]) -> list[Path]:
    """List the photos among the user's files or, if there are none, those near the annotations."""
    photos = [file for file in user_files if isinstance(file, Path) and file_search.is_photo(file)]
    return photos or find_photos(dataset)


def pair_with_photos(
    dataset: Annotations,
    photos: list[Path],
    wanted_images: Sequence[LabelledImage],
    *,
    is_given: bool,
    may_lack: bool = False,
) -> tuple[dict[int, LabelledImage], list[LabelledImage]]:
    """Find the photo of each of `wanted_images`.

    Return those images keyed by their photo's index in `photos`, and the images without a photo.
    Raise InputError if none has a photo or, unless `may_lack`, if many of one split have none.
    `is_given` says that the user chose the photos, which may then lie in any split's folder.
    """
    # Pair the images of all splits, or one could take a photo of its name from another split.
    image_of_photo = pair_images(photos, dataset.images, within_splits=not is_given)
    wanted_ids, paired_ids = {*map(id, wanted_images)}, {*map(id, image_of_photo.values())}
    unpaired_images = [image for image in wanted_images if id(image) not in paired_ids]
    totals = Counter(image.split for image in wanted_images)
    for split, n_unpaired in Counter(image.split for image in unpaired_images).items():
        is_partial = n_unpaired == totals[split] or data_yaml.is_too_incomplete(
            n_unpaired, totals[split]
        )
        if len(unpaired_images) == len(wanted_images) or (is_partial and not may_lack):
            names = [_get_file_name(image) for image in unpaired_images if image.split == split]
            raise InputError(
                f"{dataset.source}: no photo has the name of {n_unpaired:,} of the "
                f"{totals[split]:,} annotations{f' of {split}' if split else ''} "
                f"({join_quoted_names(names[:3])}). Give the folder of the photos with --images"
            )
    if unpaired_images:
        names = [*map(_get_file_name, unpaired_images)]
        warnings.warn(f"these annotations have no photo: {join_quoted_names(names)}", stacklevel=2)
    return {
        index: image for index, image in sorted(image_of_photo.items()) if id(image) in wanted_ids
    }, unpaired_images


def open_dataset(dataset: Annotations, user_files: Sequence[file_search.Source] = ()) -> Labels:
    """Pair a data set's annotations with their photos, and return them as `Labels`.

    Boxes are fitted to each photo's real size. Photos without annotations are included with no
    boxes, and annotations without a readable photo are listed as skipped.
    """
    photos = list_photos(dataset, user_files)
    image_of_photo, unpaired_images = pair_with_photos(
        dataset, photos, dataset.images, is_given=bool(user_files)
    )
    entries = {photos[index]: image for index, image in image_of_photo.items()}
    entries |= list_unlabelled(dataset, photos, entries, is_given=bool(user_files))
    root = media.find_common_folder(map(ImageRef, entries))
    if not entries or root is None:
        raise InputError(f"{dataset.source}: the data set has no images")
    images, faults = [], Faults()
    skipped = [Skipped(_get_file_name(image), NO_PHOTO) for image in unpaired_images]
    for photo, image in sorted(entries.items()):
        try:
            images.append(_open_image(image, photo, root, faults))
        except UnreadableError as error:
            faults[f"skipped ({error})"].append(str(photo))
            skipped.append(Skipped(media.format_path(photo, root), str(error)))
    if not images:
        raise InputError(f"{dataset.source}: no photo can be read: {skipped[-1].reason}")
    faults.warn()
    labels = Labels(root, dataset.names, {}, images, skipped, classes=dataset.classes)
    labels = replace(labels, attributes=dataset.attributes, source_folders=dataset.source_folders)
    labels = ownership.reconcile_marks(labels)
    return replace(labels, checksum=ownership.hash_labels(labels))


def list_unlabelled(
    dataset: Annotations,
    photos: list[Path],
    image_of_photo: dict[Path, LabelledImage],
    *,
    is_given: bool,
) -> dict[Path, LabelledImage]:
    """Return an empty image for each photo of the data set that has no annotation.

    In a YOLO data set, trainers use such photos as backgrounds. Only those images get a `path`,
    which marks them as members of the data set. `is_given` says that the user chose the photos.
    """
    is_yolo, splits = (
        "yolo" in dataset.attributes,
        {path.parent: image.split for path, image in image_of_photo.items()},
    )
    images = {}
    for photo in photos:
        is_beside_paired = photo.parent in splits
        is_in_dataset = photo in dataset.photos and not layout.is_in_mask_folder(
            photo, dataset.source
        )
        is_in_yolo_folder = is_yolo and is_beside_paired and (is_given or not dataset.photos)
        if photo not in image_of_photo and (is_in_dataset or is_in_yolo_folder):
            is_member = is_yolo and (
                is_beside_paired or any(map(layout.is_image_folder, photo.parts[-3:]))
            )
            image = LabelledImage(str(photo) if is_member else None, None, 0, 0, [])
            image.split = dataset.photos.get(photo, splits.get(photo.parent))
            images[photo] = image
    return images


def _open_image(image: LabelledImage, photo: Path, root: Path, faults: Faults) -> LabelledImage:
    """Complete an annotated image from its photo: its size, clipped boxes, path and hashes."""
    ref = media.make_image_ref(photo)
    is_member = image.path is not None
    image = fit_to_photo(image, photo, media.read_size(ref), faults)
    image.boxes = [box for box in image.boxes if _clip_box(box, image, photo)]
    faults.add_broken_boxes(image)
    image.name = _choose_name(image, photo, root) if is_member else None
    image.path = media.format_path(photo, root)
    image.content, image.pixel_hash = ref.content, media.hash_pixels(photo)
    return ownership.stamp_checksum(image)


def _clip_box(box: Box, image: LabelledImage, photo: Path) -> bool:
    """Clip a box to its image in place, and return whether any of it is left.

    A box that lies outside, or sticks out by more than `MAX_OVERHANG`, adds a finding to the image.
    """
    (width, height), original_xyxy = image.size, box.xyxy
    left, top, right, bottom = (round(float(value), 6) for value in original_xyxy)
    box.xyxy = (max(left, 0.0), max(top, 0.0), min(right, float(width)), min(bottom, float(height)))
    if box.shape:
        box.shape["xyxy"] = [*box.xyxy]
    is_inside = box.xyxy[0] < box.xyxy[2] and box.xyxy[1] < box.xyxy[3]
    excess = max(-left / width, -top / height, right / width - 1, bottom / height - 1)
    if not is_inside or excess > MAX_OVERHANG:
        fault = "sticks out of the image, and is clipped" if is_inside else "lies outside the image"
        reason = (
            f"{photo.name}: the box {','.join(f'{value:.5g}' for value in original_xyxy)} {fault}"
        )
        image.findings = [*image.findings, Finding(kind="broken", score=1, reason=reason)]
        image.findings[-1]["xyxy"] = [left, top, right, bottom]
    return is_inside


def _choose_name(image: LabelledImage, photo: Path, root: Path) -> str:
    """Choose the name under which an export hands a data set's photo back.

    That is the name in its annotation if the photo's path ends with it, and otherwise the file's
    name. If the annotation has no name, it is the photo's path below its folder of images.
    """
    parts = PurePosixPath((image.name or "").replace("\\", "/")).parts
    if image.name is None:
        parts = photo.relative_to(root).parts
        folder_depths = [
            n for n, name in enumerate(parts[:-1], start=1) if layout.is_image_folder(name)
        ]
        parts = parts[max(folder_depths, default=0) :]
    elif photo.parts[-len(parts) :] != parts or parts[0] == photo.anchor:
        parts = (photo.name,)
    return "/".join(parts)


def _get_file_name(image: LabelledImage) -> str:
    """Return the last part of an image's path, for messages."""
    return PurePosixPath(image.path or "").name
