"""Propose and embed boxes with OWL-ViT (Minderer et al.), which is tied to no list of classes."""

from collections.abc import Sequence

import numpy as np
import torch
from PIL import Image
from transformers import AutoTokenizer, OwlViTForObjectDetection

from cliquekit._io.archive import Arrays
from cliquekit.vision import boxes
from cliquekit.vision.models import hardware, hub, tensors

_CLIP = tensors.Normalisation(
    (0.48145466, 0.4578275, 0.40821073), (0.26862954, 0.26130258, 0.27577711)
)
# Phrases that cover most things. Only their best score counts, never which phrase gave it.
_KINDS_OF_THING = (
    *("an object", "an animal", "a person", "a plant", "a vehicle", "a tool"),
    *("a device", "a toy", "a food", "a furniture", "a container", "a machine"),
)
# The logit of plain background. Those of objects reach about 0.
_LOWEST_LOGIT = -9
_NMS_IOU = 0.6
_N_BOXES = 120


class Owl:
    def __init__(self, name: str, device: str) -> None:
        self.model = hub.prepare_for_inference(
            hub.load_network(OwlViTForObjectDetection, name), device
        )
        hardware.lower_precision(self.model.owlvit.vision_model)
        # Without its files, a tokenizer loads in silence and knows no word.
        n_words = self.model.config.text_config.vocab_size
        self._tokenizer = hub.load_pretrained(AutoTokenizer, name, lambda t: len(t) >= n_words)
        self._kinds = self.embed_phrases(_KINDS_OF_THING)

    def __call__(self, images: Sequence[Image.Image], _: object) -> list[Arrays]:
        """Return each image's best proposals, with their objectness and embeddings."""
        outputs = tensors.run_batched(self.forward, [*map(self.prepare, images)], self.model.device)
        return [_keep_best_boxes(output) for output in outputs]

    def embed_phrases(self, phrases: Sequence[str]) -> torch.Tensor:
        """Return a unit vector for each phrase, to compare with the boxes' embeddings."""
        length = self.model.config.text_config.max_position_embeddings
        tokens = self._tokenizer(
            list(phrases),
            padding="max_length",
            truncation=True,
            max_length=length,
            return_tensors="pt",
        ).to(self.model.device)
        pooled = self.model.owlvit.text_model(**tokens).pooler_output
        return torch.nn.functional.normalize(self.model.owlvit.text_projection(pooled), dim=-1)

    def prepare(self, image: Image.Image) -> torch.Tensor:
        """Resize an image to the network's square size, and normalise it."""
        side = self.model.config.vision_config.image_size
        return tensors.to_input_tensor(image, (side, side), _CLIP)

    def forward(self, pixels: torch.Tensor) -> dict[str, torch.Tensor]:
        """Predict a box for each patch of a batch, with its objectness and embedding.

        Despite its key, `xyxy` holds centres and sizes here. `shift` and `scale` turn a phrase's
        cosine with the embedding into its logit.
        """
        feature_map = self.model.image_embedder(pixel_values=pixels)[0]
        tokens, head = feature_map.flatten(1, 2), self.model.class_head
        embedding = torch.nn.functional.normalize(head.dense0(tokens), dim=-1)
        # The logit of a phrase is (cosine + shift) x scale, so the shift alone rates a box as an
        # object of any kind. It is averaged with the logit of the best broad phrase.
        shift = head.logit_shift(tokens)[..., 0]
        scale = head.elu(head.logit_scale(tokens))[..., 0] + 1
        logit = ((embedding @ self._kinds.T).amax(dim=-1) / 2 + shift) * scale
        return {
            "xyxy": self.model.box_predictor(tokens, feature_map),
            "objectness": 1 - logit / _LOWEST_LOGIT,
            "embedding": embedding.half(),
            "shift": shift,
            "scale": scale,
        }


def _keep_best_boxes(output: Arrays) -> Arrays:
    """Convert one image's boxes to corners, and keep the highest-scoring ones after NMS."""
    xyxy = boxes.from_centres(output["xyxy"])
    kept_rows = boxes.nms(output["objectness"], boxes.iou(xyxy, xyxy) > _NMS_IOU, _N_BOXES)
    output = output | {"xyxy": xyxy, "objectness": np.clip(output["objectness"], 0, 1)}
    return {name: values[kept_rows] for name, values in output.items()}
