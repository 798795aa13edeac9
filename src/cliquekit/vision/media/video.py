"""Choosing and decoding the frames of a video file. Frames are numbered from 0 as they decode."""

import math
from collections.abc import Iterator
from pathlib import Path

from PIL import Image

from cliquekit.vision.media.display import Display, display_of
from cliquekit.vision.media.packets import Frame, read_frames
from cliquekit.vision.media.photos import UnreadableError

# In some containers, stamps come in the order of decoding, and so step back a little.
_MAX_SECONDS_BACK = 0.5


def choose_frames(path: Path, fps: float) -> Iterator[bool]:
    """Yield whether each frame is the first in its 1 / `fps` seconds, by its own time stamp.

    For a damaged video, the error comes after all the frames that there are.
    """
    last_slot = -math.inf
    for number, seconds in enumerate(_playing_times(read_frames(path))):
        # Time stamps are rounded, often to milliseconds.
        slot = number if fps == math.inf else math.floor((seconds + 0.001) * fps)
        yield slot > last_slot
        last_slot = max(slot, last_slot)


def decode_frames(path: Path, numbers: list[int]) -> Iterator[Image.Image | UnreadableError]:
    # Seeking would lose count of the frames, so every frame is decoded on the way.
    frames, position = enumerate(read_frames(path)), -1
    for wanted in numbers:
        if wanted <= position:
            frames = enumerate(read_frames(path))
        position = wanted
        try:
            frame = next(frame for number, frame in frames if number == wanted)
        except StopIteration:
            yield UnreadableError(f"the video has no frame {wanted}")
        except UnreadableError as error:
            yield error
        else:
            yield display_of(frame.stored, frame.stretch).show(frame.stored)


def first_display(path: Path) -> Display:
    frame = next(read_frames(path))
    return display_of(frame.stored, frame.stretch)


def _playing_times(frames: Iterator[Frame]) -> Iterator[float]:
    """Seconds from the start. Where the stamps restart, as in joined clips, the time runs on."""
    offset, latest = 0.0, 0.0
    stamps: set[float] = set()  # since the last restart
    for number, frame in enumerate(frames):
        stamp = number * frame.usual_seconds if frame.stored.pts is None else frame.stored.time
        if not stamps:
            offset = -stamp
        elif stamp in stamps or stamp + offset < latest - _MAX_SECONDS_BACK:
            offset = latest + frame.usual_seconds - stamp
            stamps.clear()
        stamps.add(stamp)
        latest = max(latest, stamp + offset)
        yield stamp + offset
