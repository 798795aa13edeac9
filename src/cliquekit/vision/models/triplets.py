"""Train an embedding on triplets, with one shared network, a hinge loss on cosines, and SGD.

It follows section 4.3 of Rao et al.
"""

import math
from collections.abc import Callable, Iterator

import numpy as np
import torch
from numpy.typing import NDArray

from cliquekit._io.archive import Arrays
from cliquekit.vision.arrays import Indices
from cliquekit.vision.models import hub, tensors
from cliquekit.vision.models.embedding import Embedding, make_empty_linear

MARGIN = 0.25
_BATCH_SIZE, _CLASSES_PER_BATCH = 32, 8
_HEAD_RATE, _BACKBONE_RATE, _MOMENTUM = 0.1, 1e-3, 0.9
_MAX_VALIDATION_CROPS = 256  # every triplet among them is scored


def compute_hinge_losses(embeddings: torch.Tensor, classes: torch.Tensor) -> torch.Tensor:
    """Return the hinge loss of every (reference, positive, negative) triplet in a batch.

    A positive has the reference's class, and a negative has another. See equations 6 and 8 of Rao
    et al.
    """
    unit_vectors = torch.nn.functional.normalize(embeddings, dim=-1)
    cosines = unit_vectors @ unit_vectors.T
    is_same = classes[:, None] == classes
    reference, positive = torch.nonzero(is_same & ~torch.eye(len(classes)).to(is_same)).T
    losses = torch.relu(MARGIN + cosines[reference] - cosines[reference, positive][:, None])
    return losses[~is_same[reference]]


class Trainer:
    """Trains an embedding's head, and optionally its backbone, on crops with classes."""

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
        self._embedding = hub.prepare_for_inference(embedding, device)
        self._crops, self._classes = crops, classes
        self._training_rows = np.flatnonzero(~is_validation)
        held_out = np.random.default_rng(0).permutation(np.flatnonzero(is_validation))
        self._validation_rows = held_out[:_MAX_VALIDATION_CROPS]
        features = embedding.run_backbone_in_batches(crops)
        self._fixed_features = None if tune_backbone else features
        embedding.head = _make_centring_head(features[self._training_rows])
        groups = [{"params": embedding.head.parameters(), "lr": _HEAD_RATE}]
        if tune_backbone:
            backbone = embedding.backbone.requires_grad_(True)
            groups.append({"params": backbone.parameters(), "lr": _BACKBONE_RATE})
        self._optimiser = torch.optim.SGD(groups, momentum=_MOMENTUM)

    def train_epoch(self, random: np.random.Generator) -> float:
        """Train for one epoch, and return its mean loss."""
        epoch_losses = []
        for batch in self._draw_batches(random):
            losses = self._compute_losses(batch, self._embedding.run_backbone)
            self._optimiser.zero_grad()
            # Averaged over the triplets that still violate the margin, so that steps do not fade.
            (losses.sum() / (losses > 0).sum().clamp(min=1)).backward()  # type: ignore[no-untyped-call]
            self._optimiser.step()
            epoch_losses.append(losses.mean().item())
        return float(np.mean(epoch_losses))

    @torch.no_grad()
    def validate(self) -> tuple[float, float]:
        """Return the mean loss on the validation crops, and the share of triplets that are right.

        A triplet is right if its positive is nearer to the reference than its negative is.
        """
        losses = self._compute_losses(
            self._validation_rows, self._embedding.run_backbone_in_batches
        )
        return losses.mean().item(), (losses < MARGIN).float().mean().item()

    def copy_state(self) -> Arrays:
        """Return the trained weights and the optimiser's momenta, for a checkpoint."""
        momenta = {
            f"momentum.{name}": tensors.to_array(self._optimiser.state[weight]["momentum_buffer"])
            for name, weight in self._embedding.named_parameters()
            if self._optimiser.state.get(weight)
        }
        return {**self._embedding.copy_trained_weights(), **momenta}

    def load_state(self, state: Arrays) -> None:
        """Load the weights and the optimiser's momenta from a checkpoint."""
        weights = {name: value for name, value in state.items() if not name.startswith("momentum.")}
        self._embedding.load_trained_weights(weights)
        for name, weight in self._embedding.named_parameters():
            if (momentum := state.get(f"momentum.{name}")) is not None:
                self._optimiser.state[weight]["momentum_buffer"] = torch.tensor(momentum).to(weight)

    def _compute_losses(
        self, rows: Indices, backbone: Callable[[NDArray[np.uint8]], torch.Tensor]
    ) -> torch.Tensor:
        """Return the triplet losses among these crops.

        `backbone` runs only if it is being tuned.
        """
        fixed_features = self._fixed_features
        features = backbone(self._crops[rows]) if fixed_features is None else fixed_features[rows]
        classes = torch.from_numpy(self._classes[rows]).to(features.device)
        return compute_hinge_losses(self._embedding.head(features), classes)

    def _draw_batches(self, random: np.random.Generator) -> Iterator[Indices]:
        """Yield the crop numbers of each batch of an epoch.

        A batch has a few crops from each of a few classes, so that every crop has positives.
        """
        classes = self._classes[self._training_rows]
        pools = [self._training_rows[classes == number] for number in np.unique(classes)]
        pools = [pool for pool in pools if len(pool) > 1]
        for _ in range(math.ceil(len(classes) / _BATCH_SIZE)):
            chosen_pools = random.permutation(len(pools))[:_CLASSES_PER_BATCH]
            n_per_class = _BATCH_SIZE // len(chosen_pools)
            yield np.concatenate(
                [random.permutation(pools[number])[:n_per_class] for number in chosen_pools]
            )


def _make_centring_head(features: torch.Tensor) -> torch.nn.Linear:
    """Make a linear head that at first only subtracts the mean of these features.

    A random head would destroy the pretrained features.
    """
    n_features = features.shape[1]
    head = make_empty_linear(n_features, n_features, features.device)
    head.load_state_dict({"weight": torch.eye(n_features), "bias": -features.mean(dim=0)})
    return head
