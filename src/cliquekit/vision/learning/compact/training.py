"""The training loop: steps until the time is up, with validation and checkpoints."""

import json
import logging
import time
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from cliquekit._io.archive import Arrays
from cliquekit.vision.features.cache import Cache, Key
from cliquekit.vision.learning.calibration import (
    Calibration,
    HeldOutImage,
    calibrate,
    held_out_image,
)
from cliquekit.vision.learning.compact import params
from cliquekit.vision.learning.compact.clock import Clock
from cliquekit.vision.learning.compact.crops import CropSampler, Sizes
from cliquekit.vision.learning.compact.lessons import Lessons
from cliquekit.vision.learning.compact.validation import Accuracy, measure_held_out, render_wholes
from cliquekit.vision.learning.training_set import TrainingImage

if TYPE_CHECKING:
    from cliquekit.vision.models.compact.trainer import Trainer

logger = logging.getLogger(__name__)

_BEST = "best "  # before the names of those weights in a checkpoint
_SPARE_BOXES = 200  # that are measured in an image, beyond twice its objects


@dataclass
class Progress:
    """How far a training has come. A checkpoint holds it."""

    n_taught: int
    start: float  # the clock's seconds when the steps began
    duration: float  # of all the steps and validations
    share: float = 0  # of that, which has passed
    best_score: float = 0
    best_share: float = 0  # at which that score was reached
    is_blending: bool = False  # the crops, which begins when the validation score stops rising
    is_best_blended: bool = False  # the best weights have learnt from blended crops


class Validation(NamedTuple):
    weights: Arrays
    held_out: list[HeldOutImage]
    calibration: Calibration
    accuracy: Accuracy


class Checkpoint:
    """A training's state in the cache."""

    def __init__(self, cache: Cache, key: Key) -> None:
        self._cache, self._key = cache, key
        self.state = cache.get(key) or {}
        stored = self.state.pop("progress", None)
        self.progress = None if stored is None else Progress(**json.loads(str(stored)))
        names = [name for name in self.state if name.startswith(_BEST)]
        self.best = {name.removeprefix(_BEST): self.state.pop(name) for name in names}

    def write(self, progress: Progress, state: Arrays, best: Arrays) -> None:
        arrays = state | {_BEST + name: values for name, values in best.items()}
        self._cache.put(self._key, arrays | {"progress": np.array(json.dumps(asdict(progress)))})


class Training:
    def __init__(
        self,
        trainer: "Trainer",
        lessons: Lessons,
        sizes: Sizes,
        checkpoint: Checkpoint,
        clock: Clock,
        seed: int,
    ) -> None:
        self._trainer, self._lessons, self._sizes = trainer, lessons, sizes
        self._checkpoint, self._clock, self._params = checkpoint, clock, params.DEFAULT
        self._frames = render_wholes(lessons.held_out, sizes.long_side)
        self._progress = checkpoint.progress or self._plan_time()
        self._best: Validation | None = None
        if checkpoint.progress:
            logger.info(
                "Resuming, with %.0f%% of the training done. Another seed would start afresh.",
                100 * self._progress.share,
            )
            trainer.load_state(checkpoint.state)
            self._best = self._validate(checkpoint.best) if checkpoint.best else None
            clock.set(self._progress.start + self._progress.share * self._progress.duration)
        self._random = np.random.default_rng([seed, trainer.n_steps])
        joins = lessons.joins_later and bool(lessons.held_out)
        self._last_validation = self._params.validation.joining_share if joins else 1.0
        self._has_joined = self._progress.share > self._last_validation and bool(self._best)
        self._saved_at = time.monotonic()

    def run(self) -> None:
        """Train until the time is up. A later run resumes from where this one ends."""
        try:
            self._run_phases()
        finally:
            self._save()  # also when finished, since the model has yet to reach its file

    def conclude(self) -> tuple[Arrays, Validation]:
        """Return the weights to keep, and the validation that speaks for them."""
        if self._has_joined and self._best:
            return self._trainer.copy_weights(), self._best
        best = self._compare_with_best()
        return best.weights, best

    def _plan_time(self) -> Progress:
        tuned, start, limit = self._params.validation, self._clock.seconds, self._clock.limit
        duration = limit - start - min(tuned.closing_seconds, 0.2 * limit)
        if duration < (least := self._params.least_training_share * limit):
            logger.info("Preparing took %.0f s, so the training will overrun the limit.", start)
        return Progress(self._lessons.n_taught, start, max(duration, least))

    def _run_phases(self) -> None:
        images, tuned = self._lessons.images, self._params.validation
        if not self._has_joined:
            sampler = self._make_sampler(images)
            duration = self._progress.duration
            interval = np.clip(duration / tuned.n_checks, *tuned.intervals)
            n_checks = max(round(duration / interval), 1)
            for share in np.linspace(0, self._last_validation, n_checks + 1)[1:-1]:
                if share > self._progress.share:
                    self._train_until(share, sampler)
                    self._compare_with_best()
            self._train_until(self._last_validation, sampler)
            del sampler  # its images would otherwise stay in memory beside the next one's
        if self._last_validation == 1:
            return
        if not self._has_joined:
            self._trainer.load_weights(self._compare_with_best().weights)
            # Go on as those weights were trained, so that their calibration still fits.
            self._progress.is_blending, self._has_joined = self._progress.is_best_blended, True
        logger.info("The %d held-out images now join the training.", len(self._lessons.held_out))
        self._train_until(1, self._make_sampler(images + self._lessons.held_out))

    def _make_sampler(self, images: list[TrainingImage]) -> CropSampler:
        n_classes = self._trainer.n_classes
        return CropSampler(images, n_classes, self._sizes, self._params.crops, self._random)

    def _train_until(self, share: float, sampler: CropSampler) -> None:
        progress, crops = self._progress, self._params.crops
        n_pixels = crops.batch_pixels * (crops.gpu_factor if self._trainer.is_on_gpu else 1)
        while progress.share < share:
            batch = sampler.draw_batch(n_pixels, is_blending=progress.is_blending)
            self._trainer.take_step(batch, progress.share)
            # At most `share`, so that a checkpoint tells which phase it is from.
            progress.share = min((self._clock.seconds - progress.start) / progress.duration, share)
            self._clock.show()
            if time.monotonic() - self._saved_at > self._params.checkpoint_seconds:
                self._save()

    def _compare_with_best(self) -> Validation:
        """Measure the weights of now, and keep them unless earlier ones were clearly better."""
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
        if has_stalled and not self._lessons.is_truth_taught:
            progress.is_blending = True
        if latest.accuracy.ap50 is not None:
            logger.info(
                "After %.0f s and %s steps, the validation AP50 is %.1f, and AP50:95 %.1f.%s",
                *(self._clock.seconds, f"{self._trainer.n_steps:,}", *latest.accuracy),
                "" if self._best is latest else " Earlier weights were better, and are kept.",
            )
        return self._best

    def _validate(self, weights: Arrays) -> Validation:
        all_found = self._trainer.find_boxes(weights, self._frames)
        held_out = [
            held_out_image(
                found[: 2 * len(image.objects) + _SPARE_BOXES],
                image.objects,
                image.ignored,
                is_complete=True,
            )
            for image, found in zip(self._lessons.held_out, all_found, strict=True)
        ]
        calibration = calibrate(held_out, self._params.calibration)
        return Validation(weights, held_out, calibration, measure_held_out(held_out, calibration))

    def _save(self) -> None:
        best = self._best.weights if self._best else {}
        self._checkpoint.write(self._progress, self._trainer.copy_state(), best)
        self._saved_at = time.monotonic()
