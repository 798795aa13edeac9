import json

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from small_datasets import (
    LEFT,
    NOWHERE,
    RIGHT,
    VOC_OBJECT,
    as_coco,
    box,
    first_boxes,
    result,
    true,
    write,
    write_photo,
)

from cliquekit import InputError, vision
from cliquekit.vision.datasets.scoring import matching
from cliquekit.vision.datasets.scoring.evaluation import (
    score_predictions,
    score_result,
    summarise_scores,
)
from cliquekit.vision.datasets.scoring.metrics import compute_ap50, compute_corloc
from cliquekit.vision.datasets.scoring.predictions import read_predictions, read_truth
from cliquekit.vision.labels.records import Box, LabelledImage
from cliquekit.vision.result import Discovery

from helpers import cliquekit


def score_files(predictions, truth, min_score=None, splits=()):
    dataset = read_truth(truth, splits)
    paired = read_predictions(predictions, dataset, min_score)
    scores, confusion = score_predictions(paired, dataset.names, None)
    return summarise_scores(scores), confusion


def test_corloc():
    easy, hard = true(LEFT), true(RIGHT, difficult=True)
    hit_though_absent = ([box(LEFT, present=False)], [easy])
    only_the_second_hits = ([box(RIGHT), box(LEFT)], [easy, hard])
    exactly_half = ([box((0, 0, 100, 100))], [easy])
    not_counted = ([box(LEFT)], [hard])
    judged = [hit_though_absent, only_the_second_hits, exactly_half, not_counted]
    assert compute_corloc(judged) == pytest.approx(100 / 3)


def test_ap50():
    truth = [true(LEFT), true(RIGHT)]
    first = ([box(LEFT, 0.9), box(LEFT, 0.8), box(RIGHT, 0.6)], truth)
    second = ([box(LEFT, 0.7), box(NOWHERE, 0.1)], [true(LEFT, True), true(RIGHT)])
    # Hit, repeat, (difficult), hit, miss; three true boxes.
    assert compute_ap50([first, second]) == pytest.approx(100 * (1 + 2 / 3) / 3)


def test_classes_and_images_without_truth(tmp_path):
    objects = VOC_OBJECT.format("cat", 0, 1, 50) + VOC_OBJECT.format("dog", 0, 51, 100)
    truth = write(
        tmp_path, dict.fromkeys(["a.xml", "b.xml"], f"<annotation>{objects}</annotation>")
    )
    assert first_boxes(truth) == [("cat", LEFT), ("dog", RIGHT)]
    found = result(a=LEFT, b=RIGHT, c=LEFT)
    found.names = ["object"]
    with pytest.raises(InputError, match=r"'object' is in the truth.*--class NAME"):
        score_result(found, truth, None)
    assert score_result(found, truth, "all")[0].corloc == 100
    [cat] = score_result(found, truth, "cat")
    assert (cat.corloc, cat.ap50, cat.n_images, cat.counts) == (50, 50, 2, (1, 2, 2))
    with pytest.raises(InputError, match="they have: cat, dog"):
        score_result(found, truth, "Cat")
    with pytest.raises(InputError, match="no annotation has the same name"):
        score_result(result(z=LEFT), truth, None)


def test_equal_names_are_told_apart_by_folder(tmp_path):
    truth = write(tmp_path, {"x/1.txt": "0 .25 .5 .5 1", "y/1.txt": "0 .75 .5 .5 1"})
    assert score_result(result(**{"x/1": LEFT, "y/1": RIGHT}), truth, "0")[0].corloc == 100
    with pytest.raises(InputError, match="could belong with"):
        score_result(result(**{"p/1": LEFT, "q/1": RIGHT}), truth, None)


def test_class_names_match_however_they_were_typed(tmp_path):
    objects = VOC_OBJECT.format("cafe\u0301\xa0noir", 0, 1, 50) + VOC_OBJECT.format("x", 0, 51, 99)
    truth = write(tmp_path, {"a.xml": f"<annotation>{objects}</annotation>"})
    found = result(a=RIGHT)
    found.names = ["café noir"]
    scores = score_result(found, truth, None)
    assert [(score.true_class, score.corloc) for score in scores] == [("café noir", 0), ("x", 0)]


def test_a_class_that_the_truth_lacks_only_costs_precision(tmp_path):
    truth = write(tmp_path, {"a.txt": "0 .25 .5 .5 1"})
    found = result(a=LEFT)
    found.names = ["0", "shark"]
    found.images[0].boxes.append(Box(1, RIGHT, 1, True))
    scores = score_result(found, truth, None)
    assert (scores[1].ap50, scores[1].counts) == (None, (0, 1, 0))
    assert [summarise_scores(scores)[key] for key in ("ap50", "precision", "recall")] == [
        100,
        50,
        100,
    ]
    assert summarise_scores(score_result(found, truth, "0"))["f1"] == 100
    found.labelled_by = "discover"
    with pytest.warns(UserWarning, match="not scored.*'shark'"):
        assert summarise_scores(score_result(found, truth, None))["precision"] == 100


@pytest.mark.parametrize("seed", range(4))
def test_the_figures_are_those_of_pycocotools(tmp_path, seed):
    rng, names = np.random.default_rng(seed), ["a", "b", "c"]
    found, annotations, guesses = Discovery(tmp_path, names, {}, []), [], []
    for image in range(8):
        found.images.append(LabelledImage(f"{image}.jpg", None, 200, 200, []))
        for _ in range(rng.integers(12)):
            number, bbox = int(rng.integers(3)), rng.uniform(20, 80, 4)
            entry = {"image_id": image, "category_id": number, "bbox": bbox.tolist(), "area": 1}
            annotations.append(entry | {"id": len(annotations) + 1, "iscrowd": int(bbox[0] > 72)})
            for x, y, w, h in (bbox * rng.uniform(0.85, 1.15, (rng.integers(3), 4))).tolist():
                score = rng.random()
                found.images[-1].boxes.append(Box(number, (x, y, x + w, y + h), score, score > 0.4))
                guesses.append(entry | {"bbox": [x, y, w, h], "score": score})
    stored = {
        "info": {},
        "images": [{"id": n, "file_name": f"{n}.jpg"} for n in range(8)],
        "categories": [{"id": n, "name": name} for n, name in enumerate(names)],
        "annotations": annotations,
    }
    truth = write(tmp_path, {"truth.json": json.dumps(stored)})
    figures, coco = (
        summarise_scores(score_result(found, truth, None)),
        COCO(tmp_path / "truth.json"),
    )

    def judged(guesses):
        peer = COCOeval(coco, coco.loadRes(guesses), "bbox")
        peer.evaluate(), peer.accumulate(), peer.summarize()
        return peer

    assert figures["ap50_95"] == pytest.approx(100 * judged(guesses).stats[0])
    (tmp_path / "results.json").write_text(json.dumps(guesses))
    from_file, _ = score_files(tmp_path / "results.json", tmp_path / "truth.json", 0.4)
    assert from_file | {"corloc": 0} == figures | {"corloc": 0}  # which goes by the boxes' order
    peer = judged([guess for guess in guesses if guess["score"] > 0.4])
    images = [each for each in peer.evalImgs if each and each["aRng"] == peer.params.areaRng[0]]
    hits = np.concatenate([each["dtMatches"][0][~each["dtIgnore"][0]] > 0 for each in images])
    assert figures["precision"] == pytest.approx(100 * hits.mean())
    n_true = sum(not entry["iscrowd"] for entry in annotations)
    assert figures["recall"] == pytest.approx(100 * hits.sum() / n_true)


@pytest.fixture
def pets(tmp_path):
    """A YOLO set whose three images of val each have a cat on the left and a dog on the right."""
    files = {"data.yaml": "names: [cat, dog]\ntrain: images/train\nval: images/val"}
    for name in ("train/t", "val/a", "val/b", "val/c"):
        files[f"labels/{name}.txt"] = "0 .25 .5 .5 1\n1 .75 .5 .5 1"
        files[f"images/{name}.jpg"] = None
    write(tmp_path / "pets", files)
    return tmp_path / "pets"


# In a, both are right. In b, the dog is called a cat, and the cat scores too low. c has no file.
PREDICTED = {"a": [(0, 0, 0.9), (1, 50, 0.8)], "b": [(0, 50, 0.7), (0, 0, 0.1)]}
CONFUSION = (["cat", "dog", "background"], [[1, 0, 2], [1, 1, 1], [0, 0, 0]])


@pytest.mark.parametrize("truth", ["pets", "out/coco", "out/voc", "out/result.json"])
def test_yolo_files_with_scores(pets, tmp_path, truth):
    (dataset := vision.load(pets)).export(tmp_path / "out", "coco,voc")
    dataset.save(tmp_path / "out")
    (folder := tmp_path / "runs/val/labels").mkdir(parents=True)
    for stem, boxes in PREDICTED.items():
        lines = (f"{n} {left / 100 + 0.25} .5 .5 1 {score}\n" for n, left, score in boxes)
        (folder / f"{stem}.txt").write_text("".join(lines))
    figures, confusion = score_files(folder, tmp_path / truth)
    assert confusion == CONFUSION
    assert (figures["precision"], figures["recall"]) == pytest.approx((200 / 3, 100 / 3))
    assert score_files(folder, tmp_path / truth, 0.05)[0]["recall"] == 50


@pytest.mark.parametrize("first_id", [0, 1])
def test_coco_results_against_a_yolo_set(pets, tmp_path, first_id):
    entries = [
        {"image_id": stem, "category_id": n + first_id, "bbox": [left, 0, 50, 100], "score": score}
        for stem, boxes in PREDICTED.items()
        for n, left, score in boxes
    ]
    (path := tmp_path / "predictions.json").write_text(json.dumps(entries))
    assert score_files(path, pets)[1] == CONFUSION
    for change, message in (({"image_id": "z"}, "no image .* 'z'"), ({"category_id": 7}, "ry 7")):
        path.write_text(json.dumps([*entries, entries[0] | change]))
        with pytest.raises(InputError, match=message):
            score_files(path, pets)


def test_the_command_prints_a_table_and_a_matrix(pets, tmp_path):
    vision.load(pets).save(tmp_path / "out")
    lines = cliquekit("evaluate", tmp_path / "out", "--truth", pets).stdout.splitlines()
    assert lines[3].split() == ["'cat'", "4", "4", *["100.0"] * 6]
    assert [line.split() for line in lines[-2:]] == [["'dog'", *"040"], ["background", *"000"]]
    printed = cliquekit("evaluate", tmp_path / "out", "--truth", pets, "--split", "val", "--json")
    assert json.loads(printed.stdout)["confusion"]["matrix"] == [[3, 0, 0], [0, 3, 0], [0, 0, 0]]


def test_matching_in_blocks_changes_nothing(monkeypatch):
    rng = np.random.default_rng(0)
    corners = np.cumsum(rng.uniform(20, 50, (2, 80, 2, 2)), axis=2).reshape(2, 80, 4).tolist()
    found = [box(xyxy, rng.random(), rng.random() < 0.7) for xyxy in corners[0]]
    arguments = found, rng.integers(3, size=80), [*map(true, corners[1])], rng.integers(3, size=80)
    whole = matching.match_boxes(*arguments)
    monkeypatch.setattr(matching, "_BLOCK", 100)
    assert all(map(np.array_equal, whole, matching.match_boxes(*arguments)))
    assert (whole.mistaken >= 0).any()


def test_a_prediction_on_a_photo_with_no_label_file_is_wrong(pets, tmp_path):
    write_photo(pets / "images/val/bare.jpg")
    write(tmp_path / "found", {f"{stem}.txt": "0 .25 .5 .5 1 .9" for stem in ("a", "b", "bare")})
    assert score_files(tmp_path / "found", pets)[0]["precision"] == pytest.approx(200 / 3)


def test_the_folder_of_predictions_does_not_choose_among_namesakes(tmp_path):
    write(tmp_path / "truth", {f"{split}/1.txt": "0 .25 .5 .5 1" for split in ("val", "test")})
    write(found := tmp_path / "runs/val/labels", {"1.txt": "0 .25 .5 .5 1 .9"})
    with pytest.raises(InputError, match="--split"):
        score_files(found, tmp_path / "truth")
    assert score_files(found, tmp_path / "truth", splits=["test"])[0]["f1"] == 100


@pytest.mark.parametrize("number", [0, 1])
def test_yolo_ids_may_leave_out_roboflows_supercategory(tmp_path, number):
    categories = [{"id": 0, "name": "cat", "supercategory": "none"}]
    categories.append({"id": 1, "name": "cat", "supercategory": "cat"})
    write(tmp_path / "truth", {"c.json": as_coco({"bbox": [0, 0, 50, 100]}, categories=categories)})
    write(tmp_path / "far/found", {"a.txt": f"{number} .25 .5 .5 1 .9"})
    assert score_files(tmp_path / "far/found", tmp_path / "truth")[0]["f1"] == 100


def save_cats(pets, out, stems):
    """A result that boxes a cat on the left of each of these photos of val."""
    found = result(**dict.fromkeys(stems, LEFT))
    found.root = pets / "images/val"
    found.save(out)
    return out


@pytest.mark.parametrize("truth", ["pets", "pets/data.yaml", "saved"])
@pytest.mark.parametrize("splits", [(), ["val"]])
def test_a_results_box_on_a_photo_with_no_label_file_is_wrong(pets, tmp_path, truth, splits):
    write_photo(pets / "images/val/bare.jpg")
    vision.load(pets).save(tmp_path / "saved")
    out = save_cats(pets, tmp_path / "out", ["a", "b", "c", "bare"])
    assert score_files(out, tmp_path / truth, splits=splits)[0]["precision"] == 75


def test_a_results_unfinished_image_is_no_background(pets, tmp_path):
    (truth := vision.load(pets))[-1].done = False
    truth.save(tmp_path / "truth")
    write(tmp_path / "found", {f"{stem}.txt": "0 .25 .5 .5 1 .9" for stem in "abc"})
    with pytest.warns(UserWarning, match="the truth lacks them: 'c.txt'"):
        assert score_files(tmp_path / "found", tmp_path / "truth")[0]["precision"] == 100


def test_a_yolo_set_that_is_mostly_without_label_files_may_be_unfinished(pets, tmp_path):
    for stem in "xy":
        write_photo(pets / f"images/val/{stem}.jpg")
    found, truth = vision.load(save_cats(pets, tmp_path / "out", "axy")), read_truth(pets, ())
    with pytest.warns(UserWarning, match="2 of 3 images have no label file"):
        assert score_result(found, truth, None)[0].counts == (1, 3, 1)
    found[0].learnt_from = True
    with pytest.warns(UserWarning, match="learnt from all|no label file"):
        assert score_result(found, truth, None)[0].counts == (1, 3, 1)


def test_a_true_class_that_a_detector_lacks_counts_as_missed(pets):
    found, truth = result(a=LEFT, b=LEFT), read_truth(pets, ())
    found.labelled_by = "discover"
    assert [score.name for score in score_result(found, truth, None)] == ["cat"]
    found.labelled_by = "detect"
    scores = score_result(found, truth, None)
    assert [(score.name, score.counts) for score in scores] == [
        ("cat", (2, 2, 2)),
        ("dog", (0, 0, 2)),
    ]
    assert [summarise_scores(scores)[key] for key in ("ap50", "recall")] == [50, 50]
    assert summarise_scores(score_result(found, truth, "cat"))["f1"] == 100


def test_categories_that_could_count_from_0_or_from_1_give_a_warning(pets, tmp_path):
    entries = [{"image_id": s, "category_id": 1, "bbox": [0, 0, 50, 100], "score": 1} for s in "ab"]
    (path := tmp_path / "predictions.json").write_text(json.dumps(entries))
    with pytest.warns(UserWarning, match="from 0 or from 1.*1 is taken to be 'cat'"):
        assert score_files(path, pets)[0]["precision"] == 100
