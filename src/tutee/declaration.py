"""How settings are declared.

Each part of tutee declares its settings once, as a `Section` with bounds and descriptions.
Validation, ``--set``, printed presets, the reference page and the lab's form all read that.
"""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

MAX_GENERATIONS = 1_000_000


class Marker:
    """Says that a text setting refers to something outside the study file."""


FILE = Marker()
"""The text is the path of a data file. An empty text means no file."""
CODE = Marker()
"""Text with a colon, ``file.py:name`` or ``module:name``, refers to the user's Python code."""

Share = Annotated[float, Field(ge=0, le=1)]
Generation = Annotated[int, Field(ge=1, le=MAX_GENERATIONS)]


def setting(default: Any, description: str, **bounds: Any) -> Any:
    """Declare one setting."""
    return Field(default, description=description, **bounds)


class Section(BaseModel):
    """A table of a study file."""

    model_config = ConfigDict(strict=True, extra="forbid", frozen=True, allow_inf_nan=False)

    def idle(self) -> set[str]:
        """The settings that, given the others, cannot affect the results."""
        return set()
