"""Finding the objects in one image that look like some boxes in it, in about a second."""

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
from cliquekit.vision.models.sizes import PATCHES_PER, resized

Examples = tuple[Floats, Floats]
"""A person's boxes, with corners from 0 to 1: those to find more of, and those on other things."""

_N_POINTS = 3000  # of a map, from which its principal components are taken
_MAX_PROPOSALS, _MAX_BOXES = 1500, 500
_EDGE_STEPS = (0.15, 0.075)  # of a box's side
_COPIES_OF_OTHER = 3


class SimilarFinder:
    def __init__(self, networks: Networks, device: str, params: SimilarParams) -> None:
        density = PATCHES_PER * params.n_patches // params.long_side
        self._backbone, self._params = Backbone(networks, density, device), params

    def extract_features(self, image: Image.Image) -> IntegralMaps:
        """Run the backbone. This is the slow part, and it serves every search in the image."""
        image = resized(image, self._params.long_side)
        return reduce_maps(self._backbone.maps_of(image), image.size, self._params)

    def find(self, features: IntegralMaps, examples: Examples) -> Detections:
        """Return the similar boxes, best first. Those that are probably right are `present`."""
        return find_similar(features, examples, self._params)


def reduce_maps(maps: list[Tensor], size: tuple[int, int], params: SimilarParams) -> IntegralMaps:
    """Project an image's feature maps onto their own principal components."""
    maps = [each.float().cpu() for each in maps]
    weights: dict[str, Tensor] = {}
    for number, values in enumerate(maps):
        rows = values.flatten(0, 1)
        rows = rows[:: max(len(rows) // _N_POINTS, 1)]
        weights |= statistics.fit_components(rows, number, params.head)
    return head.integral_maps(weights, maps, as_tensor(size) / max(size))


def find_similar(image: IntegralMaps, examples: Examples, params: SimilarParams) -> Detections:
    wanted, others = (as_tensor(each).reshape(-1, 4) for each in examples)
    if len(wanted) < params.min_examples_to_fit:
        search, (least, share) = _match_template, params.template_cut
    else:
        search, (least, share) = _fit_and_detect, params.regression_cut
    xyxy, scores = (each.numpy() for each in search(image, wanted, others, params))
    cut = max(least, share * scores.max(initial=0))
    return Detections(xyxy, scores, present=scores >= cut)[scores >= params.min_listed_score]


def _match_template(
    image: IntegralMaps, wanted: Tensor, others: Tensor, params: SimilarParams
) -> tuple[Tensor, Tensor]:
    """Rank boxes by their cosine similarity to the examples, which the best matches then join."""
    template = _Template(image, wanted, wanted, params)
    proposals = _propose(image, template.bins, _choose_anchors(image, wanted, params))
    for _ in range(params.n_expansions):
        xyxy, scores = _keep_new(proposals, template.score(proposals), wanted, others, params)
        matches = xyxy[scores > params.match_share * scores.numpy().max(initial=0)]
        # The examples count twice, so that the template cannot drift far from them.
        members = torch.cat([wanted, wanted, matches[: params.max_expansion]])
        template = _Template(image, members, wanted, params)
    xyxy, _ = _keep_new(proposals, template.score(proposals), wanted, others, params)
    for step in _EDGE_STEPS:
        xyxy = template.move_edges(xyxy, step)
    return _keep_new(xyxy, template.score(xyxy), wanted, others, params)


class _Template:
    """The mean look of some boxes: their contrast with their surround, and what they show."""

    def __init__(
        self, image: IntegralMaps, members: Tensor, examples: Tensor, params: SimilarParams
    ) -> None:
        self._image, self._params = image, params
        self._log_sides = head.features_of(image, examples).log_sides.sort(dim=1).values
        bins, means, _ = self._describe(members)
        mean = bins.mean(dim=0).reshape(-1, N_BINS, N_BINS)
        copies = mean + mean.flip(1)
        copies = copies + copies.flip(2)
        symmetric = (copies + copies.transpose(1, 2)) / 8
        self.bins = normalize(torch.lerp(mean, symmetric, params.symmetry).flatten(), dim=0)
        self._means = normalize(means.mean(dim=0), dim=0)

    def score(self, xyxy: Tensor) -> Tensor:
        """Return each box's cosine similarity, less a penalty for a size unlike any example's."""
        (bins, means, log_sides), params = self._describe(xyxy), self._params
        cosines = bins @ self.bins + params.mean_weight * means @ self._means
        distances = torch.cdist(log_sides.sort(dim=1).values, self._log_sides).amin(dim=1)
        return cosines / (1 + params.mean_weight) - params.size_penalty * distances.square()

    def move_edges(self, xyxy: Tensor, step: float) -> Tensor:
        """Move each edge in or out by `step` of its box's side, if that raises the score."""
        moves = step * torch.cat([torch.zeros(1, 4), torch.eye(4), -torch.eye(4)])
        sides = regions.sides_of(xyxy).repeat(1, 2)
        tried = (xyxy[:, None] + moves * sides[:, None]).clamp(0, 1)
        scores = self.score(tried.flatten(0, 1)).reshape(len(xyxy), len(moves))
        return (xyxy + (scores > scores[:, :1]).float() @ moves * sides).clamp(0, 1)

    def _describe(self, xyxy: Tensor) -> Features:
        bins, means, log_sides = head.features_of(self._image, xyxy)
        cells = torch.unflatten(bins, 1, (-1, N_BINS**2))
        # Without this, every box inside a crowd would match, wherever its edges lie.
        contrast = cells - cells.mean(dim=2, keepdim=True)
        return Features(normalize(contrast.flatten(1)), normalize(means), log_sides)


def _fit_and_detect(
    image: IntegralMaps, wanted: Tensor, others: Tensor, params: SimilarParams
) -> tuple[Tensor, Tensor]:
    """Fit a small head as `learn` does, taking random boxes for background, and run it."""
    anchors, tuned = _choose_anchors(image, wanted, params), params.head
    features, ious, deltas = _sample_boxes(image, wanted, others, anchors, params)
    targets, every_row = compute_objectness(ious, tuned), ious >= 0

    products = features.bins @ features.bins.T
    constant = float(products.diagonal().mean()) + 1e-6
    duals = solve_duals(products + constant, targets, every_row, tuned.proposal_ridge * constant)
    slopes, intercept = duals[:, 0] @ features.bins, constant * duals.sum()
    space = RbfSpace(features, (1, tuned.mean_weight, tuned.size_weight), tuned.gamma)
    objectness = solve_duals(space.kernel, targets, every_row, tuned.ridge)[:, 0]
    moves = solve_duals(space.kernel, deltas, ious > tuned.iou_range[0], tuned.ridge)

    xyxy = _propose(image, slopes, anchors)
    for _ in range(head.N_MOVES):
        xyxy = regions.moved(xyxy, space.kernel_to(head.features_of(image, xyxy)) @ moves)
    found = head.features_of(image, xyxy)
    scores = (space.kernel_to(found) @ objectness + found.bins @ slopes + intercept) / 2
    return _keep_new(xyxy, scores, wanted, others, params)


def _sample_boxes(
    image: IntegralMaps, wanted: Tensor, others: Tensor, anchors: Tensor, params: SimilarParams
) -> tuple[Features, Tensor, Tensor]:
    """Return the features of boxes to fit to, with their IoUs and deltas to the nearest example."""
    random = np.random.default_rng(0)
    chosen = wanted[np.resize(random.permutation(len(wanted)), params.n_jittered)]
    strengths = random.uniform(-0.2, 1, len(chosen)).clip(0) * params.head.max_jitter
    sides = anchors[random.integers(len(anchors), size=params.n_random)] / image.extent
    anywhere = regions.boxes_at(as_tensor(random.random((params.n_random, 2))), sides)
    unwanted = others.repeat(_COPIES_OF_OTHER, 1)[: params.n_random]
    xyxy = torch.cat([jitter_boxes(chosen, strengths, random), anywhere, unwanted])
    ious, nearest = box_iou(xyxy, wanted).max(dim=1)
    deltas = regions.deltas_to(wanted[nearest], xyxy)

    # Mirroring a box's bins stands in for mirroring the image, which would cost a forward pass.
    bins, means, log_sides = head.features_of(image, xyxy)
    cells = torch.unflatten(bins, 1, (-1, N_BINS, N_BINS)).clone()
    for axis, share in enumerate((0.5, 0.25)):
        is_mirrored = torch.tensor(random.random(len(xyxy)) < share)
        cells[is_mirrored] = cells[is_mirrored].flip(3 - axis)
        deltas[is_mirrored, axis] *= -1
    return Features(cells.flatten(1), means, log_sides), ious, deltas


def _choose_anchors(image: IntegralMaps, wanted: Tensor, params: SimilarParams) -> Tensor:
    """Return the examples' commonest shapes on a lattice, and the neighbours of their mean."""
    logs = (regions.sides_of(wanted) * image.extent).log()
    mean = logs.mean(dim=0)
    shapes = torch.cat([logs, mean.flip(0)[None]])
    neighbours = as_tensor([(0, 0), (1, 1), (-1, -1), (1, -1), (-1, 1)])
    cells = torch.cat([neighbours, ((shapes - mean) / params.anchor_step).round()])
    cells, counts = torch.unique(cells, dim=0, return_counts=True)
    cells = cells[counts.argsort(descending=True, stable=True)[: params.max_anchors]]
    least = statistics.MIN_ANCHOR_PIXELS / params.long_side
    return torch.as_tensor((cells * params.anchor_step + mean).exp().clamp(least, 1))


def _propose(image: IntegralMaps, slopes: Tensor, anchors: Tensor) -> Tensor:
    """Slide a linear filter over the image, and return its highest peaks."""
    parts = torch.split(slopes.reshape(-1, N_BINS**2), [each.shape[1] for each in image.fine])
    weights = {f"filter{number}": part for number, part in enumerate(parts)}
    weights |= {"anchors": anchors, "anchor_bias": torch.zeros(len(anchors))}
    xyxy, scores = head.find_peaks(weights, image, anchors.tolist(), image.extent.tolist())
    best = scores.argsort(descending=True)[: min(4 * _MAX_PROPOSALS, int((scores > -1).sum()))]
    return xyxy[best][nms(xyxy[best], scores[best], head.PROPOSAL_IOU)[:_MAX_PROPOSALS]]


def _keep_new(
    xyxy: Tensor, scores: Tensor, wanted: Tensor, others: Tensor, params: SimilarParams
) -> tuple[Tensor, Tensor]:
    """Keep the best box on each object that has none of the person's boxes, best first."""
    is_new = box_iou(xyxy, torch.cat([wanted, others])).amax(dim=1) < params.max_iou
    is_new &= torch.tensor(boxes.ios(xyxy.numpy(), wanted.numpy()).max(axis=1) < params.max_ios)
    xyxy, scores = xyxy[is_new], scores[is_new]
    kept = nms(xyxy, scores, params.max_iou)[:_MAX_BOXES]
    xyxy, scores = xyxy[kept], scores[kept]
    is_inside = boxes.ios(xyxy.numpy(), xyxy.numpy()) > params.max_ios
    rows = boxes.nms(scores.numpy(), is_inside, _MAX_BOXES)
    return xyxy[rows], scores[rows]
