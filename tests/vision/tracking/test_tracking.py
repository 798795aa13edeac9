import av
import numpy as np
import pytest
from PIL import Image, ImageDraw

from cliquekit import vision
from cliquekit.vision.labels.records import Box, LabelledImage
from cliquekit.vision.tracking import add_tracks

from scenes import SIZE, write_video


def square(x, y=40):
    return x, y, x + 20, y + 20


def frame(squares):
    image = Image.new("RGB", SIZE, "grey")
    for colour, xyxy in squares:
        ImageDraw.Draw(image).rectangle(xyxy, colour)
    return image


def result_of(frames):
    images = [
        LabelledImage(
            None, None, *SIZE, [Box(0, xyxy, 0.9, True) for _, xyxy in each], pixels=frame(each)
        )
        for each in frames
    ]
    return vision.Discovery(None, ["thing"], {}, images)


def tracks(found):
    add_tracks(found, seed=0)
    return [[box.track for box in image.boxes if box.present] for image in found]


@pytest.mark.parametrize("other", ["blue", "red"])
def test_things_that_cross_keep_their_tracks(other):
    found = result_of([("red", square(4 * t)), (other, square(120 - 4 * t, 43))] for t in range(30))
    assert tracks(found) == [[1, 2]] * 30


def test_colours_tell_things_that_meet_and_turn_back():
    xs = [60 - 4 * abs(t - 15) for t in range(30)]
    found = result_of([("red", square(x)), ("blue", square(126 - x))] for x in xs)
    assert tracks(found) == [[1, 2]] * 30


def test_a_short_gap_is_bridged_a_long_one_spanned_and_a_flicker_removed():
    frames = [[("red", square(3 * t))] * (t not in (5, 6, *range(15, 25))) for t in range(40)]
    frames[10].append(("blue", square(130, 95)))
    found = result_of(frames)
    found[20].boxes.append(Box(0, square(61), 0.1, False))
    assert tracks(found) == [[1]] * 15 + [[]] * 5 + [[1]] + [[]] * 4 + [[1]] * 15
    assert found[5].boxes[0].xyxy == square(15)
    assert (found[10].boxes[1].present, found[10].boxes[1].track) == (False, None)


def test_a_persons_images_keep_their_boxes():
    frames = [[("red", square(3 * t))] * (t != 5) for t in range(12)]
    frames[8].append(("blue", square(130, 95)))
    found = result_of(frames)
    found[5].done = found[8].reviewed = True
    assert [tracks(found)[t] for t in (4, 5, 8)] == [[1], [], [1, 2]]


def test_unrelated_photos_lose_no_box():
    found = result_of([("red", square(70))] for _ in range(6))
    found.names = [*"abcdef"]
    for number, image in enumerate(found):
        image.boxes[0].object = number
    with pytest.warns(UserWarning, match="higher --fps"):
        assert tracks(found) == [[n] for n in range(1, 7)]


def test_a_video_is_tracked_stored_and_exported(discover, tmp_path):
    frames = [frame([("red", square(8 + 4 * t))] * (t != 6)) for t in range(20)]
    clip = write_video(tmp_path / "a clip.mp4", frames, rate=10)
    discover(clip, fps=5, track=True).save(tmp_path / "out")
    found = vision.load(tmp_path / "out")
    assert [[box.track for box in image.boxes if box.present] for image in found] == [[1]] * 10
    assert not found.is_edited
    found.export(tmp_path, "mot,preview")
    rows = np.loadtxt(tmp_path / "mot/a_clip.txt", delimiter=",")
    assert rows[:, :2].tolist() == [[t + 1, 1] for t in range(0, 20, 2)]
    assert rows[3, 2:6] == pytest.approx([33, 41, 21, 21], abs=1)
    with av.open(tmp_path / "preview/a_clip.mp4") as film:
        times = [each.time for each in film.decode(video=0)]
    assert times == pytest.approx(np.arange(10) / 5)


def test_a_folders_frames_go_by_their_numbers(discover, tmp_path):
    (folder := tmp_path / "frames").mkdir()
    for t in range(12):
        frame([("red", square(8 + 4 * t))]).save(folder / f"{t}.png")
    discover(folder, track=True).export(tmp_path, "mot")
    rows = np.loadtxt(tmp_path / "mot/frames.txt", delimiter=",")
    assert rows[:, :3].tolist() == [[t + 1, 1, 9 + 4 * t] for t in range(12)]
