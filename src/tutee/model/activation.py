"""The forward pass: a node's activation is sigmoid(sum of weight * source - threshold)."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tutee.compiled.jit import helper, index, inlined, kernel, lowest_one, scratch
from tutee.compiled.lanes import (
    LANES,
    Floats,
    Integers,
    Lanes,
    aligned,
    as_exponent,
    clip,
    fill,
    fma,
    load,
    store,
    where,
)
from tutee.model.network import Networks

MAX_STIMULUS = 1e6
_LOG2_E = math.log2(math.e)
# Added to a small number, this rounds it to an integer n and leaves n + 127 in the lowest bits.
_ROUNDER = 1.5 * 2**23 + 127


class Stimuli(NamedTuple):
    """What agents meet, one step after another."""

    values: Floats
    """[owner, step, input]. One owner stands for everybody."""
    lengths: Integers
    """[owner]: how many of the steps are used."""


def shared(rows: NDArray[np.floating]) -> Stimuli:
    """The same stimuli, [step, input], for everybody."""
    return Stimuli(np.array(rows[None], np.float32, order="C"), np.array([len(rows)], np.int64))


class Workspace(NamedTuple):
    """The work area for one cohort: which nodes to compute, from what, and their activations.

    Sets of labels are bits in words of 64. Walking through them takes no load from memory, which a
    CPU would have to hold back behind the stores of learning.
    """

    activity: Floats
    """[label, lane]"""
    wanted: Integers
    """[node]: the lanes that ask for this node."""
    relays: NDArray[np.bool_]
    """[node]: whether it feeds a node that is needed."""
    sources: Integers
    """[node, word]: the labels that some lane links to it."""
    active: Integers
    """[word]: all labels but the inputs that are zero in every lane."""


@inlined
def new_workspace(networks: Networks) -> Workspace:
    """A work area on the caller's stack."""
    inputs, hidden, outputs = networks.anatomy
    nodes, words = hidden + outputs, (inputs + hidden + 63) // 64
    return Workspace(
        scratch((inputs + nodes, LANES), np.float32),
        scratch((nodes,), np.int64),
        scratch((nodes,), np.bool_),
        scratch((nodes, words), np.int64),
        scratch((words,), np.int64),
    )


@helper
def sigmoid(x: Lanes) -> Lanes:
    """1 / (1 + exp(-x)) to within 1e-6, with exp(-x) split into 2**whole * 2**part."""
    x = clip(x, -20.0, 20.0)
    rounded = fma(x, -_LOG2_E, _ROUNDER)
    part = fma(x, -_LOG2_E, _ROUNDER - rounded)
    power = fma(fma(part, 0.009582853, 0.055906426), part, 0.24024099)
    power = fma(fma(power, part, 0.6931242), part, 1.0)
    return 1.0 / fma(power, as_exponent(rounded), 1.0)


@helper
def wire(networks: Networks, cohort: int, work: Workspace) -> None:
    """Prepare to compute the nodes that some lane wants, and those that feed them."""
    inputs, hidden, outputs = networks.anatomy
    for word in range(len(work.active)):
        work.active[word] = -1
    for node in range(hidden + outputs):
        work.relays[node] = False
        store(work.activity, (inputs + node,), 0.0)
    for node in range(hidden + outputs - 1, -1, -1):
        if not is_needed(work, node):
            continue
        for word in range(len(work.active)):
            linked = 0
            for bit in range(min(64, inputs + hidden - word * 64)):
                linked |= (networks.links[cohort, node, index(word * 64 + bit)] != 0) << bit
            work.sources[node, word] = linked
        for feeder in range(hidden):
            work.relays[feeder] |= networks.links[cohort, node, index(inputs + feeder)] != 0


@helper
def wire_outputs(networks: Networks, cohort: int, work: Workspace) -> None:
    """Prepare to compute the outputs."""
    for node in range(len(work.wanted)):
        work.wanted[node] = node >= networks.anatomy.hidden
    wire(networks, cohort, work)


@helper
def is_needed(work: Workspace, node: int) -> bool:
    """Whether a node has to be computed."""
    return bool(work.wanted[node] != 0 or work.relays[node])


@helper
def net_input(networks: Networks, cohort: int, node: int, work: Workspace) -> Lanes:
    """A node's weighted sum less its threshold."""
    weights, activity = networks.weights, work.activity
    net = 0.0 - load(weights, (cohort, node, weights.shape[2] - 1))
    for word in range(len(work.active)):
        sources = work.sources[node, word] & work.active[word]
        while sources:
            source = word * 64 + lowest_one(sources)
            net = fma(load(weights, (cohort, node, source)), load(activity, (source,)), net)
            sources &= sources - 1
    return net


@helper
def forward(networks: Networks, cohort: int, work: Workspace, linear: bool) -> None:
    """Compute activations from the inputs.

    With `linear`, outputs are left as net inputs, which do not tie where their sigmoids saturate.
    """
    inputs, hidden, outputs = networks.anatomy
    for node in range(hidden + outputs):
        if is_needed(work, node):
            net = net_input(networks, cohort, node, work)
            activation = net if linear and node >= hidden else sigmoid(net)
            store(work.activity, (inputs + node,), activation)


@helper
def show(stimuli: Stimuli, step: int, audiences: Integers, count: int, work: Workspace) -> None:
    """Set the inputs. Each of the first `count` audiences is (owner, lanes)."""
    values, inputs, step = stimuli.values, stimuli.values.shape[2], index(step)
    for word in range((inputs + 63) // 64):
        dark = 0
        for bit in range(min(64, inputs - word * 64)):
            source = index(word * 64 + bit)
            value = values[index(audiences[0, 0]), step, source]
            seen, zero = fill(value), value == 0
            for audience in range(1, count):
                value = values[index(audiences[audience, 0]), step, source]
                seen, zero = where(audiences[audience, 1], value, seen), zero & (value == 0)
            store(work.activity, (source,), seen)
            dark |= zero << bit
        work.active[word] = ~dark


@helper
def add_lane(audiences: Integers, count: int, owner: int, lane: int) -> int:
    """Add a lane to the last audience if that has the same owner, or else to a new one."""
    if count == 0 or audiences[count - 1, 0] != owner:
        audiences[count, 0], audiences[count, 1] = owner, 0
        count += 1
    audiences[count - 1, 1] |= 1 << lane
    return count


def respond(
    networks: Networks, stimuli: Stimuli, *, hidden: bool = False, linear: bool = False
) -> Floats:
    """[step, output, agent]: activations, with the agents padded to whole cohorts.

    With `hidden`, the middle axis holds every node (0 where a cohort does not use it). With
    `linear`, outputs are given as net inputs.
    """
    cohorts, nodes = networks.links.shape[:2]
    shown = nodes if hidden else networks.anatomy.outputs
    responses = aligned(stimuli.values.shape[1], shown, cohorts * LANES)
    _respond(networks, stimuli, linear, responses)
    return responses


@kernel
def _respond(networks: Networks, stimuli: Stimuli, linear: bool, responses: Floats) -> None:
    work = new_workspace(networks)
    steps, shown, _ = responses.shape
    first_shown = len(work.activity) - shown
    audiences = scratch((LANES, 2), np.int64)
    for cohort in range(len(networks.links)):
        wire_outputs(networks, cohort, work)
        count = 0
        for agent in range(cohort * LANES, min((cohort + 1) * LANES, networks.agents)):
            count = add_lane(audiences, count, min(agent, len(stimuli.lengths) - 1), agent % LANES)
        for step in range(steps):
            show(stimuli, step, audiences, count, work)
            forward(networks, cohort, work, linear)
            for k in range(shown):
                response = load(work.activity, (first_shown + k,))
                store(responses, (step, k, cohort * LANES), response)
