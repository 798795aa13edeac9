import numpy as np
import pytest

from cliquekit.vision.detections import Detections
from cliquekit.vision.features.cache import Cache
from cliquekit.vision.learning.params import ScaleParams, ViewParams
from cliquekit.vision.learning.sources import list_sources
from cliquekit.vision.learning.training_set import TrainingImage, open_training_set
from cliquekit.vision.learning.views import plan_views, render_views, scale_for


def test_boxes_follow_their_pixels_through_every_view(write_coco, tmp_path):
    training = open_training_set(*list_sources(write_coco(tmp_path), None)[:2], Cache(None))
    scale = scale_for(training.images, ScaleParams())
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
    assert scale_for([image], ScaleParams()).long_side == pytest.approx(long_side, rel=0.1)
