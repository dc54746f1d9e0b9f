"""The settings of a task that the user wrote. Imports no Numba."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

from pydantic import JsonValue, field_validator

from tutee.declaration import CODE, setting
from tutee.tasks.attachments import Attachments, load_code
from tutee.tasks.settings import TaskSettings

if TYPE_CHECKING:
    from tutee.tasks.protocol import Task


class Python(TaskSettings):
    """Your own class, which scores agents with NumPy."""

    kind: Literal["python"] = "python"
    code: Annotated[str, CODE] = setting(
        ..., "The class, as 'file.py:Class' or 'module:Class', or in Python the class itself."
    )
    parameters: dict[str, JsonValue] = setting({}, "Keyword arguments of the class.")

    changeable = ("parameters",)
    has_examples = True
    defaults: ClassVar[Mapping[str, Any]] = {"network.initial_weight": 2.0, "culture.rate": 0.25}

    @field_validator("code")
    @classmethod
    def _check(cls, code: str) -> str:
        if ":" not in code:
            raise ValueError(f"{code!r} names no class; write 'file.py:Class' or 'module:Class'")
        return code

    def build(self, attachments: Attachments, key: int) -> "Task":
        from tutee.tasks.python.task import OwnTask

        return OwnTask(self, load_code(self.code, attachments))
