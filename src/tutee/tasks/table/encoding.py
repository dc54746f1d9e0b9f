"""Converts a table's raw values to a network's inputs, and its outputs to predictions.

An encoding is plain data, which is saved with agents. Its `inputs` and `outputs` list the units,
each with a `column` and either a `category` or a `centre` and a `scale`. One unit serves for two
categories, so `categories` lists them all by column. Files from version 0.1.0 lack that key.

Chooses held-out rows, so that no row is scored that was trained on before.

A row is known by a hash of its input values. Its target is no part of that, since a row that has
been given another label has still been seen.
"""

import base64
import hashlib
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from tutee.compiled.streams import shuffled
from tutee.errors import InputError
from tutee.model.activation import MAX_STIMULUS
from tutee.tasks.table.cells import OTHER, Column
from tutee.tasks.table.columns import Data, complete, select, typed
from tutee.tasks.table.formats import check_size, is_frame, parquet_of
from tutee.tasks.table.rows import NUMBERED, Rows, read_rows, tidy

Encoding = Mapping[str, Any]


def fit(data: Data, training: NDArray[np.int64]) -> dict[str, Any]:
    """Returns the encoding that standardises inputs and scales the target to 0-1 on these rows."""

    def units(column: Column) -> list[dict[str, Any]]:
        if names := column.categories:
            return [{"column": column.name, "category": it} for it in names[len(names) == 2 :]]
        seen = column.values[training]
        if column is data.target:
            centre, scale = seen.min(), np.ptp(seen)
        else:
            centre, scale = seen.mean(), seen.std() * bool(np.ptp(seen))
        return [{"column": column.name, "centre": float(centre), "scale": float(scale) or 1.0}]

    columns = [*data.features, data.target]
    return {
        "inputs": [unit for column in data.features for unit in units(column)],
        "outputs": units(data.target),
        "categories": {it.name: it.categories for it in columns if it.categories},
    }


def types_of(encoding: Encoding, *sides: str) -> dict[str, list[str]]:
    """Returns the categories, or none for numbers, of each column of "inputs" or "outputs"."""
    types: dict[str, list[str]] = {}
    try:
        for unit in (unit for side in sides for unit in encoding[side]):
            names = types.setdefault(unit["column"], [])
            names += [unit["category"]] if "category" in unit else []
    except (KeyError, TypeError):
        raise InputError("the agents were not saved with the encoding of a table") from None
    listed = encoding.get("categories", {})
    return {
        column: list(listed.get(column, [OTHER, *names] if len(names) == 1 else names))
        for column, names in types.items()
    }


def encode(units: Sequence[Mapping[str, Any]], columns: Sequence[Column]) -> NDArray[np.float32]:
    """Returns [row, unit]: the value of each unit in each row."""
    by_name = {column.name: column for column in columns}
    values = np.empty((len(columns[0].values), len(units)), np.float32)
    for at, unit in enumerate(units):
        column = by_name[unit["column"]]
        if "category" in unit:
            values[:, at] = column.values == column.categories.index(unit["category"])
        else:
            scaled = (column.values - unit["centre"]) / unit["scale"]
            values[:, at] = scaled.clip(-MAX_STIMULUS, MAX_STIMULUS)
    return values


def stimuli_of(encoding: Encoding, table: Any) -> NDArray[np.float32]:
    """Returns [row, input] for every row of a table.

    `table` is a path, a Polars or pandas frame, or rows of raw values in the order of the input
    columns. Columns are matched by name, and others are ignored. Raises InputError for a missing
    column or cell, and for an unknown category.
    """
    types = types_of(encoding, "inputs")
    if isinstance(table, str | os.PathLike):
        headed = not all(re.fullmatch(rf"{NUMBERED}\d+", name) for name in types)
        rows = read_rows(_content(Path(table)), list(types) if headed else None, len(types) == 1)
    elif is_frame(table):
        rows = read_rows(parquet_of(table), None)
    else:
        rows = _rows_of(np.array(table, object), list(types))
    cells = complete(select(rows, types), rows, types, set(), "", drop=False)
    return encode(encoding["inputs"], typed(cells, rows, types, encoding.get("decimal", "auto")))


def predictions_of(encoding: Encoding, outputs: ArrayLike) -> NDArray[Any]:
    """Returns [..., row] in the target's units or classes, for outputs [..., row, output].

    Classes that are all numbers come back as numbers. If the encoding names only the second of
    two classes, such as "yes", the first comes back as "not yes".
    """
    (names,) = types_of(encoding, "outputs").values()
    units, values = encoding["outputs"], np.asarray(outputs, float)
    if not names:
        return np.asarray(values[..., 0] * units[0]["scale"] + units[0]["centre"])
    chosen = (values[..., 0] > 0.5).astype(int) if len(units) == 1 else values.argmax(axis=-1)
    classes: list[Any] = names
    if all(re.fullmatch(r"(-?(0|[1-9]\d*)(\.\d+)?(e[-+]\d+)?)?", name) for name in names):
        classes = [int(it) if it.lstrip("-").isdecimal() else it and float(it) for it in names]
    if names[0] == OTHER:
        return np.asarray(np.array([f"not {names[1]}", classes[1]], object)[chosen])
    return np.asarray(np.array(classes)[chosen])


def _content(path: Path) -> bytes:
    try:
        check_size(size=path.expanduser().stat().st_size)
        return path.expanduser().read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def _rows_of(array: NDArray[Any], names: list[str]) -> Rows:
    if array.ndim != 2 or array.shape[1] != len(names) or not len(array):
        raise InputError(
            f"expected rows of {len(names)} value(s), for {', '.join(map(repr, names))}, but got "
            f"the shape {array.shape}"
        )
    columns = {
        name: pl.Series(name, ["" if it is None else tidy(str(it)) for it in values])
        for name, values in zip(names, array.T, strict=True)
    }
    return Rows(columns, pl.int_range(1, len(array) + 1, eager=True), "", [])


Hashes = NDArray[np.uint64]
NO_ROWS: Hashes = np.empty(0, np.uint64)


class RowIds(NamedTuple):
    """Two hashes for each row of a table. Neither depends on the order of rows or columns."""

    content: Hashes
    """Equal for rows with equal inputs, in any table."""
    copy: Hashes
    """Tells such rows apart. It recurs only in a table that has just the same rows."""

    @classmethod
    def of(cls, data: Data) -> "RowIds":
        """Hashes a table's rows."""
        columns = sorted(data.features, key=lambda column: column.name)
        content = _hashes(np.column_stack([_rounded(column) for column in columns]))
        order = np.lexsort((data.target.values, content))
        copy = np.empty_like(content)
        copy[order] = _hashes(content[order][None]) + np.arange(len(order), dtype=np.uint64)
        return cls(content, copy)


class History(NamedTuple):
    """What became of the rows of earlier tables: an ancestor's, or those of this run."""

    trained: Hashes = NO_ROWS
    """The content of rows that were trained on."""
    held_copies: Hashes = NO_ROWS
    """The last table's held-out rows of which a duplicate was trained on."""
    held: Hashes = NO_ROWS
    """The content of rows that this run holds out."""

    def split(self, ids: RowIds, share: float, key: int) -> NDArray[np.bool_]:
        """Returns [row]: whether it is held out. Raises InputError if no row can be."""
        rows = len(ids.content)
        free = ~np.isin(ids.content, self.trained)
        held = free & np.isin(ids.content, self.held)
        if not free.any():
            # With few different inputs, every row has a duplicate that was trained on.
            free = held = np.isin(ids.copy, self.held_copies) & (share > 0)
        if share and not free.any():
            raise InputError(
                "the agents or their ancestors train on every row of this table, so none can be "
                "held out; add new rows, or set task.held_out = 0"
            )
        order, count = shuffled(key, rows), max(round(share * rows), share > 0)
        held[order[(free & ~held)[order]][: max(count - int(held.sum()), 0)]] = True
        if rows - held.sum() < 2:
            raise InputError(
                f"{rows} rows are too few to hold {held.sum()} out; add rows, or set "
                "task.held_out = 0"
            )
        return held

    def after(self, ids: RowIds, held: NDArray[np.bool_]) -> "History":
        """Returns the history with one more table, of which the rows `held` are held out."""
        trained = np.union1d(self.trained, ids.content[~held])
        copies = ids.copy[held & np.isin(ids.content, trained)]
        return History(trained, np.sort(copies), np.union1d(self.held, ids.content[held]))


def packed(hashes: Hashes) -> str:
    """Returns hashes as base64 text."""
    return base64.b64encode(hashes.astype(">u8").tobytes()).decode()


def unpacked(text: str) -> Hashes:
    """The inverse of `packed`."""
    try:
        return np.frombuffer(base64.b64decode(text, validate=True), ">u8").astype(np.uint64)
    except (ValueError, TypeError):
        raise InputError("the saved agents' list of trained rows is damaged") from None


def _rounded(column: Column) -> NDArray[np.uint64]:
    """Keeps 24 bits of each number, as networks do, since formats differ in the last digits."""
    return ((column.values + 0.0).view(np.uint64) + np.uint64(2**28)) >> np.uint64(29)


def _hashes(rows: Hashes) -> Hashes:
    digests = (
        hashlib.blake2b(row, digest_size=8).digest() for row in rows.astype("<u8", order="C")
    )
    return np.frombuffer(b"".join(digests), ">u8").astype(np.uint64)
