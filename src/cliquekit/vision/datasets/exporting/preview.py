"""Draw the boxes on the photos, and write each video's labelled frames as a video."""

from collections.abc import Iterable
from fractions import Fraction
from itertools import chain, groupby
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageOps

from cliquekit.vision.datasets.exporting.staging import decode_images
from cliquekit.vision.datasets.formats.writing import Files
from cliquekit.vision.datasets.naming import make_image_stems, make_unique_stems
from cliquekit.vision.drawing import draw_boxes
from cliquekit.vision.labels.records import Labels, locate_image
from cliquekit.vision.media import file_search, photos
from cliquekit.vision.media.packets import read_frames

_LONG_SIDE = 1920


def write(labels: Labels, folder: Path) -> Files:
    """Write a JPEG for each photo and an MP4 for each video to `folder`, with the boxes drawn.

    Return those files by name.
    """
    folder.mkdir()
    stems = dict(zip(map(id, labels.images), make_image_stems(labels.images), strict=True))
    paths = [*dict.fromkeys(locate_image(labels, image).path for image in labels.images)]
    videos = [path for path in paths if path and file_search.is_video(path)]
    stems_of_videos = dict(
        zip(videos, make_unique_stems([(video.as_posix(), None) for video in videos]), strict=True)
    )
    order_of_path = {path: index for index, path in enumerate(paths)}
    images = sorted(
        labels.images,
        key=lambda image: (order_of_path[locate_image(labels, image).path], image.frame or 0),
    )
    decoded_images = decode_images(labels, images, _LONG_SIDE)
    for path, group in groupby(decoded_images, key=lambda item: item[1].path):
        pictures = (
            (image, draw_boxes(pixels, image, labels.names, _LONG_SIDE))
            for image, _, pixels in group
        )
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
                    photos.encode_jpeg(picture, quality=90)
                )
    return {file.name: file for file in folder.iterdir()}


def _write_video(
    path: Path, frames: Iterable[tuple[int, Image.Image]], frame_seconds: float
) -> None:
    """Write numbered frames as an MP4, each at its original time, so the video keeps its length."""
    rest, tick = iter(frames), Fraction(frame_seconds).limit_denominator(60_000)
    first = next(rest)
    width, height = (side + side % 2 for side in first[1].size)  # H.264 needs even sides
    with path.open("wb") as file, av.open(file, "w", format="mp4") as container:
        stream = container.add_stream("libx264", rate=1 / tick, width=width, height=height)
        for number, picture in chain([first], rest):
            frame = av.VideoFrame.from_ndarray(np.asarray(ImageOps.pad(picture, (width, height))))
            frame.pts, frame.time_base = number, tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
