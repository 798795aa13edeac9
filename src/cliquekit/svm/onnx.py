"""Export a model, with its preprocessing, as an ONNX graph.

The inputs are float32, and the graph computes in float64. Most functions here add operators to the
graph `op`, and return the name of their result.
"""

import functools
import itertools
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import is_classifier, is_regressor

from cliquekit._io.atomic import write_atomically
from cliquekit._io.errors import InputError, require_extra
from cliquekit.svm.kernels import Kernel
from cliquekit.svm.matrices import (
    Array,
    Matrix,
    compute_squared_norms,
    find_used_columns,
    scale_columns,
    select_columns,
    to_dense,
)
from cliquekit.svm.tabular import pipelines
from cliquekit.svm.tabular.dates import PERIODS, DateColumn

with require_extra("onnx"):
    from onnx import TensorProto, helper, numpy_helper

# Many installed runtimes cannot load newer versions than these.
_OPSET, _ML_OPSET, _IR_VERSION = 17, 2, 8
_MAX_ENTRIES = 2**31 // 9  # an ONNX file holds 2 GB: 8 bytes an entry, and room for the rest
_MAX_OFFSET = 1e4  # in standard deviations
_SUMMED_METRICS = {"manhattan", "cityblock", "l1"}


class _Graph:
    """Builds an ONNX graph.

    Calling it adds an operator, and returns the name of its result. An operand that is no string
    becomes a constant.
    """

    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self.inputs: list[Any] = []
        self.outputs: list[Any] = []
        self._names = (f"cliquekit/{number}" for number in itertools.count())

    def __call__(self, operator: str, *operands: Any, **attributes: Any) -> str:
        names = [o if isinstance(o, str) else self._add_constant(o) for o in operands]
        self.nodes.append(helper.make_node(operator, names, [next(self._names)], **attributes))
        return str(self.nodes[-1].output[0])

    def _add_constant(self, value: Any) -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(value), next(self._names)))
        return str(self.constants[-1].name)

    def add_input(self, name: str, element: int, width: int) -> str:
        self.inputs.append(helper.make_tensor_value_info(name, element, ["N", width]))
        return name

    def add_number_input(self, name: str, width: int) -> str:
        """Add a float32 input, and return the name of its float64 copy."""
        return self("Cast", self.add_input(name, TensorProto.FLOAT, width), to=TensorProto.DOUBLE)

    def add_output(self, name: str, value: str, dtype: Any, *shape: int) -> None:
        if any(each.name == name for each in self.inputs):
            raise InputError(
                f"column {name!r} has the name of an output. Rename it, and train again"
            )
        self.nodes.append(helper.make_node("Identity", [value], [name]))
        element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self.outputs.append(helper.make_tensor_value_info(name, element, ["N", *shape]))


def export_onnx(model: Any, path: Path) -> None:
    """Write a fitted estimator or pipeline to `path`, as ONNX."""
    op, estimator = _Graph(), pipelines.get_estimator(model)
    values = _add_kernel(
        op,
        estimator._build_kernel(),
        _add_inputs_and_preprocessing(op, model),
        estimator.support_vectors_,
    )
    scores = op("Add", op("MatMul", values, estimator.dual_coef_.T), estimator.intercept_)
    if is_classifier(estimator):
        _add_class_outputs(op, estimator, scores)
    elif is_regressor(estimator):
        op.add_output("prediction", op("Squeeze", scores, [1]), np.float64)
    else:
        scores = op("Squeeze", scores, [1])
        op.add_output("label", op("Where", op("Less", scores, 0.0), -1, 1), np.int64)
        op.add_output("scores", scores, np.float64)
    graph = helper.make_graph(
        op.nodes, type(estimator).__name__, op.inputs, op.outputs, op.constants
    )
    opsets = [helper.make_opsetid("", _OPSET), helper.make_opsetid("ai.onnx.ml", _ML_OPSET)]
    proto = helper.make_model(
        graph, opset_imports=opsets, ir_version=_IR_VERSION, producer_name="cliquekit"
    )
    write_atomically(path, proto.SerializeToString())


def _add_class_outputs(op: _Graph, classifier: Any, scores: str) -> None:
    """Add a classifier's outputs: the label, the scores and, if calibrated, the probabilities."""
    classes = classifier.classes_
    classes = classes.astype(str).astype(object) if classes.dtype.kind in "OUS" else classes
    is_binary = len(classes) == 2
    by_class = op("Mul", scores, [-1.0, 1.0]) if is_binary else scores
    winner = op("ArgMax", by_class, axis=1, keepdims=0)
    op.add_output("label", op("Gather", classes, winner), classes.dtype)
    if is_binary:
        op.add_output("scores", op("Squeeze", scores, [1]), np.float64)
    else:
        op.add_output("scores", scores, np.float64, len(classes))
    if pipelines.is_calibrated(classifier):
        probabilities = op("Softmax", op("Mul", by_class, classifier.sharpness_), axis=1)
        op.add_output("probabilities", probabilities, np.float64, len(classes))


def _add_inputs_and_preprocessing(op: _Graph, model: Any) -> str:
    """Add the model's inputs and preprocessing. Return the name of the estimator's features."""
    columns, steps = pipelines.get_table_columns(model), pipelines.get_number_steps(model).values()
    transform = functools.partial(_add_transformer, op)
    if columns is None:
        return functools.reduce(transform, steps, op.add_number_input("X", model.n_features_in_))
    parts = []
    numbers = [op.add_number_input(name, 1) for name in columns.numbers]
    for name, column in columns.list_dates():
        numbers += _add_date_features(op, op.add_input(name, TensorProto.DOUBLE, 1), column)
    if numbers:
        parts.append(functools.reduce(transform, steps, op("Concat", *numbers, axis=1)))
    for name, categories in columns.texts.items():
        codes = np.arange(len(categories))
        code = op(
            "LabelEncoder",
            op.add_input(name, TensorProto.STRING, 1),
            domain="ai.onnx.ml",
            keys_strings=categories,
            values_int64s=codes.tolist(),
            default_int64=-1,
        )
        parts.append(op("Cast", op("Equal", code, codes), to=TensorProto.DOUBLE))
    return op("Concat", *parts, axis=1)


def _add_date_features(op: _Graph, times: str, column: DateColumn) -> list[str]:
    """Add the operators that do what `compute_date_features` does.

    Runtimes lack Cos for float64, so a cosine is a shifted Sin.
    """
    first, last = column["span"]
    clipped = op("Where", op("Equal", times, times), _add_clipping(op, times, first, last), times)
    angles = [op("Mul", times, 2 * np.pi / PERIODS[cycle]) for cycle in column["cycles"]]
    waves = (op("Sin", op("Add", angle, shift)) for angle in angles for shift in (0.0, np.pi / 2))
    return [op("Div", op("Sub", clipped, first), PERIODS["day"]), *waves]


def _add_transformer(op: _Graph, numbers: str, step: Any) -> str:
    """Add the operators that do what the fitted `step.transform` does."""
    match type(step).__name__:
        case "SimpleImputer":
            is_present = op("Equal", numbers, numbers)  # false for NaN
            return op("Where", is_present, numbers, step.statistics_)
        case "TailCompressor":  # runtimes lack Asinh for float64
            numbers = _add_scaling(op, numbers, step.centre_, step.scale_)
            root = op("Sqrt", op("Add", op("Mul", numbers, numbers), 1.0))
            return op("Mul", op("Sign", numbers), op("Log", op("Add", op("Abs", numbers), root)))
        case "StandardScaler":
            return _add_scaling(op, numbers, step.mean_ if step.with_mean else None, step.scale_)
        case "RobustScaler":
            return _add_scaling(op, numbers, step.center_, step.scale_)
        case "MinMaxScaler":
            numbers = _add_scaling(op, numbers, -step.min_ / step.scale_, 1 / step.scale_)
            return _add_clipping(op, numbers, *step.feature_range) if step.clip else numbers
        case "MaxAbsScaler":
            numbers = _add_scaling(op, numbers, None, step.scale_)
            return _add_clipping(op, numbers, -1, 1) if step.get_params().get("clip") else numbers
        case _:
            return _add_normalisation(op, numbers, step.norm)


def _add_scaling(op: _Graph, numbers: str, centre: Array | None, scale: Array | None) -> str:
    """Add (numbers - centre) / scale. Warn if float32 inputs are too coarse for a column."""
    if centre is not None:
        if scale is not None and (np.abs(centre) > _MAX_OFFSET * scale).any():
            message = (
                "a column lies so far from 0 that float32 inputs blur it. Shift it, and train again"
            )
            warnings.warn(message, stacklevel=2)
        numbers = op("Sub", numbers, centre.astype(np.float64))
    return numbers if scale is None else op("Div", numbers, scale.astype(np.float64))


def _add_clipping(op: _Graph, numbers: str, low: float, high: float) -> str:
    return op("Min", op("Max", numbers, float(low)), float(high))


def _add_normalisation(op: _Graph, rows: str, norm: str) -> str:
    reduction = {"l1": "ReduceL1", "l2": "ReduceL2", "max": "ReduceMax"}[norm]
    lengths = op(reduction, op("Abs", rows), axes=[1])
    return op("Div", rows, op("Where", op("Equal", lengths, 0.0), 1.0, lengths))


def _add_kernel(op: _Graph, kernel: Kernel, rows: str, vectors: Matrix) -> str:
    if kernel.scales is not None:
        rows, vectors = op("Mul", rows, kernel.scales), scale_columns(vectors, kernel.scales)
    if kernel.distance == "ratio":
        shifted = op("Add", _add_distances(op, kernel.metric, rows, vectors), float(kernel.v))
        return op("Sub", op("Div", float(kernel.v), shifted), 1.0)
    if kernel.name == "rbf":
        values = op("Exp", op("Mul", _add_squared_distances(op, rows, vectors), -kernel.gamma))
    elif kernel.name == "laplacian":
        values = op("Exp", op("Mul", _add_distances(op, "manhattan", rows, vectors), -kernel.gamma))
    else:
        values = _add_dot_products(op, rows, vectors)
        if kernel.name == "poly":
            base = op("Add", op("Mul", values, kernel.gamma), float(kernel.coef0))
            values = op("Pow", base, float(kernel.degree))
    if kernel.distance == "reciprocal":
        return op("Div", -1.0, op("Add", values, float(kernel.v)))
    return values


def _add_dot_products(op: _Graph, rows: str, vectors: Matrix) -> str:
    if sparse.issparse(vectors):
        columns = find_used_columns(vectors)
        rows = op("Gather", rows, columns.astype(np.int64), axis=1)
        vectors = select_columns(vectors, columns)
    return op("MatMul", rows, _to_dense_within_limit(vectors).T)


def _add_squared_distances(op: _Graph, rows: str, vectors: Matrix) -> str:
    if not sparse.issparse(vectors):
        origin = vectors.mean(axis=0)
        rows, vectors = op("Sub", rows, origin), vectors - origin
    lengths = op("Add", op("ReduceSumSquare", rows, axes=[1]), compute_squared_norms(vectors))
    return op("Max", op("Add", _add_dot_products(op, rows, -2 * vectors), lengths), 0.0)


def _add_distances(op: _Graph, metric: Any, rows: str, vectors: Matrix) -> str:
    if metric == "euclidean":
        return op("Sqrt", _add_squared_distances(op, rows, vectors))
    gaps = op("Abs", op("Sub", op("Unsqueeze", rows, [1]), _to_dense_within_limit(vectors)))
    if metric in _SUMMED_METRICS:
        return op("ReduceSum", gaps, [2], keepdims=0)
    if metric == "chebyshev":
        return op("ReduceMax", gaps, axes=[2], keepdims=0)
    raise InputError(
        f"ONNX export takes the metrics euclidean, manhattan and chebyshev, not {metric}"
    )


def _to_dense_within_limit(vectors: Matrix) -> Array:
    """Return the vectors as a dense array, or raise InputError if an ONNX file cannot hold it."""
    if vectors.shape[0] * vectors.shape[1] > _MAX_ENTRIES:
        raise InputError("the support vectors are too many and too wide for ONNX. Lower the budget")
    return to_dense(vectors)
