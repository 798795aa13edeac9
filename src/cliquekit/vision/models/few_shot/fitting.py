"""Fitting the head: once to all images, and once without each fold."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import torch

from cliquekit._io.archive import Arrays
from cliquekit.vision.arrays import Floats
from cliquekit.vision.detections import Detections
from cliquekit.vision.models import hardware, tensors
from cliquekit.vision.models.few_shot import head, sampling, statistics
from cliquekit.vision.models.few_shot.head import Head, IntegralMaps, Weights
from cliquekit.vision.models.few_shot.params import HeadParams
from cliquekit.vision.models.few_shot.predictors import (
    BoxPredictor,
    ClassPredictor,
    EdgePredictor,
    ProposalFilter,
)
from cliquekit.vision.models.few_shot.regression import NO_FOLD
from cliquekit.vision.models.few_shot.sampling import LabelledView, Sampler, Samples


class Problem(NamedTuple):
    """What a head is fitted to."""

    # The views, in batches that each fit in memory. The first has all classes and whole images.
    batches: Sequence[Sequence[LabelledView]]
    unlabelled: Sequence[LabelledView]  # whole images, with no boxes yet
    n_classes: int
    growth: float  # the factor by which it gets more boxes than five images do
    long_side: int
    params: HeadParams


class HeldOut(NamedTuple):
    """What a head that never saw this image finds in it, best first."""

    view: LabelledView
    xyxy: Floats
    objectness: Floats
    class_scores: Floats


def fit_head(problem: Problem, seed: int) -> tuple[Arrays, list[HeldOut]]:
    """Fit the head to all views, and try each whole image on a fit without its fold."""
    fit = _Fit(problem, seed)
    tried = [(view, integrals) for view, integrals in fit.wholes if len(fit.folds) > 1]
    folds = [NO_FOLD, *{view.fold for view, _ in tried}]
    weights = dict(zip(folds, hardware.map_in_threads(fit.weights, folds), strict=True))
    heads = {fold: Head(weights[fold]) for fold in folds if fold != NO_FOLD}

    def predict(view: LabelledView, integrals: IntegralMaps) -> HeldOut:
        found = heads[view.fold](integrals, view.extent.tolist())
        return HeldOut(view, *map(tensors.as_array, found[:3]))

    held_out = hardware.map_in_threads(lambda pair: predict(*pair), tried)
    scenes = torch.stack([head.describe_scene(integrals) for _, integrals in fit.wholes])
    return _to_arrays(weights[NO_FOLD] | {"scenes": scenes}), held_out


def fit_folds(problem: Problem, seed: int) -> dict[int, Arrays]:
    """Fit a head without each fold."""
    fit = _Fit(problem, seed)
    return {fold: _to_arrays(fit.weights(fold)) for fold in fit.folds}


def _to_arrays(weights: Weights) -> Arrays:
    return {name: tensors.as_array(values) for name, values in weights.items()}


class _Fit:
    """The first batch gives the components, the filter and the centres. Later ones add boxes."""

    def __init__(self, problem: Problem, seed: int) -> None:
        self._problem, self._random = problem, np.random.default_rng(seed)
        (first, *others), params = problem.batches, problem.params
        views = [view for batch in problem.batches for view in batch]
        self.folds = sorted({view.fold for view in views})
        anchors, log_shares = statistics.anchors_of(views, problem.long_side, params)
        self._shared = statistics.components_of(first, params, self._random)
        self._shared |= {"anchors": anchors, "anchor_bias": params.anchor_prior * log_shares}
        self._shared["nms_iou"] = statistics.nms_iou_of(first)
        self._n_boxes = params.n_boxes * problem.growth / len(problem.batches)
        self._centre_growth = min(problem.growth**0.5, params.max_centre_growth)

        self._fit_first(first)
        for batch in others:
            sampler = self._make_sampler(batch, self._read_integrals(batch), self._n_boxes)
            samples = self._draw_boxes(sampler)
            self._classes.add(samples)
            self._boxes.add(self._drop_doubtful(samples))
            self._edges.add(sampler.draw_edges())
        if problem.unlabelled:
            self._boxes.add(self._sample_unlabelled())

    def weights(self, left_out: int) -> dict[str, torch.Tensor]:
        weights = self._filter.weights(self._shared, left_out)
        for predictor in (self._boxes, self._edges, self._classes):
            weights |= predictor.weights(left_out)
        return weights

    def _fit_first(self, views: Sequence[LabelledView]) -> None:
        params, random, integrals = self._problem.params, self._random, self._read_integrals(views)
        self.wholes = [pair for pair in zip(views, integrals, strict=True) if pair[0].is_whole]
        sampler = self._make_sampler(views, integrals, self._n_boxes)
        n_centres = int(params.n_edge_centres * self._centre_growth)
        self._edges = EdgePredictor(sampler.draw_edges(), n_centres, params, random)

        samples = sampler.draw_boxes(self._shared["anchors"])
        self._filter = self._first_filter = ProposalFilter(samples, [NO_FOLD], params)
        mined = sampler.mine_proposals(self._filter.weights(self._shared))
        samples = sampling.concatenated([samples, mined])
        n_centres = int(params.n_class_centres * self._centre_growth)
        self._classes = ClassPredictor(samples, self._problem.n_classes, n_centres, params, random)
        samples = self._drop_doubtful(samples)
        self._filter = ProposalFilter(samples, [NO_FOLD, *self.folds], params)
        n_centres = int(params.n_centres * self._centre_growth)
        self._boxes = BoxPredictor(samples, n_centres, params, random)

    def _sample_unlabelled(self) -> Samples:
        """Label the unlabelled images with the head so far, and draw boxes from them too."""
        views, params = self._problem.unlabelled, self._problem.params
        integrals, teacher = self._read_integrals(views), Head(self.weights(NO_FOLD))

        def label(view: LabelledView, own: IntegralMaps) -> LabelledView:
            xyxy, scores, class_scores = map(
                tensors.as_array, teacher(own, view.extent.tolist())[:3]
            )
            is_sure = scores > params.sure_objectness
            objects = Detections(xyxy, classes=class_scores.argmax(axis=1))[is_sure]
            doubtful = xyxy[~is_sure & (scores > params.doubtful_objectness)]
            return view._replace(objects=objects, ignored=doubtful, is_complete=True, fold=NO_FOLD)

        views = hardware.map_in_threads(label, views, integrals)
        n_boxes = params.n_boxes * params.unlabelled_share * len(views)
        return self._draw_boxes(self._make_sampler(views, integrals, n_boxes))

    def _draw_boxes(self, sampler: Sampler) -> Samples:
        mined = sampler.mine_proposals(self._filter.weights(self._shared))
        return sampling.concatenated([sampler.draw_boxes(self._shared["anchors"]), mined])

    def _drop_doubtful(self, samples: Samples) -> Samples:
        """Drop the boxes that may show an object with no label, since they are no negatives.

        Its class may be newer than the image's labels, or a person may have rejected it only for
        its name.
        """
        params = self._problem.params
        is_like_an_object = self._first_filter.score(samples) > params.max_unknown_score
        is_doubtful = ~samples.is_known & is_like_an_object
        is_open = samples.possible_classes.any(dim=1) & (is_like_an_object | samples.is_rejected)
        if is_open.any():
            is_likely = self._classes.score(samples.rows(is_open)) > params.max_open_class_score
            is_doubtful[is_open] = (is_likely & samples.possible_classes[is_open]).any(dim=1)
        return samples.rows(~is_doubtful) if is_doubtful.any() else samples

    def _read_integrals(self, views: Sequence[LabelledView]) -> list[IntegralMaps]:
        return hardware.map_in_threads(partial(sampling.read_integrals, self._shared), views)

    def _make_sampler(
        self, views: Sequence[LabelledView], integrals: list[IntegralMaps], n_boxes: float
    ) -> Sampler:
        problem = self._problem
        return Sampler(
            views, integrals, problem.n_classes, int(n_boxes), problem.params, self._random
        )
