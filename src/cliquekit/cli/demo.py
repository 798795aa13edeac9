"""Define `cliquekit demo`."""

from pathlib import Path
from typing import Annotated, Literal

import typer


def demo(
    tutorial: Annotated[
        Literal["labelling", "camera", "auditing", "cliques", "svm"],
        typer.Argument(help="The tutorial whose data to write."),
    ],
) -> None:
    """Write a tutorial's example data into the working folder. Nothing is replaced."""
    from cliquekit.demo.writing import write_tutorial_data

    print("Wrote", ", ".join(write_tutorial_data(tutorial, Path())))
