"""Keeping the time limit, and showing how much of it has passed."""

import time

from cliquekit.vision.features.extraction import Callback


class Clock:
    def __init__(self, limit: float, callback: Callback | None) -> None:
        self.limit, self._callback = limit, callback
        self._started, self._shown = time.monotonic(), -1

    @property
    def seconds(self) -> float:
        """How many have passed."""
        return time.monotonic() - self._started

    def set(self, seconds: float) -> None:
        """Go on as if so many seconds had passed."""
        self._started = time.monotonic() - seconds

    def show(self, *_: int) -> None:
        """Give the callback the whole seconds, once for each. It serves as any step's callback."""
        total = max(round(self.limit), 1)
        if self._callback and (seconds := min(int(self.seconds), total - 1)) != self._shown:
            self._shown = seconds
            self._callback(seconds, total)

    def show_end(self) -> None:
        if self._callback:
            self._callback(*[max(round(self.limit), 1)] * 2)
