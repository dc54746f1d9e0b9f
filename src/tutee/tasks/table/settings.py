"""The settings of a table. Imports no Numba."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

from tutee.declaration import FILE, setting
from tutee.tasks.attachments import Attachments
from tutee.tasks.settings import TaskSettings

if TYPE_CHECKING:
    from tutee.tasks.protocol import Task


class Table(TaskSettings):
    """Predict one column of a CSV file from the others."""

    kind: Literal["table"] = "table"
    path: Annotated[str, FILE] = setting(..., "The CSV file.", min_length=1)
    target: str = setting(..., "The name of the column to predict.", min_length=1)
    held_out: float = setting(
        0.2, "Share of the rows that is scored apart, and never selects or teaches.", ge=0, le=0.9
    )
    ignore: list[str] = setting([], "Columns to leave out, such as identifiers.")
    categorical: list[str] = setting([], "Columns to read as categories, whatever they hold.")
    missing: Literal["refuse", "drop"] = setting(
        "refuse", "Stop at a missing cell, or leave its row out and say so."
    )
    decimal: Literal["auto", "point", "comma"] = setting(
        "auto", "The decimal mark, for a file whose numbers leave it in doubt."
    )

    has_examples = True
    # Many standardised inputs saturate large weights, and a lesson is as long as the table.
    defaults: ClassVar[Mapping[str, Any]] = {
        "network.initial_weight": 0.5,
        "culture.cycles": 1,
        "culture.rate": 0.1,
        "learning.rate": 0.1,
    }

    def build(self, attachments: Attachments, key: int) -> "Task":
        from tutee.tasks.table.task import prediction

        return prediction(self.model_dump_json(), attachments[self.path], key)
