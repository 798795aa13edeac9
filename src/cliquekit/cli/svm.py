"""The commands `cliquekit svm train`, `predict` and `export`."""

import math
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import Annotated, TypeVar

import typer

from cliquekit._io.errors import InputError, prefix_errors_with
from cliquekit._io.source import ReadOptions
from cliquekit.cli import options, terminal

_Number = TypeVar("_Number", int, float)

app = typer.Typer(help="Train and use kernel SVMs with few support vectors.", no_args_is_help=True)

DataFile = Annotated[
    Path,
    typer.Argument(metavar="DATA", help="A table (CSV, Parquet, Excel or ARFF) or a LIBSVM file."),
]
ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="A model from train or svm.save.")]
Output = Annotated[Path, typer.Option("-o", "--out", metavar="FILE", help="The file to write.")]


class Task(StrEnum):
    CLASSIFY = "classify"
    REGRESS = "regress"
    OUTLIERS = "outliers"


class ClassWeight(StrEnum):
    BALANCED = "balanced"


class KernelName(StrEnum):
    RBF = "rbf"
    LINEAR = "linear"
    POLY = "poly"
    LAPLACIAN = "laplacian"


@app.command()
def train(
    path: DataFile,
    output: Output,
    task: Annotated[
        Task, typer.Option(help="Predict classes or a quantity, or find unusual rows.")
    ] = Task.CLASSIFY,
    target: Annotated[
        str | None,
        typer.Option(
            metavar="COLUMN", help="The labels. Default: the last column; for outliers, none."
        ),
    ] = None,
    ignore: Annotated[
        list[str] | None, typer.Option(metavar="COLUMNS", help="Columns to leave out, with commas.")
    ] = None,
    budget: Annotated[
        str, typer.Option(metavar="N", help="The most support vectors, or auto.")
    ] = "auto",
    cost: Annotated[
        float | None,
        typer.Option(
            "--C", metavar="C", help="The cost of errors. Default: learnt with gamma, else 1."
        ),
    ] = None,
    epsilon: Annotated[
        float | None,
        typer.Option(
            min=0,
            metavar="E",
            help="Errors to ignore, in the target's standard deviations. "
            "Default: 0 with gamma learn, else 0.1.",
        ),
    ] = None,
    nu: Annotated[
        float | None, typer.Option(metavar="SHARE", help="As in OneClassSVM. Default: 0.5.")
    ] = None,
    contamination: Annotated[
        float | None,
        typer.Option(
            metavar="SHARE",
            help="The share of rows to call outliers. Default: --nu, else 0.1.",
        ),
    ] = None,
    gamma: Annotated[
        str | None,
        typer.Option(
            metavar="G",
            help="learn, which fits a scale to each feature and is the default for a table. "
            "Or as in SVC: a number, auto, or scale, the default otherwise.",
        ),
    ] = None,
    kernel: Annotated[KernelName, typer.Option(help="The kernel.")] = KernelName.RBF,
    tune: Annotated[
        bool,
        typer.Option(
            "--tune", metavar="", help="Search longer for the C and gamma that you do not give."
        ),
    ] = False,
    class_weight: Annotated[
        ClassWeight | None, typer.Option(help="Make each class count the same.")
    ] = None,
    probability: Annotated[
        bool, typer.Option("--probability", metavar="", help="Calibrate probabilities for predict.")
    ] = False,
    jobs: Annotated[int, typer.Option(metavar="N", help="Threads; -1 for one on each core.")] = 1,
    seed: options.Seed = 0,
    separator: options.Separator = None,
    header: options.Header = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = None,
) -> None:
    """Train a model, and measure it on held-out rows."""
    from cliquekit import svm
    from cliquekit.svm.tabular.reading.data_files import read_training_data
    from cliquekit.svm.tabular.training.options import TrainingOptions
    from cliquekit.svm.tabular.training.run import Training
    from cliquekit.svm.tabular.training.summary import summarise_training

    if jobs == 0:
        raise InputError("--jobs must be 1 or more, or -1 for every core, not 0")
    settings = {
        "C": None if cost is None else _parse_positive("--C", cost, float),
        "gamma": None if gamma is None else _parse_gamma(gamma),
        "budget": budget if budget == "auto" else _parse_positive("--budget", budget, int),
        "kernel": kernel.value,
        "class_weight": class_weight and class_weight.value,
        "probability": probability or None,
        "epsilon": epsilon,
        "nu": nu,
        "contamination": contamination,
        "random_state": seed % 2**32,
        "n_jobs": jobs,
    }
    settings = {name: value for name, value in settings.items() if value is not None}
    choices = TrainingOptions(task.value, settings, tune)
    options.prepare_output_file(output, inputs=[path])
    ignored = [name for names in ignore or [] for name in names.split(",") if name.strip()]
    data, facts = read_training_data(
        path, target, ignored, ReadOptions(separator, header, decimal, encoding), task.value
    )
    estimator = choices.build_estimator(data)
    with prefix_errors_with(path):
        training = Training(data, facts, estimator)

    def save() -> None:
        estimator.set_params(n_jobs=None)  # the model may be used on another machine
        svm.save(training.model, output)

    try:
        with terminal.console.status("Training"):
            training.run(choices.list_settings_to_tune(estimator))
    except KeyboardInterrupt:
        if training.has_model:
            save()
        saved = f"{output} holds the model so far" if training.has_model else "nothing was written"
        terminal.print_notice(f"Interrupted: {saved}.")
        raise typer.Exit(terminal.INTERRUPTED) from None
    save()
    n_rows, n_features = data.features.shape
    classes = f", {len(estimator.classes_)} classes" if task == Task.CLASSIFY else ""
    _print_lines(
        {
            "data": f"{n_rows:,} rows, {n_features:,} features{classes}",
            **summarise_training(training),
            "model": str(output),
        }
    )


@app.command()
def predict(
    model_path: ModelFile,
    path: DataFile,
    output: Output,
    separator: options.Separator = None,
    header: options.Header = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = None,
) -> None:
    """Write a prediction for each row, as CSV."""
    from sklearn.base import is_outlier_detector

    from cliquekit import svm
    from cliquekit.svm.tabular.predictions import write_predictions
    from cliquekit.svm.tabular.reading.data_files import read_prediction_data

    options.prepare_output_file(output, inputs=[model_path, path])
    model = svm.load(model_path)
    data = read_prediction_data(model, path, ReadOptions(separator, header, decimal, encoding))
    measures = write_predictions(model, data, output)
    _print_lines({"predictions": f"{len(data.labels):,} rows in {output}"})
    if measures:
        _print_lines(
            measures.format_lines("rows" if is_outlier_detector(model) else "labelled rows")
        )


@app.command()
def export(model_path: ModelFile, output: Output) -> None:
    """Write the model, with its preprocessing, as ONNX."""
    from cliquekit import svm
    from cliquekit.svm.onnx import export_onnx

    options.prepare_output_file(output, inputs=[model_path])
    export_onnx(svm.load(model_path), output)
    print(f"Wrote {output}")


def _parse_gamma(text: str) -> str | float:
    return text if text in ("learn", "scale", "auto") else _parse_positive("--gamma", text, float)


def _parse_positive(flag: str, text: str | float, kind: type[_Number]) -> _Number:
    """Convert an option's value to `kind`. Raise InputError unless it is finite and above 0."""
    with suppress(ValueError):
        if 0 < (number := kind(text)) < math.inf:
            return number
    raise InputError(f"{flag} must be a {'whole ' * (kind is int)}number above 0, not {text}")


def _print_lines(lines: dict[str, str]) -> None:
    for title, text in lines.items():
        print(f"{title:<19}{text}")
