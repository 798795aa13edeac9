"""The tuned constants of `learn` and `detect`, apart from the head's own."""

from dataclasses import dataclass, field

from cliquekit.vision.models.few_shot.params import HeadParams

MIN_VISIBLE = 0.7  # of an object's area. One that a window cuts off more is ignored there.
# Where boxes must be few, as in the editor, those under this share of the cut are not listed.
LEAST_LISTED_SHARE = 0.5
# Tiny objects get at least this many pixels, up to that long side, if the image has them.
MIN_OBJECT_PIXELS, MAX_LONG_SIDE = 14, 3072


@dataclass(frozen=True)
class ScaleParams:
    """How large images are made. An object's size is the root of its box's area."""

    size_quantile: float = 0.35  # the smaller objects decide
    object_pixels: float = 44
    long_sides: tuple[int, int] = (448, 1024)
    object_patches: float = 2.2
    patch_counts: tuple[int, int] = (32, 48)  # along the long side; attention grows with its square


@dataclass(frozen=True)
class PieceParams:
    """When an image is learnt in windows. A share is an object's size over the long side."""

    least_share: float = 0.0045  # below it, even the longest side leaves objects too few pixels
    least_share_in_regions: float = 0.03  # a person who labels regions has zoomed in to see them
    share: float = 0.07  # that objects get of a window
    least_span: int = 512  # of a window, in the image's pixels
    whole_quantile: float = 0.95  # of the objects' sides, by which windows overlap
    least_objects: int = 12  # in a single labelled image, for cross-validation on its quarters


@dataclass(frozen=True)
class ViewParams:
    """The augmented parts of the labelled images that go through the backbone."""

    n_patches: int = 36_000  # in all of them, for five images
    growth_power: float = 0.4  # of the number of images, with which that budget grows
    # Tiny objects get many pixels to a patch. These two bound the memory that they take.
    max_pixels_per_patch: int = 700
    max_whole_pixels: int = 25_000_000
    batch_patches: int = 64_000  # of the windows whose maps are in memory at a time
    n_unlabelled_patches: int = 12_000  # in all unlabelled images that are used
    max_unlabelled: int = 10
    max_unchecked_images: int = 200  # that only a model has labelled
    # All images that nobody has checked get at most as many views as this many checked ones.
    unchecked_worth: float = 3
    max_whole_images: int = 20  # these measure the detector, and give most of its negatives
    zooms: tuple[float, float] = (0.5, 1.6)
    # An object over this many times the typical size is shrunk more, to teach the sizes between.
    large_object_ratio: float = 2
    least_budget_share: float = 0.4  # of the mean budget for windows, which every image gets
    window_objects: float = 5.5  # a window's side, in typical objects
    window_patches: tuple[int, int] = (10, 14)
    turned_share: float = 0.4
    tint: float = 0.25  # the most that the log of brightness, contrast or saturation changes


@dataclass(frozen=True)
class CalibrationParams:
    """Priors, which matter while few images are labelled. Each is a mean and a spread."""

    log_slope: tuple[float, float] = (2.6, 0.3)
    midpoint: tuple[float, float] = (0.5, 0.03)  # the objectness of a box that is right by half
    log_sharpness: tuple[float, float] = (2.1, 0.3)
    max_boxes_per_image: int = 15  # an image's boxes err together, so more tell no more
    cuts: tuple[float, float] = (0.25, 0.45)
    usual_cut: float = 0.3  # where no whole, fully labelled image was held out


@dataclass(frozen=True)
class UnlabelledParams:
    """When a data set's image with no box is taken as not labelled yet."""

    clear_score: float = 0.6  # of its best box
    n_probes: int = 20  # if most of these images are unlabelled, the rest are not looked at


@dataclass(frozen=True)
class ZoomParams:
    """How `detect` tells an image of more ground from the same scene in more pixels."""

    tolerance: float = 1.3  # a zoom within this factor of those in training is left as it is
    max_step: float = 2.2  # between the zooms that are probed
    n_probes: int = 2  # windows at each of them
    n_probed_images: int = 6  # of one size, after which probes stop if none has changed the zoom
    max_ground_zoom: float = 4  # times the learnt one. A coarser map cannot show the objects.
    doubtful_ratio: float = 4  # an image so much larger gets a warning if nothing is found in it

    # A zoom's cost is the log of its scene's strangeness, and these two terms.
    size_weight: float = 0.08
    score_weight: float = 0.35
    margin: float = 0.08  # by which another zoom must beat that of the whole image
    cut_margin: float = 0.35  # more, for objects as large as a window
    least_sure_boxes: float = 2.5  # in a window, for them to decide
    parts_margin: float = 0.3  # of the cost, up to which they overrule a whole image's sure boxes

    # An image of the usual size gets a closer look if its best box is unsure, or its boxes small.
    closer_look: float = 3
    sure_score: float = 0.8
    small_ratio: float = -0.5  # the log of their size over the learnt one
    least_object_pixels: float = 20  # in the image, of the objects that it would find

    aimed_ratio: float = -0.25  # where the boxes choose the zoom: smaller means fewer windows
    max_overlap: float = 0.4  # of a window
    overlap: float = 1.15  # of windows, in long sides of the larger objects


@dataclass(frozen=True)
class LearningParams:
    scale: ScaleParams = ScaleParams()
    pieces: PieceParams = PieceParams()
    views: ViewParams = ViewParams()
    head: HeadParams = field(default_factory=HeadParams)
    calibration: CalibrationParams = CalibrationParams()
    unlabelled: UnlabelledParams = UnlabelledParams()
    zoom: ZoomParams = ZoomParams()


DEFAULT = LearningParams()
