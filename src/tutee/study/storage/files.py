"""The bytes on disk: atomic writes, checksummed files, and tables serialized without pickle."""

import contextlib
import json
import os
import time
import zlib
from collections.abc import Callable, Iterator, Mapping, MutableMapping
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np

DRAFT = ".tutee-draft"
_CHECKSUM_BYTES = 32
_PAUSE_SECONDS = 0.05
_REMOVE_TRIES, _REPLACE_TRIES = 40, 200


class DamageError(OSError):
    """A stored file is not what was written."""


def write_whole(path: Path, content: bytes, *, flush: bool = False, alone: bool = True) -> None:
    """Writes a file atomically, through a temporary file beside it.

    With `flush` the content survives a power cut. Pass ``alone=False`` if other processes may be
    writing to the same folder.
    """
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


class ChecksummedFiles(MutableMapping[str, bytes]):
    """A folder as a dict. Each file begins with the SHA-256 of its name and its content.

    Reading a file that fails its checksum raises DamageError. Files are not flushed, since a run
    that a power cut damages is simply made again.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def __getitem__(self, name: str) -> bytes:
        try:
            stored = (self._folder / name).read_bytes()
        except FileNotFoundError:
            raise KeyError(name) from None
        if stored[:_CHECKSUM_BYTES] != _checksum(name, content := stored[_CHECKSUM_BYTES:]):
            raise DamageError(f"{self._folder / name} is damaged")
        return content

    def __setitem__(self, name: str, content: bytes) -> None:
        write_whole(self._folder / name, _checksum(name, content) + content)

    def __delitem__(self, name: str) -> None:
        remove(self._folder / name)

    def __iter__(self) -> Iterator[str]:
        return (path.name for path in self._folder.glob("*"))

    def __len__(self) -> int:
        return sum(1 for _ in self)


def _checksum(name: str, content: bytes) -> bytes:
    return sha256(name.encode() + content).digest()


def serialize(tables: Mapping[str, Mapping[str, Any]], *, compress: bool) -> bytes:
    """Returns tables as bytes. Each column is an array, or a list that JSON can hold.

    One zlib stream holds a line of JSON and then the columns' raw bytes. The line gives each
    table's columns as ``[dtype, shape, start, stop]``; a column of dtype ``json`` is a JSON list.
    An .npz file would do, but writing and reading one takes longer than a small run does.
    """
    header: dict[str, dict[str, Any]] = {name: {} for name in tables}
    chunks, start = [], 0
    for name, columns in tables.items():
        for key, column in columns.items():
            if isinstance(column, np.ndarray):
                form, chunk = (column.dtype.str, column.shape), column.tobytes()
            else:
                form, chunk = ("json", (len(column),)), json.dumps(column).encode()
            header[name][key] = [*form, start, start + len(chunk)]
            chunks.append(chunk)
            start += len(chunk)
    return zlib.compress(b"".join([json.dumps(header).encode(), b"\n", *chunks]), int(compress))


def deserialize(serialized: bytes, *names: str) -> dict[str, dict[str, Any]]:
    """Returns those of the named tables that the bytes from `serialize` hold."""
    line, _, body = zlib.decompress(serialized).partition(b"\n")
    return {
        name: {
            key: _column(body[start:stop], dtype, shape)
            for key, (dtype, shape, start, stop) in columns.items()
        }
        for name, columns in json.loads(line).items()
        if name in names
    }


def _column(chunk: bytes, dtype: str, shape: list[int]) -> Any:
    if dtype == "json":
        return json.loads(chunk)
    return np.frombuffer(chunk, dtype).reshape(shape).copy()
