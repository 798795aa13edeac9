"""The command line: arguments and printing. Commands import the library only when they run."""

import io
import sys
from typing import Annotated

import typer

from cliquekit._io.errors import USER_ERRORS, describe
from cliquekit.cli import (
    audit,
    compile,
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
app.add_typer(svm.app, name="svm")


def _print_version(is_wanted: bool) -> None:
    if is_wanted:
        from importlib.metadata import version

        print(f"cliquekit {version('cliquekit')}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    version: Annotated[
        bool,
        typer.Option(
            "--version", metavar="", callback=_print_version, help="Show the version and exit."
        ),
    ] = False,
) -> None:
    pass


def main() -> None:
    terminal.show_notices()
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name must not crash the summary of a long run
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="cliquekit")
    except USER_ERRORS as error:
        terminal.say(f"error: {describe(error)}")
        sys.exit(2)
