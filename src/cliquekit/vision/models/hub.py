"""Download pretrained networks by name, and load them."""

import functools
import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import torch
import transformers
from huggingface_hub import constants, hf_hub_download, try_to_load_from_cache
from huggingface_hub.utils.tqdm import (
    are_progress_bars_disabled,
    disable_progress_bars,
    enable_progress_bars,
)

from cliquekit._io.errors import ModelError
from cliquekit.vision.models.hardware import pick_device

logger = logging.getLogger(__name__)

_FILES = ("config.json", "model.safetensors")
_SILENCE_LOCK = threading.RLock()  # without it, one thread would restore another's settings


# The commits that the defaults were measured with. A publisher may change a model at any time.
# After changing one, raise the number in the key of each stage that uses it.
REVISIONS = {
    "facebook/detr-resnet-50": "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b",
    "facebook/dinov2-small": "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "facebook/sam2.1-hiera-tiny": "de431c4043854a71d8101e17995dfe596bf101a5",
    "google/owlvit-base-patch32": "cbc355fb364588351c5d51c7f74465e8e7ec6f72",
    "timm/mobilenetv4_conv_small.e2400_r224_in1k": "331fb803779522b685cf942e15f914fb6741c1eb",
    "timm/resnet18.a1_in1k": "491b427b45c94c7fb0e78b5474cc919aff584bbf",
    "timm/resnet50.a1_in1k": "767268603ca0cb0bfe326fa87277f19c419566ef",
}


def load_network(loader: Any, name: str, revision: str | None = None) -> Any:
    """Load a pretrained network in float32, and raise ModelError if it lacks weights.

    transformers alone would fill the missing weights with random values.
    """
    model, report = load_pretrained(
        loader, name, revision=revision, dtype=torch.float32, output_loading_info=True
    )
    # Classifiers' checkpoints leave out the pooler, which nothing here uses.
    if missing := sorted(key for key in report["missing_keys"] if "pooler" not in key):
        raise ModelError(
            f"the model {name} lacks {len(missing)} of the weights of a {type(model).__name__}, "
            f"such as {missing[0]}. Is it complete, and trained for this task?"
        )
    return model


def load_pretrained(
    loader: Any,
    name: str,
    has_all_files: Callable[[Any], bool] = lambda _: True,
    revision: str | None = None,
    **settings: Any,
) -> Any:
    """Load a model, processor or tokenizer from the Hugging Face cache, or else download it.

    The cache needs no connection. `has_all_files` tells whether the loaded object is complete.
    """
    revision = revision or REVISIONS.get(name, "main")

    def load(**options: bool) -> Any:
        # Left to itself, transformers would offer to run code that comes with a model.
        pretrained = loader.from_pretrained(
            name, revision=revision, trust_remote_code=False, **settings, **options
        )
        if not has_all_files(pretrained):
            raise FileNotFoundError("some of its files are missing")
        return pretrained

    with _silence_loaders(), suppress(Exception):  # the second try reports whatever is wrong
        return load(local_files_only=True)
    _announce_download(name)
    with explain_fetch_errors(name, advise_on_copying(name, revision)):
        return load()


def advise_on_copying(name: str, revision: str | None = None) -> str:
    """Return advice, for an error message, on getting a model onto a machine that is offline."""
    return (
        f"run `hf download {name} --revision {revision or REVISIONS[name]}` on a machine that is "
        "online and copy its ~/.cache/huggingface folder here"
    )


def is_downloaded(name: str) -> bool:
    """Return whether the Hugging Face cache has the files of one of the pinned networks."""
    paths = (try_to_load_from_cache(name, file, revision=REVISIONS[name]) for file in _FILES)
    return all(isinstance(path, str) for path in paths)


def download_model(name: str) -> None:
    """Download one of the pinned networks, without loading it."""
    with explain_fetch_errors(name, advise_on_copying(name)):
        for file in _FILES:
            hf_hub_download(name, file, revision=REVISIONS[name])


def count_stored_bytes(name: str) -> int:
    """Count a model's bytes in the Hugging Face cache, including a download that is under way."""
    n_bytes = 0
    for path in Path(constants.HF_HUB_CACHE, f"models--{name.replace('/', '--')}").glob("blobs/*"):
        with suppress(OSError):  # a finished download is renamed
            n_bytes += path.stat().st_size
    return n_bytes


def prepare_for_inference(model: Any, device: str) -> Any:
    """Move a model to the device, in evaluation mode and with its weights frozen."""
    return model.to(pick_device(device)).eval().requires_grad_(False)


@contextmanager
def explain_fetch_errors(name: str, advice: str) -> Iterator[None]:
    """Turn a failure to download or open a model in the `with` block into a ModelError.

    Its message includes `advice`. The loaders are silenced meanwhile.
    """
    try:
        with _silence_loaders():
            yield
    except ModuleNotFoundError:
        raise
    except Exception as error:  # the hubs' HTTP clients have exception types of their own
        cause = (str(error) or repr(error)).splitlines()[0]
        raise ModelError(
            f"could not download or open the model {name}. Check the name and the internet "
            f"connection and try again, or {advice}. Cause: {cause}"
        ) from error


@functools.cache
def _announce_download(name: str) -> None:
    """Log that a model is being downloaded, once for each name."""
    logger.info("Downloading %s, on first use only.", name)


@contextmanager
def _silence_loaders() -> Iterator[None]:
    """Hide the loaders' progress bars, retry notices and lists of unused weights in this block."""
    loggers = [logging.getLogger(name) for name in ("transformers", "huggingface_hub")]
    with _SILENCE_LOCK, ExitStack() as undo:
        # transformers switches the hub's bars along with its own, so those are put back last.
        was_off = are_progress_bars_disabled()
        undo.callback(disable_progress_bars if was_off else enable_progress_bars)
        if transformers.logging.is_progress_bar_enabled():
            undo.callback(transformers.logging.enable_progress_bar)
        transformers.logging.disable_progress_bar()
        for library_logger in loggers:
            undo.callback(library_logger.setLevel, library_logger.level)
            library_logger.setLevel(logging.ERROR)
        yield
