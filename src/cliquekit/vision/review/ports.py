"""Keep each result on one port, since a browser stores unsaved edits separately for each port."""

import errno
import logging
import socket
from contextlib import ExitStack, suppress
from pathlib import Path

from cliquekit._io.atomic import write_atomically
from cliquekit._io.errors import InputError
from cliquekit._io.hashing import hash_values

logger = logging.getLogger(__name__)

HOST = "127.0.0.1"
# These lie under the ports that systems hand out by themselves, so they tend to stay free.
_USUAL_PORTS = range(20_000, 30_000)
_N_TRIED_PORTS = 100


def open_listener(path: Path, port: int | None) -> socket.socket:
    """Return a socket for the editor of the result at `path`, and note its port beside the result.

    With no `port`, it is the one that the result had last time. Raise InputError if it is in use.
    """
    note, key = path.with_name(f".{path.name}.port"), hash_values(str(path))
    last_port = _read_port(note, key)
    if port is not None:
        listener = _listen(port, "Choose another")
    elif last_port is not None:
        listener = _listen(
            last_port,
            "The editor last ran there, and your browser can restore unsaved edits only there. "
            "Stop the program that has the port or, if all was saved, give --port 0",
        )
    else:
        listener = _listen_on_usual_port(key)
    if (new_port := listener.getsockname()[1]) != last_port:
        with ExitStack() as on_error:
            on_error.enter_context(listener)
            write_atomically(note, f"{key} {new_port}\n".encode())
            on_error.pop_all()
        if last_port is not None:
            logger.info("If edits were left unsaved last time, --port %d restores them.", last_port)
    return listener


def _read_port(note: Path, key: str) -> int | None:
    """Return the port in a note, or None if there is none for the result with this key.

    A copy of a result has another key, so that both can be open at once.
    """
    with suppress(FileNotFoundError, ValueError):
        noted_key, port = note.read_text("ascii").split()
        if noted_key == key:
            return int(port)
    return None


def _listen_on_usual_port(key: str) -> socket.socket:
    """Return a socket on the first free port from the one that a result's key hashes to."""
    for step in range(_N_TRIED_PORTS):
        with suppress(OSError):
            port = _USUAL_PORTS[(int(key, 16) + step) % len(_USUAL_PORTS)]
            return socket.create_server((HOST, port))
    return _listen(0, "Choose one with --port")


def _listen(port: int, advice: str) -> socket.socket:
    """Return a socket that listens on `port`, or raise InputError with this advice."""
    try:
        return socket.create_server((HOST, port))
    except OSError as error:
        reason = "it is in use" if error.errno == errno.EADDRINUSE else error.strerror
        raise InputError(f"cannot listen on port {port}: {reason}. {advice}") from error
