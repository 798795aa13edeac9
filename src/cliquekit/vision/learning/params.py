"""The tuned constants of `learn` and `detect`, apart from the head's own."""

from dataclasses import dataclass, field

from cliquekit.vision.models.few_shot.params import HeadParams


@dataclass(frozen=True)
class ScaleParams:
    """How large images are made. An object's size is the root of its box's area."""

    size_quantile: float = 0.35  # the smaller objects decide
    object_pixels: float = 44
    long_sides: tuple[int, int] = (448, 1024)
    # Tiny objects get at least this many pixels, up to that long side.
    min_object_pixels: float = 14
    max_long_side: int = 3072
    object_patches: float = 2.2
    patch_counts: tuple[int, int] = (32, 48)  # along the long side; attention grows with its square


@dataclass(frozen=True)
class ViewParams:
    """The augmented parts of the labelled images that go through the backbone."""

    n_patches: int = 36_000  # in all of them, for five images
    max_growth: float = 1.7  # of that budget, with more images
    # Tiny objects get many pixels to a patch. These two bound the memory that they take.
    max_pixels_per_patch: int = 700
    max_whole_pixels: int = 25_000_000
    max_images: int = 200
    # All images that nobody has checked get at most as many views as this many checked ones.
    unchecked_worth: float = 3
    max_whole_images: int = 20  # these measure the detector, and give most of its negatives
    zooms: tuple[float, float] = (0.5, 1.6)
    window_objects: float = 5.5  # a window's side, in typical objects
    window_patches: tuple[int, int] = (10, 14)
    turned_share: float = 0.4
    tint: float = 0.25  # the most that the log of brightness, contrast or saturation changes
    min_visible: float = 0.7  # an object that is cut off more is ignored


@dataclass(frozen=True)
class CalibrationParams:
    """Priors, which matter while few images are labelled. Each is a mean and a spread."""

    log_slope: tuple[float, float] = (2.6, 0.3)
    midpoint: tuple[float, float] = (0.46, 0.05)  # the objectness of a box that is right by half
    log_sharpness: tuple[float, float] = (1.9, 0.3)
    max_boxes_per_image: int = 15  # an image's boxes err together, so more tell no more
    cuts: tuple[float, float] = (0.15, 0.45)
    usual_cut: float = 0.3  # where no fully labelled image was held out


@dataclass(frozen=True)
class UnlabelledParams:
    """When a data set's image with no box is taken as not labelled yet."""

    clear_score: float = 0.6  # of its best box
    n_probes: int = 20  # if most of these images are unlabelled, the rest are not looked at


@dataclass(frozen=True)
class LearningParams:
    scale: ScaleParams = ScaleParams()
    views: ViewParams = ViewParams()
    head: HeadParams = field(default_factory=HeadParams)
    calibration: CalibrationParams = CalibrationParams()
    unlabelled: UnlabelledParams = UnlabelledParams()


DEFAULT = LearningParams()
