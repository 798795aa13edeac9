"""DINOv2 (Oquab et al.) as an embedder: one pass for each image, whatever the number of boxes."""

from PIL import Image
from transformers import AutoModel

from cliquekit.vision.models import hub
from cliquekit.vision.models.tensors import as_input, box_means
from cliquekit.vision.parts import Floats

_LONG_SIDE = 392


class Dino:
    def __init__(self, name: str, device: str) -> None:
        self._model = hub.load_pretrained(AutoModel, name, hub.pick_device(device))

    def embed(self, image: Image.Image, xyxy: Floats) -> Floats:
        patch = self._model.config.patch_size
        pixels = as_input(image, _LONG_SIDE, multiple=patch).to(self._model.device)
        rows, columns = (side // patch for side in pixels.shape[2:])
        patches = self._model(pixel_values=pixels).last_hidden_state[0, -rows * columns :]
        return box_means(patches.T.reshape(-1, rows, columns), xyxy, image.size)
