"""The tuned constants of `learn --compact`, apart from the optimiser's."""

from dataclasses import dataclass

from cliquekit.vision.learning.params import CalibrationParams
from cliquekit.vision.models.compact.params import OptimiserParams

DEFAULT_TIME_LIMIT = 600.0


@dataclass(frozen=True)
class TeacherParams:
    """How much of the time limit goes to the frozen detector."""

    least_images: int = 5  # for it to label, without which it is only there for comparison
    least_seconds: int = 120  # of the limit, for it to be fitted
    least_seconds_to_compare: int = 240
    # It learns from one image for every so many seconds of the limit, and is tried on one.
    seconds_per_image: float = 30
    seconds_per_image_to_compare: float = 60
    max_images: int = 20  # more would gain little, and take more memory than the training does
    seconds_per_trial_image: float = 40
    time_share: float = 0.35  # of the limit, by which it has stopped labelling
    least_share: float = 0.1  # of the limit, which it gets for that even after a slow fit
    # If this share of the empty images that it tries show objects, all are taken as unlabelled.
    unlabelled_share: float = 0.2


@dataclass(frozen=True)
class ValidationParams:
    share: float = 0.12  # of the images, which are held out where there is no val split
    max_images: int = 48
    least_to_spare: int = 20  # labelled images. With fewer, the teacher gets them all.
    n_checks: int = 8
    intervals: tuple[float, float] = (30, 120)  # the least and the most seconds between two
    noise: float = 30  # points of AP50:95 by which it varies by chance, times the root of the boxes
    patience: float = 0.2  # the share of the training without a better score that starts blending
    joining_share: float = 0.88  # of the training, after which held-out images are learnt from
    closing_seconds: float = 4  # that are kept for the last measurements


@dataclass(frozen=True)
class CropParams:
    """How large images are made, and how crops are drawn from them."""

    size_quantile: float = 0.25  # the smaller objects decide the long side
    object_pixels: float = 24  # the root of such an object's area, under the default time limit
    time_power: float = 0.16  # of the time limit, with which that grows: detail takes long to learn
    long_sides: tuple[int, int] = (384, 1024)

    large_quantile: float = 0.9  # the larger objects decide the side of a crop
    side_in_objects: float = 1.8
    sides: tuple[int, int] = (160, 384)
    batch_pixels: int = 450_000
    gpu_factor: int = 4  # by which a GPU's batches are larger
    object_share: float = 0.7  # of the crops, which are cut around an object
    rarity_power: float = 0.5  # of a class's frequency, with which its objects are drawn less often
    least_checked_share: float = 0.4  # of the crops, which come from images that a person labelled
    # The most that the log of the zoom changes. Between these, it is a share of the spread of the
    # objects' size from image to image, since a fixed camera needs little.
    zooms: tuple[float, float] = (0.2, 0.4)
    zoom_share: float = 0.6
    stretch: float = 0.15  # the same for the aspect ratio
    tint: float = 0.35  # the same for brightness, contrast and saturation
    turned_share: float = 0.4
    blended_share: float = 0.8  # once the validation score stalls. Before, it slows learning.
    min_visible: float = 0.4  # of an object's area. One that a crop cuts off more is ignored there.

    max_pool_bytes: int = 1_000_000_000  # of the decoded images in memory
    decoding_share: float = 0.1  # of the time, which goes to exchanging those if not all fit


_OPTIMISER = OptimiserParams()
# The network's objectness and class scores are logits.
_CALIBRATION = CalibrationParams(
    log_slope=(0.8, 0.3), midpoint=(-0.4, 0.3), log_sharpness=(0.7, 0.3)
)


@dataclass(frozen=True)
class CompactParams:
    least_training_share: float = 0.3  # of the limit, however long the preparation takes
    checkpoint_seconds: float = 15
    # `detect` chooses a zoom by comparing an image with the scenes of some training images.
    scene_pixels: int = 16_000_000  # in all of those images
    scene_counts: tuple[int, int] = (5, 40)  # the fewest and the most of them
    teacher: TeacherParams = TeacherParams()
    validation: ValidationParams = ValidationParams()
    crops: CropParams = CropParams()
    optimiser: OptimiserParams = _OPTIMISER
    calibration: CalibrationParams = _CALIBRATION


DEFAULT = CompactParams()
