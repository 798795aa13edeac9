"""Errors that the user can mend. The command line shows them without a traceback."""


class InputError(ValueError):
    """A file or an argument cannot be used. The message says where and why."""


class MissingExtraError(ImportError):
    """A feature needs packages that a plain install leaves out."""

    def __init__(self, extra: str, module: str | None) -> None:
        super().__init__(
            f"this needs the '{extra}' extra, which is not installed (no module named "
            f"'{module}'). In cliquekit's source folder, run: pip install \".[{extra}]\"",
            name=module,
        )


class ModelError(OSError):
    """A pretrained network cannot be downloaded or opened."""
