from types import SimpleNamespace

import numpy as np
import pytest

from cliquekit.vision.detections import Detections
from cliquekit.vision.features.cache import Cache
from cliquekit.vision.learning.params import ScaleParams, ViewParams
from cliquekit.vision.learning.preparing.sources import list_sources
from cliquekit.vision.learning.preparing.training_set import TrainingImage, open_training_set
from cliquekit.vision.learning.preparing.views import choose_scale, plan_views, render_views
from cliquekit.vision.media.images import ImageRef
from cliquekit.vision.models.few_shot.params import HeadParams
from cliquekit.vision.models.few_shot.statistics import choose_anchors


def test_boxes_follow_their_pixels_through_every_view(write_coco, tmp_path):
    training = open_training_set(*list_sources(write_coco(tmp_path), None)[:2], Cache(None))
    scale = choose_scale(training.images, ScaleParams())
    views = plan_views(training.images, scale, ViewParams(), seed=0)
    assert sum(view.is_whole for view in views) == 5
    assert 0.1 < np.mean([view.is_upright for view in views]) < 0.6
    rendered = render_views(views, training.images, scale, ViewParams())
    for view, image in zip(views, rendered, strict=True):
        assert image.size == view.size
        pixels = np.asarray(image, int)
        for xyxy, number in zip(view.objects.xyxy, view.objects.classes, strict=True):
            left, top, right, bottom = np.rint(xyxy * (view.size * 2)).astype(int)
            inside = pixels[top + 3 : bottom - 3, left + 3 : right - 3]
            channel = {"red": 0, "blue": 2}[training.classes[number].name]
            assert (inside[..., channel] > inside[..., 1] + 50).all()


@pytest.mark.parametrize(
    ("pixels", "side", "long_side"), [(4000, 0.5, 448), (4000, 0.005, 2896), (640, 0.005, 1024)]
)
def test_small_objects_in_large_photos_keep_their_pixels(pixels, side, long_side):
    objects = Detections([[0, 0, side, side]])
    image = TrainingImage(
        None, (pixels, pixels), pixels, objects, np.zeros((0, 4)), is_complete=True
    )
    assert choose_scale([image], ScaleParams()).long_side == pytest.approx(long_side, rel=0.1)


@pytest.fixture
def far_and_near():
    """One image of 400 small objects, and four of one large object each."""
    corners = np.stack(np.meshgrid(*[np.arange(20) / 20] * 2), axis=2).reshape(-1, 2)
    crowd = Detections(np.hstack([corners, corners + 0.03]))
    images = [
        TrainingImage(
            ImageRef(None, None, str(n)), (640, 640), 640, each, np.zeros((0, 4)), is_complete=True
        )
        for n, each in enumerate([crowd, *[Detections([[0.3, 0.3, 0.65, 0.65]])] * 4])
    ]
    scale = choose_scale(images, ScaleParams())
    return scale, plan_views(images, scale, ViewParams(), seed=0)


def test_views_show_the_sizes_between_far_and_near_objects(far_and_near):
    _, views = far_and_near
    sizes = [0.35 * view.zoom for view in views if view.image > 0]
    assert np.histogram(sizes, [0.05, 0.1, 0.2, 0.4])[0].min() >= 3


def test_a_crowded_image_leaves_anchors_for_large_objects(far_and_near):
    scale, views = far_and_near
    views = [
        SimpleNamespace(objects=view.objects, extent=np.divide(view.size, scale.long_side))
        for view in views
    ]
    anchors, _ = choose_anchors(views, scale.long_side, HeadParams())
    for side in (0.03, 0.35):
        assert (anchors / side).log().abs().amax(dim=1).min() < 0.5
