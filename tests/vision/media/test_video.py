import numpy as np
import pytest
from PIL import Image

from cliquekit.vision.media import video
from cliquekit.vision.media.photos import UnreadableError

from clips import ORIENTATIONS, packet_places, write_clip, write_displayed
from helpers import python
from scenes import photo, slots

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

SECONDS = [photo(red=i // 5) for i in range(30)]  # at five frames a second


@pytest.mark.parametrize("stretch", [1, 2, 0.5])
@pytest.mark.parametrize("turn", ORIENTATIONS, ids=lambda turn: getattr(turn, "name", "none"))
def test_frames_are_as_a_player_shows_them(tmp_path, turn, stretch):
    path = write_displayed(tmp_path / "a.mp4", [photo(red=0)], turn, stretch)
    expected = photo(red=0).resize((int(160 * stretch), 120), Image.Resampling.NEAREST)
    expected = expected if turn is None else expected.transpose(turn)
    [frame] = video.decode_frames(path, [0])
    assert frame.size == expected.size
    assert np.abs(np.asarray(frame, int) - np.asarray(expected)).mean() < 4


@pytest.mark.parametrize(
    ("stamps", "expected"),
    [
        ([0, 1, 2, 3, 15, 16, 40, 41], [0, 4, 6]),
        ([0, 1, 2, 3, 4, 5, 500, 501, 505], [0, 5, 6, 8]),
    ],
)
def test_frames_are_sampled_by_their_stamps(tmp_path, stamps, expected):
    path = write_clip(tmp_path / "a.mkv", SECONDS[: len(stamps)], stamps=stamps)
    assert np.flatnonzero([*video.choose_frames(path, fps=1)]).tolist() == expected


@pytest.mark.parametrize(("n_frames", "n_clips"), [(15, 2), (10, 3), (3, 10)])
def test_stamps_that_restart_lose_nothing(tmp_path, n_frames, n_clips):
    path = write_clip(tmp_path / "a.ts", SECONDS[:n_frames])
    path.write_bytes(path.read_bytes() * n_clips)
    assert np.flatnonzero([*video.choose_frames(path, fps=1)]).tolist() == [0, 5, 10, 15, 20, 25]


@pytest.mark.parametrize("bad", [12, 27, 28, 29])
def test_a_bad_packet_costs_one_frame(tmp_path, bad):
    path = write_clip(tmp_path / "a.mp4", SECONDS)
    content, (start, size) = bytearray(path.read_bytes()), packet_places(path)[bad]
    content[start : start + size] = b"\xff" * size
    path.write_bytes(content)
    numbers = []
    with pytest.raises(UnreadableError, match="1 of its packets"):
        numbers.extend(video.choose_frames(path, fps=np.inf))
    assert numbers == [True] * 29
    assert next(video.decode_frames(path, [28])).size == (160, 120)


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "avi", "flv"])
@pytest.mark.parametrize("n_bytes_more", [0, 5])
def test_a_video_that_is_cut_short_warns_in_every_run(discover, tmp_path, suffix, n_bytes_more):
    path = write_clip(tmp_path / f"a.{suffix}", SECONDS)
    assert len(np.flatnonzero([*video.choose_frames(path, fps=1)]).tolist()) == 6
    path.write_bytes(path.read_bytes()[: packet_places(path)[17][0] + n_bytes_more])
    for _ in range(2):
        with pytest.warns(UserWarning, match="skipped part of .*cut short"):
            found = discover(path)
        assert [(i.frame, slots(i)) for i in found.images] == [(5 * n, [n]) for n in range(4)]
        assert [entry.path for entry in found.skipped] == [path.name]


def test_a_transport_stream_that_ends_within_a_block_is_cut_short(tmp_path):
    path = write_clip(tmp_path / "a.ts", SECONDS)
    path.write_bytes(path.read_bytes()[: packet_places(path)[17][0] + 5])
    with pytest.raises(UnreadableError, match="cut short, after 17 frames"):
        list(video.choose_frames(path, fps=1))


def test_leaving_a_video_midway_does_not_hang_when_the_host_has_turned_on_logging(tmp_path):
    script = """
import av.logging, faulthandler, pathlib, sys
from cliquekit.vision.media.video import read_first_display
faulthandler.dump_traceback_later(60, exit=True)
av.logging.set_level(av.logging.DEBUG)
for _ in range(100):
    read_first_display(pathlib.Path(sys.argv[1]))
"""
    assert python("-c", script, write_clip(tmp_path / "a.mp4", SECONDS)).returncode == 0


@pytest.mark.parametrize(("suffix", "codec"), [("ogv", "libvpx"), ("wmv", "wmv2")])
def test_ogg_and_wmv_are_cut_short_wherever_they_break_off(tmp_path, suffix, codec):
    noise = np.random.default_rng(0).integers(0, 256, (30, 48, 64, 3), np.uint8)
    path = write_clip(tmp_path / f"a.{suffix}", [*map(Image.fromarray, noise)], codec=codec)
    content, starts = path.read_bytes(), sorted({start for start, _ in packet_places(path)})
    for trailer in (b"", b"TAG" + bytes(125)):
        path.write_bytes(content + trailer)
        assert len([*video.choose_frames(path, fps=1)]) == 30
    for end in (start + n_more for start in starts[2:] for n_more in (0, 5, 100)):
        path.write_bytes(content[:end])
        with pytest.raises(UnreadableError, match="cut short"):
            list(video.choose_frames(path, fps=1))
