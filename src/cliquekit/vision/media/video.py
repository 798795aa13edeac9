"""Choosing and decoding the frames of a video file. Frames are numbered from 0 as they decode."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import av
from PIL import Image

from cliquekit._io.limits import PIXELS, LimitError
from cliquekit.vision.media.photos import UnreadableError

# Containers only. A playlist, whatever its name, would make FFmpeg open other files and URLs.
_CONTAINERS = "mov,matroska,avi,mpeg,mpegts,mpegvideo,asf,flv,ogg,h264,hevc,m4v"
_OPENING: dict[str, Any] = {"options": {"format_whitelist": _CONTAINERS}}
# Earlier versions fail on a title that is not UTF-8. Later ones do not, and refuse this argument.
if int(av.__version__.partition(".")[0]) < 19:
    _OPENING["metadata_errors"] = "ignore"


def sample_frames(path: Path, fps: float) -> Iterator[int]:
    """Number the first frame in each 1 / `fps` seconds, by the frames' own time stamps."""
    last_slot = -math.inf
    for number, (_, seconds) in enumerate(_timed_frames(path)):
        # Time stamps are rounded, often to milliseconds.
        slot = number if fps == math.inf else math.floor((seconds + 0.001) * fps)
        if slot > last_slot:
            yield number
            last_slot = slot
    if last_slot == -math.inf:
        raise UnreadableError("the video has no frames")


def decode_frames(path: Path, numbers: list[int]) -> Iterator[Image.Image | UnreadableError]:
    # Seeking would lose count of the frames, so every frame is decoded on the way.
    frames, position = enumerate(_timed_frames(path)), -1
    for wanted in numbers:
        if wanted <= position:
            frames = enumerate(_timed_frames(path))
        position = wanted
        try:
            frame = next(frame for number, (frame, _) in frames if number == wanted)
        except StopIteration:
            yield UnreadableError(f"the video has no frame {wanted}")
        except UnreadableError as error:
            yield error
        else:
            image = Image.fromarray(frame.to_ndarray(format="rgb24"))
            # Phones store frames sideways, with the angle by which a player turns them.
            yield image.rotate(frame.rotation, expand=True)


def _timed_frames(path: Path) -> Iterator[tuple[av.VideoFrame, float]]:
    try:
        # A file object, because FFmpeg would read a name such as "a:b.mp4" as a URL.
        with path.open("rb") as file, av.open(file, "r", **_OPENING) as container:
            if not container.streams.video:
                raise UnreadableError("the file holds no video")
            stream = container.streams.video[0]
            if (codec := stream.codec_context) is None:
                raise UnreadableError("the video's codec is unknown")
            PIXELS.check(codec.width * codec.height)
            codec.thread_type = "AUTO"
            start = None
            for number, frame in enumerate(container.decode(stream)):
                seconds = number / (stream.guessed_rate or 25) if frame.pts is None else frame.time
                start = seconds if start is None else start
                yield frame, float(seconds - start)
    except LimitError as error:
        raise UnreadableError(str(error)) from None
    except (av.FFmpegError, OSError) as error:
        raise UnreadableError(f"the video cannot be decoded ({error.strerror})") from error
