"""Define `cliquekit compile`."""

import time
from typing import Annotated

import typer

from cliquekit._io.arguments import count_jobs
from cliquekit.cli import terminal


def compile_solver(
    jobs: Annotated[
        int, typer.Option(metavar="N", help="Processes; -1 for one on each core.")
    ] = -1,
) -> None:
    """Compile the clique solver now, so that no later search has to."""
    from cliquekit.solvers.compiling import compile_kernels

    start_time = time.perf_counter()
    with terminal.console.status("Compiling"):
        compile_kernels(count_jobs(jobs))
    print(f"Compiled in {time.perf_counter() - start_time:.0f} s.")
