"""Rating candidates against the user's words, with OWL-ViT."""

from collections.abc import Callable

import numpy as np

from cliquekit._io.errors import needing_extra
from cliquekit.vision.boxes import Floats
from cliquekit.vision.features import networks
from cliquekit.vision.features.cache import Cache
from cliquekit.vision.features.parts import lend
from cliquekit.vision.features.scene import Scene

# Against a mean cosine. Only logits this close to an image's best one earn anything.
_WEIGHT_PER_LOGIT = 0.15
_LOGIT_RANGE = 5.0


def hint_rater(words: str, cache: Cache, device: str) -> Callable[[Scene], Floats]:
    stage = networks.owl()
    phrase = cache.get(stage.key, "phrase", words)
    if phrase is None:
        with needing_extra("vision"):
            from cliquekit.vision.models.owl import Owl
        phrase = {"embedding": Owl(networks.OWL, device).embed_phrases([words])[0].cpu().numpy()}
        cache.put(stage.key, "phrase", words, arrays=phrase)
    embedding = phrase["embedding"]

    def rate(scene: Scene) -> Floats:
        regions = scene.outputs[stage]
        logits = (regions["embedding"] @ embedding + regions["shift"]) * regions["scale"]
        ratings = _WEIGHT_PER_LOGIT * np.maximum(logits - logits.max() + _LOGIT_RANGE, 0)
        return lend(ratings, regions["xyxy"], scene.xyxy)

    return rate
