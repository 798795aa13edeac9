"""Recipes: which proposers, embedders, solver and parameters a run uses."""

from dataclasses import dataclass, replace
from functools import partial
from importlib import resources

import numpy as np

from cliquekit._io.arguments import check_choice
from cliquekit._io.errors import InputError
from cliquekit.solvers import METHODS
from cliquekit.vision.discovery.embedders import (
    Centred,
    Embedder,
    NearestRegion,
    PatchContrast,
    PatchMean,
)
from cliquekit.vision.discovery.params import DEFAULT, DETECTOR_FREE, PAPER, DiscoveryParams
from cliquekit.vision.discovery.proposals import Proposer, propose
from cliquekit.vision.features import networks
from cliquekit.vision.features.stages import Stage

_MAX_CROPS_PER_PROPOSER = 20  # each costs a pass through the backbone


@dataclass(frozen=True)
class Recipe:
    name: str
    proposers: tuple[Proposer, ...]
    embedders: tuple[tuple[Embedder, float], ...]  # each with its share of the cosine
    params: DiscoveryParams = DEFAULT  # the proposers and embedders have theirs from when made
    solver: str = "auto"
    # Gives "patches". Without it, nothing but cosines and objectness picks a box.
    patch_stage: Stage | None = None
    text_stage: Stage | None = None  # gives regions that words can be matched against

    @property
    def stages(self) -> list[Stage]:
        """In running order: a stage may read the outputs of those before it."""
        proposing = (proposer.stage for proposer in self.proposers)
        embedding = (embedder.stage for embedder, _ in self.embedders)
        stages = [self.patch_stage, *proposing, *embedding, self.text_stage]
        return list(dict.fromkeys(stage for stage in stages if stage))


def default_recipe(
    detector: str = networks.DETR, ranking: str = "objectness", params: DiscoveryParams = DEFAULT
) -> Recipe:
    dino, shares = networks.dino(), params.embedding
    proposers = (
        Proposer(networks.detector(detector), params.detector, ranking),
        Proposer(networks.owl(), params.owl),
        Proposer(networks.segmenter(dino), params.segments),
    )
    embedders = (
        (_centred("dino"), shares.dino_share),
        (_centred("owl"), shares.owl_share),
        (PatchContrast(dino, shares), shares.contrast_share),
    )
    return Recipe("default", proposers, embedders, params, patch_stage=dino)


def _detector_free_recipe() -> Recipe:
    dino, shares = networks.dino(), DETECTOR_FREE.embedding
    proposers = (Proposer(networks.segmenter(dino), DETECTOR_FREE.segments),)
    embedders = (
        (_centred("dino"), shares.dino_share),
        (PatchContrast(dino, shares), shares.contrast_share),
    )
    return Recipe("detector-free", proposers, embedders, DETECTOR_FREE, patch_stage=dino)


def _paper_recipe(detector: str, ranking: str) -> Recipe:
    proposers = (Proposer(networks.detector(detector), PAPER.detector, ranking),)
    return _embedding_crops(Recipe("paper", proposers, (), PAPER, "lsmwc"), networks.RESNET)


def build_recipe(
    name: str,
    *,
    proposer: str | None = None,
    ranking: str | None = None,
    embedder: str | None = None,
    solver: str | None = None,
) -> Recipe:
    """A recipe by its name, with the parts that the user has swapped."""
    check_choice("recipe", name, ("default", "paper", "detector-free"))
    check_choice("ranking", ranking, ("objectness", "entropy"))
    check_choice("solver", solver, METHODS)
    if name == "default":
        recipe = default_recipe(proposer or networks.DETR, ranking or "objectness")
    elif name == "paper":
        recipe = _paper_recipe(proposer or networks.DETR, ranking or "entropy")
    elif proposer or ranking:
        raise InputError("the detector-free recipe has no detector to replace or to rank")
    else:
        recipe = _detector_free_recipe()
    if embedder:
        recipe = _embedding_crops(recipe, embedder)
    return replace(recipe, solver=solver or recipe.solver)


def _embedding_crops(recipe: Recipe, backbone: str) -> Recipe:
    """Replace the embedders with a backbone that sees each proposal's crop."""

    def with_fewer_boxes(proposer: Proposer) -> Proposer:
        n_boxes = min(proposer.params.n_boxes, _MAX_CROPS_PER_PROPOSER)
        return replace(proposer, params=replace(proposer.params, n_boxes=n_boxes))

    proposers = tuple(map(with_fewer_boxes, recipe.proposers))
    keys = [proposer.key for proposer in proposers]
    crops = networks.crop_embedder(backbone, partial(propose, proposers), keys)
    return replace(recipe, proposers=proposers, embedders=((NearestRegion(crops), 1.0),))


def uncentred_embedders() -> dict[str, Embedder]:
    """The embedders whose means scripts/estimate_means.py stores."""
    return {"dino": PatchMean(networks.dino()), "owl": NearestRegion(networks.owl())}


def _centred(name: str) -> Embedder:
    with (resources.files(__package__) / "means.npz").open("rb") as file, np.load(file) as means:
        return Centred(uncentred_embedders()[name], means[name])
