"""Format the result of `cliquekit solve`, as text or as JSON."""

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
    """Return the bound on the best weight in words: "at most W", or "at least W" for a cover."""
    if result.lower_bound is None:
        return f"at most {result.upper_bound}"
    return f"at least {result.lower_bound}"


def convert_to_json(result: "Result") -> dict[str, Any]:
    """Return the fields of a result that --json prints, as a dict."""
    keys = _JSON_KEYS if result.lower_bound is None else (*_JSON_KEYS, "lower_bound")
    return {key: getattr(result, key) for key in keys}


def _quote_label(label: object) -> str:
    """Return a node's label as text, quoted if it has spaces or unprintable characters."""
    text = str(label)
    return text if text.isprintable() and " " not in text else repr(text)


def summarise_result(result: "Result", kind: str) -> str:
    """Return the lines that report a result: its weight, its nodes, and why the search stopped.

    `kind` names what was searched for, such as "clique" or "vertex cover".
    """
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
        f"nodes    {' '.join(map(_quote_label, result.nodes))}\n"
        f"found    after {result.seconds_to_best:.2f} s\n{stop}"
    )
