"""Online backpropagation toward targets (L3.12-3.14).

After each stimulus x, with activations a, node j has the error

    own_j   = t_j - a_j               if it has a target t_j, under cross-entropy
            = (t_j - a_j) slope_j     under squared error
    error_j = own_j + slope_j * sum over the nodes k that it feeds of w_kj error_k

and each of its weights grows by rate * error_j * source, where a threshold's source is -1. A
sigmoid's slope is a_j (1 - a_j), and that of any other node 1 between its bounds and 0 at them.

Pupils learn in *groups* of up to `LANES` neighbours, with their weights copied to an array
``[source, node, lane]``. Where they see the same stimuli, inputs that are 0 cost nothing. On a game
board most of the n inputs are 1 instead, so there the weights are *inverted*: w_i = s - v_i, where
s is what all the weights of a node have gained alike. With b = sum of w - threshold, and q inputs
that are 0,

    net = b - q s + sum of v over those q inputs

and a step of c = rate * error adds c to s and to those v, and c (1 + n - q) to b. It then costs as
much as the board has stones.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tutee.compiled.jit import helper, index, inlined, scratch, short_loop
from tutee.compiled.lanes import (
    BLOCK,
    LANES,
    Block,
    Floats,
    Integers,
    Lanes,
    add_to,
    aligned,
    clip,
    exceeds,
    fill,
    first_lanes,
    higher,
    load,
    store,
    uniform_lanes,
    where,
)
from tutee.compiled.streams import LessonStream, fork, shuffle, substream
from tutee.model.activation import (
    Active,
    PassPlan,
    Workspace,
    bounds,
    forward,
    input_at,
    list_active,
    list_equal,
    listed_inputs,
    new_lists,
    own_inputs,
)
from tutee.model.genome import Anatomy
from tutee.model.lessons import Method
from tutee.model.network import (
    ACTIVATION,
    FIXED_THRESHOLD,
    FIXED_WEIGHTS,
    NO_ERROR,
    SIGMOID,
    Networks,
)

# Passed-back errors are capped, so weights grow at most linearly and stay finite at any rate.
_MAX_ERROR = 1e3
_RATE, _MOST_PASSED, _CYCLES_LEFT, _STIMULI = range(4)


class Group(NamedTuple):
    """The arrays of the pupils who are learning. A pupil's lane is the one that it always has."""

    weights: Floats
    """[source, node, lane]. After the threshold comes s."""
    linked: Floats
    """[source, node, lane]: 1 where there is a link, and 0 elsewhere."""
    links: Integers
    """[node, source]"""
    targets: Floats
    """[step, node, lane]. One more step is for targets with noise.

    Clear it first: a node without a target still computes, at a rate of 0, and must not meet a NaN.
    """
    active: NDArray[np.uint16]
    """[step, :]: the inputs of stimuli that all lanes share, as `list_inputs` gives them."""
    order: Integers
    """[2, turn]: the steps of one pass, and the lanes in which noise enters each."""


class Progress(NamedTuple):
    """The state of a group within a lesson."""

    pace: Floats
    """[:, lane]: the rate, the cap on passed errors, the cycles left and the number of stimuli."""
    taught: Integers
    """[node]: the lanes in which it has a target."""
    rates: Floats
    """[node, lane]: the learning rate where there is a target in this step, and 0 elsewhere."""
    passed: Floats
    """[node, lane]: the sum over the nodes that it feeds of weight * rate * error."""


class Shown(NamedTuple):
    """The stimuli of one lesson, and the form of the weights from them."""

    shared: Floats
    """[step, input], if all lanes see the same. They must be listed in `Group.active`."""
    own: Floats
    """[step, input, lane] if they do not, and else empty."""
    dense: bool
    inverted: bool


def new_group(pupils: Networks, steps: int, turns: int = 1) -> Group:
    """Returns the arrays for lessons of up to so many steps, from so many teachers at once."""
    (_, sources, padded, _), nodes = pupils.weights.shape, pupils.links.shape[1]
    rows = aligned(2 * sources + turns * steps + 2, padded, LANES)
    return Group(
        rows[: sources + 1],
        rows[sources + 1 : 2 * sources + 1],
        np.empty((nodes, sources), np.int64),
        rows[2 * sources + 1 :],
        new_lists(steps, pupils.anatomy),
        np.empty((2, steps), np.int64),
    )


@inlined
def new_progress(work: Workspace) -> Progress:
    """Returns a `Progress` on the caller's stack."""
    return Progress(
        scratch((4, LANES), np.float32),
        scratch((len(work.sums),), np.int64),
        scratch((len(work.sums), LANES), np.float32),
        scratch((len(work.sums), LANES), np.float32),
    )


@helper
def _lanes_in(cohort: int, first: int, stop: int) -> int:
    """Returns the lanes of a cohort that hold the agents from `first` to before `stop`."""
    return first_lanes(stop - cohort * LANES) & ~first_lanes(first - cohort * LANES)


@helper
def copy_in(pupils: Networks, first: int, stop: int, group: Group) -> None:
    """Makes the pupils from `first` to before `stop` the group."""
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
def copy_out(group: Group, first: int, stop: int, pupils: Networks, work: Workspace) -> None:
    """Undoes `copy_in`, for the wanted nodes."""
    for cohort in range(first // LANES, (stop - 1) // LANES + 1):
        lanes, weights = _lanes_in(cohort, first, stop), pupils.weights[cohort]
        for node in range(len(group.links)):
            for source in range(len(weights) * work.wanted[node]):
                link = source, node
                store(weights, link, where(lanes, load(group.weights, link), load(weights, link)))


@helper
def is_dense(links: Integers, anatomy: Anatomy, work: Workspace) -> bool:
    """Returns whether each pupil who has a node of a block has all its links from the inputs."""
    lacking = 0
    for node in range(len(links)):
        for source in range(anatomy.inputs * (work.in_block[node] & work.wanted[node])):
            lacking |= links[node, source] ^ links[node, anatomy.inputs + anatomy.hidden]
    return not lacking


@helper
def mark_links(group: Group, work: Workspace, first_source: int, passed: Floats) -> None:
    """Fills `group.linked` from a source on, and clears the errors that are passed back."""
    for node in range(len(passed)):
        store(passed, (node,), 0.0)
        for source in range(first_source, len(group.linked)):
            lanes = group.links[node, index(source)] if work.wanted[node] else 0
            store(group.linked, (source, node), where(lanes, 1.0, 0.0))


@helper
def mostly_ones(stimuli: Floats) -> bool:
    """Returns whether the inputs are all 0 or 1, and clearly more of them are 1."""
    ones = zeros = 0
    for step in range(len(stimuli)):
        for source in range(stimuli.shape[1]):
            ones, zeros = ones + (stimuli[step, source] == 1), zeros + (stimuli[step, source] == 0)
    return ones + zeros == stimuli.size and ones > zeros + 2 * len(stimuli)


@helper
def list_inputs(stimuli: Floats, inverted: bool, s_row: int, rows: NDArray[np.uint16]) -> None:
    """Fills rows as `list_active` does; for inverted weights, with the inputs of 0 and s."""
    if not inverted:
        list_active(stimuli, rows)
    for step in range(len(stimuli) * inverted):
        row = rows[step]
        zeros = list_equal(stimuli[step], np.float32(0), row[2:])
        row[0], row[1], row[2 + zeros] = zeros, zeros + 1, s_row


@helper
def invert(weights: Floats, anatomy: Anatomy, work: Workspace, plan: PassPlan) -> None:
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
def restore(weights: Floats, anatomy: Anatomy, work: Workspace, inverted: bool) -> None:
    """Turns the bias back into thresholds, and undoes `invert`."""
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
def dismiss(progress: Progress) -> None:
    """Leaves every lane without a lesson."""
    for row in range(len(progress.pace)):
        store(progress.pace, (row,), 0.0)
    for node in range(len(progress.taught)):
        short_loop()
        progress.taught[node] = 0


@helper
def mark_taught(group: Group, signals: int, lanes: int, progress: Progress) -> None:
    """Marks the last nodes, one for each signal, as taught in those of the lanes that have them."""
    for node in range(len(group.links) - signals, len(group.links)):
        short_loop()
        progress.taught[index(node)] |= lanes & group.links[index(node), -1]


@helper
def enrol(progress: Progress, method: Method, pupil: int, stimuli: int) -> int:
    """Gives a pupil's lane a lesson of so many stimuli, and returns the steps that it will take."""
    rate = method.rates[index(min(pupil, len(method.rates) - 1))]
    cycles = int(method.cycles[index(min(pupil, len(method.cycles) - 1))]) * (stimuli > 0)
    pace, lane = progress.pace, index(pupil % LANES)
    pace[_RATE, lane], pace[_MOST_PASSED, lane] = rate, _MAX_ERROR * rate
    pace[_CYCLES_LEFT, lane], pace[_STIMULI, lane] = cycles, stimuli
    return cycles * (stimuli if method.whole_passes else 1)


@helper
def take_lesson(
    group: Group,
    anatomy: Anatomy,
    state: tuple[Workspace, PassPlan, Progress],
    shown: Shown,
    method: Method,
    keys: tuple[int, int],
) -> None:
    """Goes through the stimuli, in a new order for each pass, until no lane has a cycle left.

    `keys` are that of the lesson, and a number that tells its groups apart.
    """
    (work, plan, progress), (key, first) = state, keys
    plan = _without_idle_singles(work, plan, progress)
    state = work, plan, progress
    pace, length, learning, passes = progress.pace, len(shown.shared) + len(shown.own), -1, 0
    noise_key = fork(substream(key, LessonStream.NOISE), first)
    going, order, noisy = exceeds(load(pace, (_CYCLES_LEFT,)), 0.0), group.order[0], group.order[1]
    while going:
        shuffle(fork(substream(key, LessonStream.ORDER), passes), order[:length])
        for turn in range(length):
            draws = uniform_lanes(fork(noise_key, passes * length + turn), 0)
            noisy[turn] = exceeds(method.noise, draws) if method.noise else 0
        short = going & exceeds(length, load(pace, (_STIMULI,)))  # lanes with fewer stimuli
        for turn in range(length):
            step = heard = index(order[turn])
            lanes = going & exceeds(load(pace, (_STIMULI,)), step) if short else going
            if not lanes:
                continue
            if not method.whole_passes:
                going = _count_down(pace, lanes)
            if lanes != learning:
                learning = _set_rates(progress, lanes)
            if noisy[turn]:
                size = where(noisy[turn], method.noise_size, 0.0)
                own_key = fork(noise_key, passes * length + turn)
                heard = _add_noise(group, state, step, size, own_key)
            active = _show(group, step, shown, work)
            forward(group.weights, anatomy, active, work, plan, False)
            _correct(group, anatomy, state, (active, shown), group.targets[heard], method.squared)
        if method.whole_passes:
            going = _count_down(pace, going)
        passes += 1


@helper
def _without_idle_singles(work: Workspace, plan: PassPlan, progress: Progress) -> PassPlan:
    """Returns the plan less the singles after the last that is taught, which change nothing."""
    singles = plan.singles
    while singles and not progress.taught[work.singles[index(singles - 1)]]:
        singles -= 1
    return PassPlan(plan.blocks, singles, plan.mixed, min(plan.apart, singles))


@helper
def _count_down(pace: Floats, lanes: int) -> int:
    """Takes a cycle from some lanes, and returns those that have any left."""
    add_to(pace, (_CYCLES_LEFT,), where(lanes, -1.0, 0.0))
    return exceeds(load(pace, (_CYCLES_LEFT,)), 0.0)  # type: ignore[no-any-return]


@helper
def _set_rates(progress: Progress, lanes: int) -> int:
    rate = load(progress.pace, (_RATE,))
    for node in range(len(progress.rates)):
        store(progress.rates, (node,), where(progress.taught[node] & lanes, rate, 0.0))
    return lanes


@helper
def _show(group: Group, step: int, shown: Shown, work: Workspace) -> Active:
    """Puts a stimulus into the workspace, and returns its active inputs."""
    if len(shown.own):
        for source in range(shown.own.shape[1]):
            work.sources[source] = source
            store(work.stimulus, (source,), load(shown.own, (step, source)))
        return own_inputs(work, 0, shown.own.shape[1])
    values = shown.shared[step]
    active = listed_inputs(group.active, step, values[: len(values) * (not shown.inverted)])
    if shown.inverted:
        store(work.stimulus, (len(group.weights) - 1,), -active.ones)
    return active


@helper
def _add_noise(
    group: Group, state: tuple[Workspace, PassPlan, Progress], step: int, size: Lanes, key: int
) -> int:
    """Puts a step's targets, with noise of up to a size (S4), into the spare step. Returns that."""
    (work, _, progress), spare = state, index(len(group.targets) - 1)
    for node in range(len(group.links)):
        if progress.taught[node]:
            low, high = bounds(work.units[node])
            noise = (uniform_lanes(key, node + 1) - 0.5) * (size + size)
            target = clip(load(group.targets, (step, node)) + noise, low, high)
            store(group.targets, (spare, node), target)
    return spare


@helper
def _correct(
    group: Group,
    anatomy: Anatomy,
    state: tuple[Workspace, PassPlan, Progress],
    stimulus: tuple[Active, Shown],
    targets: Floats,
    squared: bool,
) -> None:
    """Changes the weights after a forward pass."""
    (work, plan, progress), (active, shown), share = state, stimulus, 1
    if shown.inverted:
        share += anatomy.inputs - active.ones
        active = Active(active.sources, active.total, active.total, active.values)
    for single in range(plan.singles - 1, -1, -1):
        node = work.singles[index(single)]
        if work.units[node] & NO_ERROR:
            break
        _correct_single(group, anatomy, state, node, targets, squared)
    for block in range(plan.blocks if plan.singles and not plan.mixed else 0):
        nodes = Block(work.blocks[block])
        slope = _sigmoid_slope(load(work.activity, (nodes,)))
        store(progress.passed, (nodes,), _passed_change(progress, nodes, slope))
    for block in range(plan.blocks - 1, -1, -1):  # the weights that were used last are still cached
        nodes = Block(work.blocks[index(block)])
        if plan.mixed and work.units[min(nodes.first + BLOCK, len(group.links)) - 1] & NO_ERROR:
            continue
        if plan.mixed:
            change = load(progress.passed, (nodes,))
        else:
            activation = load(work.activity, (nodes,))
            error = load(targets, (nodes,)) - activation
            change = _own_change(progress, nodes, error, _sigmoid_slope(activation), squared)
            if plan.singles:
                change = change + load(progress.passed, (nodes,))
            add_to(work.bias, (nodes,), change * share)
        _correct_block(group, nodes, active, work, change, shown.dense)
    for node in range(0, len(progress.passed) * (plan.singles > 0), BLOCK):
        store(progress.passed, (Block(node),), 0.0)


@helper
def _sigmoid_slope(activation: Lanes) -> Lanes:
    return activation * (1.0 - activation)


@helper
def _own_change(progress: Progress, nodes: Any, error: Lanes, slope: Lanes, squared: bool) -> Lanes:
    """Returns rate * own error for one node or a block, given target - activation."""
    least = 1 - squared  # no slope is above 1, and a branch would need more registers
    return error * load(progress.rates, (nodes,)) * higher(slope, least, slope, least)


@helper
def _passed_change(progress: Progress, nodes: Any, slope: Lanes) -> Lanes:
    """Returns rate * the error that is passed back to one node or a block."""
    most = load(progress.pace, (_MOST_PASSED,))
    return clip(load(progress.passed, (nodes,)) * slope, 0.0 - most, most)


@helper
def _correct_single(
    group: Group,
    anatomy: Anatomy,
    state: tuple[Workspace, PassPlan, Progress],
    node: int,
    targets: Floats,
    squared: bool,
) -> None:
    """Passes a node's error back, and changes its weights from other nodes.

    In a mixed plan its row of `passed` is then what the weights from inputs are to gain.
    """
    (work, plan, progress), unit = state, state[0].units[node]
    activation = load(work.activity, (node,))
    slope = _sigmoid_slope(activation)
    if unit & ACTIVATION != SIGMOID:
        low, high = bounds(unit)
        slope = higher(activation, low, higher(high, activation, 1.0, 0.0), 0.0)
    change = _own_change(progress, node, load(targets, (node,)) - activation, slope, squared)
    change = change + _passed_change(progress, node, slope)
    if (plan.mixed or not work.in_block[node]) and not unit & FIXED_THRESHOLD:
        add_to(work.bias, (node,), change)
    gain = fill(0.0) if unit & FIXED_WEIGHTS else change
    for k in range(work.fan_in[node]):
        feeder = work.feeders[node, k]
        link, passed = (anatomy.inputs + feeder, node), load(progress.passed, (feeder,))
        weight, source = load(group.weights, link), load(work.activity, (feeder,))
        if not work.units[feeder] & NO_ERROR:
            store(progress.passed, (feeder,), passed + change * weight)
        store(group.weights, link, weight + gain * source * load(group.linked, link))
    if plan.mixed:
        store(progress.passed, (node,), gain)


@helper
def _correct_block(
    group: Group, nodes: Block, active: Active, work: Workspace, change: Lanes, dense: bool
) -> None:
    """Changes a block's weights from the inputs."""
    for k in range(active.ones * dense):
        add_to(group.weights, (active.sources[k], nodes), change)
    for k in range(active.ones, active.total * dense):
        source = active.sources[index(k)]
        add_to(group.weights, (source, nodes), change * input_at(source, active, work))
    for k in range(0 if dense else active.total):
        link = active.sources[k], nodes
        gain = change if k < active.ones else change * input_at(link[0], active, work)
        add_to(group.weights, link, gain * load(group.linked, link))
