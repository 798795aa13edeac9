"""Hold the tuned constants of discovery. benchmarks/refit_discovery.py refits them.

A *weight* or a *penalty* is in the units of a similarity: a box's mean cosine to the other boxes
of the clique. Lengths are shares of the image's sides.
"""

from dataclasses import dataclass, replace

from cliquekit.vision.labels.ownership import PRESENT_SHARE


@dataclass(frozen=True)
class ProposerParams:
    """Which of a network's boxes become proposals, and how far its objectness counts."""

    n_boxes: int = 20
    nms_iou: float = 0.5
    min_side: float = 0.0
    objectness_weight: float = 0.0
    # A network's box passes its score on to a proposal that overlaps it: none of it at the first
    # IoU, and all of it at the second.
    no_transfer_iou: float = 0.3
    full_transfer_iou: float = 0.9


@dataclass(frozen=True)
class EmbeddingParams:
    """What the cosine of two boxes is made of. Only the ratios of the three shares matter."""

    dino_share: float = 0.3  # the mean DINOv2 patch
    owl_share: float = 0.45  # OWL-ViT's embedding
    contrast_share: float = 0.25  # the mean patch, less that of the surround
    surround_share: float = 0.25  # the surround's width, as a share of the box's side
    min_surround: float = 0.06


@dataclass(frozen=True)
class SampleParams:
    """The images that decide what the object is."""

    size: int = 40  # more hardly change the object, and the cost of deciding stays bounded
    pool_size: int = 4000  # from which the sample is chosen
    seed: int = 0


@dataclass(frozen=True)
class ShortcutParams:
    """When the images beyond the sample get fewer networks."""

    min_images: int = 8  # with fewer images left, trying the shortcuts costs more than it saves
    # On the sample, the boxes that a shortcut is sure of must match those of the full recipe: at
    # most this share may miss, and the mean IoU must reach this.
    max_misses: float = 0.03
    min_mean_iou: float = 0.88
    # of the full recipe's time; under 1, as doubtful images are decoded twice
    max_cost: float = 0.9
    # Without OWL-ViT, the detector gives all the objectness, and most of the boxes.
    detector: ProposerParams = ProposerParams(30, nms_iou=0.7, objectness_weight=0.25)
    dino_share: float = 0.75  # of the cosine; the contrast with the surround has the rest


@dataclass(frozen=True)
class BurstParams:
    """When two near duplicates are shots of one burst."""

    n_compared: int = 5  # the proposals with the most objectness, all of which must recur
    min_similarity: float = 0.7  # of a proposal that recurs
    # Something has moved if most of the sketch changes by less than the first number of grey
    # levels, and some of it by more than the second.
    still_grey: float = 3
    moved_grey: float = 40


@dataclass(frozen=True)
class BackgroundParams:
    """The background of a fixed camera."""

    penalty: float = 0.8  # for overlays too
    # Two images are from one fixed camera if the fine detail of their sketches correlates this
    # well. Near duplicates would include a camera that shakes, whose patches do not line up.
    same_camera: float = 0.5
    min_share_of_images: float = 0.15  # in which a camera's view must recur
    max_comparisons: int = 9
    # A patch counts as still if its cosine to the same place in the other images is above the first
    # value, and as changed below the second. Light, noise and a change of pose mostly stay above.
    still_similarity: float = 0.8
    changed_similarity: float = 0.5


@dataclass(frozen=True)
class OverlayParams:
    """Logos, watermarks and captions."""

    min_images: int = 4
    max_images: int = 16  # that are compared
    # How far a pixel of the sketches strays from its median, in an overlay and elsewhere.
    constant_grey: float = 2
    changing_grey: float = 10
    # A box begins to count as an overlay, and fully counts, with these shares of it covered.
    partly_overlay: float = 0.625
    all_overlay: float = 0.875
    # A box that is this small, and this far from the middle, is an overlay if it recurs in place.
    max_area: float = 0.12
    off_centre: float = 0.25
    min_similarity: float = 0.5
    min_share_of_images: float = 0.5
    lead: float = 0.2  # by which the similarity in place must exceed any elsewhere in the image
    line_aspect: float = 2.5  # the least width over height of a line of text
    slip: float = 0.025  # by which the lines of a caption may be out of line


@dataclass(frozen=True)
class CliqueParams:
    """The graph's node weights, beside objectness, and the effort spent on it."""

    contrast_weight: float = 0.1
    area_penalty: float = 0.12  # a large box averages more patches, which raises all its cosines
    border_penalty: float = 0.05  # for each side of the image that a box touches
    border_width: float = 0.02
    nodes_per_image: int = 60
    steps_per_image: int = 120  # of coordinate ascent


@dataclass(frozen=True)
class HypothesisParams:
    """How many cliques compete to be the object, and how they are rated."""

    selectivity_weight: float = 0.19
    uniqueness_weight: float = 0.4  # in the second series of cliques; the first has none
    n_per_series: int = 3
    n_enclosed: int = 3  # the best hypotheses, around whose boxes larger ones are tried
    max_refinements: int = 6
    # A whole has this many times its part's area, and this IoS with it.
    whole_area: float = 1.4
    whole_ios: float = 0.8
    # In a search among small boxes: the number of hypotheses, and the extra weight of objectness.
    n_small: int = 2
    small_objectness: float = 1.0
    small_side: float = 0.12
    carrier_area: float = 5.0  # a carrier has at least this many times the area of a thing on it


@dataclass(frozen=True)
class ChoiceParams:
    """When a hypothesis other than the best rated is the object, and which are runners-up."""

    whole_bonus: float = 0.03  # how much worse a whole may rate, and still beat its part
    # The part must hold this share of the foreground in the whole. A member of a group holds less.
    part_foreground: float = 0.6
    min_images: int = 5  # for the rules below, and for tiles: fewer share small things by chance
    # The contents of a carrier or a heap still win if their weight is lower by up to the first
    # value, and their node weight by up to the second.
    contents_bonus: float = 0.08
    saliency_slack: float = 0.03
    min_share_inside: float = 0.8  # of the images
    max_carrier_similarity: float = 0.55  # as a share of the contents' own similarity
    # A heap has this many members, which are this similar, near in area, and overlap little.
    heap_size: int = 12
    member_similarity: float = 0.8
    member_area: float = 4.0
    member_iou: float = 0.2
    texture_contrast: float = 0.23  # boxes with less contrast to their surround are texture
    n_runners_up: int = 3
    # Two hypotheses are one if their mean features have this cosine, and their areas this ratio.
    same_kind: float = 0.85
    same_area: float = 2.5


@dataclass(frozen=True)
class ForegroundParams:
    """The classifier of patches, and how a box is fitted to its map."""

    shrinkage: float = 5.0  # the ridge on the patches' covariance, in their mean variances
    # On the scale from a typical patch outside the boxes (0) to one inside (1), this is noise.
    noise_floor: float = 0.2
    iou_weight: float = 0.3  # of a box's soft IoU with the foreground near it
    nearby_share: float = 0.4  # how far "near" reaches, as a share of the box's side
    min_nearby: float = 0.05


@dataclass(frozen=True)
class ExampleParams:
    """How strongly the user's boxes steer the search."""

    weight: float = 1.5
    n_enough: int = 8  # this many describe an object better than a clique would
    # Boxes less similar to the examples are not learnt from, or a commoner thing would take over.
    min_similarity: float = 0.42
    rival_margin: float = 0.02  # by which another object's box, or a rejected one, must be nearer
    rival_penalty: float = 5.0  # for each unit of similarity beyond that


@dataclass(frozen=True)
class HintParams:
    """How strongly the user's words steer the search, by OWL-ViT's logits for them."""

    weight_per_logit: float = 0.15
    logit_range: float = 5.0  # only logits this close to an image's best one earn anything
    # 99% of the images that show the thing described reach this, but so do 40% of the others.
    min_logit: float = -4.5
    share_of_images: float = 0.25  # those that fit the words best; the rest may lack the object


@dataclass(frozen=True)
class FurtherObjectParams:
    """When a proposal belongs to an object that was found before."""

    penalty: float = 1.0
    iou: float = 0.45  # with one of its instances
    similarity_share: float = 0.85  # of that object's typical similarity
    # A box belongs to it if it has this IoS with two instances, or with one and this much
    # foreground.
    ios: float = 0.85
    foreground: float = 0.4


@dataclass(frozen=True)
class PresenceParams:
    """When a box shows the object, and when the images have one in common."""

    similarity_share: float = 0.63  # of a typical exemplar's similarity
    min_similarity: float = 0.15  # unrelated things reach this by chance
    typical_quantile: float = 0.75  # images that lack the object do not drag this one down
    min_common_similarity: float = 0.28  # of the median image's best box
    # A close-up covers this much of the frame. A part of it has this share of its area, and lies
    # inside it by this share of its own.
    close_up_area: float = 0.5
    part_area: float = 0.25
    part_inside: float = 0.9


@dataclass(frozen=True)
class InstanceParams:
    """Which boxes an image gets."""

    # The prior's full weight decides what the object is. Within an image this share is enough to
    # keep the choice from drifting.
    prior_share: float = 0.3
    # Where the exemplars' sides stay under `small_side`, a box has a penalty for each factor of e
    # by which its side exceeds theirs.
    small_side: float = 0.2
    size_penalty: float = 0.3
    max_size_penalty: float = 0.2
    min_for_size: int = 5  # exemplars
    top_score: float = 1.5  # about what an exact copy of the exemplars gets; it is reported as 1
    # A further instance is listed, and counts as present, from these shares of the first's score.
    listed_share: float = 0.65
    present_share: float = PRESENT_SHARE
    max_instances: int = 100
    nms_iou: float = 0.4
    nms_ios: float = 0.7
    max_ios_with_example: float = 0.5
    n_alternatives: int = 5
    alternative_iou: float = 0.6


@dataclass(frozen=True)
class DiscoveryParams:
    """The default recipe's values."""

    detector: ProposerParams = ProposerParams(objectness_weight=0.115)
    owl: ProposerParams = ProposerParams(120, nms_iou=0.6, objectness_weight=0.21)
    segments: ProposerParams = ProposerParams(nms_iou=0.7)
    embedding: EmbeddingParams = EmbeddingParams()
    sample: SampleParams = SampleParams()
    shortcuts: ShortcutParams = ShortcutParams()
    bursts: BurstParams = BurstParams()
    background: BackgroundParams = BackgroundParams()
    overlays: OverlayParams = OverlayParams()
    clique: CliqueParams = CliqueParams()
    hypotheses: HypothesisParams = HypothesisParams()
    choice: ChoiceParams = ChoiceParams()
    foreground: ForegroundParams = ForegroundParams()
    examples: ExampleParams = ExampleParams()
    hint: HintParams = HintParams()
    further_objects: FurtherObjectParams = FurtherObjectParams()
    presence: PresenceParams = PresenceParams()
    instances: InstanceParams = InstanceParams()


DEFAULT = DiscoveryParams()
# Tiny crops all look alike, so with node weights of 0 they would make the best clique.
PAPER = DiscoveryParams(detector=ProposerParams(min_side=0.1))
# A tiny box's patches are mostly its surround, so OWL-ViT gets most of the cosine. Its cosines are
# higher by chance, so a common object needs a higher similarity.
TILED = DiscoveryParams(
    owl=replace(DEFAULT.owl, n_boxes=300),
    embedding=EmbeddingParams(dino_share=0.05, owl_share=0.7, contrast_share=0.25),
    sample=SampleParams(size=8),
    clique=CliqueParams(nodes_per_image=200),
    presence=PresenceParams(min_common_similarity=0.35),
)
DETECTOR_FREE = DiscoveryParams(
    segments=ProposerParams(60, nms_iou=0.8, objectness_weight=0.4),
    embedding=EmbeddingParams(dino_share=0.6, owl_share=0, contrast_share=0.4),
)
