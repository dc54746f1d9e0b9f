"""Online backpropagation toward a teacher's signals (L3.12-3.14).

For each stimulus a node that is given a target t has the error t - a under cross-entropy, and
(t - a) a (1 - a) under squared error. A node that feeds others adds a (1 - a) times their errors,
each by its weight. A weight then grows by rate * error * source.

Every kind of learning is a `Lesson`: from an elder, from a peer, or from the task's own answers.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tutee.compiled.jit import helper, kernel, scratch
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
from tutee.compiled.jit import count_ones
from tutee.compiled.streams import fork, gap, rarity, shuffle, uniform
from tutee.model.activation import Circuit, Stimuli, forward, new_circuit, seat, show, wire
from tutee.model.network import Networks, copy_networks, verbal_lanes

NOBODY = -1
# Passed-back errors are capped, so weights grow at most linearly and stay finite at any rate.
_MAX_ERROR = 1e3


class Lesson(NamedTuple):
    """What some teachers meet and what they say to it."""

    stimuli: Stimuli
    signals: Floats
    """[step, node, teacher]"""
    speaks: NDArray[np.bool_]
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


def learn(
    pupils: Networks, lesson: Lesson, teacher_of: Integers, method: Method, key: int
) -> tuple[Networks, int]:
    """The pupils after their lessons, and the backpropagation steps that they took in all.

    `teacher_of` gives each pupil one of the lesson's teachers, or `NOBODY`.
    """
    taught = copy_networks(pupils)
    steps, nodes, _ = lesson.signals.shape
    room = aligned(steps + 1, nodes, LANES), np.empty(steps, np.int64)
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
    circuit, nodes = new_circuit(pupils), pupils.links.shape[1]
    echoes = scratch((nodes, LANES), np.int64)
    errors, audiences = scratch((nodes, LANES), np.float32), scratch((LANES, 2), np.int64)
    quotas, lengths = scratch((LANES,), np.int64), lesson.stimuli.lengths
    taken, quiet = 0, rarity(method.noise)
    for cohort in range(len(pupils.links)):
        _match(pupils, cohort, lesson, teacher_of, method, echoes)
        _set_targets(lesson, cohort, teacher_of, echoes, circuit.wanted, targets)
        needed = wire(pupils, cohort, circuit)
        for node in range(nodes):
            store(errors, (node,), 0.0)
        count = left = 0
        for pupil in range(cohort * LANES, min((cohort + 1) * LANES, pupils.agents)):
            if teacher_of[pupil] != NOBODY:
                owner = min(teacher_of[pupil], len(lengths) - 1)
                count = seat(audiences, count, owner, pupil % LANES)
        for audience in range(count):
            length = lengths[audiences[audience, 0]]
            quotas[audience] = method.cycles * (length if method.whole_passes else min(length, 1))
            left += quotas[audience]

        noise_key = fork(key + 1, cohort)
        noises, next_noise = 0, gap(noise_key, 0, quiet)
        passes, turn = 0, len(order)
        while left:
            if turn == len(order):
                shuffle(fork(key, passes), order)
                passes, turn = passes + 1, 0
            step = row = order[turn]
            turn += 1
            attending = 0
            for audience in range(count):
                if quotas[audience] and step < lengths[audiences[audience, 0]]:
                    attending |= audiences[audience, 1]
                    quotas[audience] -= 1
                    left -= 1
            while next_noise < LANES:
                noises += 1
                disturbance = fork(noise_key, -noises), next_noise, method.noise_size
                row = _disturb(targets, row, circuit, needed, disturbance)
                next_noise += 1 + gap(noise_key, noises, quiet)
            next_noise -= LANES
            if attending:
                lit = show(lesson.stimuli, step, audiences, count, circuit)
                forward(pupils, cohort, circuit, (needed, lit, nodes))
                goal = targets, row, attending
                _backward(pupils, cohort, circuit, (needed, lit), goal, errors, method)
                taken += count_ones(attending)
    return taken


@helper
def _match(
    pupils: Networks,
    cohort: int,
    lesson: Lesson,
    teacher_of: Integers,
    method: Method,
    echoes: Integers,
) -> None:
    """Set echoes[node, lane] to the teacher's node that a pupil's node imitates (L3.13)."""
    hidden = pupils.anatomy.hidden
    next_verbal = scratch((LANES,), np.int64)
    for lane in range(LANES):
        next_verbal[lane] = 0
    for node in range(len(echoes)):
        listening = verbal_lanes(pupils, cohort, node) if node < hidden else -1
        for lane in range(LANES):
            pupil = cohort * LANES + lane
            echoes[node, lane] = NOBODY
            if pupil >= pupils.agents or teacher_of[pupil] == NOBODY or not listening >> lane & 1:
                continue
            teacher, echo = teacher_of[pupil], node
            if method.by_order and node < hidden:
                echo = next_verbal[lane]
                while echo < hidden and not lesson.speaks[teacher, echo]:
                    echo += 1
                next_verbal[lane] = echo + 1
                if echo >= hidden:
                    continue
            if lesson.speaks[teacher, echo]:
                echoes[node, lane] = echo


@helper
def _set_targets(
    lesson: Lesson,
    cohort: int,
    teacher_of: Integers,
    echoes: Integers,
    hearing: Integers,
    targets: Floats,
) -> None:
    """Lay the signals out as targets[step, node, lane], and note the lanes that have one."""
    nodes = len(echoes)
    voices = scratch((LANES, 2), np.int64)
    for node in range(nodes):
        hearing[node] = count = 0
        for lane in range(LANES):
            if echoes[node, lane] != NOBODY:
                voice = teacher_of[cohort * LANES + lane] << 16 | echoes[node, lane]
                count = seat(voices, count, voice, lane)
                hearing[node] |= 1 << lane
        for step in range(len(lesson.signals)):
            target = fill(0.0)
            for k in range(count):
                signal = lesson.signals[step, np.uint16(voices[k, 0]), np.uint32(voices[k, 0] >> 16)]
                target = where(voices[k, 1], signal, target)
            store(targets, (step, node), target)


@helper
def _disturb(
    targets: Floats, row: int, circuit: Circuit, needed: int, disturbance: tuple[int, int, float]
) -> int:
    """Add noise to all that one lane hears, in a copy of the row. Returns the copy's row."""
    key, lane, size = disturbance
    spare = len(targets) - 1
    if row != spare:
        for turn in range(needed):
            store(targets, (spare, circuit.order[turn]), load(targets, (row, circuit.order[turn])))
    for turn in range(needed):
        place = np.uint32(spare), circuit.order[turn], np.uint32(lane)
        noisy = targets[place] + (2 * uniform(key, circuit.order[turn]) - 1) * size
        targets[place] = min(max(noisy, 0.0), 1.0)
    return spare


@helper
def _backward(
    pupils: Networks,
    cohort: int,
    circuit: Circuit,
    extent: tuple[int, int],
    goal: tuple[Floats, int, int],
    errors: Floats,
    method: Method,
) -> None:
    """One step down the gradient. `errors` is all zero before and after."""
    weights, activity, inputs = pupils.weights, circuit.activity, pupils.anatomy.inputs
    needed, lit = extent
    targets, row, attending = goal
    for turn in range(needed):
        node = circuit.order[needed - 1 - turn]
        activation = load(activity, (inputs + node,))
        error = where(
            circuit.wanted[node] & attending, load(targets, (row, node)) - activation, 0.0
        )
        if method.squared:
            error = error * activation * (1.0 - activation)
        if circuit.relays[node]:
            passed_back = load(errors, (node,)) * activation * (1.0 - activation)
            error = error + clip(passed_back, -_MAX_ERROR, _MAX_ERROR)
            store(errors, (node,), 0.0)
        change = error * method.rate
        _adjust(pupils, (cohort, node, weights.shape[2] - 1), change, fill(-1.0))
        if circuit.reads_inputs[node]:
            for k in range(lit):
                source = circuit.lit[k]
                _adjust(pupils, (cohort, node, source), change, load(activity, (source,)))
        for k in range(circuit.fan_in[node]):
            source = circuit.sources[node, k]
            weight = load(weights, (cohort, node, source))
            store(errors, (source - inputs,), fma(error, weight, load(errors, (source - inputs,))))
            _adjust(pupils, (cohort, node, source), change, load(activity, (source,)))


@helper
def _adjust(pupils: Networks, link: tuple[int, int, int], change: Lanes, source: Lanes) -> None:
    change = where(pupils.links[link], change, 0.0)
    store(pupils.weights, link, fma(change, source, load(pupils.weights, link)))
