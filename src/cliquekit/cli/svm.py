"""cliquekit svm train, predict and export"""

import math
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from cliquekit._io.errors import InputError, naming
from cliquekit._io.source import ReadOptions
from cliquekit.cli import options, terminal

if TYPE_CHECKING:
    from cliquekit.svm.estimators.cross_validation import Accuracy

_Number = TypeVar("_Number", int, float)

app = typer.Typer(help="Train and use kernel SVMs with few support vectors.", no_args_is_help=True)

DataFile = Annotated[
    Path,
    typer.Argument(metavar="DATA", help="A table (CSV, Parquet, Excel or ARFF) or a LIBSVM file."),
]
ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="A model from train or svm.save.")]
Output = Annotated[Path, typer.Option("-o", "--out", metavar="FILE", help="The file to write.")]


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
    target: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The labels. Default: the last column.")
    ] = None,
    ignore: Annotated[
        list[str] | None, typer.Option(metavar="COLUMNS", help="Columns to leave out, with commas.")
    ] = None,
    budget: Annotated[
        str, typer.Option(metavar="N", help="The most support vectors, or auto.")
    ] = "auto",
    cost: Annotated[
        float | None, typer.Option("--C", metavar="C", help="The cost of errors. Default: 1.")
    ] = None,
    gamma: Annotated[
        str | None,
        typer.Option(metavar="G", help="A number, scale (the default) or auto, as in SVC."),
    ] = None,
    kernel: Annotated[KernelName, typer.Option(help="The kernel.")] = KernelName.RBF,
    tune: Annotated[
        bool, typer.Option("--tune", help="Choose C and gamma, unless given, on validation rows.")
    ] = False,
    class_weight: Annotated[
        ClassWeight | None, typer.Option(help="Make each class count the same.")
    ] = None,
    probability: Annotated[
        bool, typer.Option("--probability", help="Calibrate probabilities for predict.")
    ] = False,
    seed: options.Seed = 0,
    separator: options.Separator = None,
    header: options.Header = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = None,
) -> None:
    """Train a classifier, and measure it on held-out rows."""
    from cliquekit import svm
    from cliquekit.svm.tabular.reading import read_training_data
    from cliquekit.svm.tabular.training import Training

    classifier = svm.CliqueSVC(
        C=1.0 if cost is None else _positive("--C", cost, float),
        kernel=kernel.value,
        gamma="scale" if gamma is None else _gamma(gamma),
        budget=budget if budget == "auto" else _positive("--budget", budget, int),
        class_weight=class_weight and class_weight.value,
        probability=probability,
        random_state=seed % 2**32,
    )
    is_free = {"C": cost is None, "gamma": gamma is None and kernel != KernelName.LINEAR}
    tuned = [name for name in is_free if tune and is_free[name]]
    if tune and not tuned:
        raise InputError("--tune has nothing to choose: leave out --C or --gamma")
    options.prepare_output_file(output, inputs=[path])
    ignored = [name for names in ignore or [] for name in names.split(",") if name.strip()]
    data, facts = read_training_data(
        path, target, ignored, ReadOptions(separator, header, decimal, encoding)
    )
    with naming(path):
        training = Training(data, facts, classifier)
    try:
        with terminal.console.status("Training"):
            training.run(tuned)
    except KeyboardInterrupt:
        if training.has_model:
            svm.save(training.model, output)
        saved = f"{output} holds the model so far" if training.has_model else "nothing was written"
        terminal.say(f"Interrupted: {saved}.")
        raise typer.Exit(terminal.INTERRUPTED) from None
    svm.save(training.model, output)
    (n_rows, n_features), n_classes = data.features.shape, len(classifier.classes_)
    print(f"data               {n_rows:,} rows, {n_features:,} features, {n_classes} classes")
    used_gamma = "" if classifier.kernel == "linear" else f", gamma {classifier.gamma_:.4g}"
    print(f"settings           C {classifier.C:.4g}{used_gamma}")
    print(f"support vectors    {classifier.dual_coef_.shape[1]:,}")
    _print_accuracy(training.accuracy, "held-out rows")
    print(f"model              {output}")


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
    from cliquekit import svm
    from cliquekit.svm.tabular.predictions import write_predictions
    from cliquekit.svm.tabular.reading import read_data_for

    options.prepare_output_file(output, inputs=[model_path, path])
    model = svm.load(model_path)
    data = read_data_for(model, path, ReadOptions(separator, header, decimal, encoding))
    accuracy = write_predictions(model, data, output)
    print(f"predictions        {len(data.labels):,} rows in {output}")
    _print_accuracy(accuracy, "labelled rows")


@app.command()
def export(model_path: ModelFile, output: Output) -> None:
    """Write the model, with its preprocessing, as ONNX."""
    from cliquekit import svm
    from cliquekit.svm.onnx import export_onnx

    options.prepare_output_file(output, inputs=[model_path])
    export_onnx(svm.load(model_path), output)
    print(f"Wrote {output}")


def _gamma(given: str) -> str | float:
    return given if given in ("scale", "auto") else _positive("--gamma", given, float)


def _positive(flag: str, given: str | float, kind: type[_Number]) -> _Number:
    with suppress(ValueError):
        if 0 < (number := kind(given)) < math.inf:
            return number
    raise InputError(f"{flag} must be a {'whole ' * (kind is int)}number above 0, not {given}")


def _print_accuracy(accuracy: "Accuracy | None", rows: str) -> None:
    if accuracy is not None:
        print(f"accuracy           {accuracy.plain:.2%} on {accuracy.n_rows:,} {rows}")
        print(f"balanced accuracy  {accuracy.balanced:.2%}")
