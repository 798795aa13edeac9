"""Decode a video's packets into frames, as far as possible, and then report any damage."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import av
from av.container import InputContainer

from cliquekit._io.limits import PIXEL_LIMIT, LimitError
from cliquekit.vision.media import endings
from cliquekit.vision.media.photos import UnreadableError

# Containers only. A playlist, whatever its name, would make FFmpeg open other files and URLs.
_CONTAINERS = "mov,matroska,avi,mpeg,mpegts,mpegvideo,asf,flv,ogg,h264,hevc,m4v"
# With "options", PyAV 14 crashes on MPEG and FLV files.
_OPEN_OPTIONS: dict[str, Any] = {"container_options": {"format_whitelist": _CONTAINERS}}
# Earlier versions fail on a title that is not UTF-8. Later ones do not, and refuse this argument.
if int(av.__version__.partition(".")[0]) < 19:
    _OPEN_OPTIONS["metadata_errors"] = "ignore"
# An intact file's packets may end this much before its stated length.
_SLACK_SECONDS, _SLACK_FRAMES = 0.1, 2


class Frame(NamedTuple):
    """A decoded frame, before it is stretched, mirrored or rotated for display."""

    stored: av.VideoFrame
    stretch: Fraction  # a pixel's width over its height
    usual_seconds: float  # from one frame to the next


def read_frames(path: Path) -> Iterator[Frame]:
    """Yield every frame of a video that can be decoded.

    If the file is damaged or has no frame, raise UnreadableError after the last one.
    """
    with _open_video(path) as container:
        decoder = _Decoder(container, threads="AUTO")
        yield from decoder.decode_frames()
        breaks_off = endings.is_cut_short(path, container.format.name)
    if decoder.n_frames < decoder.n_packets:
        # Decoding several frames in parallel silently drops the last few after a bad packet. How
        # many depends on the cores, and the frames must be the same on any machine. So decode
        # again, one frame at a time, and yield the rest.
        with _open_video(path) as container:
            n_yielded, decoder = decoder.n_frames, _Decoder(container, threads="SLICE")
            yield from islice(decoder.decode_frames(), n_yielded, None)
    decoder.ends_badly |= breaks_off
    if fault := decoder.fault:
        raise UnreadableError(fault)


def hash_packets(path: Path) -> str:
    """Hash the compressed frames, which stay the same when a title or a rating is edited."""
    digest = hashlib.sha256()
    with _open_video(path) as container:
        for packet in container.demux(video=0) if container.streams.video else ():
            digest.update(bytes(packet))
    return digest.hexdigest()


@contextmanager
def _open_video(path: Path) -> Iterator[InputContainer]:
    """Open a video with PyAV, and turn errors from opening or reading it into UnreadableError."""
    try:
        # Pass a file object, because FFmpeg would read a name such as "a:b.mp4" as a URL.
        with path.open("rb") as file, av.open(file, "r", **_OPEN_OPTIONS) as container:
            yield container
    except LimitError as error:
        raise UnreadableError(str(error)) from None
    except (av.FFmpegError, OSError) as error:
        reason = f"the video cannot be decoded ({error.strerror})"
        if isinstance(error, av.InvalidDataError):
            reason += "; it may be cut short"
        raise UnreadableError(reason) from error


class _Decoder:
    """One decoding pass over a video, which keeps count of the damage that it meets."""

    def __init__(self, container: InputContainer, threads: str) -> None:
        if not container.streams.video:
            raise UnreadableError("the file holds no video")
        self._container, self._stream = container, container.streams.video[0]
        if (codec := self._stream.codec_context) is None:
            raise UnreadableError("the video's codec is unknown")
        self._stretch = Fraction(1)
        if ratio := self._stream.sample_aspect_ratio:
            self._stretch = Fraction(ratio.numerator, ratio.denominator)
        PIXEL_LIMIT.check(int(codec.width * codec.height * max(float(self._stretch), 1)))
        codec.thread_type = threads
        self._usual_seconds = 1 / float(self._stream.guessed_rate or 25)
        self.n_frames = self.n_packets = self._n_bad_packets = self._n_patched_frames = 0
        self._end_seconds, self._stated_seconds = 0.0, _read_stated_seconds(container, self._stream)
        self.ends_badly = False

    def decode_frames(self) -> Iterator[Frame]:
        """Yield the video's frames, and stop the codec's threads afterwards."""
        try:
            yield from self._decode_packets()
        finally:
            # Freeing a decoder holds the GIL while it waits for its threads, which need the GIL
            # if PyAV's logging is on. This stops them without it.
            self._stream.codec_context.flush_buffers()

    def _decode_packets(self) -> Iterator[Frame]:
        """Yield the frames of each packet, and count the bad packets and incomplete frames."""
        for packet in self._read_packets():
            try:
                frames = self._stream.decode(packet)
            except av.FFmpegError:
                self._n_bad_packets += 1
                continue
            for frame in frames:
                self.n_frames += 1
                self._n_patched_frames += frame.is_corrupt
                yield Frame(frame, self._stretch, self._usual_seconds)

    @property
    def fault(self) -> str | None:
        """A message that says what is wrong with the video, or None. Read it after the pass."""
        slack = _SLACK_SECONDS + _SLACK_FRAMES * self._usual_seconds
        if self.ends_badly or self._end_seconds + slack < self._stated_seconds:
            return f"the video is cut short, after {self.n_frames} frames"
        if not self.n_frames:
            return "the video has no frames that can be decoded"
        if self._n_bad_packets:
            return f"the video is damaged: {self._n_bad_packets} of its packets cannot be decoded"
        if self._n_patched_frames:
            return f"the video is damaged: {self._n_patched_frames} of its frames are incomplete"
        return None

    def _read_packets(self) -> Iterator[Any]:
        """Yield the video stream's packets, and then an empty one, which drains the decoder.

        Meanwhile record the time at which the packets end, and whether the file breaks off.
        """
        try:
            # Read the packets of every stream, since the stated length is that of the longest.
            for packet in self._container.demux():
                if not packet.size:
                    continue
                self.ends_badly = packet.is_corrupt
                if (stamp := packet.dts if packet.pts is None else packet.pts) is not None:
                    end = float((stamp + (packet.duration or 0)) * packet.time_base)
                    self._end_seconds = max(self._end_seconds, end)
                if packet.stream.index == self._stream.index:
                    self.n_packets += not packet.is_discard
                    yield packet
        except av.FFmpegError:
            self.ends_badly = True
        except IndexError:  # PyAV raises it at the end if a stream began midway
            pass
        drain = av.Packet()
        if time_base := self._stream.time_base:
            drain.time_base = time_base  # the last frames take their time base from it
        yield drain


def _read_stated_seconds(container: InputContainer, stream: av.VideoStream) -> float:
    """Return the video's length as its header states it, or 0 if it states none.

    For containers without a stated length, FFmpeg's figure is only an estimate.
    """
    kind = container.format.name.partition(",")[0]
    if kind == "avi":
        return float(stream.frames * (stream.time_base or 0))
    return (container.duration or 0) / av.time_base if kind in ("mov", "matroska", "flv") else 0
