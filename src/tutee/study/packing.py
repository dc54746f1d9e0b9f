"""Tables as bytes, without pickle.

One zlib stream holds a line of JSON and then the columns' raw bytes. The line gives each table's
columns as ``[dtype, shape, start, stop]``; a column of dtype ``json`` is a JSON list.
An .npz file would do, but writing and reading one takes longer than a small run does.
"""

import json
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np


def pack(tables: Mapping[str, Mapping[str, Any]], *, compress: bool) -> bytes:
    """Each column is an array, or a list of plain data."""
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


def unpack(packed: bytes, *names: str) -> dict[str, dict[str, Any]]:
    """Those of the named tables that are there."""
    line, _, body = zlib.decompress(packed).partition(b"\n")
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
