"""A lesson as data: stimuli, targets, who learns from which, and how fast and long."""

from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from tutee.compiled.lanes import Floats, Integers
from tutee.model.activation import Stimuli
from tutee.model.traits import Values


class Lesson(NamedTuple):
    """What teachers show and say, and who learns from which."""

    stimuli: Stimuli
    """One sequence for each teacher, or one for all."""
    signals: Floats
    """[teacher, step, node], or one sequence for all. The nodes are all, or only the outputs."""
    imitated: NDArray[np.bool_]
    """[teacher, node]: which of the signals are targets. It has no rows if all are."""
    teacher_of: Integers
    """[pupil, lesson, turn]: a teacher, or `NOBODY` past the pupil's last lesson.

    A lesson with several turns has the median of their stimuli and signals.
    """
    by_order: bool = False
    """Whether verbal nodes are paired first with first, and not by label."""
    bottleneck: int = 0
    """How many stimuli a pupil gets in one lesson; 0 for all."""
    options: int = 0
    """If not 0, the steps are offers of this many options, which lessons use up in order."""
    pupil_picks: bool = False
    """Whether a pupil takes the option that it rates highest, and not a random one."""

    @property
    def size(self) -> int:
        """The most stimuli in one lesson."""
        return min(steps := self.signals.shape[1], self.bottleneck or steps)


@register_jitable
def is_whole(lesson: Lesson) -> bool:
    """Returns whether a pupil gets all that its teacher says. Kernels can call it too."""
    return not lesson.options and not 0 < lesson.bottleneck < lesson.signals.shape[1]


class Method(NamedTuple):
    """How pupils learn from a lesson."""

    cycles: Values
    rates: Values
    whole_passes: bool
    """Whether a cycle is a pass over the stimuli, and not a single one."""
    squared: bool
    key: int
    noise: float = 0.0
    noise_size: float = 0.0


class Course(NamedTuple):
    """Lessons of one kind, social or individual."""

    lesson: Lesson
    method: Method
