"""Track how much of the time limit has passed, and report that as progress."""

import time

from cliquekit.vision.features.extraction import Callback


class TrainingClock:
    """Counts the seconds of a run that has a time limit, and reports them to a callback."""

    def __init__(self, limit: float, callback: Callback | None) -> None:
        self.limit, self._callback = limit, callback
        self._started, self._reported_seconds = time.monotonic(), -1

    @property
    def seconds(self) -> float:
        """The seconds that have passed since the start."""
        return time.monotonic() - self._started

    def set_seconds(self, seconds: float) -> None:
        """Set the seconds that have passed, as when a run resumes."""
        self._started = time.monotonic() - seconds

    def report_progress(self, *_: int) -> None:
        """Report the seconds passed and the limit to the callback, at most once for each second.

        It ignores its arguments, so that it can serve as the progress callback of any step.
        """
        total = max(round(self.limit), 1)
        seconds = min(int(self.seconds), total - 1)
        if self._callback and seconds != self._reported_seconds:
            self._reported_seconds = seconds
            self._callback(seconds, total)

    def report_end(self) -> None:
        """Report to the callback that all of the time has passed."""
        if self._callback:
            self._callback(*[max(round(self.limit), 1)] * 2)
