"""Online backpropagation toward a teacher's signals (L3.12-3.14).

For each stimulus a node that is given a target t has the error t - a under cross-entropy, and
(t - a) a (1 - a) under squared error. A node that feeds others adds a (1 - a) times their errors,
each by its weight. A weight then grows by rate * error * source.

Every kind of learning is a `Lesson`: from an elder, from a peer, or from the task's own answers.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tutee.compiled.jit import count_ones, helper, index, kernel, lowest_one, scratch
from tutee.compiled.lanes import (
    LANES,
    Floats,
    Integers,
    Lanes,
    aligned,
    clip,
    fill,
    fma,
    load,
    store,
    where,
)
from tutee.compiled.streams import (
    LessonStream,
    fork,
    gap,
    gap_scale,
    shuffle,
    signed_lanes,
    substream,
)
from tutee.model.activation import (
    Stimuli,
    Workspace,
    add_lane,
    is_needed,
    net_input,
    new_workspace,
    show,
    sigmoid,
    wire,
)
from tutee.model.network import Networks, copy_networks, verbal_lanes

NOBODY = -1
# Passed-back errors are capped, so weights grow at most linearly and stay finite at any rate.
_MAX_ERROR = 1e3


class Lesson(NamedTuple):
    """What some teachers meet and what they say to it."""

    stimuli: Stimuli
    signals: Floats
    """[step, node, teacher]"""
    imitated: NDArray[np.bool_]
    """[teacher, node]: which of the signals are to be imitated."""


class Method(NamedTuple):
    """How pupils take a lesson."""

    cycles: int
    whole_passes: bool
    rate: float
    squared: bool
    by_order: bool = False
    noise: float = 0.0
    noise_size: float = 0.0


class Goal(NamedTuple):
    """What one step of one cohort aims at."""

    targets: Floats
    """[node, lane]"""
    errors: Floats
    """[node, lane]: room for the errors that are passed back."""
    attending: int
    """The lanes that take this step."""
    noisy: int
    """The lanes into whose exchange noise enters."""
    key: int
    method: Method


def learn(
    pupils: Networks, lesson: Lesson, teacher_of: Integers, method: Method, key: int
) -> tuple[Networks, int]:
    """The pupils after their lessons, and the backpropagation steps that they took in all.

    `teacher_of` gives each pupil one of the lesson's teachers, or `NOBODY`.
    """
    taught = copy_networks(pupils)
    steps, nodes, _ = lesson.signals.shape
    room = aligned(steps, nodes, LANES), np.empty(steps, np.int64)
    return taught, _learn(taught, lesson, teacher_of, method, key, room)


@kernel
def _learn(
    pupils: Networks,
    lesson: Lesson,
    teacher_of: Integers,
    method: Method,
    key: int,
    room: tuple[Floats, Integers],
) -> int:
    targets, order = room
    work, nodes = new_workspace(pupils), pupils.links.shape[1]
    partners = scratch((nodes, LANES), np.int64)
    errors, audiences = scratch((nodes, LANES), np.float32), scratch((LANES, 2), np.int64)
    quotas, lengths = scratch((LANES,), np.int64), lesson.stimuli.lengths
    taken, quiet = 0, gap_scale(method.noise)
    for cohort in range(len(pupils.links)):
        _match(pupils, cohort, lesson, teacher_of, method, partners)
        _set_targets(lesson, cohort, teacher_of, partners, work.wanted, targets)
        wire(pupils, cohort, work)
        count = left = 0
        for pupil in range(cohort * LANES, min((cohort + 1) * LANES, pupils.agents)):
            if teacher_of[pupil] != NOBODY:
                owner = min(teacher_of[pupil], len(lengths) - 1)
                count = add_lane(audiences, count, owner, pupil % LANES)
        for audience in range(count):
            length = lengths[audiences[audience, 0]]
            quotas[audience] = method.cycles * (length if method.whole_passes else min(length, 1))
            left += quotas[audience]

        noise_key = fork(substream(key, LessonStream.NOISE), cohort)
        noises, next_noise = 0, gap(noise_key, 0, quiet)
        passes, turn = 0, len(order)
        while left:
            if turn == len(order):
                shuffle(fork(substream(key, LessonStream.ORDER), passes), order)
                passes, turn = passes + 1, 0
            step = order[turn]
            turn += 1
            attending = 0
            for audience in range(count):
                if quotas[audience] and step < lengths[audiences[audience, 0]]:
                    attending |= audiences[audience, 1]
                    quotas[audience] -= 1
                    left -= 1
            noisy = 0
            while next_noise < LANES:
                noisy, noises = noisy | 1 << next_noise, noises + 1
                next_noise += 1 + gap(noise_key, noises, quiet)
            next_noise -= LANES
            if attending:
                show(lesson.stimuli, step, audiences, count, work)
                goal = Goal(
                    targets[step], errors, attending, noisy, fork(noise_key, -1 - noises), method
                )
                _step(pupils, cohort, work, goal)
                taken += count_ones(attending)
    return taken


@helper
def _match(
    pupils: Networks,
    cohort: int,
    lesson: Lesson,
    teacher_of: Integers,
    method: Method,
    partners: Integers,
) -> None:
    """Set partners[node, lane] to the teacher's node that a pupil's node imitates (L3.13)."""
    hidden = pupils.anatomy.hidden
    next_verbal = scratch((LANES,), np.int64)
    for lane in range(LANES):
        next_verbal[lane] = 0
    for node in range(len(partners)):
        listening = verbal_lanes(pupils, cohort, node) if node < hidden else -1
        for lane in range(LANES):
            pupil = cohort * LANES + lane
            partners[node, lane] = NOBODY
            if pupil >= pupils.agents or teacher_of[pupil] == NOBODY or not listening >> lane & 1:
                continue
            teacher, echo = teacher_of[pupil], node
            if method.by_order and node < hidden:
                echo = next_verbal[lane]
                while echo < hidden and not lesson.imitated[teacher, echo]:
                    echo += 1
                next_verbal[lane] = echo + 1
                if echo >= hidden:
                    continue
            if lesson.imitated[teacher, echo]:
                partners[node, lane] = echo


@helper
def _set_targets(
    lesson: Lesson,
    cohort: int,
    teacher_of: Integers,
    partners: Integers,
    hearing: Integers,
    targets: Floats,
) -> None:
    """Lay the signals out as targets[step, node, lane], and note the lanes that have one."""
    nodes = len(partners)
    voices = scratch((LANES, 2), np.int64)
    for node in range(nodes):
        hearing[node] = count = 0
        for lane in range(LANES):
            if partners[node, lane] != NOBODY:
                voice = teacher_of[cohort * LANES + lane] << 16 | partners[node, lane]
                count = add_lane(voices, count, voice, lane)
                hearing[node] |= 1 << lane
        for step in range(len(lesson.signals)):
            target = fill(0.0)
            for k in range(count):
                signal = lesson.signals[step, np.uint16(voices[k, 0]), index(voices[k, 0] >> 16)]
                target = where(voices[k, 1], signal, target)
            store(targets, (step, node), target)


@helper
def _step(pupils: Networks, cohort: int, work: Workspace, goal: Goal) -> None:
    """One step down the gradient.

    A node that feeds no other is corrected at once, while its weights are at hand, and the others
    on the way back.
    """
    inputs, relaying = pupils.anatomy.inputs, 0
    for node in range(len(work.wanted)):
        if not is_needed(work, node):
            continue
        activation = sigmoid(net_input(pupils, cohort, node, work))
        if work.relays[node]:
            store(work.activity, (inputs + node,), activation)
            store(goal.errors, (node,), 0.0)
            relaying = node + 1
        else:
            _correct(pupils, cohort, node, work, goal, _miss(work, goal, node, activation))
    for node in range(relaying - 1, -1, -1):
        if work.relays[node]:
            activation = load(work.activity, (inputs + node,))
            passed_back = load(goal.errors, (node,)) * activation * (1.0 - activation)
            error = _miss(work, goal, node, activation) + clip(passed_back, -_MAX_ERROR, _MAX_ERROR)
            _correct(pupils, cohort, node, work, goal, error)


@helper
def _miss(work: Workspace, goal: Goal, node: int, activation: Lanes) -> Lanes:
    """The error from a node's own target."""
    target = load(goal.targets, (node,))
    if goal.noisy:
        noisy = fma(signed_lanes(goal.key, node), goal.method.noise_size, target)
        target = where(goal.noisy, clip(noisy, 0.0, 1.0), target)
    miss = where(work.wanted[node] & goal.attending, target - activation, 0.0)
    return miss * activation * (1.0 - activation) if goal.method.squared else miss


@helper
def _correct(
    pupils: Networks, cohort: int, node: int, work: Workspace, goal: Goal, error: Lanes
) -> None:
    """Pass a node's error back to its sources, and adjust its threshold and weights."""
    change, inputs = error * goal.method.rate, pupils.anatomy.inputs
    _adjust(pupils, (cohort, node, pupils.links.shape[2] - 1), change, fill(-1.0))
    for word in range(len(work.active)):
        sources = work.sources[node, word] & work.active[word]
        while sources:
            source = word * 64 + lowest_one(sources)
            if source >= inputs:
                weight, feeder = load(pupils.weights, (cohort, node, source)), (source - inputs,)
                store(goal.errors, feeder, fma(error, weight, load(goal.errors, feeder)))
            _adjust(pupils, (cohort, node, source), change, load(work.activity, (source,)))
            sources &= sources - 1


@helper
def _adjust(pupils: Networks, link: tuple[int, int, int], change: Lanes, source: Lanes) -> None:
    change = where(pupils.links[link], change, 0.0)
    store(pupils.weights, link, fma(change, source, load(pupils.weights, link)))
