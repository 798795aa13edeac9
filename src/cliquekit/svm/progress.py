"""Log lines for fits that take a while."""

import logging
import time

logger = logging.getLogger(__package__)

_SECONDS_BETWEEN_LINES = 2.0


class Progress:
    def __init__(self) -> None:
        self._started = self._last_line = time.monotonic()

    def report(self, state: str) -> None:
        now = time.monotonic()
        if now - self._last_line >= _SECONDS_BETWEEN_LINES:
            self._last_line = now
            logger.info("Training: %s after %.0f s", state, now - self._started)
