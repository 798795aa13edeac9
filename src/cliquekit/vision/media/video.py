"""Choose and decode the frames of a video. Frames are numbered from 0 as they decode."""

import math
from collections.abc import Iterator
from pathlib import Path

from PIL import Image

from cliquekit.vision.media.display import Display, read_display
from cliquekit.vision.media.packets import Frame, read_frames
from cliquekit.vision.media.photos import UnreadableError

# In some containers, time stamps come in the order of decoding, and so step back a little.
_MAX_SECONDS_BACK = 0.5


def choose_frames(path: Path, fps: float) -> Iterator[bool]:
    """Yield, for every frame, whether to use it in order to get `fps` frames a second.

    The first frame in each interval of 1 / `fps` seconds is used, going by its time stamp. For a
    damaged video, UnreadableError comes after all the frames that can be decoded.
    """
    last_slot = -math.inf
    for number, seconds in enumerate(_iterate_playing_times(read_frames(path))):
        # Time stamps are rounded, often to milliseconds.
        slot = number if fps == math.inf else math.floor((seconds + 0.001) * fps)
        yield slot > last_slot
        last_slot = max(slot, last_slot)


def decode_frames(path: Path, numbers: list[int]) -> Iterator[Image.Image | UnreadableError]:
    """Yield the frames with these numbers as a player shows them, or an error for each failure."""
    # Seeking would lose count of the frames, so every frame is decoded on the way.
    frames, position = enumerate(read_frames(path)), -1
    for wanted_number in numbers:
        if wanted_number <= position:
            frames = enumerate(read_frames(path))
        position = wanted_number
        try:
            frame = next(frame for number, frame in frames if number == wanted_number)
        except StopIteration:
            yield UnreadableError(f"the video has no frame {wanted_number}")
        except UnreadableError as error:
            yield error
        else:
            yield read_display(frame.stored, frame.stretch).render(frame.stored)


def read_first_display(path: Path) -> Display:
    """Return how the video's first frame is to be stretched, mirrored and rotated."""
    frame = next(read_frames(path))
    return read_display(frame.stored, frame.stretch)


def _iterate_playing_times(frames: Iterator[Frame]) -> Iterator[float]:
    """Yield each frame's time in seconds from the start of the video.

    Where the time stamps restart, as in joined clips, the time keeps running.
    """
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
