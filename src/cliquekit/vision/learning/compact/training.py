"""Run the training loop until the time is up, with validation and checkpoints."""

import json
import logging
import time
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from cliquekit._io.archive import Arrays
from cliquekit.vision.features.cache import Cache, Key
from cliquekit.vision.learning.compact import params
from cliquekit.vision.learning.compact.clock import TrainingClock
from cliquekit.vision.learning.compact.crops import CropSampler, Sizes
from cliquekit.vision.learning.compact.data import TrainingData
from cliquekit.vision.learning.compact.validation import (
    Accuracy,
    measure_held_out,
    render_whole_images,
)
from cliquekit.vision.learning.measuring.calibration import (
    Calibration,
    HeldOutImage,
    calibrate,
    match_held_out,
)
from cliquekit.vision.learning.preparing.training_set import TrainingImage

if TYPE_CHECKING:
    from cliquekit.vision.models.compact.trainer import Trainer

logger = logging.getLogger(__name__)

_BEST_PREFIX = "best "  # marks the best weights' names in a checkpoint
_SPARE_BOXES = 200  # validation keeps this many boxes in an image, beyond twice its objects


@dataclass
class TrainingProgress:
    """How far a training has come. The fields' names are keys in a checkpoint."""

    n_taught: int
    start: float  # the clock's seconds when the steps began
    duration: float  # the seconds for all the steps and validations
    share: float = 0  # the share of the duration that has passed
    best_score: float = 0
    best_share: float = 0  # the share at which the best score was reached
    is_blending: bool = False  # crops are blended once the validation score stops rising
    is_best_blended: bool = False  # the best weights have learnt from blended crops


class Validation(NamedTuple):
    """A set of weights, with their detections, calibration and accuracy on the held-out images."""

    weights: Arrays
    held_out: list[HeldOutImage]
    calibration: Calibration
    accuracy: Accuracy


class Checkpoint:
    """A training's state in the cache, from which a rerun resumes."""

    def __init__(self, cache: Cache, key: Key) -> None:
        """Read the checkpoint under this key. If there is none, `progress` is None."""
        self._cache, self._key = cache, key
        self.state = cache.get(key) or {}
        progress_json = self.state.pop("progress", None)
        self.progress = (
            None if progress_json is None else TrainingProgress(**json.loads(str(progress_json)))
        )
        names = [name for name in self.state if name.startswith(_BEST_PREFIX)]
        self.best = {name.removeprefix(_BEST_PREFIX): self.state.pop(name) for name in names}

    def write(self, progress: TrainingProgress, state: Arrays, best_weights: Arrays) -> None:
        """Store the progress, the trainer's state and the best weights so far."""
        arrays = state | {_BEST_PREFIX + name: values for name, values in best_weights.items()}
        self._cache.put(self._key, arrays | {"progress": np.array(json.dumps(asdict(progress)))})


class TrainingLoop:
    """Trains the compact network for its time, validates it, and keeps the best weights."""

    def __init__(
        self,
        trainer: "Trainer",
        data: TrainingData,
        sizes: Sizes,
        checkpoint: Checkpoint,
        clock: TrainingClock,
        seed: int,
    ) -> None:
        """Plan the training's time, or resume from the checkpoint if it holds an earlier run."""
        self._trainer, self._data, self._sizes = trainer, data, sizes
        self._checkpoint, self._clock, self._params = checkpoint, clock, params.DEFAULT
        self._frames = render_whole_images(data.held_out, sizes.long_side)
        self._progress = checkpoint.progress or self._plan_time()
        self._best: Validation | None = None
        if checkpoint.progress:
            logger.info(
                "Resuming, with %.0f%% of the training done. Another seed would start afresh.",
                100 * self._progress.share,
            )
            trainer.load_state(checkpoint.state)
            self._best = self._validate(checkpoint.best) if checkpoint.best else None
            clock.set_seconds(self._progress.start + self._progress.share * self._progress.duration)
        self._random = np.random.default_rng([seed, trainer.n_steps])
        will_join = data.joins_later and bool(data.held_out)
        self._last_validation_share = self._params.validation.joining_share if will_join else 1.0
        self._has_joined = self._progress.share > self._last_validation_share and bool(self._best)
        self._saved_at = time.monotonic()

    def run(self) -> None:
        """Train until the time is up. A later run resumes from where this one ends."""
        try:
            self._run_phases()
        finally:
            self._save_checkpoint()  # also when finished, since the model has yet to reach its file

    def choose_final_weights(self) -> tuple[Arrays, Validation]:
        """Return the weights to keep, and the validation that gives their calibration and figures.

        If the held-out images have joined the training, those are the latest weights, and the best
        validation from before. Otherwise they are the best validated weights.
        """
        if self._has_joined and self._best:
            return self._trainer.copy_weights(), self._best
        best = self._compare_with_best()
        return best.weights, best

    def _plan_time(self) -> TrainingProgress:
        """Work out how long the training may take, and return its progress at the start."""
        validation_params = self._params.validation
        start, limit = self._clock.seconds, self._clock.limit
        duration = limit - start - min(validation_params.closing_seconds, 0.2 * limit)
        if duration < (min_duration := self._params.least_training_share * limit):
            logger.info("Preparing took %.0f s, so the training will overrun the limit.", start)
        return TrainingProgress(self._data.n_taught, start, max(duration, min_duration))

    def _run_phases(self) -> None:
        """Train with regular validations, and then on the held-out images too if they are to join.

        The second phase starts from the best weights of the first.
        """
        images, validation_params = self._data.images, self._params.validation
        if not self._has_joined:
            sampler = self._make_sampler(images)
            duration = self._progress.duration
            interval = np.clip(duration / validation_params.n_checks, *validation_params.intervals)
            n_checks = max(round(duration / interval), 1)
            for share in np.linspace(0, self._last_validation_share, n_checks + 1)[1:-1]:
                if share > self._progress.share:
                    self._train_until(share, sampler)
                    self._compare_with_best()
            self._train_until(self._last_validation_share, sampler)
            del sampler  # its images would otherwise stay in memory beside the next one's
        if self._last_validation_share == 1:
            return
        if not self._has_joined:
            self._trainer.load_weights(self._compare_with_best().weights)
            # Go on as those weights were trained, so that their calibration still fits.
            self._progress.is_blending, self._has_joined = self._progress.is_best_blended, True
        logger.info("The %d held-out images now join the training.", len(self._data.held_out))
        self._train_until(1, self._make_sampler(images + self._data.held_out))

    def _make_sampler(self, images: list[TrainingImage]) -> CropSampler:
        n_classes = self._trainer.n_classes
        return CropSampler(images, n_classes, self._sizes, self._params.crops, self._random)

    def _train_until(self, share: float, sampler: CropSampler) -> None:
        """Take training steps until this share of the time has passed, with regular checkpoints."""
        progress, crops = self._progress, self._params.crops
        n_pixels = crops.batch_pixels * (crops.gpu_factor if self._trainer.is_on_gpu else 1)
        while progress.share < share:
            batch = sampler.draw_batch(n_pixels, is_blending=progress.is_blending)
            self._trainer.take_step(batch, progress.share)
            # At most `share`, so that a checkpoint tells which phase it is from.
            progress.share = min((self._clock.seconds - progress.start) / progress.duration, share)
            self._clock.report_progress()
            if time.monotonic() - self._saved_at > self._params.checkpoint_seconds:
                self._save_checkpoint()

    def _compare_with_best(self) -> Validation:
        """Validate the current weights, and return the best validation so far.

        The current weights become the best unless earlier ones were clearly better. If the score
        has stalled, blending of crops begins.
        """
        latest = self._validate(self._trainer.copy_weights())
        score, progress = latest.accuracy.ap50_95 or 0, self._progress
        n_objects = sum(len(image.objects) for image in latest.held_out)
        noise = self._params.validation.noise / max(n_objects, 1) ** 0.5
        if score > progress.best_score:
            progress.best_share = progress.share
        # Later weights have learnt more, so an earlier lead must be more than chance.
        if self._best is None or score >= progress.best_score - noise:
            self._best, progress.best_score = latest, max(score, progress.best_score)
            progress.is_best_blended = progress.is_blending
        # Agreeing less with the teacher need not mean that the network has become worse.
        has_stalled = progress.share - progress.best_share > self._params.validation.patience
        if has_stalled and not self._data.is_truth_taught:
            progress.is_blending = True
        if latest.accuracy.ap50 is not None:
            logger.info(
                "After %.0f s and %s steps, the validation AP50 is %.1f, and AP50:95 %.1f.%s",
                *(self._clock.seconds, f"{self._trainer.n_steps:,}", *latest.accuracy),
                "" if self._best is latest else " Earlier weights were better, and are kept.",
            )
        return self._best

    def _validate(self, weights: Arrays) -> Validation:
        """Detect in the held-out images with these weights, calibrate, and measure the accuracy."""
        all_detections = self._trainer.find_boxes(weights, self._frames)
        held_out = [
            match_held_out(
                detections[: 2 * len(image.objects) + _SPARE_BOXES],
                image.objects,
                image.ignored,
                is_complete=True,
            )
            for image, detections in zip(self._data.held_out, all_detections, strict=True)
        ]
        calibration = calibrate(held_out, self._params.calibration)
        return Validation(weights, held_out, calibration, measure_held_out(held_out, calibration))

    def _save_checkpoint(self) -> None:
        best_weights = self._best.weights if self._best else {}
        self._checkpoint.write(self._progress, self._trainer.copy_state(), best_weights)
        self._saved_at = time.monotonic()
