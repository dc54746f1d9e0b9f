"""Converts raw values to a network's inputs, and its outputs to predictions."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from tutee.errors import InputError
from tutee.model.activation import MAX_STIMULUS


def stimuli_of(encoding: Mapping[str, Any], table: Any) -> NDArray[np.float32]:
    """Returns [row, input] for a path, a frame, or rows of raw values in the inputs' order."""
    names = list(dict.fromkeys(unit["column"] for unit in encoding["inputs"]))
    if isinstance(table, str | os.PathLike):
        table = pl.read_csv(os.fspath(table), infer_schema=False)
    if hasattr(table, "columns"):
        cells = {name: list(table[name]) for name in table.columns}
    else:
        cells = dict(zip(names, np.array(table, object).T.tolist(), strict=True))
    if lacking := [name for name in names if name not in cells]:
        raise InputError(f"the table lacks the column {lacking[0]!r}")
    columns = [
        np.array(cells[unit["column"]], str) == unit["category"]
        if "category" in unit
        else (np.array(cells[unit["column"]], float) - unit["centre"]) / unit["scale"]
        for unit in encoding["inputs"]
    ]
    return np.column_stack(columns).clip(-MAX_STIMULUS, MAX_STIMULUS).astype(np.float32)


def predictions_of(encoding: Mapping[str, Any], outputs: ArrayLike) -> NDArray[Any]:
    """Returns [..., row] in the target's units or classes, for outputs [..., row, output]."""
    units, values = encoding["outputs"], np.asarray(outputs, float)
    if "category" not in units[0]:
        return np.asarray(values[..., 0] * units[0]["scale"] + units[0]["centre"])
    classes = [unit["category"] for unit in units]
    if len(units) == 1:
        return np.where(values[..., 0] > 0.5, classes[0], f"not {classes[0]}")
    return np.asarray(np.array(classes)[values.argmax(axis=-1)])
