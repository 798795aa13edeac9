"""MOTChallenge: a text file for each sequence. Frames, tracks and pixels count from 1."""

from cliquekit.vision.datasets.naming import unique_stems_of
from cliquekit.vision.datasets.records import Files
from cliquekit.vision.labels import LabelledCollection, LabelledImage, sequences_of

_NO_TRACK = -1  # as in its files of detections


def files(found: LabelledCollection) -> Files:
    sequences = sequences_of(found)
    stems = unique_stems_of([(name, None) for name in sequences])
    return {
        f"{stem}.txt": _as_text(images)
        for stem, images in zip(stems, sequences.values(), strict=True)
    }


def _as_text(images: list[LabelledImage]) -> str:
    lines = []
    for place, image in enumerate(images):
        for box in (box for box in image.boxes if box.present):
            left, top, right, bottom = box.xyxy
            frame = 1 + (place if image.frame is None else image.frame)
            track = _NO_TRACK if box.track is None else box.track
            numbers = (left + 1, top + 1, right - left, bottom - top)
            place_and_size = ",".join(f"{number:.2f}" for number in numbers)
            lines.append(f"{frame},{track},{place_and_size},{box.score},-1,-1,-1\n")
    return "".join(lines)
