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
from cliquekit.vision.discovery.params import DEFAULT, DETECTOR_FREE, PAPER, TILED, DiscoveryParams
from cliquekit.vision.discovery.proposals import Proposer, propose
from cliquekit.vision.features import networks, tiles
from cliquekit.vision.features.stages import PICTURE, Stage

_MAX_CROPS_PER_PROPOSER = 20  # each costs a pass through the backbone
_OWL_COST, _DETECTOR_COST = 0.6, 0.2  # as shares of the default networks' time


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
    shortcuts: tuple["Recipe", ...] = ()  # with some of its stages
    cost: float = 1  # of a shortcut: its share of the networks' time
    tiled: "Recipe | None" = None  # for tiny objects

    @property
    def stages(self) -> list[Stage]:
        """In running order: a stage may read the outputs of those before it."""
        proposing = (proposer.stage for proposer in self.proposers)
        embedding = (embedder.stage for embedder, _ in self.embedders)
        stages = [PICTURE, self.patch_stage, *proposing, *embedding, self.text_stage]
        return list(dict.fromkeys(stage for stage in stages if stage))


def default_recipe(
    detector: str = networks.DETR, ranking: str = "objectness", params: DiscoveryParams = DEFAULT
) -> Recipe:
    whole = _with_owl(networks.owl(), detector, ranking, params)
    detecting, owl, segments = whole.proposers
    (patch_mean, _), _, (patch_contrast, _) = whole.embedders
    lean = params.shortcuts
    without_owl = replace(
        whole,
        proposers=(replace(detecting, params=lean.detector), segments),
        embedders=((patch_mean, lean.dino_share), (patch_contrast, 1 - lean.dino_share)),
        cost=1 - _OWL_COST,
    )
    without_detector = replace(whole, proposers=(owl, segments), cost=1 - _DETECTOR_COST)
    tiled = _with_owl(tiles.tiled(owl.stage), detector, ranking, TILED)
    return replace(whole, shortcuts=(without_owl, without_detector), tiled=tiled)


def _with_owl(owl: Stage, detector: str, ranking: str, params: DiscoveryParams) -> Recipe:
    dino, shares = networks.dino(), params.embedding
    proposers = (
        Proposer(networks.detector(detector), params.detector, ranking),
        Proposer(owl, params.owl),
        Proposer(networks.segmenter(dino), params.segments),
    )
    embedders = (
        (_centred("dino"), shares.dino_share),
        (_centred("owl", NearestRegion(owl)), shares.owl_share),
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
    embedders = ((NearestRegion(crops), 1.0),)
    return replace(recipe, proposers=proposers, embedders=embedders, shortcuts=(), tiled=None)


def uncentred_embedders() -> dict[str, Embedder]:
    """The embedders whose means scripts/estimate_means.py stores."""
    return {"dino": PatchMean(networks.dino()), "owl": NearestRegion(networks.owl())}


def _centred(name: str, embedder: Embedder | None = None) -> Embedder:
    with (
        (resources.files("cliquekit.vision.discovery") / "means.npz").open("rb") as file,
        np.load(file) as means,
    ):
        return Centred(embedder or uncentred_embedders()[name], means[name])
