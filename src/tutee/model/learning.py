"""Pupils take their lessons.

`timetables` handles any lessons. The kernel here is the quick way for the usual ones, in which each
pupil has one teacher and hears all that it says, so that a class can share its stimuli.
"""

from collections.abc import Sequence

import numpy as np

from tutee.compiled.arrays import clear
from tutee.compiled.jit import helper, index, kernel
from tutee.compiled.lanes import ALL_LANES, LANES
from tutee.model.activation import new_workspace, plan_pass
from tutee.model.backpropagation import (
    Group,
    Shown,
    copy_in,
    copy_out,
    dismiss,
    enrol,
    invert,
    is_dense,
    list_inputs,
    mark_links,
    mark_taught,
    mostly_ones,
    new_group,
    new_progress,
    restore,
    take_lesson,
)
from tutee.model.lessons import Course, Lesson, Method, is_whole
from tutee.model.network import Networks
from tutee.model.targets import LaneSteps, mark_imitators, new_seats, set_targets
from tutee.model.timetables import FIRST_COURSE_FIRST, SHUFFLED, follow_timetables
from tutee.model.topology import NOBODY
from tutee.model.traits import Values


def learn(
    pupils: Networks, courses: Sequence[Course], orders: Values | None = None, key: int = 0
) -> int:
    """Changes the pupils' weights by one or two courses, and returns the steps that they took.

    `orders` says how each pupil's lessons of two courses are arranged, at random under `key`. By
    default the first course comes first.
    """
    if orders is None or len(courses) == 1:
        orders = _IN_ORDER
    order, steps = orders.item(0), 0
    if len(orders) > 1 or order == SHUFFLED or not all(map(_is_for_classes, courses)):
        return follow_timetables(pupils, courses, orders, key)
    for lesson, method in courses if order == FIRST_COURSE_FIRST else reversed(courses):
        steps += _learn(pupils, lesson, method, new_group(pupils, lesson.signals.shape[1]))
    return steps


_IN_ORDER = np.full(1, FIRST_COURSE_FIRST, np.float64)


def _is_for_classes(course: Course) -> bool:
    lesson = course.lesson
    return is_whole(lesson) and lesson.teacher_of.shape[1:] == (1, 1)


@kernel
def _learn(pupils: Networks, lesson: Lesson, method: Method, group: Group) -> int:
    anatomy, (values, lengths) = pupils.anatomy, lesson.stimuli
    work, seats = new_workspace(anatomy), new_seats(anatomy)
    progress, everyone = new_progress(work), LaneSteps(ALL_LANES, group.links[:0])
    taken, stop, listed, inverted = 0, 0, (-1, False), False
    clear(group.targets)
    while stop < pupils.agents:
        (first, stop, owner), before, lanes = _next_group(lesson, stop), taken, 0
        dismiss(progress)
        for lane in range(LANES):
            seats.teachers[lane] = 0
        for pupil in range(first, stop):
            teacher, lane = lesson.teacher_of[index(pupil), 0, 0], index(pupil % LANES)
            seats.teachers[lane], lanes = max(teacher, 0), lanes | (teacher != NOBODY) << lane
            taken += enrol(progress, method, pupil, lengths[owner] * (teacher != NOBODY))
        if taken == before:
            continue
        copy_in(pupils, first, stop, group)
        mark_imitators(group.links, anatomy, seats.can_imitate)
        mark_taught(group, lesson.signals.shape[2], lanes, progress)
        set_targets(lesson, seats, everyone, group.targets[: lengths[owner]], progress.taught)
        for node in range(len(work.wanted)):
            work.wanted[node] = progress.taught[node] != 0
        plan = plan_pass(group.weights, group.links, pupils, work)
        dense, stimuli = is_dense(group.links, anatomy, work), values[owner, : lengths[owner]]
        mark_links(group, work, anatomy.inputs * dense, progress.passed)
        if listed != (owner, dense):
            listed, inverted = (owner, dense), dense and not plan.mixed and mostly_ones(stimuli)
            list_inputs(stimuli, inverted, len(group.weights) - 1, group.active)
        if inverted:
            invert(group.weights, anatomy, work, plan)
        shown = Shown(stimuli, group.targets[:0], dense, inverted)
        take_lesson(group, anatomy, (work, plan, progress), shown, method, (method.key, first))
        restore(group.weights, anatomy, work, inverted)
        copy_out(group, first, stop, pupils, work)
    return taken


@helper
def _next_group(lesson: Lesson, first: int) -> tuple[int, int, int]:
    """Returns a group's first pupil, its end, and the owner of its stimuli."""
    last_owner, stop, owner, members = len(lesson.stimuli.lengths) - 1, first, 0, 0
    while stop < min(first + LANES, len(lesson.teacher_of)):
        teacher = lesson.teacher_of[index(stop), 0, 0]
        if teacher != NOBODY:
            if members and min(teacher, last_owner) != owner:
                break
            owner, members = min(teacher, last_owner), members + 1
        stop += 1
        first += not members
    return first, stop, owner
