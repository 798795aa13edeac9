"""Find the objects in one image that look like some example boxes in it, in about a second."""

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn.functional import normalize
from torchvision.ops import box_iou, nms

from cliquekit.vision import boxes
from cliquekit.vision.arrays import Floats
from cliquekit.vision.detections import Detections
from cliquekit.vision.models.few_shot import head, regions, statistics
from cliquekit.vision.models.few_shot.backbone import Backbone, Networks
from cliquekit.vision.models.few_shot.head import Features, IntegralMaps
from cliquekit.vision.models.few_shot.params import SimilarParams
from cliquekit.vision.models.few_shot.predictors import compute_objectness
from cliquekit.vision.models.few_shot.regions import N_BINS
from cliquekit.vision.models.few_shot.regression import RbfSpace, solve_duals
from cliquekit.vision.models.few_shot.sampling import as_tensor, jitter_boxes
from cliquekit.vision.models.sizes import DENSITY_PIXELS, resize_for_backbone

Examples = tuple[Floats, Floats]
"""A person's boxes, from 0 to 1: the positives to find more of, and negatives on other things."""

_N_POINTS = 3000  # a map's principal components are taken from about this many points
_MAX_PROPOSALS, _MAX_BOXES = 1500, 500
_EDGE_STEPS = (0.15, 0.075)  # by how much edges are moved, as shares of a box's side
_COPIES_OF_NEGATIVE = 3


class SimilarFinder:
    """Finds more objects like a person's examples within one image, for the editor."""

    def __init__(self, networks: Networks, device: str, params: SimilarParams) -> None:
        density = DENSITY_PIXELS * params.n_patches // params.long_side
        self._backbone, self._params = Backbone(networks, density, device), params

    def extract_features(self, image: Image.Image) -> IntegralMaps:
        """Run the backbone on an image. This is the slow part, and it serves every search there."""
        image = resize_for_backbone(image, self._params.long_side)
        return reduce_maps(self._backbone.compute_maps(image), image.size, self._params)

    def find(self, features: IntegralMaps, examples: Examples) -> Detections:
        """Return boxes on other objects like the examples, best first.

        Those that are probably right are `present`.
        """
        return find_similar(features, examples, self._params)


def reduce_maps(maps: list[Tensor], size: tuple[int, int], params: SimilarParams) -> IntegralMaps:
    """Project an image's feature maps onto their own principal components, as integral maps."""
    maps = [values.float().cpu() for values in maps]
    weights: dict[str, Tensor] = {}
    for number, values in enumerate(maps):
        rows = values.flatten(0, 1)
        rows = rows[:: max(len(rows) // _N_POINTS, 1)]
        weights |= statistics.fit_components(rows, number, params.head)
    return head.build_integral_maps(weights, maps, as_tensor(size) / max(size))


def find_similar(image: IntegralMaps, examples: Examples, params: SimilarParams) -> Detections:
    """Return boxes on other objects like the examples, best first.

    It matches a template if there are few examples, and otherwise fits a regression. Boxes that are
    probably right are `present`.
    """
    positives, negatives = (as_tensor(corners).reshape(-1, 4) for corners in examples)
    if len(positives) < params.min_examples_to_fit:
        search, (min_score, share) = _match_template, params.template_cut
    else:
        search, (min_score, share) = _fit_and_detect, params.regression_cut
    xyxy, scores = (values.numpy() for values in search(image, positives, negatives, params))
    cut = max(min_score, share * scores.max(initial=0))
    return Detections(xyxy, scores, present=scores >= cut)[scores >= params.min_listed_score]


def _match_template(
    image: IntegralMaps, positives: Tensor, negatives: Tensor, params: SimilarParams
) -> tuple[Tensor, Tensor]:
    """Find boxes by their cosine similarity to the mean of the positive examples.

    The best matches join that template, for a few rounds. Return the new boxes and their scores.
    """
    template = _Template(image, positives, positives, params)
    proposals = _propose_boxes(image, template.bins, _choose_anchors(image, positives, params))
    for _ in range(params.n_expansions):
        xyxy, scores = _keep_new_objects(
            proposals, template.score(proposals), positives, negatives, params
        )
        matches = xyxy[scores > params.match_share * scores.numpy().max(initial=0)]
        # The examples count twice, so that the template cannot drift far from them.
        members = torch.cat([positives, positives, matches[: params.max_expansion]])
        template = _Template(image, members, positives, params)
    xyxy, _ = _keep_new_objects(proposals, template.score(proposals), positives, negatives, params)
    for step in _EDGE_STEPS:
        xyxy = template.move_edges(xyxy, step)
    return _keep_new_objects(xyxy, template.score(xyxy), positives, negatives, params)


class _Template:
    """The mean features of some boxes: their contrast with their surround, and their content."""

    def __init__(
        self, image: IntegralMaps, members: Tensor, examples: Tensor, params: SimilarParams
    ) -> None:
        self._image, self._params = image, params
        self._log_sides = head.pool_features(image, examples).log_sides.sort(dim=1).values
        bins, means, _ = self._pool_normalised_features(members)
        mean = bins.mean(dim=0).reshape(-1, N_BINS, N_BINS)
        copies = mean + mean.flip(1)
        copies = copies + copies.flip(2)
        symmetric = (copies + copies.transpose(1, 2)) / 8
        self.bins = normalize(torch.lerp(mean, symmetric, params.symmetry).flatten(), dim=0)
        self._means = normalize(means.mean(dim=0), dim=0)

    def score(self, xyxy: Tensor) -> Tensor:
        """Return each box's cosine with the template, less a penalty for an unusual size."""
        (bins, means, log_sides), params = self._pool_normalised_features(xyxy), self._params
        cosines = bins @ self.bins + params.mean_weight * means @ self._means
        distances = torch.cdist(log_sides.sort(dim=1).values, self._log_sides).amin(dim=1)
        return cosines / (1 + params.mean_weight) - params.size_penalty * distances.square()

    def move_edges(self, xyxy: Tensor, step: float) -> Tensor:
        """Move each edge in or out by `step` of its box's side, if that raises the score."""
        moves = step * torch.cat([torch.zeros(1, 4), torch.eye(4), -torch.eye(4)])
        sides = regions.compute_sides(xyxy).repeat(1, 2)
        candidates = (xyxy[:, None] + moves * sides[:, None]).clamp(0, 1)
        scores = self.score(candidates.flatten(0, 1)).reshape(len(xyxy), len(moves))
        return (xyxy + (scores > scores[:, :1]).float() @ moves * sides).clamp(0, 1)

    def _pool_normalised_features(self, xyxy: Tensor) -> Features:
        """Return the boxes' features, with centred bins, and bins and means of unit length."""
        bins, means, log_sides = head.pool_features(self._image, xyxy)
        cells = torch.unflatten(bins, 1, (-1, N_BINS**2))
        # Without this, every box inside a crowd would match, wherever its edges lie.
        contrast = cells - cells.mean(dim=2, keepdim=True)
        return Features(normalize(contrast.flatten(1)), normalize(means), log_sides)


def _fit_and_detect(
    image: IntegralMaps, positives: Tensor, negatives: Tensor, params: SimilarParams
) -> tuple[Tensor, Tensor]:
    """Fit a small head to the examples as `learn` does, and return its new boxes and their scores.

    Boxes at random places count as background.
    """
    anchors, head_params = _choose_anchors(image, positives, params), params.head
    features, ious, deltas = _sample_boxes(image, positives, negatives, anchors, params)
    targets, every_row = compute_objectness(ious, head_params), ious >= 0

    products = features.bins @ features.bins.T
    constant = float(products.diagonal().mean()) + 1e-6
    duals = solve_duals(
        products + constant, targets, every_row, head_params.proposal_ridge * constant
    )
    slopes, intercept = duals[:, 0] @ features.bins, constant * duals.sum()
    space = RbfSpace(
        features, (1, head_params.mean_weight, head_params.size_weight), head_params.gamma
    )
    objectness = solve_duals(space.kernel, targets, every_row, head_params.ridge)[:, 0]
    moves = solve_duals(space.kernel, deltas, ious > head_params.iou_range[0], head_params.ridge)

    xyxy = _propose_boxes(image, slopes, anchors)
    for _ in range(head.N_MOVES):
        xyxy = regions.apply_deltas(
            xyxy, space.compute_kernel(head.pool_features(image, xyxy)) @ moves
        )
    box_features = head.pool_features(image, xyxy)
    scores = (
        space.compute_kernel(box_features) @ objectness + box_features.bins @ slopes + intercept
    ) / 2
    return _keep_new_objects(xyxy, scores, positives, negatives, params)


def _sample_boxes(
    image: IntegralMaps,
    positives: Tensor,
    negatives: Tensor,
    anchors: Tensor,
    params: SimilarParams,
) -> tuple[Features, Tensor, Tensor]:
    """Draw training boxes: around the positive examples, on the negative ones, and at random.

    Return their features, and their IoUs with and deltas to the nearest positive example.
    """
    random = np.random.default_rng(0)
    positive_xyxy = positives[np.resize(random.permutation(len(positives)), params.n_jittered)]
    strengths = random.uniform(-0.2, 1, len(positive_xyxy)).clip(0) * params.head.max_jitter
    sides = anchors[random.integers(len(anchors), size=params.n_random)] / image.extent
    random_xyxy = regions.make_boxes(as_tensor(random.random((params.n_random, 2))), sides)
    negative_xyxy = negatives.repeat(_COPIES_OF_NEGATIVE, 1)[: params.n_random]
    xyxy = torch.cat([jitter_boxes(positive_xyxy, strengths, random), random_xyxy, negative_xyxy])
    ious, nearest = box_iou(xyxy, positives).max(dim=1)
    deltas = regions.compute_deltas(positives[nearest], xyxy)

    # Mirroring a box's bins stands in for mirroring the image, which would cost a forward pass.
    bins, means, log_sides = head.pool_features(image, xyxy)
    cells = torch.unflatten(bins, 1, (-1, N_BINS, N_BINS)).clone()
    for axis, share in enumerate((0.5, 0.25)):
        is_mirrored = torch.tensor(random.random(len(xyxy)) < share)
        cells[is_mirrored] = cells[is_mirrored].flip(3 - axis)
        deltas[is_mirrored, axis] *= -1
    return Features(cells.flatten(1), means, log_sides), ious, deltas


def _choose_anchors(image: IntegralMaps, positives: Tensor, params: SimilarParams) -> Tensor:
    """Choose the box shapes to search with: the examples' commonest, and some near their mean.

    The shapes lie on a grid of log widths and heights.
    """
    log_sides = (regions.compute_sides(positives) * image.extent).log()
    mean = log_sides.mean(dim=0)
    shapes = torch.cat([log_sides, mean.flip(0)[None]])
    neighbours = as_tensor([(0, 0), (1, 1), (-1, -1), (1, -1), (-1, 1)])
    cells = torch.cat([neighbours, ((shapes - mean) / params.anchor_step).round()])
    cells, counts = torch.unique(cells, dim=0, return_counts=True)
    cells = cells[counts.argsort(descending=True, stable=True)[: params.max_anchors]]
    min_side = statistics.MIN_ANCHOR_PIXELS / params.long_side
    return torch.as_tensor((cells * params.anchor_step + mean).exp().clamp(min_side, 1))


def _propose_boxes(image: IntegralMaps, slopes: Tensor, anchors: Tensor) -> Tensor:
    """Slide a linear filter over the image, and return the boxes at its highest peaks after NMS."""
    parts = torch.split(
        slopes.reshape(-1, N_BINS**2), [integral.shape[1] for integral in image.fine]
    )
    weights = {f"filter{number}": part for number, part in enumerate(parts)}
    weights |= {"anchors": anchors, "anchor_bias": torch.zeros(len(anchors))}
    xyxy, scores = head.find_peaks(weights, image, anchors.tolist(), image.extent.tolist())
    best_rows = scores.argsort(descending=True)[: min(4 * _MAX_PROPOSALS, int((scores > -1).sum()))]
    return xyxy[best_rows][
        nms(xyxy[best_rows], scores[best_rows], head.PROPOSAL_IOU)[:_MAX_PROPOSALS]
    ]


def _keep_new_objects(
    xyxy: Tensor, scores: Tensor, positives: Tensor, negatives: Tensor, params: SimilarParams
) -> tuple[Tensor, Tensor]:
    """Keep the best box on each object that has no example on it yet, best first."""
    is_new = box_iou(xyxy, torch.cat([positives, negatives])).amax(dim=1) < params.max_iou
    is_new &= torch.tensor(boxes.ios(xyxy.numpy(), positives.numpy()).max(axis=1) < params.max_ios)
    xyxy, scores = xyxy[is_new], scores[is_new]
    kept_rows = nms(xyxy, scores, params.max_iou)[:_MAX_BOXES]
    xyxy, scores = xyxy[kept_rows], scores[kept_rows]
    is_inside = boxes.ios(xyxy.numpy(), xyxy.numpy()) > params.max_ios
    rows = boxes.nms(scores.numpy(), is_inside, _MAX_BOXES)
    return xyxy[rows], scores[rows]
