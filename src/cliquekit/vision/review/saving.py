"""Putting the edited result on disk, at a cost that does not grow with its size."""

import logging
import shutil
import threading
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path

from cliquekit._io.atomic import rename
from cliquekit._io.errors import describe
from cliquekit.vision.labels import file, journal
from cliquekit.vision.labels.records import Labels

logger = logging.getLogger(__name__)

MAX_BYTES_AT_ONCE = 1_000_000  # a larger result takes over 5 ms to write, so it gets a journal
REWRITE_SECONDS = 2.0  # from an edit in the journal until result.json holds it too


class ResultFile:
    """result.json and its journal. Call the methods with `lock` held, apart from `close`."""

    def __init__(self, path: Path, lock: threading.RLock) -> None:
        self.path, self._lock = path, lock
        self._stamp = (0, 0, 0)
        self._unwritten: tuple[Labels, list[str]] | None = None  # the state that the journal gives
        self._timer: threading.Timer | None = None

    @property
    def n_bytes(self) -> int:
        return self._stamp[1]

    @property
    def has_changed(self) -> bool:
        """Whether another program has written the file since this one read or wrote it."""
        return self.path.exists() and _read_stamp(self.path) != self._stamp

    def read(self) -> Labels:
        stamp, labels = _read_stamp(self.path), file.read_labels(self.path)
        self._stamp, self._unwritten = stamp, None
        return labels

    def write_whole(self, labels: Labels, lines: list[str]) -> None:
        """Replace result.json. `lines` has the JSON of each image."""
        file.write_lines(file.encode_header(labels), lines, self.path)
        self._stamp, self._unwritten = _read_stamp(self.path), None
        journal.locate_journal(self.path).unlink(missing_ok=True)

    def write_images(
        self, before: Labels, labels: Labels, lines: list[str], places: Iterable[int]
    ) -> None:
        """Save a change to some images alone. A large result is rewritten a little later."""
        # A journal must name the revision that it follows, and a new result has none.
        if self.n_bytes <= MAX_BYTES_AT_ONCE or not (before.editor.revision and self.path.exists()):
            return self.write_whole(labels, lines)
        entry = journal.Entry(
            follows=before.editor.revision,
            editor=asdict(labels.editor),
            names=labels.names,
            images=[file.encode_image(labels.images[place], labels) for place in places],
            replaced=[[*map(journal.describe_box, before.images[n].boxes)] for n in places],
        )
        journal.append_entry(self.path, entry)
        return self.rewrite_later(labels, lines)

    def rewrite_later(self, labels: Labels, lines: list[str]) -> None:
        self._unwritten = labels, lines
        if self._timer is None:
            self._timer = threading.Timer(REWRITE_SECONDS, self._rewrite)
            self._timer.daemon = True
            self._timer.start()

    def close(self) -> None:
        """Bring result.json up to date. No edit may follow."""
        while timer := self._timer:
            timer.cancel()
            timer.join()
            if self._timer is timer:  # it was cancelled in time
                self._rewrite()

    def _rewrite(self) -> None:
        """Write result.json as a draft, without the lock, so that no save has to wait for it."""
        with self._lock:
            state, stamp = self._unwritten, self._stamp
        draft = self.path.with_name(f".{self.path.name}.draft")
        try:
            if state:
                file.write_lines(file.encode_header(state[0]), state[1], draft)
                with self._lock:
                    if stamp == self._stamp and not self.has_changed:
                        self._take_draft(draft, is_latest=state is self._unwritten)
        except OSError as error:  # the journal still has the edits, and the next one tries again
            logger.warning("warning: %s", describe(error))
        finally:
            draft.unlink(missing_ok=True)
            with self._lock:
                self._timer = None
                if self._unwritten and self._unwritten is not state:
                    self.rewrite_later(*self._unwritten)

    def _take_draft(self, draft: Path, *, is_latest: bool) -> None:
        if self.path.exists():
            shutil.copymode(self.path, draft)
        self._stamp = _read_stamp(rename(draft, self.path))
        if is_latest:
            self._unwritten = None
            journal.locate_journal(self.path).unlink(missing_ok=True)


def _read_stamp(path: Path) -> tuple[int, int, int]:
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns
