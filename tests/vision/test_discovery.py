import json
import shutil
import signal
import warnings
from contextlib import nullcontext
from itertools import count

import numpy as np
import pytest
from PIL import Image

from cliquekit import InputError, vision
from cliquekit.vision import Example, collection
from cliquekit.vision.models import hardware
from cliquekit.vision.search.locating import Locator

from scenes import PALETTE, SLOTS, photo, slots, write_photos, write_video

RED_AND_BLUE = [photo(red=i, blue=i + 1, **({"green": i + 3} if i < 5 else {})) for i in range(6)]


def test_result_file(discover, photos, tmp_path):
    found = discover(photos, name="tile")
    found.save(tmp_path / "out")
    stored = json.loads((tmp_path / "out/result.json").read_text())
    assert (stored["format"], stored["root"], stored["names"]) == (1, "../photos", ["tile"])
    for number, image in enumerate(stored["images"]):
        assert (image["path"], image["frame"]) == (f"{number}.png", None)
        assert (image["width"], image["height"]) == (160, 120)
        [box] = image["boxes"]
        assert (box["object"], box["xyxy"], box["present"]) == (0, list(SLOTS[number]), True)
    assert vision.load(tmp_path / "out") == found


def test_folders_files_and_images_in_memory_are_one_collection(discover, photos, tmp_path):
    more = write_photos(tmp_path / "more" / "nested", [0, 1])
    found = discover([photos / "3.png", more.parent, photo(red=4), np.asarray(photo(red=5)), more])
    paths = ["photos/3.png", "more/nested/0.png", "more/nested/1.png", None, None]
    assert [image.path for image in found.images] == paths
    assert [slots(image) for image in found.images] == [[3], [0], [1], [4], [5]]


def test_images_beyond_the_sample_are_boxed_too(discover, photos, monkeypatch):
    monkeypatch.setattr(collection, "_SAMPLE_SIZE", 3)
    assert [slots(image) for image in discover(photos).images] == [[i] for i in range(6)]


def test_strangers_are_absent_and_copies_do_not_hijack(discover, photos):
    for copy in range(10):
        photo(white=0).save(photos / f"stranger-{copy}.png")
    found = discover(photos)
    assert [slots(image) for image in found.images] == [[i] for i in range(6)] + [[]] * 10
    assert all(len(image.boxes) == 1 for image in found.images)


def test_a_burst_longer_than_the_sample_keeps_its_boxes_but_does_not_hijack(discover, photos):
    for shot in range(80):
        image = photo(white=0)
        image.putpixel((70 + shot, 60), (120, 120, 120))
        image.save(photos / f"burst-{shot}.png")
    found = discover(photos)
    assert [slots(image) for image in found.images] == [[i] for i in range(6)] + [[]] * 80
    assert all(len(image.boxes) == 1 for image in found.images)


def test_nothing_in_common(discover):
    with pytest.warns(UserWarning, match="nothing in common"):
        found = discover([photo(**{colour: i}) for i, colour in enumerate(list(PALETTE)[1:])])
    assert len(found.warnings) == 1


def test_several_objects_are_different_things(discover):
    found = discover(RED_AND_BLUE, n_objects=2)
    assert found.names == ["object", "object_2"]
    tracks = {tuple(slots(image, number)[0] for image in found.images) for number in (0, 1)}
    assert tracks == {(0, 1, 2, 3, 4, 5), (1, 2, 3, 4, 5, 0)}


def test_all_instances(discover):
    images = [photo(red=[0, 4, 5], blue=1), photo(red=2, green=0), photo(red=[1, 3])]
    found = discover(images, all_instances=True)
    assert [sorted(slots(image)) for image in found.images] == [[0, 4, 5], [2], [1, 3]]


def test_a_fixed_cameras_background_does_not_win(discover):
    frames = [photo(blue=[0, 1], green=2, red=3 + i) for i in range(3)]
    assert [slots(image) for image in discover(frames).images] == [[3], [4], [5]]


@pytest.mark.filterwarnings("error")
def test_a_fixed_cameras_empty_frames_are_absent(discover):
    empty = [photo(blue=[0, 1], green=2).point(lambda x, d=shade: x - d) for shade in range(6)]
    found = discover(empty + [photo(blue=[0, 1], green=2, red=3 + i) for i in range(3)])
    assert [slots(image) for image in found.images] == [[]] * 6 + [[3], [4], [5]]


def test_examples_choose_and_name_the_objects(discover, tmp_path):
    for number, image in enumerate(RED_AND_BLUE):
        image.save(tmp_path / f"a=b@{number}.png")
    examples = [f"leaf={tmp_path}/a=b@0.png:9,70,41,103", "sky=a=b@1.png:120,16,152,48"]
    found = discover(tmp_path, examples=examples)
    assert found.names == ["leaf", "sky"]
    assert found.images[0].boxes[0].xyxy == (9, 70, 41, 103)
    assert [slots(image, 0) for image in found.images] == [[3], [4], [5], [0], [1], []]
    assert [slots(image, 1) for image in found.images] == [[1], [2], [3], [4], [5], [0]]


def test_an_example_from_outside_labels_a_single_image(discover):
    found = discover([RED_AND_BLUE[2]], examples=[Example(photo(blue=0), SLOTS[0])])
    assert [slots(image) for image in found.images] == [[3]]


@pytest.mark.parametrize(
    ("example", "message"),
    [
        ("0.png", "not of the form"),
        ("0.png:1,2,3", "not of the form"),
        ("9.png:1,2,30,40", "does not exist"),
        ("0.png:10,10,900,40", "160 x 120"),
        ("0.png:50,50,20,20", "left, top, right and bottom"),
        ("0.png:0.1,0.1,0.5,0.5", "in pixels"),
        ("0.png@3:1,2,30,40", "for a video, and only then"),
    ],
)
def test_bad_examples(discover, photos, example, message):
    with pytest.raises(InputError, match=message):
        discover(photos, examples=[example])


@pytest.mark.parametrize("old_photos", ["given again", "not given", "moved", "deleted"])
def test_keep_retains_corrections_and_labels_new_photos_alike(discover, tmp_path, old_photos):
    week = tmp_path / "week1"
    week.mkdir()
    for number, image in enumerate(RED_AND_BLUE[:4]):
        image.save(week / f"{number}.png")
    earlier = discover(week, examples=["sky=0.png:64,16,96,48"])
    earlier.images[1].boxes[0].present = False
    earlier.images[2].boxes[0].xyxy = (7, 71, 39, 103)
    earlier.save(tmp_path / "out")
    new = tmp_path / "week2"
    new.mkdir()
    photo(red=0, blue=5).save(new / "a.png")
    photo(red=1).save(new / "b.png")
    given = {"given again": [week], "moved": [tmp_path / "moved"]}.get(old_photos, [])
    if old_photos == "moved":
        week.rename(tmp_path / "moved")
    if old_photos == "deleted":
        shutil.rmtree(week)

    found = discover([*given, new], keep=tmp_path / "out/result.json")
    assert found.names == ["sky"]
    assert [image.boxes for image in found.images[:4]] == [image.boxes for image in earlier.images]
    assert found.images[0].path == ("moved/0.png" if old_photos == "moved" else "week1/0.png")
    assert [(i.path, slots(i)) for i in found.images[4:]] == [
        ("week2/a.png", [5]),
        ("week2/b.png", []),
    ]


def test_keep_relabels_a_photo_that_changed(discover, photos):
    earlier = discover(photos)
    photo(red=3).save(photos / "0.png")
    with pytest.warns(UserWarning, match="has changed"):
        found = discover(photos, keep=earlier)
    assert [slots(image) for image in found.images if image.path == "0.png"] == [[3]]


def test_keep_with_the_same_example_again_leaves_corrections_alone(discover, photos):
    example = ["0.png:8,16,40,48"]
    earlier = discover(photos, examples=example, all_instances=True)
    earlier.images[0].boxes[0].xyxy = (10, 18, 40, 48)
    earlier.images[1].boxes.clear()
    photo(red=[1, 2]).save(photos / "new.png")
    found = discover(photos, examples=example, keep=earlier)
    assert [image.boxes for image in found.images[:6]] == [image.boxes for image in earlier.images]
    assert sorted(slots(found.images[6])) == [1, 2]
    assert found.is_edited


def test_keep_with_a_new_object(discover):
    earlier = discover(RED_AND_BLUE, examples=[Example(photo(red=0), SLOTS[0])], name="tile")
    found = discover(
        RED_AND_BLUE, keep=earlier, examples=[Example(photo(blue=0), SLOTS[0])], name="sky"
    )
    assert found.names == ["tile", "sky"]
    assert [(slots(i, 0), slots(i, 1)) for i in found.images] == [
        ([n], [(n + 1) % 6]) for n in range(6)
    ]
    with pytest.raises(InputError, match="keep their names"):
        discover(RED_AND_BLUE, keep=earlier, name="sky")


def test_an_example_that_no_image_shows_is_not_replaced_by_a_commoner_thing(discover, photos):
    with pytest.warns(UserWarning, match="no image seems to show"):
        found = discover(
            [photos / "0.png", photos / "1.png"], examples=[Example(photo(cyan=0), SLOTS[0])]
        )
    assert [slots(image) for image in found.images] == [[], []]


def test_copies_of_one_photo_are_too_few(discover):
    with pytest.raises(InputError, match="at least two"):
        discover([photo(red=0), photo(red=0)])


def test_linked_folders_are_followed_once(discover, photos, tmp_path):
    (photos / "more").symlink_to(write_photos(tmp_path / "elsewhere", [6]))
    (photos / "loop").symlink_to(photos)
    assert [image.path for image in discover(photos).images][5:] == ["5.png", "more/6.png"]


def test_batches_give_the_same_boxes(discover, photos, monkeypatch):
    monkeypatch.setattr(hardware, "sharing", lambda *_: nullcontext((1, 4)))  # as on a GPU
    (photos / "2-broken.png").write_text("no image")
    with pytest.warns(UserWarning, match="skipped"):
        assert [slots(image) for image in discover(photos).images] == [[i] for i in range(6)]


def test_edits_made_in_python_and_other_reports_are_set_aside(discover, photos, tmp_path):
    edited = discover(photos)
    edited.images[0].boxes[0].present = False
    edited.save(tmp_path)
    (tmp_path / "report.html").write_text("mine")
    with pytest.warns(UserWarning, match="is kept as"):
        discover(photos).save(tmp_path)
    assert vision.load(tmp_path / "result-edited-1.json") == edited
    assert (tmp_path / "report-edited-1.html").read_text() == "mine"


def test_an_edited_result_is_never_overwritten(discover, photos, tmp_path):
    found, file = discover(photos), tmp_path / "out/result.json"
    found.save(file.parent)
    found.save(file.parent)
    edited = file.read_text().replace('"present": true', '"present": false', 1)
    file.write_text(edited)
    with pytest.warns(UserWarning, match="result-edited-1.json"):
        found.save(file.parent)
    assert [each.read_text() for each in file.parent.glob("result-edited*")] == [edited]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format": 1', '"format": 2', "newer cliquekit"),
        ('"images"', '"pictures"', "key 'images' is missing"),
        ('"object": 0', '"object": 3', "0.png: object 3"),
        ('"present": true', '"present": "no"', "true or false"),
        ("40.0", "2.0", "no box in a 160 x 120 image"),
        ("]", "", "line"),
    ],
)
def test_damaged_results(discover, photos, tmp_path, old, new, message):
    discover(photos).save(tmp_path)
    file = tmp_path / "result.json"
    file.write_text(file.read_text().replace(old, new, 1))
    with pytest.raises(InputError, match=f"result.json: .*{message}"):
        vision.load(file)


@pytest.mark.parametrize(
    ("fps", "frames"), [(1, [0, 5, 10]), (2, [0, 3, 5, 8, 10]), (np.inf, range(11))]
)
def test_video_frames_count_from_zero(discover, tmp_path, fps, frames):
    clip = write_video(tmp_path / "clip.MP4", [photo(red=i) for i in range(11)])
    found = discover(clip, fps=fps)
    assert [(i.path, i.frame, slots(i)) for i in found.images] == [
        ("clip.MP4", f, [f % 6]) for f in frames
    ]


def test_an_example_on_a_video_frame(discover, tmp_path):
    clip = write_video(tmp_path / "clip.mp4", RED_AND_BLUE * 2)
    found = discover(clip, examples=[f"{clip}@1:120,16,152,48"])
    assert [slots(image) for image in found.images] == [[1], [0], [5]]
    with pytest.raises(InputError, match="no frame 99"), pytest.warns(UserWarning, match="skipped"):
        discover(clip, examples=[f"{clip}@99:120,16,152,48"])


def test_damaged_files_are_skipped_and_litter_is_ignored(discover, photos):
    (photos / "cut.png").write_bytes((photos / "0.png").read_bytes()[:200])
    for name in ("text.jpg", "text.mp4", "._0.png", ".DS_Store", "0.xml"):
        (photos / name).write_text("no image")
    with pytest.warns(UserWarning, match="skipped"):
        found = discover(photos)
    assert len(found.images) == 6
    reasons = {entry.path: entry.reason for entry in found.skipped}
    assert set(reasons) == {"cut.png", "text.jpg", "text.mp4"}
    assert reasons["cut.png"] == "the file is cut short"


@pytest.mark.parametrize("orientation", range(1, 9))
def test_boxes_are_in_the_upright_image(discover, photos, orientation):
    turn = Image.Transpose
    undone = {
        2: turn.FLIP_LEFT_RIGHT,
        3: turn.ROTATE_180,
        4: turn.FLIP_TOP_BOTTOM,
        5: turn.TRANSPOSE,
    }
    undone |= {6: turn.ROTATE_90, 7: turn.TRANSVERSE, 8: turn.ROTATE_270}
    stored = photo(red=0).transpose(undone[orientation]) if orientation > 1 else photo(red=0)
    exif = Image.Exif()
    exif[0x0112] = orientation
    stored.save(photos / "0.png", exif=exif)
    image = discover(photos).images[0]
    assert (image.width, image.height, image.boxes[0].xyxy) == (160, 120, SLOTS[0])


def test_the_cache_goes_by_content(discover, squares, photos, tmp_path):
    expected = discover(photos)
    (photos / "0.png").rename(photos / "0-renamed.png")
    discover(photos, all_instances=True, examples=["1.png:64,16,96,48"])
    assert len(squares.seen) == 6
    for entry in (tmp_path / "cache").rglob("*.npz"):
        entry.write_bytes(entry.read_bytes()[:100])
    assert [i.boxes for i in discover(photos).images] == [i.boxes for i in expected.images]
    assert len(squares.seen) == 12


def test_an_unwritable_cache_only_warns(discover, photos):
    with pytest.warns(UserWarning, match="cannot write to the cache"):
        assert len(discover(photos, cache_dir=photos / "0.png").images) == 6


def test_ctrl_c_keeps_what_was_done_and_a_rerun_resumes(discover, squares, photos):
    write_photos(photos, range(12))
    with pytest.raises(KeyboardInterrupt) as caught:
        discover(
            photos, callback=lambda done, total: done == 3 and signal.raise_signal(signal.SIGINT)
        )
    partial = caught.value.result
    n_done = len(partial.images)  # images under way are finished first
    assert 3 <= n_done == 12 - len(partial.skipped) < 12
    assert all(slots(image) == [int(image.path[:-4]) % 6] for image in partial.images)
    progress = []
    discover(photos, callback=lambda done, total: progress.append(done)).save(photos / "out")
    assert (len(squares.seen), progress) == (12, list(range(n_done + 1, 13)))
    with pytest.warns(UserWarning, match="covers more images"):
        partial.save(photos / "out")
    assert len(vision.load(photos / "out/result-earlier-1.json").images) == 12


def test_a_photo_that_changes_during_the_run_does_not_poison_the_cache(discover, photos):
    original = (photos / "5.png").read_bytes()
    with pytest.warns(UserWarning, match="not the file that the run began with"):
        discover(photos, callback=lambda done, _: done == 1 and photo(red=0).save(photos / "5.png"))
    (photos / "5.png").write_bytes(original)
    assert slots(discover(photos).images[5]) == [5]


@pytest.mark.parametrize(
    "options",
    [{"n_objects": 0}, {"fps": 0}, {"recipe": "best"}, {"recipe": "paper", "ranking": "size"}],
)
def test_bad_options(discover, photos, options):
    with pytest.raises(InputError, match="must be"):
        discover(photos, **options)


@pytest.mark.parametrize("is_kept", [False, True])
def test_ctrl_c_while_boxing_keeps_the_whole_images(discover, photos, monkeypatch, is_kept):
    kept = discover(photos) if is_kept else None
    locate, calls = Locator.locate, count(1)

    def locate_until_interrupted(self, scene, taken, **options):
        # Only the second object has a box to avoid, so this strikes in the middle of an image.
        if len(taken) and next(calls) == 4:
            raise KeyboardInterrupt
        return locate(self, scene, taken, **options)

    monkeypatch.setattr(Locator, "locate", locate_until_interrupted)
    with pytest.raises(KeyboardInterrupt) as caught, warnings.catch_warnings(action="ignore"):
        discover(photos, n_objects=2, keep=kept)
    partial = caught.value.result
    assert [len(image.boxes) for image in partial.images] == [2] * 3 + [1] * 3 * is_kept
    assert [entry.path for entry in partial.skipped] == ["3.png", "4.png", "5.png"]
    partial.images[0].boxes[1].present = partial.images[0].reviewed = True  # one to learn from
    with warnings.catch_warnings(action="ignore"):
        whole = discover(photos, n_objects=2, keep=partial)
    assert ([len(image.boxes) for image in whole.images], whole.skipped) == ([2] * 6, [])
    assert whole.images[:3] == partial.images[:3]
