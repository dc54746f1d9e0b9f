"""The settings of a Gymnasium environment. Imports neither Numba nor Gymnasium."""

import importlib.util
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

from pydantic import JsonValue

from tutee.declaration import CODE, setting
from tutee.errors import InputError
from tutee.tasks.attachments import Attachments
from tutee.tasks.foreign import calling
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
    reuse: bool = setting(
        False,
        "Play several episodes in one instance of the environment, to save the time of building "
        "it. Only for an environment whose reset restores all of its state.",
    )

    changeable = ("parameters",)
    defaults: ClassVar[Mapping[str, Any]] = {
        "population.size": 50,
        "network.initial_weight": 2.0,
        "culture.cycles": 1,
        "culture.rate": 0.25,
    }

    def objects(self) -> dict[str, Any]:
        """The registration of `id`, which a worker lacks if the user's script made it."""
        if ":" in self.id and not self.id.startswith("__main__:"):
            return {}  # a worker loads the file or module itself
        _require_gymnasium()
        from tutee.tasks.gymnasium.registration import find, registration_key

        with calling(self.id):
            return {registration_key(self.id): find(self.id, {})}

    def build(self, attachments: Attachments, key: int) -> "Task":
        _require_gymnasium()
        from tutee.tasks.gymnasium.task import GymnasiumTask

        return GymnasiumTask(self, attachments)


def _require_gymnasium() -> None:
    if importlib.util.find_spec("gymnasium") is None:
        raise InputError("task.kind = 'gymnasium' needs Gymnasium: pip install 'tutee[gymnasium]'")
