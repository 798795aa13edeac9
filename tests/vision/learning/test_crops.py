"""What the compact network is given: crops, held-out images, and the teacher's boxes."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from cliquekit import vision
from cliquekit.vision.detections import Detections
from cliquekit.vision.features.cache import Cache
from cliquekit.vision.labels.records import Box, LabelledImage
from cliquekit.vision.learning.compact import teacher
from cliquekit.vision.learning.compact.crops import CropSampler, ImagePool, Sizes
from cliquekit.vision.learning.compact.params import CropParams, ValidationParams
from cliquekit.vision.learning.compact.teaching import trust_model_boxes
from cliquekit.vision.learning.compact.validation import choose_held_out
from cliquekit.vision.learning.preparing.sources import list_sources
from cliquekit.vision.learning.preparing.training_set import (
    TrainingImage,
    open_held_out,
    open_training_set,
)
from cliquekit.vision.media.images import make_image_ref

from scenes import SIZE, SLOTS, photo

SHARES = np.divide(SLOTS, SIZE * 2)


def make_image(number, classes=(0, 1), **fields):
    """Class 0 is a red square, class 1 a blue one, and the green one is ignored."""
    places = np.add(number, [0, 1, 2]) % 6
    ref = make_image_ref(photo(red=places[0], blue=places[1], green=places[2]))
    objects = Detections(SHARES[places[: len(classes)]], classes=classes)
    return TrainingImage(ref, SIZE, 160, objects, SHARES[places[2:]], True)._replace(**fields)


@pytest.mark.parametrize("crop_side", [64, 192])
def test_boxes_stay_on_their_objects_in_every_orientation(crop_side):
    images, random = [*map(make_image, range(6))], np.random.default_rng(0)
    batch = CropSampler(images, 2, Sizes(160, crop_side), CropParams(), random).draw_batch(
        200 * crop_side**2
    )
    assert {*batch.orientations.tolist()} == {*range(8)}
    assert len(batch.objects.crops) > 150
    for crop, xyxy, number in zip(*batch.objects, strict=True):
        rows, columns = (batch.pixels[crop, :, :, 2 * number] > 191).nonzero()
        painted = columns.min(), rows.min(), columns.max() + 1, rows.max() + 1
        assert xyxy == pytest.approx(painted, abs=1.5)


def test_a_blended_crop_has_the_boxes_of_both_layers_and_is_complete_only_if_both_are():
    images = [make_image(0, (0,)), make_image(3, open_classes=(0,))]
    params, random = CropParams(blended_share=1, min_visible=0), np.random.default_rng(0)
    sampler = CropSampler(images, 2, Sizes(160, 256), params, random)
    batches = [sampler.draw_batch(0, is_blending=True) for _ in range(20)]
    for batch in batches:
        n_objects = np.bincount(batch.objects.crops)
        assert (batch.is_complete[:, 0] == (n_objects == 2)).all()
        for crop, xyxy, number in zip(*batch.objects, strict=True):
            x, y = ((xyxy[:2] + xyxy[2:]) / 2).astype(int)
            assert batch.pixels[crop, y, x, 2 * number] > 120
    assert {n for batch in batches for n in np.bincount(batch.objects.crops)} == {2, 3, 4}


def test_images_take_turns_in_bounded_memory_and_a_persons_stays():
    params = replace(CropParams(), max_pool_bytes=3 * 4 * 160 * 120, decoding_share=0.5)
    images = [make_image(number, is_checked=number == 4) for number in range(6)]
    pool = ImagePool(images, 160, params, np.random.default_rng(0))
    seen = set()
    for _ in range(1_000_000):
        pool.refresh()
        assert len(pool.pixels) <= 3
        assert 4 in pool.pixels
        if len(seen := seen | {*pool.pixels}) == 6:
            break
    assert len(seen) == 6


def test_the_only_image_of_a_class_is_never_held_out_and_always_taught():
    for rare in range(10):
        images = [make_image(n, (0, 1) if n == rare else (0,)) for n in range(10)]
        is_chosen = choose_held_out(images, np.ones(10, bool), ValidationParams(share=0.3))
        assert (is_chosen.sum(), is_chosen[rare]) == (3, False)
        assert any(image is images[rare] for image in teacher.choose_images(images, 2))


def test_a_class_that_no_model_has_sought_is_not_taught_as_background(tmp_path):
    for number in range(2):
        photo(red=number, blue=3).save(tmp_path / f"{number}.png")
    boxes = [Box(0, SLOTS[0], checked=True), Box(1, SLOTS[3], checked=True)]
    images = [
        LabelledImage("0.png", None, *SIZE, boxes, done=True),
        LabelledImage("1.png", None, *SIZE, [Box(0, SLOTS[1], 0.9)], searched_for=(0,)),
    ]
    listing = list_sources(vision.Discovery(tmp_path, ["red", "blue"], images=images), None)
    training = open_training_set(listing.sources, listing.classes, Cache(None))
    assert [trust_model_boxes(image).open_classes for image in training.images] == [(), (1,)]


def test_a_large_val_image_is_cut_into_windows_of_the_training_sets_size(tmp_path):
    images = []
    for split, side in (("train", 12), ("val", 30)):
        Image.new("L", (3000, 600), side).save(tmp_path / f"{split}.png")
        boxes = [Box(0, (50, 50, 50 + side, 50 + side), checked=True)]
        images.append(LabelledImage(f"{split}.png", None, 3000, 600, boxes, done=True, split=split))
    labels = vision.Discovery(tmp_path, ["red"], images=images)
    listing = list_sources(labels, None, with_validation=True)
    training = open_training_set(listing.sources, listing.classes, Cache(None))
    held_out = open_held_out(listing.validation, training, Cache(None))
    assert {image.span for image in held_out} == {image.span for image in training.images} == {512}


def test_the_teacher_adds_only_what_a_person_has_said_nothing_about():
    labels = Detections(SHARES[:2], classes=[0, 1], present=[True, False])
    image = make_image(0, objects=labels, is_complete=False, open_classes=(0, 1))
    scores = [0.9, 0.9, 0.9, 0.9, 0.2, 0.05]
    taught = teacher._add_boxes(image, Detections(SHARES, scores, 1), cut=0.3)
    assert taught.objects.xyxy.tolist() == SHARES[[0, 1, 3]].tolist()
    assert taught.objects.present.tolist() == [True, False, True]
    assert taught.ignored.tolist() == SHARES[[2, 4]].tolist()
