"""Opening a result, or a data set with its photos, as one record."""

import re
import warnings
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath

from cliquekit._io.errors import InputError
from cliquekit._io.tables.table import listed
from cliquekit.vision.datasets import data_yaml, documents, layout
from cliquekit.vision.datasets.pairing import SLACK, Faults, find_photos, fit_to_photo, pair_images
from cliquekit.vision.datasets.reading import Annotations, read_dataset
from cliquekit.vision.labels import ownership
from cliquekit.vision.labels.file import RESULT_NAME, read_labels
from cliquekit.vision.labels.findings import Finding
from cliquekit.vision.labels.records import Box, LabelledImage, Labels, Skipped
from cliquekit.vision.labels.relinking import relink_images
from cliquekit.vision.media import finding
from cliquekit.vision.media import images as media
from cliquekit.vision.media.images import ImageRef
from cliquekit.vision.media.photos import UnreadableError

NO_PHOTO = "it has annotations, but no photo"

_RESULT_START = re.compile(rb'\W*format": *\d+,\s*"root"')


def find_result(path: Path) -> Path | None:
    """Return the result.json at a path. Label Studio gives its COCO files that name too."""
    file = path / RESULT_NAME if path.is_dir() else path
    if not file.is_file() or file.suffix.lower() in (".xml", ".yaml", ".yml", ".txt"):
        return None
    with file.open("rb") as stream:
        if _RESULT_START.match(stream.read(100)):
            return file
    try:
        stored = documents.load_json(file)
    except InputError:
        return file if file.name == RESULT_NAME or file.suffix.lower() != ".json" else None
    is_other = not isinstance(stored, dict) or stored.keys() & {"categories", "shapes"}
    return None if is_other or not (stored.keys() & {"format", "names"}) else file


def check_is_free(folder: Path) -> None:
    """Refuse to write a result over a data set's file of the same name."""
    if (folder / RESULT_NAME).exists() and not find_result(folder):
        raise InputError(f"{folder / RESULT_NAME} is not from cliquekit. Choose another folder")


def open_labels(path: Path, photos: Sequence[finding.Source] = ()) -> Labels:
    """Open a result or a data set. `photos` says where its photos are, if not where it says."""
    if not (file := find_result(path)):
        return open_dataset(read_dataset(path), photos)
    return follow_photos(read_labels(file), photos) if photos else read_labels(file)


def follow_photos(labels: Labels, photos: Sequence[finding.Source]) -> Labels:
    """Point a result's images at those of `photos` that show the same."""
    refs = []
    for source in photos:
        with suppress(UnreadableError):
            refs.append(media.identify(source))
    pairs = relink_images(labels, refs)
    root = media.common_folder(ref for ref, _ in pairs)
    images = [
        replace(image, path=media.format_path(ref.path, root), pixels=ref.pixels)
        for ref, image in pairs
    ]
    return replace(labels, root=root, images=images)


def list_photos(dataset: Annotations, given: Sequence[finding.Source]) -> list[Path]:
    """List the photos among those given, or else those near the annotations."""
    photos = [each for each in given if isinstance(each, Path) and finding.is_photo(each)]
    return photos or find_photos(dataset)


def pair_with_photos(
    dataset: Annotations,
    photos: list[Path],
    wanted: Sequence[LabelledImage],
    *,
    is_given: bool,
    may_lack: bool = False,
) -> tuple[dict[int, LabelledImage], list[LabelledImage]]:
    """Return the `wanted` images by the places of their photos, and those that have none."""
    # All splits are paired, or an image could take the photo of its namesake in another one.
    paired, wanted_ids = (
        pair_images(photos, dataset.images, within_splits=not is_given),
        {*map(id, wanted)},
    )
    paired_ids = {*map(id, paired.values())}
    lacking = [image for image in wanted if id(image) not in paired_ids]
    totals = Counter(image.split for image in wanted)
    for split, n in Counter(image.split for image in lacking).items():
        is_partial = n == totals[split] or data_yaml.lacks_too_many(n, totals[split])
        if len(lacking) == len(wanted) or (is_partial and not may_lack):
            names = [_name_entry(image) for image in lacking if image.split == split]
            raise InputError(
                f"{dataset.given}: no photo has the name of {n:,} of the {totals[split]:,} "
                f"annotations{f' of {split}' if split else ''} ({listed(names[:3])}). Give the "
                "folder of the photos with --images"
            )
    if lacking:
        names = [*map(_name_entry, lacking)]
        warnings.warn(f"these annotations have no photo: {listed(names)}", stacklevel=2)
    return {place: i for place, i in sorted(paired.items()) if id(i) in wanted_ids}, lacking


def open_dataset(dataset: Annotations, given: Sequence[finding.Source] = ()) -> Labels:
    """Fit each image to its photo. The data set's other photos follow, with no labels."""
    photos = list_photos(dataset, given)
    paired, lacking = pair_with_photos(dataset, photos, dataset.images, is_given=bool(given))
    entries = {photos[place]: image for place, image in paired.items()}
    entries |= list_unlabelled(dataset, photos, entries, is_given=bool(given))
    root = media.common_folder(map(ImageRef, entries))
    if not entries or root is None:
        raise InputError(f"{dataset.given}: the data set has no images")
    images, faults = [], Faults()
    skipped = [Skipped(_name_entry(image), NO_PHOTO) for image in lacking]
    for photo, image in sorted(entries.items()):
        try:
            images.append(_open_image(image, photo, root, faults))
        except UnreadableError as error:
            faults[f"skipped ({error})"].append(str(photo))
            skipped.append(Skipped(media.format_path(photo, root), str(error)))
    if not images:
        raise InputError(f"{dataset.given}: no photo can be read: {skipped[-1].reason}")
    faults.warn()
    labels = Labels(root, dataset.names, {}, images, skipped, classes=dataset.classes)
    labels = ownership.settle_marks(replace(labels, attributes=dataset.attributes))
    return replace(labels, checksum=ownership.hash_labels(labels))


def list_unlabelled(
    dataset: Annotations, photos: list[Path], paired: dict[Path, LabelledImage], *, is_given: bool
) -> dict[Path, LabelledImage]:
    """List the photos with no annotation. Those of YOLO get a path: trainers use them."""
    is_yolo, splits = "yolo" in dataset.attributes, {p.parent: i.split for p, i in paired.items()}
    unlabelled = {}
    for photo in photos:
        is_beside = photo.parent in splits
        is_inside = photo in dataset.photos and not layout.is_mask(photo, dataset.given)
        is_of_twin = is_yolo and is_beside and (is_given or not dataset.photos)
        if photo not in paired and (is_inside or is_of_twin):
            is_member = is_yolo and (
                is_beside or any(map(layout.is_image_folder, photo.parts[-3:]))
            )
            image = LabelledImage(str(photo) if is_member else None, None, 0, 0, [])
            image.split = dataset.photos.get(photo, splits.get(photo.parent))
            unlabelled[photo] = image
    return unlabelled


def _open_image(image: LabelledImage, photo: Path, root: Path, faults: Faults) -> LabelledImage:
    ref = media.identify(photo)
    is_member = image.path is not None
    image = fit_to_photo(image, photo, media.read_size(ref), faults)
    image.boxes = [box for box in image.boxes if _clip_box(box, image, photo)]
    faults.add_broken(image)
    image.name = _choose_name(image, photo, root) if is_member else None
    image.path = media.format_path(photo, root)
    image.content, image.pixel_hash = ref.content, media.hash_pixels(photo)
    return ownership.seal_image(image)


def _clip_box(box: Box, image: LabelledImage, photo: Path) -> bool:
    """Clip a box to its image, and return whether anything is left. A bad one becomes a finding."""
    (width, height), stated = image.size, box.xyxy
    left, top, right, bottom = (round(float(at), 6) for at in stated)
    box.xyxy = (max(left, 0.0), max(top, 0.0), min(right, float(width)), min(bottom, float(height)))
    if box.shape:
        box.shape["xyxy"] = [*box.xyxy]
    is_inside = box.xyxy[0] < box.xyxy[2] and box.xyxy[1] < box.xyxy[3]
    excess = max(-left / width, -top / height, right / width - 1, bottom / height - 1)
    if not is_inside or excess > SLACK:
        fault = "sticks out of the image, and is clipped" if is_inside else "lies outside the image"
        reason = f"{photo.name}: the box {','.join(f'{at:.5g}' for at in stated)} {fault}"
        image.findings = [*image.findings, Finding(kind="broken", score=1, reason=reason)]
        image.findings[-1]["xyxy"] = [left, top, right, bottom]
    return is_inside


def _choose_name(image: LabelledImage, photo: Path, root: Path) -> str:
    """Return the photo's name as its annotation states it, or else from its folder of images."""
    parts = PurePosixPath((image.name or "").replace("\\", "/")).parts
    if image.name is None:
        parts = photo.relative_to(root).parts
        outer = [n for n, name in enumerate(parts[:-1], start=1) if layout.is_image_folder(name)]
        parts = parts[max(outer, default=0) :]
    elif photo.parts[-len(parts) :] != parts or parts[0] == photo.anchor:
        parts = (photo.name,)
    return "/".join(parts)


def _name_entry(image: LabelledImage) -> str:
    return PurePosixPath(image.path or "").name
