"""Write MOTChallenge files: each sequence as ground truth, and as a tracker's output.

Frames, tracks, classes and pixels count from 1.
"""

from contextlib import suppress
from itertools import count

from cliquekit.vision.datasets.formats.writing import Files, format_names
from cliquekit.vision.datasets.naming import make_unique_stems
from cliquekit.vision.labels.records import Labels, locate_image
from cliquekit.vision.labels.sequences import ImageSequence, group_sequences
from cliquekit.vision.media import file_search
from cliquekit.vision.media.packets import read_frames
from cliquekit.vision.media.photos import UnreadableError

_NO_TRACK = -1  # as in MOTChallenge's files of detections
_DEFAULT_FRAME_RATE = 30  # the frame rate stated for a folder of photos


def write(labels: Labels) -> Files:
    """Return a MOT export's files: the tracks, ground truth, classes and info of each sequence."""
    sequences = group_sequences(labels)
    stems = make_unique_stems([(name, None) for name in sequences])
    names = format_names(labels)
    files: Files = {}
    for stem, sequence in zip(stems, sequences.values(), strict=True):
        files[f"{stem}.txt"], files[f"{stem}/gt/gt.txt"] = _encode_boxes(sequence, labels)
        files[f"{stem}/gt/labels.txt"] = names
        files[f"{stem}/seqinfo.ini"] = _describe_sequence(stem, sequence, labels)
    return files


def _encode_boxes(sequence: ImageSequence, labels: Labels) -> tuple[str, str]:
    """Return a sequence's present boxes as two texts: a tracker's output, and ground truth."""
    boxes = [(frame + 1, box) for frame, image in sequence for box in image.boxes if box.present]
    tracks = [box.track for _, box in boxes if box.track is not None]
    # Ground truth has no box without a track, so such a box becomes a track of one frame.
    spare_tracks = count(max(tracks, default=0) + 1)
    output, truth = [], []
    for frame, box in boxes:
        left, top, right, bottom = box.xyxy
        geometry = ",".join(
            f"{value:.2f}" for value in (left + 1, top + 1, right - left, bottom - top)
        )
        track = next(spare_tracks) if box.track is None else box.track
        output.append(f"{frame},{track if tracks else _NO_TRACK},{geometry},{box.score},-1,-1,-1\n")
        number = labels.classes[box.object].id + 1
        truth.append(f"{frame},{track},{geometry},{int(not box.is_ignored)},{number},1\n")
    return "".join(output), "".join(truth)


def _describe_sequence(name: str, sequence: ImageSequence, labels: Labels) -> str:
    """Return the text of a sequence's seqinfo.ini: its frame rate, length and image size."""
    last_frame, image = sequence[-1]
    n_frames, rate, path = last_frame + 1, _DEFAULT_FRAME_RATE, locate_image(labels, image).path
    if path and file_search.is_video(path):
        with suppress(UnreadableError):  # the frames before the damage still count
            for number, frame in enumerate(read_frames(path), start=1):
                n_frames, rate = max(n_frames, number), max(round(1 / frame.usual_seconds), 1)
    return (
        f"[Sequence]\nname={name}\nimDir=img1\nframeRate={rate}\nseqLength={n_frames}\n"
        f"imWidth={image.width}\nimHeight={image.height}\nimExt=.jpg\n"
    )
