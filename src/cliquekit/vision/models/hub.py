"""Loading pretrained networks by name, onto a device."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
import transformers

from cliquekit._io.errors import InputError, ModelError

logger = logging.getLogger(__name__)


def pick_device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        return torch.zeros(1, device=name).device
    except (AssertionError, ImportError, RuntimeError) as error:
        reason = str(error).splitlines()[0]
        raise InputError(
            f"cannot use the device {name!r}; try 'cpu' or 'auto' ({reason})"
        ) from error


def load_pretrained(model_class: Any, name: str, device: torch.device) -> Any:
    """Load from the Hugging Face cache, which needs no network, or else download."""
    with _quietly():
        try:
            model = model_class.from_pretrained(name, local_files_only=True)
        except OSError:
            model = _download(model_class, name)
    return model.to(device).eval().requires_grad_(False)


def _download(model_class: Any, name: str) -> Any:
    logger.info("Downloading %s, on first use only.", name)
    try:
        return model_class.from_pretrained(name)
    except Exception as error:  # the hub's HTTP client has exception types of its own
        raise ModelError(
            f"could not download the model {name} from Hugging Face. Check the internet connection "
            f"and try again, or run `hf download {name}` on a machine that is online and copy its "
            f"~/.cache/huggingface folder here. Cause: {str(error).splitlines()[0]}"
        ) from error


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
