"""Run `learn --compact` step by step: prepare the images, train, and measure the model."""

import logging
from dataclasses import replace

import numpy as np

from cliquekit._io.archive import Arrays
from cliquekit._io.arguments import count_jobs
from cliquekit._io.errors import require_extra
from cliquekit._io.hashing import hash_values
from cliquekit.vision.features.cache import Key
from cliquekit.vision.features.extraction import Extractor
from cliquekit.vision.learning.compact import params
from cliquekit.vision.learning.compact.clock import TrainingClock
from cliquekit.vision.learning.compact.crops import choose_sizes
from cliquekit.vision.learning.compact.data import TrainingData, prepare_data
from cliquekit.vision.learning.compact.training import Checkpoint, TrainingLoop, Validation
from cliquekit.vision.learning.compact.validation import (
    measure_frame_seconds,
    measure_held_out,
    render_whole_images,
)
from cliquekit.vision.learning.measuring.calibration import choose_cut
from cliquekit.vision.learning.measuring.overlaps import measure_overlaps
from cliquekit.vision.learning.measuring.report import Trial, report_classes
from cliquekit.vision.learning.measuring.scale import measure_scale
from cliquekit.vision.learning.model import Header, Model, fingerprint_images
from cliquekit.vision.learning.preparing.sources import Listing
from cliquekit.vision.learning.preparing.training_set import TrainingSet, count_images
from cliquekit.vision.learning.preparing.views import choose_evenly
from cliquekit.vision.media.images import ImageRef
from cliquekit.vision.models.compact.params import BACKBONE

logger = logging.getLogger(__name__)


def learn_compact(
    training: TrainingSet,
    listing: Listing,
    extractor: Extractor,
    n_jobs: int | None,
    seed: int,
    clock: TrainingClock,
) -> tuple[Model, bool]:
    """Train a compact detector. Return it, and whether Ctrl-C cut its training short."""
    with require_extra("vision"):
        from cliquekit.vision.models import hardware
        from cliquekit.vision.models.compact.trainer import Trainer
    settings, is_interrupted, n_classes = params.DEFAULT, False, len(training.learnt)
    overlaps = measure_overlaps(training.images, n_classes)
    with hardware.limit_threads(n_jobs and count_jobs(n_jobs)):
        # 1. Load the backbone first, so that a failed download wastes no time.
        trainer = Trainer(
            n_classes, overlaps.get("overlaps"), extractor.device, settings.optimiser, seed
        )
        checkpoint = Checkpoint(
            extractor.cache, _make_checkpoint_key(training, listing, clock.limit, seed)
        )
        fingerprints = fingerprint_images(training.images, extractor)

        # 2. Hold images out, and let the teacher label the unlabelled ones.
        n_taught = checkpoint.progress.n_taught if checkpoint.progress else None
        data = prepare_data(training, listing, extractor, n_jobs, seed, clock, n_taught)

        # 3. Train.
        sizes = choose_sizes(training.images, settings.crops, clock.limit)
        logger.info(
            "Training on %d images, at a long side of %d pixels.",
            *(count_images(data.images), sizes.long_side),
        )
        n_scenes = int(np.clip(settings.scene_pixels / sizes.long_side**2, *settings.scene_counts))
        frames = render_whole_images(choose_evenly(training.images, n_scenes), sizes.long_side)
        loop = TrainingLoop(trainer, data, sizes, checkpoint, clock, seed)
        try:
            loop.run()
        except KeyboardInterrupt:
            if not trainer.n_steps:
                raise
            logger.info("Interrupted. Keeping the best weights so far; a rerun resumes.")
            is_interrupted = True
        weights, validation = loop.choose_final_weights()

        # 4. Choose the cut, and measure the detector.
        weights = weights | overlaps | {"scenes": trainer.compute_scenes(weights, frames)}
        model = _make_model(training, weights, validation, sizes.long_side, fingerprints)
        seconds = measure_frame_seconds(model, training.images, extractor.device)
    header = replace(model.header, trials=_list_trials(data, validation, seconds))
    if not is_interrupted:
        clock.report_end()
    return replace(model, header=header), is_interrupted


def _make_checkpoint_key(
    training: TrainingSet, listing: Listing, time_limit: float, seed: int
) -> Key:
    """Make the checkpoint's cache key, from all that a resumed run must share with the first."""
    label_hashes = (
        hash_values(
            *(*image.ref.identity, image.ref.part, image.open_classes, image.is_checked),
            *(array.tobytes() for array in (*vars(image.objects).values(), image.ignored)),
        )
        for image in training.images
    )
    held_out = (repr((source.image.boxes, source.image.done_for)) for source in listing.validation)
    refs = [*listing.unlabelled, *(source.ref for source in listing.validation)]
    file_stamps = map(_stamp_file, [*refs, *map(ImageRef, listing.videos)])
    settings = training.learnt, time_limit, seed, repr(params.DEFAULT)
    return ("compact training 1", hash_values(*label_hashes, *held_out, *file_stamps), *settings)


def _stamp_file(ref: ImageRef) -> str:
    """Return a string that changes with an image's file: its name, size and modification time.

    Hashing thousands of files would take too long.
    """
    if ref.path is None or not ref.path.exists():
        return f"{ref} {ref.content}"
    status = ref.path.stat()
    return f"{ref} {status.st_size} {status.st_mtime_ns}"


def _make_model(
    training: TrainingSet,
    weights: Arrays,
    validation: Validation,
    long_side: int,
    fingerprints: tuple[list[str], list[str]],
) -> Model:
    """Build the model from the trained weights, with the cut and the report from the validation."""
    from cliquekit.vision.models.hub import REVISIONS

    _, held_out, calibration, _ = validation
    cut = round(choose_cut(held_out, calibration, params.DEFAULT.calibration), 3)
    learnt_from, fully_labelled = fingerprints
    header = Header(
        classes=training.classes,
        learnt=training.learnt,
        cuts=[cut] * len(training.classes),
        backbone=[[BACKBONE, REVISIONS[BACKBONE]]],
        long_side=long_side,
        density=0,
        scale=measure_scale(training.images, long_side),
        report=report_classes(training, held_out, calibration, cut),
        learnt_from=learnt_from,
        fully_labelled=fully_labelled,
        is_compact=True,
    )
    return Model(header, weights | {"calibration": np.array(calibration, np.float32)})


def _list_trials(data: TrainingData, validation: Validation, seconds: float) -> list[Trial]:
    """List the accuracy and speed of the compact detector, and of the frozen one if it was fitted.

    If the frozen one was tested on fewer held-out images, the compact one gets a second row for
    just those.
    """
    compact_trial = Trial(
        detector="compact",
        n_learnt=count_images(data.images),
        n_held_out=len(validation.held_out),
        truth="the teacher's boxes" if data.is_truth_taught else "labels",
        ap50=validation.accuracy.ap50,
        ap50_95=validation.accuracy.ap50_95,
        milliseconds=1000 * seconds,
    )
    if not (teacher_trial := data.teacher_trial):
        return [compact_trial]
    if (
        teacher_trial["truth"] != "labels"
        or teacher_trial["n_held_out"] == compact_trial["n_held_out"]
    ):
        return [compact_trial, teacher_trial]
    shared_images = choose_evenly(validation.held_out, teacher_trial["n_held_out"])
    ap50, ap50_95 = measure_held_out(shared_images, validation.calibration)
    return [
        compact_trial,
        compact_trial | {"n_held_out": len(shared_images), "ap50": ap50, "ap50_95": ap50_95},
        teacher_trial,
    ]
