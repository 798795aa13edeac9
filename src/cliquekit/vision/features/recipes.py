"""The built-in recipes, and the options that swap one of their parts."""

from dataclasses import replace
from importlib import resources

import numpy as np

from cliquekit._io.arguments import check_choice
from cliquekit._io.errors import InputError
from cliquekit.solvers.plans import METHODS
from cliquekit.vision.features import networks
from cliquekit.vision.features.parts import (
    Centred,
    Embedder,
    NearestRegion,
    PatchContrast,
    PatchMean,
    Proposer,
)
from cliquekit.vision.features.scene import Recipe

_DETECTOR_TRUST = 0.115


def build_recipe(
    name: str,
    *,
    proposer: str | None = None,
    ranking: str | None = None,
    embedder: str | None = None,
    solver: str | None = None,
) -> Recipe:
    check_choice("recipe", name, ("default", "paper", "detector-free"))
    check_choice("ranking", ranking, ("objectness", "entropy"))
    check_choice("solver", solver, METHODS)
    if name == "detector-free" and (proposer or ranking):
        raise InputError("the detector-free recipe has no detector to replace or to rank")
    detector = Proposer(networks.detector(proposer or networks.DETR))
    if name == "paper":
        # Tiny crops all look alike, so with node weights of 0 they would make the best clique.
        detector = replace(detector, ranking=ranking or "entropy", min_side=0.1)
        recipe = Recipe(name, (detector,), (), solver="lsmwc")
        embedder = embedder or networks.RESNET
    elif name == "default":
        recipe = _default(replace(detector, ranking=ranking or "objectness", trust=_DETECTOR_TRUST))
    else:
        recipe = _detector_free()
    if embedder:
        # Every box costs a pass through the backbone.
        fewer = tuple(replace(each, n_boxes=min(each.n_boxes, 20)) for each in recipe.proposers)
        crops = NearestRegion(networks.crop_embedder(embedder, fewer))
        recipe = replace(recipe, proposers=fewer, embedders=((crops, 1.0),))
    return replace(recipe, solver=solver or recipe.solver)


def uncentred_embedders() -> dict[str, Embedder]:
    """The embedders whose means scripts/estimate_means.py stores."""
    return {"dino": PatchMean(networks.dino()), "owl": NearestRegion(networks.owl())}


def _default(detector: Proposer) -> Recipe:
    dino, owl = networks.dino(), networks.owl()
    open_world = Proposer(owl, n_boxes=120, nms_iou=0.6, trust=0.21)
    segments = Proposer(networks.segmenter(dino), nms_iou=0.7)
    embedders = ((_centred("dino"), 0.3), (_centred("owl"), 0.45), (PatchContrast(dino), 0.25))
    return Recipe("default", (detector, open_world, segments), embedders, patch_stage=dino)


def _detector_free() -> Recipe:
    dino = networks.dino()
    segments = Proposer(networks.segmenter(dino), n_boxes=60, nms_iou=0.8, trust=0.4)
    embedders = ((_centred("dino"), 0.6), (PatchContrast(dino), 0.4))
    return Recipe("detector-free", (segments,), embedders, patch_stage=dino)


def _centred(name: str) -> Embedder:
    with (resources.files(__package__) / "means.npz").open("rb") as file, np.load(file) as means:
        return Centred(uncentred_embedders()[name], means[name])
