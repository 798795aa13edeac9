"""Hold the tuned constants of `learn --compact`, apart from the optimiser's."""

from dataclasses import dataclass

from cliquekit.vision.learning.params import CalibrationParams
from cliquekit.vision.models.compact.params import OptimiserParams


@dataclass(frozen=True)
class TeacherParams:
    """How much of the time limit goes to the frozen detector."""

    least_images: int = 5  # with fewer images to label, it is fitted only for comparison
    least_seconds: int = 120  # under a shorter time limit, it is fitted only if it must be
    least_seconds_to_compare: int = 240
    # For every so many seconds of the limit, it gets one image to learn from, or to be tested on.
    seconds_per_image: float = 30
    seconds_per_image_to_compare: float = 60
    max_images: int = 20  # more would gain little, and take more memory than the training does
    seconds_per_trial_image: float = 40
    time_share: float = 0.35  # it stops labelling at this share of the limit
    least_share: float = 0.1  # it may label for this share of the limit, even after a slow fit
    # If this share of the empty images that it tries show objects, all are taken as unlabelled.
    unlabelled_share: float = 0.2


@dataclass(frozen=True)
class ValidationParams:
    share: float = 0.12  # the share of the images that is held out if there is no val split
    max_images: int = 48
    least_to_spare: int = 20  # with fewer labelled images, the teacher gets them all
    n_checks: int = 8
    intervals: tuple[float, float] = (30, 120)  # the range of the seconds between validations
    noise: float = 30  # AP50:95 varies by chance by this, over the root of the number of boxes
    patience: float = 0.2  # the share of the training without a better score that starts blending
    joining_share: float = 0.88  # held-out images join after this share of the training
    closing_seconds: float = 4  # the time that is reserved for the last measurements


@dataclass(frozen=True)
class CropParams:
    """The size to which images are resized, and how crops are drawn from them."""

    size_quantile: float = 0.25  # the smaller objects decide the long side
    object_pixels: float = 24  # the root of such an object's area, under the default time limit
    # That grows with this power of the time limit, since detail takes long to learn.
    time_power: float = 0.16
    long_sides: tuple[int, int] = (384, 1024)

    large_quantile: float = 0.9  # the larger objects decide the side of a crop
    side_in_objects: float = 1.8
    sides: tuple[int, int] = (160, 384)
    batch_pixels: int = 450_000
    gpu_factor: int = 4  # a GPU's batches are this many times larger
    object_share: float = 0.7  # this share of the crops is cut around an object
    rarity_power: float = 0.5  # an object's chance falls with this power of its class's count
    least_checked_share: float = 0.4  # at least this share of crops is from a person's images
    # The log of the zoom changes at random by up to `zoom_share` times the spread of the objects'
    # log size between images, since a fixed camera needs little. `zooms` bounds that amount.
    zooms: tuple[float, float] = (0.2, 0.4)
    zoom_share: float = 0.6
    stretch: float = 0.15  # the most that the log of the aspect ratio changes
    tint: float = 0.35  # the same for brightness, contrast and saturation
    turned_share: float = 0.4
    blended_share: float = 0.8  # only after validation stalls; before, blending slows learning
    min_visible: float = 0.4  # an object with less of its area in a crop is ignored there

    max_pool_bytes: int = 1_000_000_000  # the most memory for decoded images
    decoding_share: float = 0.1  # the share of the time for swapping images, if not all fit


_OPTIMISER = OptimiserParams()
# The network's objectness and class scores are logits.
_CALIBRATION = CalibrationParams(
    log_slope=(0.8, 0.3), midpoint=(-0.4, 0.3), log_sharpness=(0.7, 0.3)
)


@dataclass(frozen=True)
class CompactParams:
    least_training_share: float = 0.3  # training gets this share of the limit, however late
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
