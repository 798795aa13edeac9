"""cliquekit svm train, predict and export"""

import math
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from cliquekit._io.errors import InputError, naming
from cliquekit._io.source import ReadOptions
from cliquekit.cli import options, terminal

if TYPE_CHECKING:
    from cliquekit.svm.tabular.measures import Measures

_Number = TypeVar("_Number", int, float)

_CONTAMINATION = 0.1  # OneClassSVM's default would call half of all rows outliers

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
        float | None, typer.Option("--C", metavar="C", help="The cost of errors. Default: 1.")
    ] = None,
    epsilon: Annotated[
        float | None,
        typer.Option(
            min=0,
            metavar="E",
            help="Errors to ignore, in the target's standard deviations. Default: 0.1.",
        ),
    ] = None,
    nu: Annotated[
        float | None, typer.Option(metavar="SHARE", help="As in OneClassSVM. Default: 0.5.")
    ] = None,
    contamination: Annotated[
        float | None,
        typer.Option(
            metavar="SHARE",
            help=f"The share of rows to call outliers. Default: --nu, else {_CONTAMINATION}.",
        ),
    ] = None,
    gamma: Annotated[
        str | None,
        typer.Option(metavar="G", help="A number, scale (the default) or auto, as in SVC."),
    ] = None,
    kernel: Annotated[KernelName, typer.Option(help="The kernel.")] = KernelName.RBF,
    tune: Annotated[
        bool,
        typer.Option(
            "--tune", metavar="", help="Choose C and gamma, unless given, on validation rows."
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
    from cliquekit.svm.tabular.reading import read_training_data
    from cliquekit.svm.tabular.training import Training

    for flag, is_given, tasks in (
        ("--class-weight", class_weight is not None, [Task.CLASSIFY]),
        ("--probability", probability, [Task.CLASSIFY]),
        ("--epsilon", epsilon is not None, [Task.REGRESS]),
        ("--nu", nu is not None, [Task.OUTLIERS]),
        ("--contamination", contamination is not None, [Task.OUTLIERS]),
        ("--C", cost is not None, [Task.CLASSIFY, Task.REGRESS]),
        ("--tune", tune, [Task.CLASSIFY, Task.REGRESS]),
    ):
        if is_given and task not in tasks:
            raise InputError(f"{flag} is for --task {' or '.join(tasks)}, not {task}")
    if jobs == 0:
        raise InputError("--jobs must be 1 or more, or -1 for every core, not 0")
    C = 1.0 if cost is None else _positive("--C", cost, float)
    estimator: Any
    if task == Task.CLASSIFY:
        weights = class_weight and class_weight.value
        estimator = svm.CliqueSVC(C=C, class_weight=weights, probability=probability)
    elif task == Task.REGRESS:
        estimator = svm.CliqueSVR(C=C, epsilon=0.1 if epsilon is None else epsilon)
    else:
        if nu is None and contamination is None:
            contamination = _CONTAMINATION
        estimator = svm.CliqueOneClassSVM(nu=0.5 if nu is None else nu, contamination=contamination)
    estimator.set_params(
        kernel=kernel.value,
        gamma="scale" if gamma is None else _gamma(gamma),
        budget=budget if budget == "auto" else _positive("--budget", budget, int),
        random_state=seed % 2**32,
        n_jobs=jobs,
    )._check_settings()
    is_free = {"C": cost is None, "gamma": gamma is None and kernel != KernelName.LINEAR}
    tuned = [name for name in is_free if tune and is_free[name]]
    if tune and not tuned:
        raise InputError("--tune has nothing to choose: leave out --C or --gamma")
    options.prepare_output_file(output, inputs=[path])
    ignored = [name for names in ignore or [] for name in names.split(",") if name.strip()]
    data, facts = read_training_data(
        path, target, ignored, ReadOptions(separator, header, decimal, encoding), task.value
    )
    with naming(path):
        training = Training(data, facts, estimator)

    def save() -> None:
        estimator.set_params(n_jobs=None)  # the model may be used on another machine
        svm.save(training.model, output)

    try:
        with terminal.console.status("Training"):
            training.run(tuned)
    except KeyboardInterrupt:
        if training.has_model:
            save()
        saved = f"{output} holds the model so far" if training.has_model else "nothing was written"
        terminal.say(f"Interrupted: {saved}.")
        raise typer.Exit(terminal.INTERRUPTED) from None
    save()
    n_rows, n_features = data.features.shape
    classes = f", {len(estimator.classes_)} classes" if task == Task.CLASSIFY else ""
    _print(
        {
            "data": f"{n_rows:,} rows, {n_features:,} features{classes}",
            "settings": _settings(estimator, training.target_unit),
            "support vectors": f"{estimator.dual_coef_.shape[1]:,}",
            **_lines(training.measures, "held-out rows"),
            **{
                f"later {title}": text
                for title, text in _lines(training.latest_measures, "rows, the latest").items()
                if title != "balanced accuracy"
            },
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
    from cliquekit.svm.tabular.reading import read_data_for

    options.prepare_output_file(output, inputs=[model_path, path])
    model = svm.load(model_path)
    data = read_data_for(model, path, ReadOptions(separator, header, decimal, encoding))
    measures = write_predictions(model, data, output)
    _print({"predictions": f"{len(data.labels):,} rows in {output}"})
    _print(_lines(measures, "rows" if is_outlier_detector(model) else "labelled rows"))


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


def _settings(estimator: Any, target_unit: float) -> str:
    given = estimator.get_params()
    names = (
        name for name in ("C", "epsilon", "nu", "contamination") if given.get(name) is not None
    )
    shown = {name: given[name] / target_unit for name in names}
    shown |= {} if estimator.kernel == "linear" else {"gamma": estimator.gamma_}
    return ", ".join(f"{name} {value:.4g}" for name, value in shown.items())


def _lines(measures: "Measures | None", rows: str) -> dict[str, str]:
    return {} if measures is None else measures.lines(rows)


def _print(lines: dict[str, str]) -> None:
    for title, text in lines.items():
        print(f"{title:<19}{text}")
