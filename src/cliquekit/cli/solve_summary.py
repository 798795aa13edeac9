"""How `cliquekit solve` prints a result."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cliquekit import Result

_JSON_KEYS = (
    "nodes",
    "weight",
    "optimal",
    "upper_bound",
    "stopped_by",
    "seconds",
    "seconds_to_best",
)
COVER = "vertex cover"
_STOP_REASONS = {
    "proof": "no {kind} can be {better}",
    "target": "the target was reached",
    "time": "the time limit was reached",
    "stalled": "the search had stopped improving",
    "interrupt": "interrupted",
}


def describe_bound(result: "Result") -> str:
    if result.lower_bound is None:
        return f"at most {result.upper_bound}"
    return f"at least {result.lower_bound}"


def convert_to_json(result: "Result") -> dict[str, Any]:
    keys = _JSON_KEYS if result.lower_bound is None else (*_JSON_KEYS, "lower_bound")
    return {key: getattr(result, key) for key in keys}


def _as_word(label: object) -> str:
    """Quote a name that has spaces, or characters that would steer the terminal."""
    text = str(label)
    return text if text.isprintable() and " " not in text else repr(text)


def summarise_result(result: "Result", kind: str) -> str:
    if not result.feasible and result.optimal:
        return f"answer   none: no {kind} of that size meets the options"
    verdict = "optimal" if result.optimal else f"not proved optimal; {describe_bound(result)}"
    better = "lighter" if kind == COVER else "heavier"
    reason = _STOP_REASONS[str(result.stopped_by)].format(kind=kind, better=better)
    stop = f"stopped  after {result.seconds:.2f} s: {reason}"
    if not result.feasible:
        return f"answer   none found of that size, though there may be one\n{stop}"
    return (
        f"weight   {result.weight} ({verdict})\n"
        f"size     {len(result.nodes)}\n"
        f"nodes    {' '.join(map(_as_word, result.nodes))}\n"
        f"found    after {result.seconds_to_best:.2f} s\n{stop}"
    )
