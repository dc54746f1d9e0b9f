"""Makes a generation's lessons: how many each agent has, from whom, and what they hold."""

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tutee.compiled.lanes import Floats, Integers
from tutee.compiled.streams import LessonStream, Purpose, TimetableStream, substream, uniforms
from tutee.errors import InputError
from tutee.model.activation import Stimuli, shared
from tutee.model.choices import picks_of
from tutee.model.lessons import Course, Lesson, Method
from tutee.model.network import Networks, pick
from tutee.model.selection import Fitness
from tutee.model.settings import CultureSettings, LearningSettings
from tutee.model.teaching import (
    CHOICES,
    Assignment,
    Choice,
    assign_pupils,
    assign_to_parents,
    draw_teachers,
    lesson_in_answers,
    lesson_of,
    shuffle_signals,
)
from tutee.model.timetables import social_counts
from tutee.model.topology import NOBODY, islands
from tutee.model.traits import Values
from tutee.simulation.context import Context
from tutee.simulation.population import Population, Teaching
from tutee.tasks.user_code import Attachments, calling, load_function


def values_of(key: str, population: Population, context: Context) -> Values:
    """Returns each agent's value of a setting that can evolve, or the one that all have."""
    return population.traits.get(key, context.phase.values[key])


def lesson_counts(population: Population, context: Context) -> tuple[Integers, Integers]:
    """Returns ``[agent]`` how many social lessons each is to have, and how many individual ones."""
    if population.lessons:
        return population.lessons
    settings, size = context.settings, population.networks.agents
    social = values_of("culture.lessons", population, context)
    individual = values_of("learning.lessons", population, context)
    counts = np.empty((2, size), np.int64)
    counts[0], counts[1] = social, individual
    evolves = "learning.social_share" in population.traits
    if settings.culture.enabled and (settings.learning.social_share or evolves):
        shares = values_of("learning.social_share", population, context)
        orders = values_of("learning.order", population, context)
        key = substream(context.key(Purpose.TIMETABLE), TimetableStream.SOCIAL)
        moved = social_counts(individual, shares, orders, size, key)
        counts[0] += moved
        counts[1] -= moved
    population.lessons = counts[0], counts[1]
    return population.lessons


def assign_teachers(
    population: Population, fitness: Fitness, context: Context, *, peers: bool
) -> Assignment:
    """Gives teachers to the pupils of peers, or to those of elders."""
    culture = context.settings.culture
    key, size = context.key(Purpose.PEERS if peers else Purpose.TEACHERS), len(fitness)
    choose = CHOICES.get(culture.choice)
    if ":" in culture.choice:
        choose = _users_choice(culture.choice, context.attachments)
    if choose and context.phase.has_classes:
        first = round(culture.peers * size)
        pupils = range(first) if peers else range(first, size)
        assignment = assign_pupils(fitness, pupils, culture.teachers, choose, key)
        if peers:
            assignment.teacher_of[assignment.teachers] = NOBODY
        return assignment
    lessons = lesson_counts(population, context)[0] * (_has_peers(population, context) == peers)
    if culture.choice == "parent":
        return assign_to_parents(population.parents[:, 0], lessons)
    neighbours = context.phase.teaching or islands(size)
    return draw_teachers(fitness, lessons, culture, neighbours, choose, key)


def _has_peers(population: Population, context: Context) -> NDArray[np.bool_]:
    """Returns ``[agent]``, or one answer for all: whether its teachers are peers."""
    if not (shares := values_of("culture.peers", population, context)).any():
        return np.zeros(1, np.bool_)
    key = substream(context.key(Purpose.TIMETABLE), TimetableStream.PEERS)
    return uniforms(key, population.networks.agents) < shares


def _users_choice(reference: str, attachments: Attachments) -> Choice:
    """Wraps ``rule(fitness, count, rng)``, which returns the indices of `count` teachers."""
    rule = load_function(reference, attachments)

    def choose(fitness: Fitness, count: int, key: int) -> Integers:
        with calling(reference):
            chosen = np.asarray(rule(fitness.copy(), count, np.random.default_rng(key)))
        fits = chosen.shape == (count,) and chosen.dtype.kind in "iu"
        if not (fits and chosen.min() >= 0 and chosen.max() < len(fitness)):
            raise InputError(
                f"{reference} must return {count} whole numbers from 0 to {len(fitness) - 1}, "
                f"but returned {np.array2string(chosen, threshold=12)}"
            )
        return chosen.astype(np.int64)

    return choose


class _Material(NamedTuple):
    """What a lesson is about."""

    stimuli: Stimuli
    answers: Floats | None = None
    """[step, output, owner]: the right ones, if the task knows them."""
    options: int = 0
    """As in `Lesson`."""
    ratings: Floats | None = None
    """The teachers' first outputs, if picking the stimuli gave them."""


def social_course(teaching: Teaching, population: Population, context: Context, key: int) -> Course:
    """Returns the lessons that teachers give the population as it now is."""
    culture, teachers = context.settings.culture, teaching.networks()
    lesson = _social_lesson(teachers, teaching.assignment.teacher_of, population, context, key)
    if culture.shuffled:
        lesson = shuffle_signals(lesson, substream(key, LessonStream.SHUFFLED_SIGNALS))
    cycles = values_of("culture.cycles", population, context)
    rates = values_of("culture.rate", population, context)
    manner = culture.cycle == "pass", culture.error == "squared", key
    return Course(lesson, Method(cycles, rates, *manner, culture.noise, culture.noise_size))


def _social_lesson(
    teachers: Networks, teacher_of: Integers, population: Population, context: Context, key: int
) -> Lesson:
    culture, task, world = context.settings.culture, context.task, context.world
    task_key, by_pupil = context.key(Purpose.TASK), culture.picker == "pupil"
    own = culture.targets == "teacher" == culture.picker and task.lesson(teachers, world, task_key)
    if own:
        lesson = lesson_in_answers(own.stimuli, own.targets, teacher_of)
        return lesson._replace(bottleneck=own.bottleneck or culture.bottleneck)
    if context.settings.task.has_offers:
        lessons = teacher_of.shape[1]
        if culture.picker != "teacher":
            lessons += int(lesson_counts(population, context)[1].max())
        material = _offers(teachers, lessons, culture, context, key)
    elif culture.targets == "world" or culture.picker == "task":
        material = _examples(context)
    else:
        pickers = population.networks if by_pupil else teachers
        material = _Material(task.experience(pickers, world, task_key))

    stimuli, answers, _, ratings = material
    if answers is not None and culture.targets == "world":
        return _limited(lesson_in_answers(stimuli, answers, teacher_of), material, culture)
    if len(stimuli.values) > 1 and (by_pupil or culture.majority > 1):
        lesson = lesson_of(*_each_alone(teachers, stimuli, teacher_of, by_pupil), culture)
    elif ratings is not None and (culture.imitate, teachers.anatomy.outputs) == ("outputs", 1):
        lesson = lesson_in_answers(stimuli, ratings, teacher_of)
    else:
        lesson = lesson_of(teachers, stimuli, teacher_of, culture)
    task.alter_signals(lesson.signals.transpose(1, 2, 0), world)
    return _limited(lesson, material, culture)


def individual_course(population: Population, context: Context) -> Course:
    """Returns the lessons in the task's right answers, as if from one flawless teacher."""
    learning, key = context.settings.learning, context.key(Purpose.LEARNING)
    social, counts = lesson_counts(population, context)
    if context.settings.task.has_offers:
        material = _offers(
            population.networks, int((social + counts).max()), learning, context, key
        )
    else:
        material = _examples(context)
    assert material.answers is not None
    teacher_of = _from_teacher_0(int(counts.max())).take(counts, axis=0)
    lesson = _limited(
        lesson_in_answers(material.stimuli, material.answers, teacher_of), material, learning
    )
    cycles = values_of("learning.cycles", population, context)
    rates = values_of("learning.rate", population, context)
    return Course(lesson, Method(cycles, rates, True, learning.error == "squared", key))


@functools.lru_cache(maxsize=8)
def _from_teacher_0(most: int) -> Integers:
    """Returns ``[count, lesson, 1]``: `Lesson.teacher_of` for a pupil who has so many lessons."""
    return np.tri(most + 1, most, -1, np.int64)[:, :, None] - 1


def _limited(
    lesson: Lesson, material: _Material, settings: CultureSettings | LearningSettings
) -> Lesson:
    """Returns the lesson with its bottleneck. Of offers, a pupil gets one unless more are set."""
    if not material.options:
        return lesson._replace(bottleneck=settings.bottleneck) if settings.bottleneck else lesson
    bottleneck, picks = settings.bottleneck or 1, settings.picker == "pupil"
    return lesson._replace(bottleneck=bottleneck, options=material.options, pupil_picks=picks)


def _examples(context: Context) -> _Material:
    stimuli, answers = context.task.examples(context.world)
    return _Material(stimuli, answers[:, :, None])


def _offers(
    teachers: Networks,
    lessons: int,
    settings: CultureSettings | LearningSettings,
    context: Context,
    key: int,
) -> _Material:
    """Returns new offers for so many lessons, or what the teachers pick from them."""
    count, key = max(lessons, 1) * (settings.bottleneck or 1), substream(key, LessonStream.TASK)
    offers, answers = context.task.offers(count, settings.picker, context.world, key)
    if settings.picker == "teacher":
        stimuli, answers, ratings = picks_of(teachers, offers, answers)
        return _Material(stimuli, answers, 1, ratings)
    _, options, inputs = offers.shape
    answers = answers.reshape(count * options, -1, 1)
    return _Material(shared(offers.reshape(-1, inputs)), answers, options)


def _each_alone(
    teachers: Networks, stimuli: Stimuli, teacher_of: Integers, by_pupil: bool
) -> tuple[Networks, Stimuli, Integers]:
    """Gives each turn of each lesson a copy of its teacher, and the stimuli that it is to answer.

    Those are the pupil's own, or else those of the lesson's first teacher.
    """
    pupils, lessons, _ = held = (teacher_of != NOBODY).nonzero()
    owners = pupils if by_pupil else teacher_of[pupils, lessons, 0]
    copies = np.full_like(teacher_of, NOBODY)
    copies[held] = np.arange(len(pupils))
    stimuli = Stimuli(stimuli.values[owners], stimuli.lengths[owners])
    return pick(teachers, teacher_of[held]), stimuli, copies
