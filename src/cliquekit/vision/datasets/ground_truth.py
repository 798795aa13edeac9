"""Reading annotations in any of the formats, and pairing them with images."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path, PurePath

from cliquekit._io.errors import InputError
from cliquekit.vision.datasets import coco, voc, yolo, yolo_settings
from cliquekit.vision.datasets.records import AnnotatedImage
from cliquekit.vision.media.finding import files_below


def read_ground_truth(path: Path) -> list[AnnotatedImage]:
    """Read a COCO file, a YOLO data.yaml, or a folder with VOC, COCO or YOLO files at any depth."""
    if not path.exists():
        raise InputError(f"{path}: no such file or folder. Check the path")
    is_yaml = yolo_settings.is_yaml(path)
    settings = yolo_settings.read_settings(path) if is_yaml else None
    if is_yaml:
        files = yolo_settings.files_of_splits(path)
    else:
        files = list(files_below(path)) if path.is_dir() else [path]

    def ending_in(suffix: str) -> list[Path]:
        return [file for file in files if file.suffix.lower() == suffix]

    if xml_files := ending_in(".xml"):
        return [voc.read(file) for file in xml_files]
    # Labelling tools leave JSON notes beside YOLO labels, so those count only without such labels.
    label_files = [file for file in files if yolo.is_label_file(file)]
    if any(file.stat().st_size for file in label_files):
        folder = label_files[0].parent.absolute()
        return yolo.read(label_files, settings or yolo_settings.settings_near(folder))
    if json_files := ending_in(".json"):
        # An image is listed twice where a file of all lies beside those of the splits.
        images = (image for file in json_files for image in coco.read(file))
        return list({(image.path, *image.labels): image for image in images}.values())
    raise InputError(
        f"{path}: no annotations here. Give VOC (.xml), COCO (.json) or YOLO (.txt) files"
    )


def pair_up(
    paths: Sequence[PurePath], truth: Sequence[AnnotatedImage]
) -> dict[int, AnnotatedImage]:
    """Find the annotations of each path, by stem. Among equal stems, the folders' names decide."""
    places_of_stem = defaultdict(list)
    for place, path in enumerate(paths):
        places_of_stem[_composed(path).stem].append(place)
    claims = defaultdict(list)
    for annotated in truth:
        if places := places_of_stem.get(_composed(annotated.path).stem):
            best = _most_similar(annotated.path, [paths[place] for place in places])
            claims[places[best]].append(annotated)
    return {
        place: options[_most_similar(paths[place], [option.path for option in options])]
        for place, options in claims.items()
    }


def _composed(path: PurePath) -> PurePath:
    """macOS may store an accent apart from its letter."""
    return PurePath(unicodedata.normalize("NFC", str(path)))


def _most_similar(path: PurePath, options: list[PurePath]) -> int:
    path = _composed(path)

    def similarity(option: PurePath) -> tuple[int, int]:
        """How many folders above the file agree in a row, then how many names agree at all."""
        agreements = map(str.__eq__, path.parent.parts[::-1], option.parent.parts[::-1])
        return sum(takewhile(bool, agreements)), len(set(path.parts) & set(option.parts))

    shared = [similarity(_composed(option)) for option in options]
    best = [index for index, count in enumerate(shared) if count == max(shared)]
    if len(best) > 1:
        raise InputError(
            f"{path} could belong with {options[best[0]]} or with {options[best[1]]}. Give "
            "annotations and images in folders of the same names, or unique file names"
        )
    return best[0]
