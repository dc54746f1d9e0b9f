"""Which signal each node of a pupil imitates (L3.13), and the copying of lessons into lanes."""

from typing import NamedTuple

import numpy as np

from tutee.compiled.arrays import flat
from tutee.compiled.jit import helper, index, inlined, kernel, lowest_one, scratch, short_loop, wide
from tutee.compiled.lanes import LANES, Floats, Integers
from tutee.compiled.transposing import copy_to_lanes
from tutee.model.genome import Anatomy
from tutee.model.lessons import Lesson
from tutee.model.network import Networks, verbal_lanes
from tutee.model.topology import NOBODY


class Seats(NamedTuple):
    """The lanes of a cohort in the lesson at hand."""

    teachers: Integers
    """[lane]"""
    can_imitate: Integers
    """[node]: see `mark_imitators`."""
    hidden: int
    """The number of hidden nodes."""
    partners: Integers
    """Room for `_find_partners`."""
    starts: Integers
    """Room for `copy_to_lanes`."""


class LaneSteps(NamedTuple):
    """Who gets which steps of a lesson."""

    lanes: int
    steps: Integers
    """[step, lane]. It has no rows if they all get the steps in order."""


@inlined
def new_seats(anatomy: Anatomy) -> Seats:
    """Returns seats on the caller's stack."""
    nodes = anatomy.hidden + anatomy.outputs
    return Seats(
        scratch((LANES,), np.int64),
        scratch((nodes,), np.int64),
        anatomy.hidden,
        scratch((nodes,), np.int64),
        scratch((LANES,), np.int64),
    )


def partners(pupil: Networks, lesson: Lesson) -> Integers:
    """Returns ``[node]``: the signal of the first teacher that it imitates, or `NOBODY`."""
    found = np.full(pupil.links.shape[1], NOBODY)
    _find_partners_alone(pupil, lesson, found)
    return found


@kernel
def _find_partners_alone(pupil: Networks, lesson: Lesson, found: Integers) -> None:
    seats = new_seats(pupil.anatomy)
    seats.teachers[0] = 0
    mark_imitators(pupil.links[0], pupil.anatomy, seats.can_imitate)
    _find_partners(lesson, seats, 0, found)


@helper
def mark_imitators(links: Integers, anatomy: Anatomy, can_imitate: Integers) -> None:
    """Sets ``can_imitate[node]`` to the lanes in which it is verbal or an output."""
    for node in range(len(can_imitate)):
        can_imitate[node] = verbal_lanes(links, anatomy, node) if node < anatomy.hidden else -1


@helper
def _find_partners(lesson: Lesson, seats: Seats, lane: int, found: Integers) -> None:
    """Sets ``found[node]`` to the signal that it imitates in one lane, or `NOBODY` (L3.13).

    Nodes before those that the lesson has signals for are left alone.
    """
    first, next_verbal = len(found) - lesson.signals.shape[2], 0
    for node in range(first, len(found)):
        partner = NOBODY
        if not len(lesson.imitated):
            partner = node - first
        elif seats.can_imitate[index(node)] >> lane & 1:
            imitated = lesson.imitated[index(seats.teachers[lane])]
            if lesson.by_order and node < seats.hidden:
                while next_verbal < seats.hidden and not imitated[index(next_verbal)]:
                    next_verbal += 1
                partner = next_verbal if next_verbal < seats.hidden else NOBODY
                next_verbal += 1
            elif imitated[index(node - first)]:
                partner = node - first
        found[index(node)] = partner


@helper
def copy_steps(
    values: Floats, seats: Seats, given: LaneSteps, rows: Floats, first_row: int
) -> None:
    """Copies ``values[teacher, step]`` to ``rows[step, first_row:, lane]``.

    One sequence of values stands for that of every teacher.
    """
    (owners, steps, count), in_order = values.shape, not len(given.steps)
    for lane in range(LANES * (count > 1)):
        seats.starts[lane] = 0
    for step in range(len(rows)):
        waiting = 0 if in_order and step and count > 1 else given.lanes
        while waiting:
            lane, waiting = index(lowest_one(waiting)), waiting & waiting - 1
            own_step = step if in_order else given.steps[step, lane]
            seats.starts[lane] = (min(seats.teachers[lane], owners - 1) * steps + own_step) * count
            if count == 1:  # a second loop over the lanes would cost more than the copy
                rows[step, index(first_row), lane] = flat(values)[wide(seats.starts[lane])]
        if count > 1:
            source, goal = flat(values)[wide(step * count * in_order) :], rows[step, first_row:]
            copy_to_lanes(source, seats.starts, given.lanes, goal[:count])


@helper
def set_targets(
    lesson: Lesson, seats: Seats, given: LaneSteps, targets: Floats, taught: Integers
) -> None:
    """Fills ``targets[step, node, lane]``, and unmarks in `taught` the nodes that imitate nothing.

    `taught` has a mask of lanes for each node.
    """
    nodes, waiting, unlike = len(seats.partners), given.lanes * (len(lesson.imitated) > 0), 0
    first = nodes - lesson.signals.shape[2]
    copy_steps(lesson.signals, seats, given, targets, first)
    for node in range(nodes * (waiting > 0)):
        unlike |= seats.can_imitate[node] ^ seats.can_imitate[node] << 1
    while waiting:  # neighbours with one teacher and the same verbal nodes have the same partners
        lane = lowest_one(waiting)
        teacher, stop = seats.teachers[index(lane)], lane + 1
        while (waiting & ~unlike) >> stop & 1 and seats.teachers[index(stop)] == teacher:
            stop += 1
        waiting &= -1 << stop
        _find_partners(lesson, seats, index(lane), seats.partners)
        for node in range(first, nodes):
            short_loop()
            partner = seats.partners[index(node)]
            taught[index(node)] &= ~((partner == NOBODY) * ((1 << stop) - (1 << lane)))
            if lesson.by_order and partner not in (NOBODY, node - first):
                signal = lesson.signals[teacher, :, partner]
                _copy_signal(signal, given, lane, stop, targets[:, node])


@helper
def _copy_signal(signal: Floats, given: LaneSteps, first: int, stop: int, targets: Floats) -> None:
    """Copies ``signal[step]`` to ``targets[step, lane]``, for the lanes from `first` to `stop`."""
    for step in range(len(targets)):
        for lane in range(first, stop):
            short_loop()
            targets[step, lane] = signal[given.steps[step, lane] if len(given.steps) else step]
