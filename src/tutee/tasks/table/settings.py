"""The settings of a table. Imports no Numba."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

from pydantic import field_validator

from tutee.declaration import FILE, setting
from tutee.tasks.attachments import Attachments
from tutee.tasks.settings import TaskSettings

if TYPE_CHECKING:
    from tutee.tasks.protocol import Task


class Table(TaskSettings):
    """Predict one column of a table from the others."""

    kind: Literal["table"] = "table"
    path: Annotated[str, FILE] = setting(
        ..., "The CSV, Parquet or .xlsx file; from Python, also a frame.", min_length=1
    )
    target: str | int = setting(
        ...,
        "The name of the column to predict. In a file without a header, its position: 1 is the "
        "first and -1 the last.",
    )
    held_out: float = setting(
        0.2, "Share of the rows that is scored apart, and never selects or teaches.", ge=0, le=0.9
    )
    ignore: list[str] = setting([], "Columns to leave out, such as identifiers.")
    categorical: list[str] = setting([], "Columns to read as categories, whatever they hold.")
    numeric: list[str] = setting(
        [], "Columns to read as quantities, though they look like identifiers or classes."
    )
    missing: Literal["refuse", "drop"] = setting(
        "refuse", "Stop at a missing cell, or leave its row out and say so."
    )
    decimal: Literal["auto", "point", "comma"] = setting(
        "auto", "The decimal mark, for a file whose numbers leave it in doubt."
    )
    relabel: list[list[str]] = setting(
        [], 'A permutation of the classes, as in {a = "b", b = "a"}, or as pairs [old, new].'
    )

    changeable = ("path", "relabel")
    has_examples = True
    # Many standardised inputs saturate large weights, and a lesson is as long as the table.
    defaults: ClassVar[Mapping[str, Any]] = {
        "network.initial_weight": 0.5,
        "culture.cycles": 1,
        "culture.rate": 0.1,
        "learning.rate": 0.1,
    }

    @field_validator("target", mode="before")
    @classmethod
    def _name_or_position(cls, target: Any) -> Any:
        if type(target) not in (str, int) or not target:
            raise ValueError("should be a column's name, or its position counted from 1 or -1")
        return target

    @field_validator("relabel", mode="before")
    @classmethod
    def _pairs(cls, pairs: Any) -> list[list[str]]:
        if not isinstance(pairs, list) or any(type(it) is not list or len(it) != 2 for it in pairs):
            raise ValueError('should give classes their new names, as in {a = "b", b = "a"}')
        if any(isinstance(name, dict | list) for pair in pairs for name in pair):
            raise ValueError("should give each class one new name; quote a name that has a dot")
        return sorted([str(old), str(new)] for old, new in pairs)

    def build(self, attachments: Attachments, key: int) -> "Task":
        from tutee.tasks.table.task import Prediction

        return Prediction(self, attachments, key)
