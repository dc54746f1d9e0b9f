"""The settings of a Gymnasium environment. Imports neither Numba nor Gymnasium."""

import importlib.util
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

from pydantic import JsonValue

from tutee.declaration import CODE, setting
from tutee.errors import InputError
from tutee.tasks.attachments import Attachments
from tutee.tasks.settings import TaskSettings

if TYPE_CHECKING:
    from tutee.tasks.protocol import Task

DEFAULT_STEPS = 1000


class Gymnasium(TaskSettings):
    """Earn reward in a Gymnasium environment."""

    kind: Literal["gymnasium"] = "gymnasium"
    id: Annotated[str, CODE] = setting(
        "CartPole-v1",
        "A registered environment, 'module:Name-v0' to import a module that registers it, or "
        "your own class as 'file.py:Class'.",
    )
    episodes: int = setting(3, "Episodes over which an agent's return is averaged.", ge=1, le=1000)
    steps: int = setting(
        0,
        f"The most steps in an episode; 0 for the environment's limit, or else {DEFAULT_STEPS}.",
        ge=0,
        le=100_000,
    )
    parameters: dict[str, JsonValue] = setting(
        {}, "Keyword arguments or attributes of the environment, such as CartPole's length."
    )

    changeable = ("parameters",)
    defaults: ClassVar[Mapping[str, Any]] = {
        "population.size": 50,
        "network.initial_weight": 2.0,
        "culture.cycles": 1,
        "culture.rate": 0.25,
    }

    def build(self, attachments: Attachments, key: int) -> "Task":
        if importlib.util.find_spec("gymnasium") is None:
            raise InputError(
                "task.kind = 'gymnasium' needs Gymnasium: pip install 'tutee[gymnasium]'"
            )
        from tutee.tasks.gymnasium.task import Episodes

        return Episodes(self, attachments)
