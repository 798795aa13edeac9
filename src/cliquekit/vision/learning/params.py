"""Hold the tuned constants of `learn` and `detect`, apart from the head's own."""

from dataclasses import dataclass, field

from cliquekit.vision.models.few_shot.params import HeadParams

MIN_VISIBLE = 0.7  # an object with less of its area in a window is ignored there
# Where boxes must be few, as in the editor, those under this share of the cut are not listed.
LEAST_LISTED_SHARE = 0.5
# Images are enlarged until tiny objects have this many pixels, but not beyond this long side or
# their own resolution.
MIN_OBJECT_PIXELS, MAX_LONG_SIDE = 14, 3072


@dataclass(frozen=True)
class ScaleParams:
    """The size to which images are resized. An object's size is the root of its box's area."""

    size_quantile: float = 0.35  # this quantile of the sizes, a smaller object, decides
    object_pixels: float = 44
    long_sides: tuple[int, int] = (448, 1024)
    object_patches: float = 2.2
    patch_counts: tuple[int, int] = (32, 48)  # along the long side; attention grows with its square


@dataclass(frozen=True)
class PieceParams:
    """When and how a large image is cut into windows for learning.

    A share is an object's size over the long side of its image or window.
    """

    least_share: float = 0.0045  # below it, even the longest side leaves objects too few pixels
    least_share_in_regions: float = 0.03  # a person who labels regions has zoomed in to see them
    share: float = 0.07  # windows are sized so that objects have this share
    least_span: int = 512  # the least side of a window, in the image's pixels
    whole_quantile: float = 0.95  # windows overlap by this quantile of the objects' long sides
    least_objects: int = 12  # a lone labelled image needs this many to be cut into quarters


@dataclass(frozen=True)
class ViewParams:
    """How many augmented views of the labelled images go through the backbone, and of what kind."""

    n_patches: int = 36_000  # the budget of patches in all views, for five images
    growth_power: float = 0.4  # the budget grows with this power of the number of images
    # Tiny objects get many pixels to a patch. These two bound the memory that they take.
    max_pixels_per_patch: int = 700
    max_whole_pixels: int = 25_000_000
    batch_patches: int = 64_000  # the most patches of windows in memory at a time
    n_unlabelled_patches: int = 12_000  # the budget for all unlabelled images together
    max_unlabelled: int = 10
    max_unchecked_images: int = 200  # the most images that only a model has labelled
    # All images that nobody has checked get at most as many views as this many checked ones.
    unchecked_worth: float = 3
    max_whole_images: int = 20  # these measure the detector, and give most of its negatives
    zooms: tuple[float, float] = (0.5, 1.6)
    # An object over this many times the typical size is shrunk more, to teach the sizes between.
    large_object_ratio: float = 2
    least_budget_share: float = 0.4  # every image gets at least this share of the mean budget
    window_objects: float = 5.5  # a window's side, in typical objects
    window_patches: tuple[int, int] = (10, 14)
    turned_share: float = 0.4
    tint: float = 0.25  # the most that the log of brightness, contrast or saturation changes


@dataclass(frozen=True)
class CalibrationParams:
    """The calibration's priors, each a mean and a standard deviation, and the limits of the cut.

    The priors matter while few images are labelled.
    """

    log_slope: tuple[float, float] = (2.6, 0.3)
    midpoint: tuple[float, float] = (0.5, 0.03)  # the objectness at which half the boxes are right
    log_sharpness: tuple[float, float] = (2.1, 0.3)
    max_boxes_per_image: int = 15  # an image's errors are correlated, so more boxes add nothing
    cuts: tuple[float, float] = (0.25, 0.45)
    usual_cut: float = 0.3  # where no whole, fully labelled image was held out


@dataclass(frozen=True)
class UnlabelledParams:
    """When a data set's image with no box counts as not labelled yet, and not as background."""

    clear_score: float = 0.6  # an image whose best box reaches this score shows objects
    n_probes: int = 20  # if most of these images are unlabelled, the rest are not looked at


@dataclass(frozen=True)
class ZoomParams:
    """How `detect` tells an image that covers more ground from the same scene in more pixels."""

    tolerance: float = 1.3  # a zoom within this factor of those in training is left as it is
    max_step: float = 2.2  # the greatest factor between two probed zooms
    n_probes: int = 2  # the windows that are probed at each zoom
    # If this many images of one size need no zoom, the rest are probed only if they look shrunk.
    n_probed_images: int = 6
    max_ground_zoom: float = 4  # times the learnt zoom. A coarser map cannot show the objects.
    doubtful_ratio: float = 4  # an image this many times larger gets a warning if it has no box

    # A zoom's cost is the log of its scene's distance from the training scenes, plus a term for the
    # boxes' size and one for the best score, with these weights.
    size_weight: float = 0.08
    score_weight: float = 0.35
    margin: float = 0.08  # another zoom must cost this much less than the whole image's
    cut_margin: float = 0.35  # is added to that margin for objects as large as a window
    least_sure_boxes: float = 2.5  # a window needs this many sure boxes for them to decide
    parts_margin: float = 0.3  # the extra cost up to which those overrule the whole image's

    # An image of the usual size gets a closer look if its best box is unsure, or its boxes small.
    closer_look: float = 3
    sure_score: float = 0.8
    small_ratio: float = -0.5  # boxes are small under this log of their size over the learnt one
    least_object_pixels: float = 20  # no closer look for objects with fewer of the image's pixels

    aimed_ratio: float = -0.25  # the log size ratio to zoom to; smaller means fewer windows
    max_overlap: float = 0.4  # windows overlap by at most this share of their side
    overlap: float = 1.15  # the windows' overlap, in long sides of the larger objects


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
