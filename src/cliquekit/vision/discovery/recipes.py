"""Build recipes, which say what proposers, embedders, solver and parameters a run uses."""

from dataclasses import dataclass, replace
from functools import partial
from importlib import resources

import numpy as np

from cliquekit._io.arguments import check_choice
from cliquekit._io.errors import InputError
from cliquekit.solvers import METHODS
from cliquekit.vision.discovery.params import DEFAULT, DETECTOR_FREE, PAPER, TILED, DiscoveryParams
from cliquekit.vision.discovery.proposing.embedders import (
    Centred,
    Embedder,
    NearestRegion,
    PatchContrast,
    PatchMean,
)
from cliquekit.vision.discovery.proposing.proposals import Proposer, propose_boxes
from cliquekit.vision.features import networks, tiles
from cliquekit.vision.features.stages import PICTURE, Stage

_MAX_CROPS_PER_PROPOSER = 20  # each costs a pass through the backbone
_OWL_COST, _DETECTOR_COST = 0.6, 0.2  # as shares of the default networks' time


@dataclass(frozen=True)
class Recipe:
    """The proposers, embedders, solver and parameters of a run."""

    name: str
    proposers: tuple[Proposer, ...]
    embedders: tuple[tuple[Embedder, float], ...]  # each with its share of the cosine
    # Proposers and embedders keep the parameters that they were made with.
    params: DiscoveryParams = DEFAULT
    solver: str = "auto"
    # The stage that gives "patches". Without one, boxes are picked only by cosines and objectness.
    patch_stage: Stage | None = None
    text_stage: Stage | None = None  # gives regions that words can be matched against
    shortcuts: tuple["Recipe", ...] = ()  # cheaper recipes that use only some of its stages
    cost: float = 1  # of a shortcut: its share of the networks' time
    tiled: "Recipe | None" = None  # the variant that also looks at tiles, for tiny objects

    @property
    def stages(self) -> list[Stage]:
        """The stages to run, in order: a stage may read the outputs of those before it."""
        proposer_stages = (proposer.stage for proposer in self.proposers)
        embedder_stages = (embedder.stage for embedder, _ in self.embedders)
        stages = [PICTURE, self.patch_stage, *proposer_stages, *embedder_stages, self.text_stage]
        return list(dict.fromkeys(stage for stage in stages if stage))


def build_default_recipe(
    detector: str = networks.DETR, ranking: str = "objectness", params: DiscoveryParams = DEFAULT
) -> Recipe:
    """Build the default recipe, with its two shortcuts and its tiled variant."""
    recipe = _build_owl_recipe(networks.make_owl_stage(), detector, ranking, params)
    detector_proposer, owl, segments = recipe.proposers
    (patch_mean, _), _, (patch_contrast, _) = recipe.embedders
    shortcut_params = params.shortcuts
    without_owl = replace(
        recipe,
        proposers=(replace(detector_proposer, params=shortcut_params.detector), segments),
        embedders=(
            (patch_mean, shortcut_params.dino_share),
            (patch_contrast, 1 - shortcut_params.dino_share),
        ),
        cost=1 - _OWL_COST,
    )
    without_detector = replace(recipe, proposers=(owl, segments), cost=1 - _DETECTOR_COST)
    tiled_recipe = _build_owl_recipe(tiles.make_tiled_stage(owl.stage), detector, ranking, TILED)
    return replace(recipe, shortcuts=(without_owl, without_detector), tiled=tiled_recipe)


def _build_owl_recipe(owl: Stage, detector: str, ranking: str, params: DiscoveryParams) -> Recipe:
    """Build a recipe of a detector, DINOv2 and this OWL-ViT stage, which may be plain or tiled."""
    dino, shares = networks.make_dino_stage(), params.embedding
    proposers = (
        Proposer(networks.make_detector_stage(detector), params.detector, ranking),
        Proposer(owl, params.owl),
        Proposer(networks.make_segment_stage(dino), params.segments),
    )
    embedders = (
        (_centre_embedder("dino"), shares.dino_share),
        (_centre_embedder("owl", NearestRegion(owl)), shares.owl_share),
        (PatchContrast(dino, shares), shares.contrast_share),
    )
    return Recipe("default", proposers, embedders, params, patch_stage=dino)


def _build_detector_free_recipe() -> Recipe:
    """Build the recipe that takes both proposals and features from DINOv2's patches alone."""
    dino, shares = networks.make_dino_stage(), DETECTOR_FREE.embedding
    proposers = (Proposer(networks.make_segment_stage(dino), DETECTOR_FREE.segments),)
    embedders = (
        (_centre_embedder("dino"), shares.dino_share),
        (PatchContrast(dino, shares), shares.contrast_share),
    )
    return Recipe("detector-free", proposers, embedders, DETECTOR_FREE, patch_stage=dino)


def _build_paper_recipe(detector: str, ranking: str) -> Recipe:
    """Build the recipe of Rao et al.: a detector's proposals, ResNet crop features and LSMWC."""
    proposers = (Proposer(networks.make_detector_stage(detector), PAPER.detector, ranking),)
    return _use_crop_embedder(Recipe("paper", proposers, (), PAPER, "lsmwc"), networks.RESNET)


def build_recipe(
    name: str,
    *,
    proposer: str | None = None,
    ranking: str | None = None,
    embedder: str | None = None,
    solver: str | None = None,
) -> Recipe:
    """Build the recipe of this name, with any parts that the user has replaced."""
    check_choice("recipe", name, ("default", "paper", "detector-free"))
    check_choice("ranking", ranking, ("objectness", "entropy"))
    check_choice("solver", solver, METHODS)
    if name == "default":
        recipe = build_default_recipe(proposer or networks.DETR, ranking or "objectness")
    elif name == "paper":
        recipe = _build_paper_recipe(proposer or networks.DETR, ranking or "entropy")
    elif proposer or ranking:
        raise InputError("the detector-free recipe has no detector to replace or to rank")
    else:
        recipe = _build_detector_free_recipe()
    if embedder:
        recipe = _use_crop_embedder(recipe, embedder)
    return replace(recipe, solver=solver or recipe.solver)


def _use_crop_embedder(recipe: Recipe, backbone: str) -> Recipe:
    """Return the recipe with its embedders replaced by a backbone that sees each proposal's crop.

    Crops are slow, so it gets fewer proposals. It has no shortcuts and no tiled variant.
    """

    def limit_boxes(proposer: Proposer) -> Proposer:
        n_boxes = min(proposer.params.n_boxes, _MAX_CROPS_PER_PROPOSER)
        return replace(proposer, params=replace(proposer.params, n_boxes=n_boxes))

    proposers = tuple(map(limit_boxes, recipe.proposers))
    keys = [proposer.key for proposer in proposers]
    crops = networks.make_crop_stage(backbone, partial(propose_boxes, proposers), keys)
    embedders = ((NearestRegion(crops), 1.0),)
    return replace(recipe, proposers=proposers, embedders=embedders, shortcuts=(), tiled=None)


def make_uncentred_embedders() -> dict[str, Embedder]:
    """Return, by name, the embedders whose mean features scripts/estimate_means.py stores."""
    return {
        "dino": PatchMean(networks.make_dino_stage()),
        "owl": NearestRegion(networks.make_owl_stage()),
    }


def _centre_embedder(name: str, embedder: Embedder | None = None) -> Embedder:
    """Wrap an embedder so that it subtracts the mean stored under `name` in means.npz.

    The default is the standard embedder of that name.
    """
    with (
        (resources.files("cliquekit.vision.discovery") / "means.npz").open("rb") as file,
        np.load(file) as means,
    ):
        return Centred(embedder or make_uncentred_embedders()[name], means[name])
