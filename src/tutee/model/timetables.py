"""Pupils who each have lessons of their own: how many, from whom, on what and in which order.

A cohort goes through its pupils' first lessons, then their second ones, and so on. Each time, the
stimuli and targets of every lane are copied side by side.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tutee.compiled.arrays import clear
from tutee.compiled.jit import helper, index, kernel, lowest_one, scratch, short_loop
from tutee.compiled.lanes import LANES, Floats, Integers, aligned, cohorts_of, higher, load, store
from tutee.compiled.streams import LessonStream, below, fork, numbered, substream, uniform
from tutee.model.activation import Workspace, new_workspace, plan_pass
from tutee.model.backpropagation import (
    Group,
    Progress,
    Shown,
    copy_in,
    copy_out,
    dismiss,
    enrol,
    is_dense,
    list_inputs,
    mark_links,
    mark_taught,
    new_group,
    new_progress,
    restore,
    take_lesson,
)
from tutee.model.choices import Chooser, choose, list_links, new_chooser
from tutee.model.genome import Anatomy
from tutee.model.lessons import Course, Lesson, is_whole
from tutee.model.network import Networks
from tutee.model.targets import LaneSteps, Seats, copy_steps, mark_imitators, new_seats, set_targets
from tutee.model.topology import NOBODY
from tutee.model.traits import Values

FIRST_COURSE_FIRST, FIRST_COURSE_LAST, SHUFFLED = range(3)
"""The values of `settings.ORDERS`, where the first course is the social one."""


class _Room(NamedTuple):
    """The arrays in which a cohort's lessons are put together."""

    stimuli: Floats
    """[step, input, lane]. Like the targets, it has a lesson's steps once for each turn."""
    steps: Integers
    """[step, lane]: the steps of the `Lesson` that the pupil gets."""
    unused: Integers
    """Every step of the `Lesson` in order, from which those are drawn."""
    numbers: Floats
    """[1, option]: the options' numbers."""
    chooser: Chooser


class _Sitting(NamedTuple):
    """Which lesson is at hand."""

    first: int
    """The cohort's first agent."""
    period: int
    lanes: int
    """Those of the pupils who have it."""
    steps: int
    """The most stimuli that one of them gets."""
    numbers: Integers
    """[lane]: how many lessons of this course it has had, with this one."""


def social_counts(lessons: Values, shares: Values, orders: Values, size: int, key: int) -> Integers:
    """Returns ``[agent]``: how many of its lessons are social.

    In a shuffled order each lesson is social by chance. In a block the share is rounded, up at 1/2.
    """
    counts = np.empty(size, np.int64)
    _count_social(lessons, shares, orders, key, counts)
    return counts


@kernel
def _count_social(
    lessons: Values, shares: Values, orders: Values, key: int, counts: Integers
) -> None:
    for agent in range(len(counts)):
        total, share = _of(lessons, agent), _of(shares, agent)
        counts[agent] = int(total * share + 0.5)
        if _of(orders, agent) == SHUFFLED:
            own_key, social = fork(key, agent), 0
            for lesson in range(int(total)):
                social += uniform(own_key, lesson) < share
            counts[agent] = social


@helper
def _of(values: Values, agent: int) -> float:
    return float(values[index(min(agent, len(values) - 1))])


def lessons_taken(lesson: Lesson) -> Integers:
    """Returns ``[pupil]``: how many lessons it has."""
    counts = np.empty(len(lesson.teacher_of), np.int64)
    _count_all(lesson.teacher_of, counts)
    return counts


@kernel
def _count_all(teacher_of: Integers, counts: Integers) -> None:
    for pupil in range(len(counts)):
        counts[pupil] = _count(teacher_of, pupil)


@helper
def _count(teacher_of: Integers, pupil: int) -> int:
    count = 0
    for lesson in range(teacher_of.shape[1]):
        short_loop()
        count += teacher_of[pupil, lesson, 0] != NOBODY
    return count


def timetables(first: Integers, second: Integers, orders: Values, key: int) -> Integers:
    """Returns ``[cohort, period, course]``: the lanes that have a lesson of course 0, or of 1.

    `first` and `second` are the courses' `Lesson.teacher_of`.
    """
    lanes = np.zeros((cohorts_of(len(first)), first.shape[1] + second.shape[1], 2), np.int64)
    _arrange(first, second, orders, key, lanes)
    return lanes


@kernel
def _arrange(first: Integers, second: Integers, orders: Values, key: int, lanes: Integers) -> None:
    for pupil in range(len(first)):
        left, total, own_key = _count(first, pupil), _count(second, pupil), fork(key, pupil)
        order, total, own = _of(orders, pupil), total + left, lanes[pupil // LANES]
        for period in range(total):
            is_first = left > 0 if order == FIRST_COURSE_FIRST else left == total - period
            if order == SHUFFLED:
                is_first = below(own_key, period, total - period) < left
            own[period, index(1 - is_first)] |= 1 << pupil % LANES
            left -= is_first


def follow_timetables(pupils: Networks, courses: Sequence[Course], orders: Values, key: int) -> int:
    """Has the pupils take all their lessons, in place. Returns the number of steps."""
    one, other = courses[0].lesson, courses[-1].lesson
    second = other.teacher_of if courses[1:] else np.empty((pupils.agents, 0, 1), np.int64)
    timetable = timetables(one.teacher_of, second, orders, key)
    size, turns = max(one.size, other.size), max(one.teacher_of.shape[2], second.shape[2])
    room = _Room(
        aligned(turns * size, pupils.anatomy.inputs, LANES),
        np.empty((size, LANES), np.int64),
        np.arange(max(one.signals.shape[1], other.signals.shape[1])),
        np.arange(max(one.options, other.options), dtype=np.float32)[None],
        new_chooser(pupils.anatomy, size),
    )
    group = new_group(pupils, size, turns)
    return _follow(pupils, (courses[0], courses[-1]), timetable, group, room)


@kernel
def _follow(
    pupils: Networks,
    courses: tuple[Course, Course],
    timetable: Integers,
    group: Group,
    room: _Room,
) -> int:
    anatomy, taken, together = pupils.anatomy, 0, _can_share_steps(courses[0], courses[1])
    work, seats = new_workspace(anatomy), new_seats(anatomy)
    progress, done = new_progress(work), scratch((2, LANES), np.int64)
    needed = scratch((len(work.wanted),), np.bool_)
    for node in range(len(needed)):
        needed[node] = node < len(group.links) and (
            _may_need(courses[0].lesson, node, anatomy)
            or _may_need(courses[1].lesson, node, anatomy)
        )
    clear(group.targets)
    clear(room.stimuli)
    for first in range(0, pupils.agents, LANES):
        stop, listed, longest = min(first + LANES, pupils.agents), -1, 0
        copy_in(pupils, first, stop, group)
        mark_imitators(group.links, anatomy, seats.can_imitate)
        for node in range(len(work.wanted)):
            work.wanted[node] = needed[node] and seats.can_imitate[node] != 0
        plan = plan_pass(group.weights, group.links, pupils, work)
        if courses[0].lesson.pupil_picks or courses[1].lesson.pupil_picks:
            list_links(pupils, group.links, work, room.chooser)
        dense = is_dense(group.links, anatomy, work)
        mark_links(group, work, anatomy.inputs * dense, progress.passed)
        dismiss(progress)
        for lane in range(LANES):
            done[0, lane] = done[1, lane] = 0
        for turn in range(2 * timetable.shape[1]):
            period, course = index(turn // 2), index(turn % 2)
            lanes = timetable[index(first // LANES), period]
            if not lanes[course]:
                continue
            (lesson, method), due = courses[course], (first, period, lanes[course])
            sitting, steps = _seat(courses[course], due, done[course], seats, progress)
            longest, taken = max(longest, sitting.steps), taken + steps
            if lesson.pupil_picks:
                _let_pick(lesson, sitting, room, group.weights, work)
            elif not _same_for_all(lesson):
                _draw_steps(lesson, sitting, seats, room, numbered(method.key, period))
            _copy_lesson(lesson, sitting, seats, room, group, progress)
            if together and course == 0 and lanes[1]:
                continue
            shown = Shown(lesson.stimuli.values[0, :0], room.stimuli[:longest], dense, False)
            if _same_for_all(lesson):
                shown = Shown(lesson.stimuli.values[0, :longest], room.stimuli[:0], dense, False)
                if listed != course:
                    list_inputs(shown.shared, False, 0, group.active)
                    listed = course
            keys, longest = (numbered(method.key, period), first), 0
            take_lesson(group, anatomy, (work, plan, progress), shown, method, keys)
            dismiss(progress)
        restore(group.weights, anatomy, work, False)
        copy_out(group, first, stop, pupils, work)
    return taken


@helper
def _may_need(lesson: Lesson, node: int, anatomy: Anatomy) -> bool:
    """Returns whether some pupil may have a target for a node, or pick with it."""
    signal = node - (anatomy.hidden + anatomy.outputs - lesson.signals.shape[2])
    if lesson.pupil_picks and node == anatomy.hidden:
        return True
    if signal < 0 or not len(lesson.imitated) or (lesson.by_order and node < anatomy.hidden):
        return bool(signal >= 0)
    teacher = 0
    while teacher < len(lesson.imitated) and not lesson.imitated[teacher, signal]:
        teacher += 1
    return teacher < len(lesson.imitated)


@helper
def _can_share_steps(one: Course, other: Course) -> bool:
    """Returns whether some lanes can have a lesson of one course while others have the other's."""
    (_, _, whole, squared, _, noise, _), method = one.method, other.method
    alike = whole == method.whole_passes and squared == method.squared
    own = not (_same_for_all(one.lesson) or _same_for_all(other.lesson))
    return alike and own and noise == method.noise == 0 and other.lesson.teacher_of.shape[2] == 1


@helper
def _same_for_all(lesson: Lesson) -> bool:
    """Returns whether every pupil gets the same stimuli."""
    return is_whole(lesson) and len(lesson.stimuli.lengths) == 1


@helper
def _seat(
    course: Course, due: tuple[int, int, int], done: Integers, seats: Seats, progress: Progress
) -> tuple[_Sitting, int]:
    """Enrols the pupils of one lesson. Also returns the steps that they will take.

    `due` holds the cohort's first agent, the period and the pupils' lanes. `done` counts, for each
    lane, the lessons of this course so far.
    """
    (lesson, method), (first, period, lanes) = course, due
    longest = steps = seated = 0
    while lanes:
        lane, lanes = index(lowest_one(lanes)), lanes & lanes - 1
        pupil, seats.teachers[lane] = index(first + lane), 0
        if len(lesson.signals) > 1 or len(lesson.stimuli.lengths) > 1:
            seats.teachers[lane] = lesson.teacher_of[pupil, index(done[lane]), 0]
        length = _length(lesson, seats.teachers[lane])
        count = min(length, lesson.bottleneck or length)
        steps += enrol(progress, method, pupil, count)
        seated |= (count > 0) << lane
        longest, done[lane] = max(longest, count), done[lane] + 1
    return _Sitting(first, period, seated, longest, done), steps


@helper
def _length(lesson: Lesson, teacher: int) -> int:
    """Returns the number of steps from which the stimuli of a teacher's pupil are drawn."""
    lengths = lesson.stimuli.lengths
    return int(lengths[index(teacher)] if len(lengths) > 1 else lengths[0])


@helper
def _let_pick(
    lesson: Lesson, sitting: _Sitting, room: _Room, weights: Floats, work: Workspace
) -> None:
    """Fills `room.steps` with the options that the pupils, as they now are, rate highest."""
    values, steps, options = lesson.stimuli.values[0], sitting.steps, lesson.options
    start = sitting.period * steps * options
    choose(
        weights, values[start : start + steps * options], options, room.numbers, work, room.chooser
    )
    for step in range(steps):
        for lane in range(LANES):
            option = np.int32(room.chooser.taken[step, lane])
            room.steps[step, lane] = start + step * options + option


@helper
def _draw_steps(lesson: Lesson, sitting: _Sitting, seats: Seats, room: _Room, key: int) -> None:
    """Fills `room.steps` where the pupils have no say. A shorter lesson is padded with step 0."""
    key, unused, lanes = substream(key, LessonStream.STIMULI), room.unused, sitting.lanes
    for step in range(sitting.steps * (lesson.options == 1)):
        for lane in range(LANES):
            room.steps[step, lane] = (sitting.numbers[lane] - 1) * sitting.steps + step
    while lanes and lesson.options != 1:
        lane, lanes = index(lowest_one(lanes)), lanes & lanes - 1
        length, own_key = _length(lesson, seats.teachers[lane]), fork(key, sitting.first + lane)
        if lesson.options:
            for step in range(sitting.steps):
                short_loop()
                start = (sitting.period * sitting.steps + step) * lesson.options
                room.steps[step, lane] = start + below(own_key, step, lesson.options)
        elif length <= sitting.steps:
            for step in range(sitting.steps):
                short_loop()
                room.steps[step, lane] = step * (step < length)
        else:
            for step in range(sitting.steps):
                short_loop()
                drawn = index(step + below(own_key, step, length - step))
                room.steps[step, lane], unused[drawn] = unused[drawn], unused[step]
            for step in range(sitting.steps):
                short_loop()
                unused[step], unused[index(room.steps[step, lane])] = step, room.steps[step, lane]


@helper
def _copy_lesson(
    lesson: Lesson, sitting: _Sitting, seats: Seats, room: _Room, group: Group, progress: Progress
) -> None:
    """Copies the stimuli and targets into the pupils' lanes, and marks the nodes that are taught.

    A node is taught if it has a target in every turn.
    """
    turns, size = lesson.teacher_of.shape[2], len(room.steps)
    own_steps = sitting.steps * (not _same_for_all(lesson))
    given = LaneSteps(sitting.lanes, room.steps[:own_steps])
    mark_taught(group, lesson.signals.shape[2], sitting.lanes, progress)
    for turn in range(turns):
        lanes, start = sitting.lanes * (turn > 0), turn * size
        while lanes:
            lane, lanes = index(lowest_one(lanes)), lanes & lanes - 1
            pupil, number = index(sitting.first + lane), index(sitting.numbers[lane] - 1)
            seats.teachers[lane] = lesson.teacher_of[pupil, number, turn]
        copy_steps(lesson.stimuli.values, seats, given, room.stimuli[start : start + own_steps], 0)
        targets = group.targets[start : start + sitting.steps]
        set_targets(lesson, seats, given, targets, progress.taught)
    if turns > 1:
        _take_medians(group.targets, turns, size, sitting.steps)
        _take_medians(room.stimuli, turns, size, own_steps)


@helper
def _take_medians(array: Floats, turns: int, size: int, steps: int) -> None:
    """Leaves in the first steps the median over the turns, which lie `size` steps apart."""
    for step in range(steps):
        for row in range(array.shape[1]):
            for last in range(turns - 1, 0, -1):
                carried = load(array, (step, row))
                for turn in range(last):
                    other = load(array, ((turn + 1) * size + step, row))
                    store(array, (turn * size + step, row), higher(carried, other, other, carried))
                    carried = higher(carried, other, carried, other)
                store(array, (last * size + step, row), carried)
            low = load(array, ((turns - 1) // 2 * size + step, row))
            high = load(array, (turns // 2 * size + step, row))
            store(array, (step, row), (low + high) * 0.5)
