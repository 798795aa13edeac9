"""The built-in recipes."""

from importlib import resources

import numpy as np

from cliquekit._io.errors import InputError, needing_extra
from cliquekit.vision.parts import Centred, Embedder, Proposer, Recipe


def load_recipe(name: str, device: str) -> Recipe:
    if name != "default":
        raise InputError(f"recipe must be 'default', not {name!r}")
    proposer, embedders = default_networks(device)
    # Written by scripts/estimate_means.py.
    with (resources.files(__package__) / "means.npz").open("rb") as file, np.load(file) as means:
        centred = [Centred(embedder, means[key]) for key, embedder in embedders.items()]
    return Recipe(name, proposer, centred, objectness_weight=0.1)


def default_networks(device: str) -> tuple[Proposer, dict[str, Embedder]]:
    with needing_extra("vision"):
        from cliquekit.vision.models.detr import Detr
        from cliquekit.vision.models.dino import Dino

    detr = Detr("facebook/detr-resnet-50", device)
    return detr, {"dino": Dino("facebook/dinov2-small", device), "detr": detr}
