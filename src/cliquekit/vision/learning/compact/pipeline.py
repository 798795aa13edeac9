"""`learn --compact`, step by step: lessons, training, and the model with its figures."""

import logging
from dataclasses import replace

import numpy as np

from cliquekit._io.archive import Arrays
from cliquekit._io.arguments import count_jobs
from cliquekit._io.errors import needing_extra
from cliquekit._io.hashing import value_hash
from cliquekit.vision.features.cache import Key
from cliquekit.vision.features.extraction import Extractor
from cliquekit.vision.learning.calibration import cut_for
from cliquekit.vision.learning.compact import params
from cliquekit.vision.learning.compact.clock import Clock
from cliquekit.vision.learning.compact.crops import choose_sizes
from cliquekit.vision.learning.compact.lessons import Lessons, prepare_lessons
from cliquekit.vision.learning.compact.training import Checkpoint, Training, Validation
from cliquekit.vision.learning.compact.validation import measure_held_out, render_wholes, time_frame
from cliquekit.vision.learning.model import Header, Model, identify_images
from cliquekit.vision.learning.report import Trial, report_on
from cliquekit.vision.learning.scale import measure_scale
from cliquekit.vision.learning.sources import Listing
from cliquekit.vision.learning.training_set import TrainingSet, count_images
from cliquekit.vision.learning.views import choose_evenly
from cliquekit.vision.media.images import ImageRef
from cliquekit.vision.models.compact.params import BACKBONE

logger = logging.getLogger(__name__)


def learn_compact(
    training: TrainingSet,
    listing: Listing,
    extractor: Extractor,
    n_jobs: int | None,
    seed: int,
    clock: Clock,
) -> tuple[Model, bool]:
    """Train a compact detector. Return it, and whether Ctrl-C cut its training short."""
    with needing_extra("vision"):
        from cliquekit.vision.models import hardware
        from cliquekit.vision.models.compact.trainer import Trainer
    tuned, is_interrupted = params.DEFAULT, False
    with hardware.using(n_jobs and count_jobs(n_jobs)):
        # 1. Load the backbone first, so that a failed download wastes no time.
        trainer = Trainer(len(training.learnt), extractor.device, tuned.optimiser, seed)
        checkpoint = Checkpoint(extractor.cache, _name_run(training, listing, clock.limit, seed))
        fingerprints = identify_images(training.images, extractor)

        # 2. Hold images out, and let the teacher label the unlabelled ones.
        n_taught = checkpoint.progress.n_taught if checkpoint.progress else None
        lessons = prepare_lessons(training, listing, extractor, n_jobs, seed, clock, n_taught)

        # 3. Train.
        sizes = choose_sizes(training.images, tuned.crops, clock.limit)
        logger.info(
            "Training on %d images, at a long side of %d pixels.",
            *(count_images(lessons.images), sizes.long_side),
        )
        n_scenes = int(np.clip(tuned.scene_pixels / sizes.long_side**2, *tuned.scene_counts))
        frames = render_wholes(choose_evenly(training.images, n_scenes), sizes.long_side)
        loop = Training(trainer, lessons, sizes, checkpoint, clock, seed)
        try:
            loop.run()
        except KeyboardInterrupt:
            if not trainer.n_steps:
                raise
            logger.info("Interrupted. Keeping the best weights so far; a rerun resumes.")
            is_interrupted = True
        weights, validation = loop.conclude()

        # 4. Choose the cut, and measure the detector.
        weights = weights | {"scenes": trainer.compute_scenes(weights, frames)}
        model = _make_model(training, weights, validation, sizes.long_side, fingerprints)
        seconds = time_frame(model, training.images, extractor.device)
    header = replace(model.header, trials=_list_trials(lessons, validation, seconds))
    if not is_interrupted:
        clock.show_end()
    return replace(model, header=header), is_interrupted


def _name_run(training: TrainingSet, listing: Listing, time_limit: float, seed: int) -> Key:
    """Make the checkpoint's key, of all that a resumed run must have in common with the first."""
    labels = (
        value_hash(
            *(*image.ref.identity, image.ref.part, image.open_classes, image.is_checked),
            *(each.tobytes() for each in (*vars(image.objects).values(), image.ignored)),
        )
        for image in training.images
    )
    held_out = (repr((each.image.boxes, each.image.done_for)) for each in listing.validation)
    refs = [*listing.unlabelled, *(source.ref for source in listing.validation)]
    others = map(_stamp_file, [*refs, *map(ImageRef, listing.videos)])
    settings = training.learnt, time_limit, seed, repr(params.DEFAULT)
    return ("compact training 1", value_hash(*labels, *held_out, *others), *settings)


def _stamp_file(ref: ImageRef) -> str:
    """Identify an image by its file's size and time, since hashing thousands would take long."""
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
    from cliquekit.vision.models.hub import REVISIONS

    _, held_out, calibration, _ = validation
    cut = round(cut_for(held_out, calibration, params.DEFAULT.calibration), 3)
    learnt_from, fully_labelled = fingerprints
    header = Header(
        classes=training.classes,
        learnt=training.learnt,
        cuts=[cut] * len(training.classes),
        backbone=[[BACKBONE, REVISIONS[BACKBONE]]],
        long_side=long_side,
        density=0,
        scale=measure_scale(training.images, long_side),
        report=report_on(training, held_out, calibration, cut),
        learnt_from=learnt_from,
        fully_labelled=fully_labelled,
        is_compact=True,
    )
    return Model(header, weights | {"calibration": np.array(calibration, np.float32)})


def _list_trials(lessons: Lessons, validation: Validation, seconds: float) -> list[Trial]:
    """List the compact detector's figures, and then both on the images that the frozen one had."""
    own = Trial(
        detector="compact",
        n_learnt=count_images(lessons.images),
        n_held_out=len(validation.held_out),
        truth="the teacher's boxes" if lessons.is_truth_taught else "labels",
        ap50=validation.accuracy.ap50,
        ap50_95=validation.accuracy.ap50_95,
        milliseconds=1000 * seconds,
    )
    if not (other := lessons.teacher_trial):
        return [own]
    if other["truth"] != "labels" or other["n_held_out"] == own["n_held_out"]:
        return [own, other]
    shared = choose_evenly(validation.held_out, other["n_held_out"])
    ap50, ap50_95 = measure_held_out(shared, validation.calibration)
    return [own, own | {"n_held_out": len(shared), "ap50": ap50, "ap50_95": ap50_95}, other]
