"""Who teaches whom, and what a lesson holds (L3.11-3.14, S3.1)."""

import functools
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from tutee.compiled.lanes import Floats, Integers
from tutee.compiled.streams import LessonStream, shuffled, substream, uniforms
from tutee.model.activation import Stimuli, respond
from tutee.model.learning import NOBODY, Lesson, Method, learn
from tutee.model.network import Networks, verbal_nodes
from tutee.model.selection import Fitness, ranking
from tutee.model.settings import CultureSettings, LearningSettings

Choice: TypeAlias = Callable[[Fitness, int, int], Integers]
"""Picks a number of teachers, given the candidates' fitness and a key."""

CHOICES: dict[str, Choice] = {
    "fittest": lambda fitness, count, key: ranking(fitness, key)[:count],
    "random": lambda fitness, count, key: shuffled(key, len(fitness))[:count],
}


class Assignment(NamedTuple):
    """Teachers and their pupils."""

    teachers: Integers
    """The agents who teach."""
    teacher_of: Integers
    """[agent]: a place in `teachers`, or `NOBODY`."""


def assign_pupils(
    fitness: Fitness, pupils: range, share: float, choose: Choice, key: int
) -> Assignment:
    """Chooses a share of the agents as teachers, and gives each as many of the pupils.

    Children are born in random order, so runs of neighbours are random shares.
    """
    teachers = choose(fitness, max(1, round(share * len(fitness))), key)
    return Assignment(teachers, _shares(len(fitness), pupils, len(teachers)).copy())


@functools.lru_cache(maxsize=8)
def _shares(agents: int, pupils: range, teachers: int) -> Integers:
    teacher_of = np.full(agents, NOBODY)
    teacher_of[pupils.start : pupils.stop] = np.arange(len(pupils)) * teachers // len(pupils)
    return teacher_of


def assign_to_parents(parent_of: Integers) -> Assignment:
    """Makes each agent that has a parent that parent's pupil."""
    teachers, teacher_of = np.unique(np.maximum(parent_of, 0), return_inverse=True)
    return Assignment(teachers, np.where(parent_of < 0, NOBODY, teacher_of))


def lesson_of(
    teachers: Networks, stimuli: Stimuli, teacher_of: Integers, culture: CultureSettings
) -> Lesson:
    """Returns what teachers say to some stimuli, and which of it their pupils are to imitate."""
    signals, imitated = respond(teachers, stimuli, hidden=True), verbal_nodes(teachers)
    if culture.imitate != "verbal":
        imitated &= culture.imitate == "both"
        imitated[:, teachers.anatomy.hidden :] = True
    return Lesson(stimuli, signals, imitated, teacher_of, culture.match == "order")


def teach(
    pupils: Networks,
    teachers: Networks,
    stimuli: Stimuli,
    teacher_of: Integers,
    culture: CultureSettings,
    key: int,
) -> tuple[Networks, int]:
    """Has pupils imitate their teachers. Returns the taught networks and the steps taken."""
    lesson = lesson_of(teachers, stimuli, teacher_of, culture)
    if culture.shuffled:
        lengths = np.resize(stimuli.lengths, teachers.agents)
        signals = _shuffle(lesson.signals, lengths, substream(key, LessonStream.SHUFFLED_SIGNALS))
        lesson = lesson._replace(signals=signals)
    whole_passes, squared = culture.cycle == "pass", culture.error == "squared"
    noise = culture.noise, culture.noise_size
    method = Method(culture.cycles, whole_passes, culture.rate, squared, *noise)
    return learn(pupils, lesson, method, key)


def _shuffle(signals: Floats, lengths: Integers, key: int) -> Floats:
    """Gives each teacher's signals to other stimuli of its own lesson."""
    lots = uniforms(key, len(signals), len(lengths))
    lots[np.arange(len(signals))[:, None] >= lengths] = 1
    order = lots.argsort(axis=0, kind="stable")[:, None, :]
    return np.ascontiguousarray(np.take_along_axis(signals[:, :, : len(lengths)], order, axis=0))


def learn_answers(
    agents: Networks, stimuli: Stimuli, answers: Floats, learning: LearningSettings, key: int
) -> tuple[Networks, int]:
    """Has agents learn the right answers, ``[step, output]``, as if from one flawless teacher.

    Returns the networks and the steps taken.
    """
    _, hidden, outputs = agents.anatomy
    signals = np.zeros((len(answers), hidden + outputs, 1), np.float32)
    signals[:, hidden:, 0] = answers
    imitated = np.arange(hidden + outputs)[None] >= hidden
    lesson = Lesson(stimuli, signals, imitated, np.zeros(agents.agents, np.int64))
    method = Method(learning.cycles, True, learning.rate, learning.error == "squared")
    return learn(agents, lesson, method, key)
