"""Write the edited result to disk, so that an edit takes no longer in a large result.

A small result is rewritten at each edit. A large one appends the edit to a journal, and is
rewritten a little later in the background.
"""

import logging
import shutil
import threading
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path

from cliquekit._io.atomic import rename_with_retries
from cliquekit._io.errors import describe_error
from cliquekit.vision.labels import file, journal
from cliquekit.vision.labels.records import Labels

logger = logging.getLogger(__name__)

MAX_BYTES_AT_ONCE = 1_000_000  # a larger result takes over 5 ms to write, so it gets a journal
REWRITE_SECONDS = 2.0  # from an edit in the journal until result.json holds it too


class ResultFile:
    """Reads and writes result.json and its journal.

    The caller must hold `lock` for every method except `close`.
    """

    def __init__(self, path: Path, lock: threading.RLock) -> None:
        self.path, self._lock = path, lock
        self._stamp = (0, 0, 0)
        # The latest labels and their JSON lines, while only the journal has their edits.
        self._unwritten: tuple[Labels, list[str]] | None = None
        self._timer: threading.Timer | None = None

    @property
    def n_bytes(self) -> int:
        """The size of result.json when it was last read or written."""
        return self._stamp[1]

    @property
    def has_changed(self) -> bool:
        """Whether another program has written the file since this one read or wrote it."""
        return self.path.exists() and _read_stamp(self.path) != self._stamp

    def read(self) -> Labels:
        """Read the labels, with any edits in the journal, and note the file's stamp."""
        stamp, labels = _read_stamp(self.path), file.read_labels(self.path)
        self._stamp, self._unwritten = stamp, None
        return labels

    def write_whole(self, labels: Labels, lines: list[str]) -> None:
        """Replace result.json, and delete the journal. `lines` has the JSON of each image."""
        file.write_encoded_result(file.encode_header(labels), lines, self.path)
        self._stamp, self._unwritten = _read_stamp(self.path), None
        journal.locate_journal(self.path).unlink(missing_ok=True)

    def write_images(
        self, before: Labels, labels: Labels, lines: list[str], places: Iterable[int]
    ) -> None:
        """Save a change from `before` to `labels` that affects only the images at `places`.

        A small result is rewritten at once. A large one gets an entry in its journal.
        """
        # A journal must name the revision that it follows, and a new result has none.
        if self.n_bytes <= MAX_BYTES_AT_ONCE or not (before.editor.revision and self.path.exists()):
            return self.write_whole(labels, lines)
        entry = journal.Entry(
            follows=before.editor.revision,
            editor=asdict(labels.editor),
            names=labels.names,
            images=[file.encode_image(labels.images[place], labels) for place in places],
            replaced=[[*map(journal.make_box_key, before.images[n].boxes)] for n in places],
        )
        journal.append_entry(self.path, entry)
        return self.rewrite_later(labels, lines)

    def rewrite_later(self, labels: Labels, lines: list[str]) -> None:
        """Schedule a background write of these labels to result.json, in place of any pending."""
        self._unwritten = labels, lines
        if self._timer is None:
            self._timer = threading.Timer(REWRITE_SECONDS, self._rewrite)
            self._timer.daemon = True
            self._timer.start()

    def close(self) -> None:
        """Write any edits that only the journal has to result.json. No edit may follow."""
        while timer := self._timer:
            timer.cancel()
            timer.join()
            if self._timer is timer:  # it was cancelled before it fired, so its write is still due
                self._rewrite()

    def _rewrite(self) -> None:
        """Write the pending labels to a draft, and then make that result.json.

        The draft is written without the lock, so that no save has to wait for it. It is discarded
        if result.json was written meanwhile. If more edits have come, another write is scheduled.
        """
        with self._lock:
            state, stamp = self._unwritten, self._stamp
        draft = self.path.with_name(f".{self.path.name}.draft")
        try:
            if state:
                file.write_encoded_result(file.encode_header(state[0]), state[1], draft)
                with self._lock:
                    if stamp == self._stamp and not self.has_changed:
                        self._install_draft(draft, is_latest=state is self._unwritten)
        except OSError as error:  # the journal still has the edits, and the next edit tries again
            logger.warning("warning: %s", describe_error(error))
        finally:
            draft.unlink(missing_ok=True)
            with self._lock:
                self._timer = None
                if self._unwritten and self._unwritten is not state:
                    self.rewrite_later(*self._unwritten)

    def _install_draft(self, draft: Path, *, is_latest: bool) -> None:
        """Rename the draft to result.json. If it has the latest edits, delete the journal."""
        if self.path.exists():
            shutil.copymode(self.path, draft)
        self._stamp = _read_stamp(rename_with_retries(draft, self.path))
        if is_latest:
            self._unwritten = None
            journal.locate_journal(self.path).unlink(missing_ok=True)


def _read_stamp(path: Path) -> tuple[int, int, int]:
    """Return a file's inode, size and modification time, by which a change is noticed."""
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns
