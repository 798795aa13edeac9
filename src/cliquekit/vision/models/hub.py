"""Loading pretrained networks by name, onto a device."""

import functools
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import huggingface_hub
import transformers

from cliquekit._io.errors import ModelError
from cliquekit.vision.models.hardware import pick_device

logger = logging.getLogger(__name__)


def load_pretrained(
    loader: Any,
    name: str,
    is_whole: Callable[[Any], bool] = lambda _: True,
    revision: str | None = None,
) -> Any:
    """Load from the Hugging Face cache, which needs no network, or else download."""

    def load(**options: bool) -> Any:
        # Left to itself, transformers would offer to run code that comes with a model.
        loaded = loader.from_pretrained(
            name, revision=revision or "main", trust_remote_code=False, **options
        )
        if not is_whole(loaded):
            raise FileNotFoundError("some of its files are missing")
        return loaded

    with _quietly(), suppress(Exception):  # the second try reports whatever is wrong
        return load(local_files_only=True)
    _announce_download(name)
    with fetching(name):
        return load()


def revision_of(name: str) -> str:
    """The commit of a model that has been loaded. The cache names a folder by it."""
    config = huggingface_hub.try_to_load_from_cache(name, "config.json")
    return Path(config).parent.name if isinstance(config, str) else "main"


def for_inference(model: Any, device: str) -> Any:
    return model.to(pick_device(device)).eval().requires_grad_(False)


@contextmanager
def fetching(name: str, advice: str | None = None) -> Iterator[None]:
    """Turn any failure to get a model into one message."""
    advice = advice or (
        f"run `hf download {name}` on a machine that is online and copy its "
        "~/.cache/huggingface folder here"
    )
    try:
        with _quietly():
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
    logger.info("Downloading %s, on first use only.", name)


@contextmanager
def _quietly() -> Iterator[None]:
    """Hold back the loaders' bars, retry notices and tables of unused weights."""
    loggers = [logging.getLogger(name) for name in ("transformers", "huggingface_hub")]
    levels = [each.level for each in loggers]
    had_bars = transformers.logging.is_progress_bar_enabled()
    transformers.logging.disable_progress_bar()
    for each in loggers:
        each.setLevel(logging.ERROR)
    try:
        yield
    finally:
        for each, level in zip(loggers, levels, strict=True):
            each.setLevel(level)
        if had_bars:
            transformers.logging.enable_progress_bar()
