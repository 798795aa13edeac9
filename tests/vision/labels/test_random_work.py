"""Whatever a person does, in any order, no checked box is lost, moved or given another class."""

import csv
import random
from itertools import count

import pytest
from PIL import PngImagePlugin

from cliquekit import vision
from cliquekit.vision.features.cache import Cache
from cliquekit.vision.features.extraction import Extractor
from cliquekit.vision.features.scheduling import Resources
from cliquekit.vision.labels.records import Box
from cliquekit.vision.review.opening import open_locked_result

from scenes import SLOTS, photo

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::UserWarning")]

N_STEPS = 30


def draw_scene(number):
    return photo(red=number, blue=number + 1 + number // 6, green=number + 4)


class Work:
    """A person at work, who notes each box that they check, by its photo's number."""

    def __init__(self, seed, folder, discover, open_editor):
        self.random, self.folder, self.out = random.Random(seed), folder, folder / "out"
        self._discover, self._open_editor, self._serial = discover, open_editor, count()
        self.photos, self.files, self.checked = folder / "photos", {}, set()
        self.photos.mkdir()
        for _ in range(5):
            self._write_photo()
        discover(self.photos, name="first").save(self.out)

    def list_checked(self):
        result, numbers = vision.load(self.out), {file: n for n, file in self.files.items()}
        return {
            (numbers[result.root / image.path], result.names[box.object], box.xyxy, box.present)
            for image in result
            for box in image.boxes
            if box.checked
        }

    def _write_photo(self):
        number = len(self.files)
        self.files[number] = self.photos / f"{number}.png"
        draw_scene(number).save(self.files[number])

    def _pick_image(self):
        result = vision.load(self.out)
        place = self.random.randrange(len(result))
        [number] = (n for n, file in self.files.items() if file == result.root / result[place].path)
        return result, place, number

    def _make_corners(self):
        corners = (x + self.random.randrange(-30, 30) / 10 for x in self.random.choice(SLOTS))
        return tuple(round(x, 1) for x in corners)

    def _note(self, number, names, box):
        box["checked"] = True
        self.checked.add((number, names[box["object"]], tuple(box["xyxy"]), box["present"]))

    def draw_box(self):
        result, place, number = self._pick_image()
        box = {"object": self.random.randrange(len(result.names)), "xyxy": self._make_corners()}
        box |= {"score": 1, "present": True, "author": "person"}
        self._note(number, result.names, box)
        self._open_editor(self.out).edit(place, lambda image, _: image["boxes"].append(box))

    def draw_box_in_python(self):
        result, place, number = self._pick_image()
        box = Box(self.random.randrange(len(result.names)), self._make_corners(), checked=True)
        self.checked.add((number, result.names[box.object], box.xyxy, True))
        result[place].boxes.append(box)
        result.save(self.out)

    def judge_box(self):
        result, place, number = self._pick_image()

        def judge(image, _):
            if unchecked := [box for box in image["boxes"] if not box.get("checked")]:
                (box := self.random.choice(unchecked))["present"] = self.random.random() < 0.6
                self._note(number, result.names, box)

        self._open_editor(self.out).edit(place, judge)

    def mark_done(self):
        result, place, number = self._pick_image()

        def mark(image, classes):
            image |= {"done": True, "done_for": [*range(len(classes))]}
            for box in (box for box in image["boxes"] if box["present"]):
                self._note(number, result.names, box)

        self._open_editor(self.out).edit(place, mark)

    def add_class(self):
        def add(_, classes):
            classes.append({"id": classes[-1]["id"] + 2, "name": f"added {next(self._serial)}"})

        self._open_editor(self.out).edit(0, add)

    def rename_class(self):
        result, new = vision.load(self.out), f"renamed {next(self._serial)}"
        number = self.random.randrange(len(result.names))
        old = result.names[number]
        self.checked = {(n, new if name == old else name, *box) for n, name, *box in self.checked}
        if self.random.random() < 0.5:
            self._open_editor(self.out).edit(0, lambda _, classes: classes[number].update(name=new))
        else:
            result.names[number] = new
            result.save(self.out)

    def press_discover(self):
        self._open_editor(self.out).discover(self.random.choice(["first", "other"]))

    def press_learn(self):
        self.draw_box()  # so that there is something to learn
        undo = self._open_editor(self.out).learn()
        if self.random.random() < 0.4:
            undo()

    def discover_and_keep(self):
        self._discover(self.photos, keep=self.out).save(self.out)

    def detect_and_keep(self):
        """The detector is this result's own, or one that knows only another class."""
        self.draw_box()
        stranger = self._discover([photo(green=n) for n in range(3)], name="green")
        detector = vision.learn(self.random.choice([self.out, stranger]))
        detector.detect(self.photos, keep=self.out).save(self.out)

    def _reopen(self):
        self.random.choice([self.discover_and_keep, self._review_photos])()

    def _review_photos(self):
        extractor = Extractor([], Cache(self.folder / "cache"), Resources("cpu"))
        with open_locked_result(self.photos, self.out, None, extractor):
            pass

    def add_photo(self):
        if len(self.files) < 9:
            self._write_photo()
            self._reopen()

    def move_photo(self):
        number = self.random.choice([*self.files])
        (new := self.photos / f"{next(self._serial)}" / "moved.png").parent.mkdir()
        self.files[number] = self.files[number].rename(new)
        self._reopen()

    def swap_photos(self):
        one, other = self.random.sample([*self.files], 2)
        files, spare = self.files, self.folder / "spare"
        for old, new in ((files[one], spare), (files[other], files[one]), (spare, files[other])):
            old.rename(new)
        files[one], files[other] = files[other], files[one]
        self._reopen()

    def move_folder(self):
        old, self.photos = self.photos, self.folder / f"photos {next(self._serial)}"
        old.rename(self.photos)
        self.files = {n: self.photos / file.relative_to(old) for n, file in self.files.items()}
        self._reopen()

    def caption_photo(self):
        number, tags = self.random.choice([*self.files]), PngImagePlugin.PngInfo()
        tags.add_text("Title", f"{next(self._serial)}")
        draw_scene(number).save(self.files[number], pnginfo=tags)
        self.random.choice([lambda: None, self._reopen])()

    def export(self):
        self.draw_box()
        (result := vision.load(self.out)).export(self.out, "csv", min_score=1)
        numbers = {file: n for n, file in self.files.items()}
        with (self.out / "csv/boxes.csv").open(encoding="utf-8") as file:
            rows = {
                (numbers[result.root / row["source"]], row["class"], xyxy, True)
                for row in csv.DictReader(file)
                for xyxy in [tuple(float(row[key]) for key in ("xmin", "ymin", "xmax", "ymax"))]
            }
        assert {box for box in self.checked if box[-1]} <= rows


STEPS = [name for name in vars(Work) if not name.startswith(("_", "list_"))]


@pytest.mark.parametrize("seed", range(8))
def test_checked_boxes_outlast_any_sequence_of_work(seed, tmp_path, discover, open_editor):
    work, steps = Work(seed, tmp_path.resolve(), discover, open_editor), []
    for step in work.random.choices(STEPS, k=N_STEPS):
        steps.append(step)
        getattr(work, step)()
        assert work.checked <= work.list_checked(), steps
    assert work.checked
