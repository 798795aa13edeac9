"""Define the command line, which parses arguments, calls the library and prints.

A command imports the heavy parts of the library only when it runs, so that --help is quick.
"""

import io
import sys
from typing import Annotated

import typer

from cliquekit._io.errors import USER_ERRORS, describe_error
from cliquekit.cli import (
    audit,
    compile,
    demo,
    detect,
    discover,
    evaluate,
    export,
    learn,
    review,
    solve,
    svm,
    terminal,
    train_embedding,
)

app = typer.Typer(
    help="Maximum weight cliques, the object that photos have in common, and small, fast SVMs.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(discover.discover)
app.command()(review.review)
app.command()(learn.learn)
app.command()(detect.detect)
app.command()(export.export)
app.command()(evaluate.evaluate)
app.command()(audit.audit)
app.command()(train_embedding.train_embedding)
app.command()(solve.solve)
app.command("compile")(compile.compile_solver)
app.command()(demo.demo)
app.add_typer(svm.app, name="svm")


def _print_version(is_wanted: bool) -> None:
    """Print the version and exit, if --version was given."""
    if is_wanted:
        from importlib.metadata import version

        print(f"cliquekit {version('cliquekit')}")
        raise typer.Exit


@app.callback()
def _declare_global_options(
    version: Annotated[
        bool,
        typer.Option(
            "--version", metavar="", callback=_print_version, help="Show the version and exit."
        ),
    ] = False,
) -> None:
    """Declare --version for Typer. The option's own callback does the work."""


def main() -> None:
    """Run the command line. An error that the user can fix prints one line and exits with 2."""
    terminal.show_notices()
    # Escape what the terminal cannot encode, or one file name could crash a long run's summary.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="cliquekit")
    except USER_ERRORS as error:
        terminal.print_notice(f"error: {describe_error(error)}")
        sys.exit(2)
