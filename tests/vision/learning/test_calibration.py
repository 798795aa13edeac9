import numpy as np
import pytest
from scipy.special import expit

from cliquekit.vision.detections import Detections
from cliquekit.vision.labels.classes import match_names
from cliquekit.vision.learning.detecting.suggestions import Shortlist
from cliquekit.vision.learning.measuring.calibration import (
    HeldOutImage,
    calibrate,
    choose_cut,
    match_held_out,
)
from cliquekit.vision.learning.measuring.report import list_advice, report_classes
from cliquekit.vision.learning.params import CalibrationParams
from cliquekit.vision.learning.preparing.training_set import TrainingImage, TrainingSet
from cliquekit.vision.media.images import ImageRef

PARAMS = CalibrationParams()


def test_scores_become_chances_and_the_cut_is_near_the_best():
    rng, held_out = np.random.default_rng(0), []
    for _ in range(300):
        objectness = rng.uniform(0, 0.7, 20)
        is_hit = rng.random(20) < expit(10 * (objectness - 0.6))
        found = Detections(np.zeros((20, 4)), objectness, features=np.ones((20, 1)))
        held_out.append(HeldOutImage(found, is_hit - 1, found[is_hit], is_complete=True))
    calibration = calibrate(held_out, PARAMS)
    assert calibration[:2] == pytest.approx((10, -6), rel=0.1)
    scores = np.concatenate([calibration.apply(image.detections).scores for image in held_out])
    is_hit = np.concatenate([image.true_classes == 0 for image in held_out])

    def f1(cut):
        return 2 * is_hit[scores >= cut].sum() / ((scores >= cut).sum() + is_hit.sum())

    assert (
        f1(choose_cut(held_out, calibration, PARAMS)) > max(map(f1, np.linspace(0, 1, 50))) - 0.01
    )


def test_a_box_in_the_unknown_part_of_an_image_is_no_mistake():
    found = Detections([[0, 0, 0.2, 0.2], [0.5, 0.5, 0.7, 0.7]], 0.9, features=np.ones((2, 1)))
    for is_complete, expected in [(True, [0, -1]), (False, [0])]:
        image = match_held_out(found, found[0], np.zeros((0, 4)), is_complete=is_complete)
        assert image.true_classes.tolist() == expected


def test_a_box_within_a_crowd_is_no_mistake():
    found = Detections([[0.1, 0.1, 0.2, 0.2], [0.7, 0.7, 0.8, 0.8]], 0.9, features=np.ones((2, 1)))
    image = match_held_out(found, Detections([]), np.array([[0, 0, 0.6, 0.6]]), is_complete=True)
    assert image.detections.xyxy.tolist() == [[0.7, 0.7, 0.8, 0.8]]


def test_the_report_names_confused_and_rare_classes():
    objects = Detections(np.zeros((7, 4)), classes=[0, 0, 0, 1, 1, 1, 2])
    found = Detections(np.zeros((6, 4)), 1.0, features=np.eye(3)[[0, 0, 0, 1, 0, 0]])
    held_out = [HeldOutImage(found, objects.classes[:6], objects, is_complete=True)] * 2
    images = [TrainingImage(ImageRef(None, n), (1, 1), 1, objects, None, True) for n in (0, 1)]
    report = report_classes(
        TrainingSet(match_names("abc", []), [0, 1, 2], images), held_out, calibrate([], PARAMS), 0.3
    )
    figures = [(row["precision"], row["recall"]) for row in report]
    assert figures == [(60, 100), (100, pytest.approx(100 / 3)), (None, 0)]
    rare, confused = list_advice(report)
    assert "too rarely: 'c'" in rare
    assert "'b' is confused with 'a'" in confused


def test_suggestions_are_uncertain_and_unlike_each_other():
    shortlist, kinds = Shortlist(), np.eye(40)
    for place in range(40):
        # Ten alike are the most uncertain, the next fifteen nearly as much, and the rest sure.
        score = 0.5 if place < 10 else 0.7 if place < 25 else 0.999
        found = {"scores": np.array([score]), "unsure_features": kinds[max(place, 9)]}
        shortlist.add_candidate(place, place, found)
    chosen = shortlist.choose(seed=0)
    assert len(chosen) == 10
    assert sum(place < 10 for place in chosen) == 1
    assert max(chosen) < 25
