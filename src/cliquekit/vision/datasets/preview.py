"""The photos, and the labelled frames of each video as a video, with their boxes drawn."""

from collections.abc import Iterable
from fractions import Fraction
from itertools import chain, groupby
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageOps

from cliquekit.vision.datasets.naming import unique_stems, unique_stems_of
from cliquekit.vision.datasets.staging import decode_images
from cliquekit.vision.datasets.writing import Files
from cliquekit.vision.drawing import drawn
from cliquekit.vision.labels.records import Labels, locate_image
from cliquekit.vision.media import finding, photos
from cliquekit.vision.media.packets import read_frames

_LONG_SIDE = 1920


def write(labels: Labels, folder: Path) -> Files:
    """Draw the files in `folder`, and list them."""
    folder.mkdir()
    stems = dict(zip(map(id, labels.images), unique_stems(labels.images), strict=True))
    paths = [*dict.fromkeys(locate_image(labels, image).path for image in labels.images)]
    videos = [path for path in paths if path and finding.is_video(path)]
    stems_of_videos = dict(
        zip(videos, unique_stems_of([(each.as_posix(), None) for each in videos]), strict=True)
    )
    turns = {path: turn for turn, path in enumerate(paths)}
    images = sorted(
        labels.images, key=lambda i: (turns[locate_image(labels, i).path], i.frame or 0)
    )
    decoded = decode_images(labels, images, _LONG_SIDE)
    for path, group in groupby(decoded, key=lambda each: each[1].path):
        pictures = ((i, drawn(pixels, i, labels.names, _LONG_SIDE)) for i, _, pixels in group)
        if path in stems_of_videos:
            frames = ((image.frame or 0, picture) for image, picture in pictures)
            _write_video(
                folder / f"{stems_of_videos[path]}.mp4",
                frames,
                next(read_frames(path)).usual_seconds,
            )
        else:
            for image, picture in pictures:
                (folder / f"{stems[id(image)]}.jpg").write_bytes(
                    photos.as_jpeg(picture, quality=90)
                )
    return {file.name: file for file in folder.iterdir()}


def _write_video(path: Path, frames: Iterable[tuple[int, Image.Image]], seconds: float) -> None:
    """Each frame keeps its time, so it is as long as the original."""
    rest, tick = iter(frames), Fraction(seconds).limit_denominator(60_000)
    first = next(rest)
    width, height = (side + side % 2 for side in first[1].size)  # as the codec demands
    with path.open("wb") as file, av.open(file, "w", format="mp4") as container:
        stream = container.add_stream("libx264", rate=1 / tick, width=width, height=height)
        for number, picture in chain([first], rest):
            frame = av.VideoFrame.from_ndarray(np.asarray(ImageOps.pad(picture, (width, height))))
            frame.pts, frame.time_base = number, tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
