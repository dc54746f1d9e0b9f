"""Who teaches whom, and what teachers say (L3.11-3.14, S3.1)."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tutee.compiled.arrays import flat
from tutee.compiled.jit import index, kernel
from tutee.compiled.lanes import Floats, Integers
from tutee.compiled.streams import TeacherStream, shuffled, substream, uniforms
from tutee.compiled.transposing import agents_first
from tutee.model.activation import Stimuli, respond
from tutee.model.lessons import Lesson
from tutee.model.network import Networks, verbal_nodes
from tutee.model.selection import Fitness, proportional_shares, ranking
from tutee.model.settings import CultureSettings
from tutee.model.topology import NOBODY, Neighbours, draw, ranked

type Choice = Callable[[Fitness, int, int], Integers]
"""Picks a number of teachers, given the candidates' fitness and a key."""

CHOICES: dict[str, Choice] = {
    "fittest": lambda fitness, count, key: ranking(fitness, key, count),
    "random": lambda fitness, count, key: shuffled(key, len(fitness))[:count],
}


class Assignment(NamedTuple):
    """Teachers and their pupils."""

    teachers: Integers
    """The agents who teach, and perhaps some more."""
    teacher_of: Integers
    """[agent, lesson, turn]: a place in `teachers`, or `NOBODY`."""

    def agents(self) -> Integers:
        """Returns `teacher_of` with the teachers' own numbers."""
        return np.append(self.teachers, NOBODY)[self.teacher_of]


def assign_pupils(
    fitness: Fitness, pupils: range, share: float, choose: Choice, key: int
) -> Assignment:
    """Chooses a share of the agents as teachers, and gives each as many pupils, for one lesson.

    Children are born in random order, so runs of neighbours are random shares.
    """
    teachers = choose(fitness, max(1, round(share * len(fitness))), key)
    return Assignment(teachers, _shares(len(fitness), pupils, len(teachers)).copy())


@functools.lru_cache(maxsize=8)
def _shares(agents: int, pupils: range, teachers: int) -> Integers:
    teacher_of = np.full(agents, NOBODY)
    teacher_of[pupils.start : pupils.stop] = np.arange(len(pupils)) * teachers // len(pupils)
    return teacher_of.reshape(-1, 1, 1)


def draw_teachers(
    fitness: Fitness,
    lessons: Integers,
    culture: CultureSettings,
    neighbours: Neighbours,
    choose: Choice | None,
    key: int,
) -> Assignment:
    """Draws the teachers of each pupil's lessons, ``[agent]``, from its neighbourhood.

    Without `choose`, the chances are proportional to fitness. A built-in choice takes its share of
    each neighbourhood. A user's takes it of everyone, and may leave a neighbourhood without any.
    """
    shares: NDArray[np.float64 | np.bool_]
    if choose is None:
        shares = proportional_shares(fitness, neighbours)
    elif culture.choice not in CHOICES:
        chosen = choose(fitness, max(1, round(culture.teachers * len(fitness))), key)
        shares = np.bincount(chosen, minlength=len(fitness))[neighbours.members].astype(np.float64)
    elif culture.teachers == 1:
        shares = np.ones(len(neighbours.members))
    else:
        neighbours, ranks, sizes = ranked(neighbours, choose(fitness, len(fitness), key))
        shares = ranks < np.maximum(np.rint(culture.teachers * sizes), 1)
    turns, key = culture.majority, substream(key, TeacherStream.DRAWS)
    drawn = draw(neighbours, shares, lessons * turns, key)
    return _assignment(drawn.reshape(len(drawn), drawn.shape[1] // turns, turns))


def assign_to_parents(parent_of: Integers, lessons: Integers) -> Assignment:
    """Makes each agent that has a parent that parent's pupil, for so many lessons."""
    taken = np.arange(lessons.max()) < lessons[:, None]
    return _assignment(np.where(taken, parent_of[:, None], NOBODY)[:, :, None])


def _assignment(drawn: Integers) -> Assignment:
    """Lists the agents who are drawn. If most are, it is quicker to list everyone."""
    teachers, places = np.empty(len(drawn), np.int64), np.zeros(len(drawn), np.int64)
    return Assignment(teachers[: _list_teachers(drawn, teachers, places)], drawn)


@kernel
def _list_teachers(drawn: Integers, teachers: Integers, places: Integers) -> int:
    """Returns their number, and turns the draws into places in the list. `places` is all 0."""
    draws, count = flat(drawn), 0
    for agent in draws:
        if agent != NOBODY:
            count, places[index(agent)] = count + 1 - places[index(agent)], 1
        if 2 * count > len(teachers):
            for everyone in range(len(teachers)):
                teachers[everyone] = everyone
            return len(teachers)
    count = 0
    for agent in range(len(teachers)):
        teachers[index(count)] = agent
        count, places[agent] = count + places[agent], count
    for k in range(len(draws)):
        draws[k] = NOBODY if draws[k] == NOBODY else places[index(draws[k])]
    return count


def lesson_of(
    teachers: Networks, stimuli: Stimuli, teacher_of: Integers, culture: CultureSettings
) -> Lesson:
    """Returns what teachers say to some stimuli, and which of it their pupils are to imitate."""
    if culture.imitate == "outputs":
        return lesson_in_answers(stimuli, respond(teachers, stimuli), teacher_of)
    imitated = verbal_nodes(teachers)
    if culture.imitate == "both":
        imitated[:, teachers.anatomy.hidden :] = True
    signals = agents_first(respond(teachers, stimuli, hidden=True), teachers.agents)
    return Lesson(stimuli, signals, imitated, teacher_of, culture.match == "order")


def lesson_in_answers(stimuli: Stimuli, answers: Floats, teacher_of: Integers) -> Lesson:
    """Returns the lesson of some targets for the outputs: ``[step, output, teacher]``.

    Where there is only one sequence of them, it stands for every teacher's.
    """
    signals = agents_first(np.ascontiguousarray(answers, np.float32), answers.shape[2])
    return Lesson(stimuli, signals, _ALL_IMITATED, teacher_of)


_ALL_IMITATED = np.empty((0, 0), np.bool_)


def shuffle_signals(lesson: Lesson, key: int) -> Lesson:
    """Gives each teacher's signals to other stimuli of its own lesson."""
    (teachers, steps, _), lengths = lesson.signals.shape, lesson.stimuli.lengths
    lots = uniforms(key, steps, max(teachers, len(lengths))).T
    lots[np.arange(steps) >= np.resize(lengths, len(lots))[:, None]] = 1
    order = lots.argsort(axis=1, kind="stable")[:, :, None]
    return lesson._replace(
        signals=np.ascontiguousarray(np.take_along_axis(lesson.signals, order, 1))
    )
