"""The triplet network of Rao et al., section 4.3: one shared network, a cosine hinge, and SGD."""

import math
from collections.abc import Callable, Iterator

import numpy as np
import torch
from numpy.typing import NDArray

from cliquekit._io.archive import Arrays
from cliquekit.vision.arrays import Indices
from cliquekit.vision.models import hub, tensors
from cliquekit.vision.models.embedding import Embedding, blank_linear

MARGIN = 0.25
_BATCH, _CLASSES_PER_BATCH = 32, 8
_HEAD_RATE, _BACKBONE_RATE, _MOMENTUM = 0.1, 1e-3, 0.9
_MAX_VALIDATION_CROPS = 256  # every triplet among them is scored


def hinge_losses(embeddings: torch.Tensor, classes: torch.Tensor) -> torch.Tensor:
    """Eq. 6 and 8, for every (reference, positive, negative) in a batch."""
    unit = torch.nn.functional.normalize(embeddings, dim=-1)
    cosines = unit @ unit.T
    is_same = classes[:, None] == classes
    reference, positive = torch.nonzero(is_same & ~torch.eye(len(classes)).to(is_same)).T
    losses = torch.relu(MARGIN + cosines[reference] - cosines[reference, positive][:, None])
    return losses[~is_same[reference]]


class Trainer:
    def __init__(
        self,
        embedding: Embedding,
        crops: NDArray[np.uint8],
        classes: Indices,
        is_validation: NDArray[np.bool_],
        *,
        tune_backbone: bool,
        device: str,
    ) -> None:
        # Evaluation mode throughout: batches of a few classes would skew the batch statistics.
        self._embedding = hub.for_inference(embedding, device)
        self._crops, self._classes = crops, classes
        self._training = np.flatnonzero(~is_validation)
        held_out = np.random.default_rng(0).permutation(np.flatnonzero(is_validation))
        self._validation = held_out[:_MAX_VALIDATION_CROPS]
        features = embedding.frozen_features(crops)
        self._fixed_features = None if tune_backbone else features
        embedding.head = _centring_head(features[self._training])
        groups = [{"params": embedding.head.parameters(), "lr": _HEAD_RATE}]
        if tune_backbone:
            backbone = embedding.backbone.requires_grad_(True)
            groups.append({"params": backbone.parameters(), "lr": _BACKBONE_RATE})
        self._optimiser = torch.optim.SGD(groups, momentum=_MOMENTUM)

    def train_epoch(self, random: np.random.Generator) -> float:
        epoch_losses = []
        for batch in self._batches(random):
            losses = self._losses(batch, self._embedding.backbone_features)
            self._optimiser.zero_grad()
            # Averaged over the triplets that still violate the margin, so that steps do not fade.
            (losses.sum() / (losses > 0).sum().clamp(min=1)).backward()  # type: ignore[no-untyped-call]
            self._optimiser.step()
            epoch_losses.append(losses.mean().item())
        return float(np.mean(epoch_losses))

    @torch.no_grad()
    def validate(self) -> tuple[float, float]:
        """Return the mean loss, and the share of triplets whose positive is the nearer."""
        losses = self._losses(self._validation, self._embedding.frozen_features)
        return losses.mean().item(), (losses < MARGIN).float().mean().item()

    def state(self) -> Arrays:
        momenta = {
            f"momentum.{name}": tensors.as_array(self._optimiser.state[weight]["momentum_buffer"])
            for name, weight in self._embedding.named_parameters()
            if self._optimiser.state.get(weight)
        }
        return {**self._embedding.trained_weights(), **momenta}

    def restore(self, state: Arrays) -> None:
        weights = {name: value for name, value in state.items() if not name.startswith("momentum.")}
        self._embedding.load_trained_weights(weights)
        for name, weight in self._embedding.named_parameters():
            if (momentum := state.get(f"momentum.{name}")) is not None:
                self._optimiser.state[weight]["momentum_buffer"] = torch.tensor(momentum).to(weight)

    def _losses(
        self, rows: Indices, backbone: Callable[[NDArray[np.uint8]], torch.Tensor]
    ) -> torch.Tensor:
        fixed = self._fixed_features
        features = backbone(self._crops[rows]) if fixed is None else fixed[rows]
        classes = torch.from_numpy(self._classes[rows]).to(features.device)
        return hinge_losses(self._embedding.head(features), classes)

    def _batches(self, random: np.random.Generator) -> Iterator[Indices]:
        """A few crops from each of a few classes, so that every crop has positives."""
        classes = self._classes[self._training]
        pools = [self._training[classes == each] for each in np.unique(classes)]
        pools = [pool for pool in pools if len(pool) > 1]
        for _ in range(math.ceil(len(classes) / _BATCH)):
            chosen = random.permutation(len(pools))[:_CLASSES_PER_BATCH]
            n_each = _BATCH // len(chosen)
            yield np.concatenate([random.permutation(pools[each])[:n_each] for each in chosen])


def _centring_head(features: torch.Tensor) -> torch.nn.Linear:
    """Start from the pretrained features, less their mean; a random head would destroy them."""
    n_features = features.shape[1]
    head = blank_linear(n_features, n_features, features.device)
    head.load_state_dict({"weight": torch.eye(n_features), "bias": -features.mean(dim=0)})
    return head
