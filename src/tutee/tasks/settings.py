"""What every task declares, and the settings of the changing environment. Imports no Numba."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from tutee.declaration import MAX_GENERATIONS, Generation, Section, Share, setting
from tutee.tasks.attachments import Attachments

if TYPE_CHECKING:
    from tutee.tasks.protocol import Task


class Dimensions(NamedTuple):
    """How large a task is."""

    inputs: int
    outputs: int
    stimuli: int
    """The most that one agent meets in one assessment."""


class TaskSettings(Section):
    """What agents are scored on. Each kind of task adds keys of its own."""

    kind: str

    defaults: ClassVar[Mapping[str, Any]] = {}
    """Settings of other tables, by dotted key, whose default differs for this kind."""
    changeable: ClassVar[tuple[str, ...]] = ()
    """The keys of this table that a schedule may change."""
    has_examples: ClassVar[bool] = False
    """Whether there can be a fixed list of patterns with right answers."""

    def dimensions(self) -> Dimensions | None:
        """The task's size, where the settings alone tell it."""
        return None

    def objects(self) -> dict[str, Any]:
        """Objects of this process that workers need too. `build` finds them in its attachments."""
        return {}

    @abstractmethod
    def build(self, attachments: Attachments, key: int) -> "Task":
        """Make the task. `key` is the same for all arms and generations of a replicate."""


class EnvironmentSettings(Section):
    """When the world is reversed, and how much of it."""

    at: list[Generation] = setting(
        [], "Generations at which the world changes.", max_length=100_000
    )
    every: int = setting(
        0, "Also change it after each so many generations; 0 for never.", ge=0, le=MAX_GENERATIONS
    )
    chance: Share = setting(0.0, "Also change it at random, with this chance in each generation.")
    share: Share = setting(
        1.0, "Share of the patterns, openings or episodes, picked anew, that a change reverses."
    )
    over: int = setting(1, "Generations over which a change is spread.", ge=1, le=10_000)

    def planned(self, generations: int) -> list[int]:
        """The changes within a run of this length, apart from random ones."""
        periodic = range(self.every, generations, self.every) if self.every else ()
        return sorted({*(at for at in self.at if at < generations), *periodic})

    def idle(self) -> set[str]:
        return set() if self.at or self.every or self.chance else {"share", "over"}
