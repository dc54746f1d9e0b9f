"""Online backpropagation toward a teacher's signals (L3.12-3.14).

After each stimulus x, with activations a, node j has the error

    own_j   = t_j - a_j                     if it has a target t_j, under cross-entropy
            = (t_j - a_j) a_j (1 - a_j)     under squared error
    error_j = own_j + a_j (1 - a_j) * sum over the nodes k that it feeds of w_kj error_k

and each of its weights grows by rate * error_j * source, where a threshold's source is -1.

Pupils learn in *groups*: up to `LANES` neighbours who see the same stimuli, with their weights
copied to an array ``[source, node, lane]``. Inputs that are 0 cost nothing. On a game board most of
the n inputs are 1 instead, so there the weights are *inverted*: w_i = s - v_i, where s is what all
the weights of a node have gained alike. With b = sum of w - threshold, and q inputs that are 0,

    net = b - q s + sum of v over those q inputs

and a step of c = rate * error adds c to s and to those v, and c (1 + n - q) to b. It then costs as
much as the board has stones.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tutee.compiled.jit import helper, index, kernel, scratch, signed
from tutee.compiled.lanes import (
    BLOCK,
    LANES,
    Block,
    Floats,
    Integers,
    Lanes,
    aligned,
    clip,
    exceeds,
    fill,
    first_lanes,
    load,
    store,
    uniform_lanes,
    where,
)
from tutee.compiled.streams import LessonStream, fork, shuffle, substream
from tutee.model.activation import (
    Active,
    PassPlan,
    Stimuli,
    Workspace,
    forward,
    list_active,
    list_equal,
    new_workspace,
    plan_pass,
    show,
)
from tutee.model.genome import Anatomy
from tutee.model.network import Networks, copy_networks, verbal_lanes

NOBODY = -1
# Passed-back errors are capped, so weights grow at most linearly and stay finite at any rate.
_MAX_ERROR = 1e3


class Lesson(NamedTuple):
    """What teachers show and say, and who learns from which."""

    stimuli: Stimuli
    """One sequence for each teacher, or one for all."""
    signals: Floats
    """[step, node, teacher]"""
    imitated: NDArray[np.bool_]
    """[teacher, node]: which of the signals are targets."""
    teacher_of: Integers
    """[pupil]: a teacher, or `NOBODY`."""
    by_order: bool = False
    """Whether verbal nodes are paired first with first, and not by label."""


class Method(NamedTuple):
    """How pupils learn from a lesson."""

    cycles: int
    whole_passes: bool
    """Whether a cycle is a pass over the stimuli, and not a single one."""
    rate: float
    squared: bool
    noise: float = 0.0
    noise_size: float = 0.0


class _Group(NamedTuple):
    """The arrays of the pupils who are learning. A pupil's lane is the one that it always has."""

    weights: Floats
    """[source, node, lane]. After the threshold comes s."""
    linked: Floats
    """[source, node, lane]: 1 where there is a link, and 0 elsewhere."""
    links: Integers
    """[node, source]"""
    targets: Floats
    """[step, node, lane]. One more step is for targets with noise."""
    active: NDArray[np.uint16]
    """[step, :]: `Active.ones`, `Active.total` and then `Active.sources`."""
    order: Integers
    """The steps of one pass."""
    partners: Integers
    """[pupil, node]: see `partners`."""


class _Errors(NamedTuple):
    """What the nodes' errors are made from, each ``[node, lane]``."""

    targets: Floats
    rates: Floats
    """The learning rate where there is a target, and 0 elsewhere."""
    passed: Floats
    """The sum over the nodes that it feeds of weight * rate * error."""


def learn(pupils: Networks, lesson: Lesson, method: Method, key: int) -> tuple[Networks, int]:
    """Returns the pupils after the lesson, and the number of steps that they took together."""
    taught, (steps, nodes, _) = copy_networks(pupils), lesson.signals.shape
    _, sources, padded, _ = pupils.weights.shape
    rows = aligned(2 * sources + steps + 2, padded, LANES)
    group = _Group(
        rows[: sources + 1],
        rows[sources + 1 : 2 * sources + 1],
        np.empty((nodes, sources), np.int64),
        rows[2 * sources + 1 :],
        np.empty((steps, pupils.anatomy.inputs + 3), np.uint16),
        np.empty(steps, np.int64),
        np.empty((pupils.agents, nodes), np.int64),
    )
    return taught, _learn(taught, lesson, method, key, group)


def partners(pupils: Networks, lesson: Lesson) -> Integers:
    """Returns ``[pupil, node]``: the teacher's node that this one imitates, or `NOBODY` (L3.13)."""
    found = np.empty((pupils.agents, pupils.links.shape[1]), np.int64)
    _find_partners_alone(pupils, lesson, found)
    return found


@helper
def _find_partners(pupils: Networks, lesson: Lesson, found: Integers) -> None:
    hidden, nodes = pupils.anatomy.hidden, found.shape[1]
    verbal_in = scratch((nodes,), np.int64)
    for pupil in range(pupils.agents):
        if pupil % LANES == 0:
            for node in range(nodes):
                verbal_in[node] = (
                    verbal_lanes(pupils, pupil // LANES, node) if node < hidden else -1
                )
        teacher, next_verbal = lesson.teacher_of[pupil], 0
        for node in range(nodes):
            partner = NOBODY
            if teacher != NOBODY and verbal_in[node] >> pupil % LANES & 1:
                imitated = lesson.imitated[index(teacher)]
                if lesson.by_order and node < hidden:
                    while next_verbal < hidden and not imitated[index(next_verbal)]:
                        next_verbal += 1
                    partner = next_verbal if next_verbal < hidden else NOBODY
                    next_verbal += 1
                elif imitated[node]:
                    partner = node
            found[pupil, node] = partner


@kernel
def _find_partners_alone(pupils: Networks, lesson: Lesson, found: Integers) -> None:
    _find_partners(pupils, lesson, found)


@kernel
def _learn(pupils: Networks, lesson: Lesson, method: Method, key: int, group: _Group) -> int:
    anatomy, (values, lengths) = pupils.anatomy, lesson.stimuli
    work, s_row = new_workspace(anatomy), anatomy.inputs + anatomy.hidden + 1
    rates = scratch((len(work.sums), LANES), np.float32)
    passed = scratch((len(work.sums), LANES), np.float32)
    _find_partners(pupils, lesson, group.partners)
    order_key = substream(key, LessonStream.ORDER)
    taken, stop, listed, inverted = 0, 0, (-1, False), False
    while stop < pupils.agents:
        first, stop, owner, members = _next_group(lesson, stop)
        length = lengths[owner]
        steps = method.cycles * (length if method.whole_passes else min(length, 1))
        taken += members * steps
        if not members * steps:
            continue
        _copy_in(pupils, first, stop, group)
        _set_targets(lesson, (first, stop, length), group, work.wanted, rates, method.rate)
        plan, shown = plan_pass(group.weights, group.links, anatomy, work), values[owner, :length]
        dense = _is_dense(group.links, anatomy, work)
        _mark_links(group, work, anatomy.inputs * dense, passed)
        if listed != (owner, dense):
            listed, inverted = (owner, dense), dense and _mostly_ones(shown)
            _list_inputs(shown, inverted, s_row, group.active)
        if inverted:
            _invert(group.weights, anatomy, work, plan)

        noise_key, done = fork(substream(key, LessonStream.NOISE), first), 0
        while done < steps:
            shuffle(fork(order_key, done // length), group.order[:length])
            for turn in range(min(length, steps - done)):
                step = index(group.order[turn])
                targets = _add_noise(group.targets, step, method, fork(noise_key, done + turn))
                row, errors = group.active[step], _Errors(group.targets[targets], rates, passed)
                active, share = Active(row[2:], signed(row[0]), signed(row[1])), 1
                if inverted:
                    store(work.stimulus, (s_row,), -active.ones)
                else:
                    show(shown[step], active, work)
                forward(group.weights, anatomy, active, work, plan, False)
                if inverted:
                    share += anatomy.inputs - active.ones
                    active = Active(active.sources, active.total, active.total)
                _correct_singles(group, anatomy, work, plan, errors, method)
                for block in range(plan.blocks):
                    nodes = Block(work.blocks[block])
                    change = _change(work, nodes, errors, method, plan.singles > 0)
                    store(work.bias, (nodes,), load(work.bias, (nodes,)) + change * share)
                    _correct_block(group, nodes, active, work, change, dense)
                for node in range(0, len(passed) * (plan.singles > 0), BLOCK):
                    store(passed, (Block(node),), 0.0)
            done += length
        _restore(group.weights, anatomy, work, inverted)
        _copy_out(group, first, stop, pupils, work)
    return taken


@helper
def _next_group(lesson: Lesson, first: int) -> tuple[int, int, int, int]:
    """Returns a group's first pupil, its end, the owner of its stimuli, and how many learn."""
    teacher_of, last_owner = lesson.teacher_of, len(lesson.stimuli.lengths) - 1
    stop, owner, members = first, 0, 0
    while stop < min(first + LANES, len(teacher_of)):
        if teacher_of[stop] != NOBODY:
            if members and min(teacher_of[stop], last_owner) != owner:
                break
            owner, members = min(teacher_of[stop], last_owner), members + 1
        stop += 1
        first += not members
    return first, stop, owner, members


@helper
def _lanes_in(cohort: int, first: int, stop: int) -> int:
    """Returns the lanes of a cohort that hold the agents from `first` to before `stop`."""
    return first_lanes(stop - cohort * LANES) & ~first_lanes(first - cohort * LANES)


@helper
def _copy_in(pupils: Networks, first: int, stop: int, group: _Group) -> None:
    low, high = first // LANES, (stop - 1) // LANES
    in_low, in_high = _lanes_in(low, first, stop), _lanes_in(high, first, stop)
    (_, sources, padded, _), low, high = pupils.weights.shape, index(low), index(high)
    for source in range(sources):
        for node in range(padded):
            one = load(pupils.weights, (low, source, node))
            other = load(pupils.weights, (high, source, node))
            store(group.weights, (source, node), where(in_low, one, other))
    for node in range(len(group.links)):
        for source in range(sources):
            one, other = pupils.links[low, node, source], pupils.links[high, node, source]
            group.links[node, source] = one & in_low | other & in_high


@helper
def _copy_out(group: _Group, first: int, stop: int, pupils: Networks, work: Workspace) -> None:
    for cohort in range(first // LANES, (stop - 1) // LANES + 1):
        lanes, weights = _lanes_in(cohort, first, stop), pupils.weights[cohort]
        for node in range(len(group.links)):
            for source in range(len(weights) * work.wanted[node]):
                old, new = load(weights, (source, node)), load(group.weights, (source, node))
                store(weights, (source, node), where(lanes, new, old))


@helper
def _set_targets(
    lesson: Lesson,
    span: tuple[int, int, int],
    group: _Group,
    wanted: NDArray[np.bool_],
    rates: Floats,
    rate: float,
) -> None:
    """Fills `group.targets`, and marks the nodes and lanes that have one in `wanted` and `rates`.

    `span` is the group's first pupil, its end, and the number of stimuli.
    """
    (first, stop, length), threshold = span, group.links.shape[1] - 1
    for node in range(len(rates)):
        taught = lanes = 0
        for pupil in range(first, stop if node < len(group.links) else first):
            teacher, partner = lesson.teacher_of[pupil], group.partners[pupil, node]
            lanes |= 1 << pupil % LANES
            # Neighbours with the same signals get them together.
            following = min(pupil + 1, stop - 1)
            same = lesson.teacher_of[following], group.partners[following, node]
            if pupil + 1 < stop and same == (teacher, partner):
                continue
            if partner != NOBODY:
                for step in range(length):
                    others = load(group.targets, (step, node)) if taught else fill(0.0)
                    signal = lesson.signals[step, index(partner), index(teacher)]
                    store(group.targets, (step, node), where(lanes, signal, others))
                taught |= lanes
            lanes = 0
        for step in range(0 if taught else length):
            store(group.targets, (step, node), 0.0)
        taught &= group.links[node, threshold] if taught else 0
        wanted[node] = taught != 0
        store(rates, (node,), where(taught, rate, 0.0))


@helper
def _is_dense(links: Integers, anatomy: Anatomy, work: Workspace) -> bool:
    """Returns whether each pupil who has a node of a block has all its links from the inputs."""
    lacking = 0
    for node in range(len(links)):
        for source in range(anatomy.inputs * (work.in_block[node] & work.wanted[node])):
            lacking |= links[node, source] ^ links[node, anatomy.inputs + anatomy.hidden]
    return not lacking


@helper
def _mark_links(group: _Group, work: Workspace, first_source: int, passed: Floats) -> None:
    """Fills `group.linked` from a source on, and clears the errors that are passed back."""
    for node in range(len(passed)):
        store(passed, (node,), 0.0)
        for source in range(first_source, len(group.linked)):
            lanes = group.links[node, index(source)] if work.wanted[node] else 0
            store(group.linked, (source, node), where(lanes, 1.0, 0.0))


@helper
def _mostly_ones(stimuli: Floats) -> bool:
    """Returns whether the inputs are all 0 or 1, and clearly more of them are 1."""
    ones = zeros = 0
    for step in range(len(stimuli)):
        for source in range(stimuli.shape[1]):
            ones, zeros = ones + (stimuli[step, source] == 1), zeros + (stimuli[step, source] == 0)
    return ones + zeros == stimuli.size and ones > zeros + 2 * len(stimuli)


@helper
def _list_inputs(stimuli: Floats, inverted: bool, s_row: int, rows: NDArray[np.uint16]) -> None:
    """Fills `_Group.active`. For inverted weights it lists the inputs that are 0, and then s."""
    for step in range(len(stimuli)):
        row = rows[step]
        if inverted:
            zeros = list_equal(stimuli[step], np.float32(0), row[2:])
            row[0], row[1], row[2 + zeros] = zeros, zeros + 1, s_row
        else:
            _, row[0], row[1] = list_active(stimuli[step], row[2:])


@helper
def _invert(weights: Floats, anatomy: Anatomy, work: Workspace, plan: PassPlan) -> None:
    """Turns the blocks' weights into v, with s = 0, and their bias into b."""
    for block in range(plan.blocks):
        nodes = Block(work.blocks[block])
        b = load(work.bias, (nodes,))
        for source in range(anatomy.inputs):
            b = b + load(weights, (source, nodes))
            store(weights, (source, nodes), 0.0 - load(weights, (source, nodes)))
        store(work.bias, (nodes,), b)
        store(weights, (len(weights) - 1, nodes), 0.0)


@helper
def _restore(weights: Floats, anatomy: Anatomy, work: Workspace, inverted: bool) -> None:
    """Turns the bias back into thresholds, and undoes `_invert`."""
    threshold = anatomy.inputs + anatomy.hidden
    for node in range(anatomy.hidden + anatomy.outputs):
        if inverted and work.in_block[node]:
            s = load(weights, (threshold + 1, node))
            store(weights, (threshold, node), load(weights, (threshold, node)) - s)
            for source in range(anatomy.inputs):
                store(weights, (source, node), s - load(weights, (source, node)))
        else:
            store(weights, (threshold, node), 0.0 - load(work.bias, (node,)))


@helper
def _add_noise(targets: Floats, step: int, method: Method, key: int) -> int:
    """Returns the step that holds this exchange's targets: the spare one if noise enters (S4)."""
    noisy = exceeds(method.noise, uniform_lanes(key, 0)) if method.noise else 0
    if not noisy:
        return step
    size, spare = where(noisy, method.noise_size, 0.0), index(len(targets) - 1)
    for node in range(targets.shape[1]):
        noise = (uniform_lanes(key, node + 1) - 0.5) * (size + size)
        store(targets, (spare, node), clip(load(targets, (step, node)) + noise, 0.0, 1.0))
    return spare


@helper
def _change(work: Workspace, nodes: Any, errors: _Errors, method: Method, fed: bool) -> Lanes:
    """Returns rate * error for one node or a block. `fed` is whether any error is passed back."""
    activation = load(work.activity, (nodes,))
    change = (load(errors.targets, (nodes,)) - activation) * load(errors.rates, (nodes,))
    if method.squared:
        change = change * (activation * (1.0 - activation))
    if fed:
        passed, most = load(errors.passed, (nodes,)), _MAX_ERROR * method.rate
        change = change + clip(passed * (activation * (1.0 - activation)), -most, most)
    return change


@helper
def _correct_singles(
    group: _Group,
    anatomy: Anatomy,
    work: Workspace,
    plan: PassPlan,
    errors: _Errors,
    method: Method,
) -> None:
    """Passes errors back, and changes the weights between nodes."""
    for single in range(plan.singles - 1, -1, -1):
        node = work.singles[index(single)]
        change = _change(work, node, errors, method, True)
        if not work.in_block[node]:
            store(work.bias, (node,), load(work.bias, (node,)) + change)
        for k in range(work.fan_in[node]):
            feeder = work.feeders[node, k]
            link, passed = (anatomy.inputs + feeder, node), load(errors.passed, (feeder,))
            weight, source = load(group.weights, link), load(work.activity, (feeder,))
            store(errors.passed, (feeder,), passed + change * weight)
            store(group.weights, link, weight + change * source * load(group.linked, link))


@helper
def _correct_block(
    group: _Group, nodes: Block, active: Active, work: Workspace, change: Lanes, dense: bool
) -> None:
    """Changes a block's weights from the inputs."""
    for k in range(active.ones * dense):
        link = active.sources[k], nodes
        store(group.weights, link, load(group.weights, link) + change)
    for k in range(active.ones * dense, active.total):
        link = active.sources[index(k)], nodes
        gain = change if k < active.ones else change * load(work.stimulus, link[:1])
        if not dense:
            gain = gain * load(group.linked, link)
        store(group.weights, link, load(group.weights, link) + gain)
