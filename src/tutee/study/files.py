"""Files that are whole or absent, and that show when they have been damaged."""

import os
from collections.abc import Iterator, MutableMapping
from hashlib import sha256
from pathlib import Path

DRAFT = ".tutee-draft"
_SEAL_BYTES = 32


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
        draft.replace(path)
    except OSError as error:
        draft.unlink(missing_ok=True)
        raise OSError(error.errno, error.strerror, str(path)) from None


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
        (self._folder / name).unlink(missing_ok=True)

    def __iter__(self) -> Iterator[str]:
        return (path.name for path in self._folder.glob("*"))

    def __len__(self) -> int:
        return sum(1 for _ in self)


def _seal(name: str, content: bytes) -> bytes:
    return sha256(name.encode() + content).digest()
