"""Fit the head: once to all images, and once without each fold for cross-validation."""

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
    """The labelled views that a head is fitted to, with the settings of the fit."""

    # The views, in batches that each fit in memory. The first has every class, and all the whole
    # images.
    batches: Sequence[Sequence[LabelledView]]
    unlabelled: Sequence[LabelledView]  # whole images, with no boxes yet
    n_classes: int
    growth: float  # how many times as many training boxes it gets as five images do
    long_side: int
    params: HeadParams
    fixed_weights: Arrays  # those that are measured from the labels, and not fitted


class HeldOutBoxes(NamedTuple):
    """The boxes that a head finds in an image which it was not fitted to, best first."""

    view: LabelledView
    xyxy: Floats
    objectness: Floats
    class_scores: Floats


def fit_head(problem: Problem, seed: int) -> tuple[Arrays, list[HeldOutBoxes]]:
    """Fit the head, and return its weights and the cross-validated boxes of each whole image.

    Those boxes come from a head that was fitted without the image's fold.
    """
    fitter = _HeadFitter(problem, seed)
    test_views = [
        (view, integrals) for view, integrals in fitter.whole_views if len(fitter.folds) > 1
    ]
    folds = [NO_FOLD, *{view.fold for view, _ in test_views}]
    weights = dict(zip(folds, hardware.map_in_threads(fitter.solve_weights, folds), strict=True))
    heads = {fold: Head(weights[fold]) for fold in folds if fold != NO_FOLD}

    def predict(view: LabelledView, integrals: IntegralMaps) -> HeldOutBoxes:
        predictions = heads[view.fold](integrals, view.extent.tolist())
        return HeldOutBoxes(view, *map(tensors.to_array, predictions[:3]))

    held_out = hardware.map_in_threads(lambda pair: predict(*pair), test_views)
    scenes = torch.stack([head.compute_scene(integrals) for _, integrals in fitter.whole_views])
    return _to_arrays(weights[NO_FOLD] | {"scenes": scenes}), held_out


def fit_folds(problem: Problem, seed: int) -> dict[int, Arrays]:
    """Return for each fold the weights of a head that is fitted without it."""
    fitter = _HeadFitter(problem, seed)
    return {fold: _to_arrays(fitter.solve_weights(fold)) for fold in fitter.folds}


def _to_arrays(weights: Weights) -> Arrays:
    return {name: tensors.to_array(values) for name, values in weights.items()}


class _HeadFitter:
    """Samples boxes from the views, and solves for the head's weights with or without a fold.

    The first batch of views decides the principal components, the proposal filter and the kernels'
    centres. Later batches only add boxes.
    """

    def __init__(self, problem: Problem, seed: int) -> None:
        self._problem, self._random = problem, np.random.default_rng(seed)
        (first_batch, *other_batches), params = problem.batches, problem.params
        views = [view for batch in problem.batches for view in batch]
        self.folds = sorted({view.fold for view in views})
        anchors, log_shares = statistics.choose_anchors(views, problem.long_side, params)
        self._shared_weights = statistics.fit_view_components(first_batch, params, self._random)
        self._shared_weights |= {
            "anchors": anchors,
            "anchor_bias": params.anchor_prior * log_shares,
        }
        self._shared_weights["nms_iou"] = statistics.choose_nms_iou(first_batch)
        self._shared_weights |= tensors.to_tensors(problem.fixed_weights)
        self._n_boxes = params.n_boxes * problem.growth / len(problem.batches)
        self._centre_growth = min(problem.growth**0.5, params.max_centre_growth)

        self._fit_first_batch(first_batch)
        for batch in other_batches:
            sampler = self._make_sampler(batch, self._read_integrals(batch), self._n_boxes)
            samples = self._draw_boxes(sampler)
            self._class_predictor.add(samples)
            self._box_predictor.add(self._drop_doubtful(samples))
            self._edge_predictor.add(sampler.draw_edges())
        if problem.unlabelled:
            self._box_predictor.add(self._sample_unlabelled())

    def solve_weights(self, left_out: int) -> dict[str, torch.Tensor]:
        """Return all the head's weights, fitted without one fold. `NO_FOLD` uses every fold."""
        weights = self._filter.solve_weights(self._shared_weights, left_out)
        for predictor in (self._box_predictor, self._edge_predictor, self._class_predictor):
            weights |= predictor.solve_weights(left_out)
        return weights

    def _fit_first_batch(self, views: Sequence[LabelledView]) -> None:
        """Set up the proposal filter and the three predictors from the first batch of views."""
        params, random, integrals = self._problem.params, self._random, self._read_integrals(views)
        self.whole_views = [pair for pair in zip(views, integrals, strict=True) if pair[0].is_whole]
        sampler = self._make_sampler(views, integrals, self._n_boxes)
        n_centres = int(params.n_edge_centres * self._centre_growth)
        self._edge_predictor = EdgePredictor(sampler.draw_edges(), n_centres, params, random)

        samples = sampler.draw_boxes(self._shared_weights["anchors"])
        self._filter = self._first_filter = ProposalFilter(samples, [NO_FOLD], params)
        proposals = sampler.mine_proposals(self._filter.solve_weights(self._shared_weights))
        samples = sampling.concatenate_samples([samples, proposals])
        n_centres = int(params.n_class_centres * self._centre_growth)
        self._class_predictor = ClassPredictor(
            samples, self._problem.n_classes, n_centres, params, random
        )
        samples = self._drop_doubtful(samples)
        self._filter = ProposalFilter(samples, [NO_FOLD, *self.folds], params)
        n_centres = int(params.n_centres * self._centre_growth)
        self._box_predictor = BoxPredictor(samples, n_centres, params, random)

    def _sample_unlabelled(self) -> Samples:
        """Label the unlabelled images with the head so far, and draw training boxes from them."""
        views, params = self._problem.unlabelled, self._problem.params
        integrals, teacher = self._read_integrals(views), Head(self.solve_weights(NO_FOLD))

        def label(view: LabelledView, maps: IntegralMaps) -> LabelledView:
            """Return the view with the head's sure boxes as objects, and unsure ones ignored."""
            xyxy, scores, class_scores = map(
                tensors.to_array, teacher(maps, view.extent.tolist())[:3]
            )
            is_sure = scores > params.sure_objectness
            objects = Detections(xyxy, classes=class_scores.argmax(axis=1))[is_sure]
            doubtful_xyxy = xyxy[~is_sure & (scores > params.doubtful_objectness)]
            return view._replace(
                objects=objects, ignored=doubtful_xyxy, is_complete=True, fold=NO_FOLD
            )

        views = hardware.map_in_threads(label, views, integrals)
        n_boxes = params.n_boxes * params.unlabelled_share * len(views)
        return self._draw_boxes(self._make_sampler(views, integrals, n_boxes))

    def _draw_boxes(self, sampler: Sampler) -> Samples:
        """Draw training boxes around the objects, at random, and from the filter's proposals."""
        proposals = sampler.mine_proposals(self._filter.solve_weights(self._shared_weights))
        return sampling.concatenate_samples(
            [sampler.draw_boxes(self._shared_weights["anchors"]), proposals]
        )

    def _drop_doubtful(self, samples: Samples) -> Samples:
        """Drop the boxes that may show an unlabelled object, which must not count as negatives.

        The object's class may be newer than the image's labels, or a person may have rejected the
        box only for its class name.
        """
        params = self._problem.params
        is_like_an_object = self._first_filter.score(samples) > params.max_unknown_score
        is_doubtful = ~samples.is_known & is_like_an_object
        is_open = samples.possible_classes.any(dim=1) & (is_like_an_object | samples.is_rejected)
        if is_open.any():
            is_likely = (
                self._class_predictor.score(samples.select(is_open)) > params.max_open_class_score
            )
            is_doubtful[is_open] = (is_likely & samples.possible_classes[is_open]).any(dim=1)
        return samples.select(~is_doubtful) if is_doubtful.any() else samples

    def _read_integrals(self, views: Sequence[LabelledView]) -> list[IntegralMaps]:
        """Read the views' cached feature maps, and return their integral maps."""
        return hardware.map_in_threads(
            partial(sampling.read_integrals, self._shared_weights), views
        )

    def _make_sampler(
        self, views: Sequence[LabelledView], integrals: list[IntegralMaps], n_boxes: float
    ) -> Sampler:
        problem = self._problem
        return Sampler(
            views, integrals, problem.n_classes, int(n_boxes), problem.params, self._random
        )
