"""Files that are whole or absent, and that show when they have been damaged."""

import contextlib
import os
import time
from collections.abc import Callable, Iterator, MutableMapping
from hashlib import sha256
from pathlib import Path

DRAFT = ".tutee-draft"
_SEAL_BYTES = 32
_PAUSE_SECONDS = 0.05
_REMOVE_TRIES, _REPLACE_TRIES = 40, 200


class DamageError(OSError):
    """A stored file is not what was written."""


def write_whole(path: Path, content: bytes, *, flush: bool = False, alone: bool = True) -> None:
    """Write atomically; `alone` as the folder's only writer. With `flush`, outlast a power cut."""
    draft = path.with_name(DRAFT if alone else f"{DRAFT}-{os.urandom(8).hex()}")
    try:
        with draft.open("wb") as file:
            file.write(content)
            if flush:
                file.flush()
                os.fsync(file.fileno())
        _retry(lambda: draft.replace(path), _REPLACE_TRIES)
    except OSError as error:
        remove(draft)
        raise OSError(error.errno, error.strerror, str(path)) from None


def remove(path: Path) -> None:
    """Deletes a file if it is there. One that a reader holds open for two seconds is left."""
    with contextlib.suppress(PermissionError):
        _retry(lambda: path.unlink(missing_ok=True), _REMOVE_TRIES)


def _retry(change: Callable[[], object], tries: int) -> None:
    """Waits for readers: on Windows an open file can be neither deleted nor replaced."""
    for _ in range(tries - 1):
        try:
            change()
        except PermissionError:
            time.sleep(_PAUSE_SECONDS)
        else:
            return
    change()


class SealedFiles(MutableMapping[str, bytes]):
    """A folder as a dict. Each file begins with the SHA-256 of its name and its content.

    They are not flushed: one that a power cut leaves short fails its seal, and is made again.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def __getitem__(self, name: str) -> bytes:
        try:
            stored = (self._folder / name).read_bytes()
        except FileNotFoundError:
            raise KeyError(name) from None
        if stored[:_SEAL_BYTES] != _seal(name, content := stored[_SEAL_BYTES:]):
            raise DamageError(f"{self._folder / name} is damaged")
        return content

    def __setitem__(self, name: str, content: bytes) -> None:
        write_whole(self._folder / name, _seal(name, content) + content)

    def __delitem__(self, name: str) -> None:
        remove(self._folder / name)

    def __iter__(self) -> Iterator[str]:
        return (path.name for path in self._folder.glob("*"))

    def __len__(self) -> int:
        return sum(1 for _ in self)


def _seal(name: str, content: bytes) -> bytes:
    return sha256(name.encode() + content).digest()
