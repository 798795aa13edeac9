"""Format what `svm train` prints about a finished training."""

from typing import Any

from cliquekit.svm.tabular import pipelines
from cliquekit.svm.tabular.training.run import Training

_MAX_COLUMNS = 10


def summarise_training(training: Training) -> dict[str, str]:
    """Return each line's title and text."""
    estimator = pipelines.get_estimator(training.model)
    lines = {
        "settings": _describe_settings(estimator, training.target_unit),
        "support vectors": f"{estimator.dual_coef_.shape[1]:,}",
    }
    if training.measures:
        lines |= training.measures.format_lines("held-out rows")
    if training.baseline:
        lines["baseline"] = training.baseline
    if training.latest_measures:
        latest = training.latest_measures.format_lines("rows, the latest")
        lines |= {f"later {title}": latest[title] for title in latest if "balanced" not in title}
    if training.latest_baseline:
        lines["later baseline"] = training.latest_baseline
    if training.important_columns is not None:
        measure = "balanced accuracy" if "accuracy" in lines else "R²"
        lines["important columns"] = _describe_columns(training.important_columns, measure)
    return lines


def _describe_settings(estimator: Any, target_unit: float) -> str:
    settings = estimator.get_params() | ({"C": estimator.C_} if hasattr(estimator, "C_") else {})
    parts = [
        f"{name} {settings[name] / target_unit:.4g}"
        for name in ("C", "epsilon", "nu", "contamination")
        if settings.get(name) is not None
    ]
    if estimator.gamma == "learn":
        parts.append("a learnt scale for each feature")
    elif estimator.kernel != "linear":
        parts.append(f"gamma {estimator.gamma_:.4g}")
    return ", ".join(parts)


def _describe_columns(losses: dict[str, float], measure: str) -> str:
    if not losses:
        return "none stands out from chance"
    parts = [f"{name} {100 * loss:.1f}" for name, loss in list(losses.items())[:_MAX_COLUMNS]]
    more = f" and {len(losses) - len(parts)} more" if len(losses) > len(parts) else ""
    return f"{', '.join(parts)}{more} (points of {measure} lost if shuffled)"
