"""The forward pass: a node's activation is sigmoid(sum of weight * source - threshold)."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tutee.compiled.jit import helper, inlined, kernel, scratch
from tutee.compiled.lanes import (
    LANES,
    Floats,
    Integers,
    Lanes,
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


class Circuit(NamedTuple):
    """The work area for one cohort: which nodes to compute, from what, and their activations."""

    activity: Floats
    """[label, lane]"""
    wanted: Integers
    """[node]: the lanes that ask for this node."""
    order: NDArray[np.uint16]
    """The nodes that are needed, lowest first."""
    reads_inputs: NDArray[np.bool_]
    """[node]: whether any lane links an input to it."""
    relays: NDArray[np.bool_]
    """[node]: whether it feeds a node that is needed."""
    sources: NDArray[np.uint16]
    """[node, k]: the hidden labels that any lane links to it."""
    fan_in: Integers
    """[node]: how many those are."""
    lit: NDArray[np.uint16]
    """The inputs that are not zero in every lane."""


@inlined
def new_circuit(networks: Networks) -> Circuit:
    """A work area on the caller's stack."""
    inputs, hidden, outputs = networks.anatomy
    nodes = hidden + outputs
    return Circuit(
        scratch((inputs + nodes, LANES), np.float32),
        scratch((nodes,), np.int64),
        scratch((nodes,), np.uint16),
        scratch((nodes,), np.bool_),
        scratch((nodes,), np.bool_),
        scratch((nodes, hidden), np.uint16),
        scratch((nodes,), np.int64),
        scratch((inputs,), np.uint16),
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
def wire(networks: Networks, cohort: int, circuit: Circuit) -> int:
    """Prepare to compute the nodes that some lane wants. Returns how many nodes that takes."""
    inputs, hidden, outputs = networks.anatomy
    nodes, links, wanted = hidden + outputs, networks.links, circuit.wanted
    for node in range(nodes):
        circuit.relays[node] = False
        store(circuit.activity, (inputs + node,), 0.0)
    for node in range(nodes - 1, -1, -1):
        if wanted[node] or circuit.relays[node]:
            from_inputs = fan_in = 0
            for source in range(inputs):
                from_inputs |= links[cohort, node, source]
            for feeder in range(min(node, hidden)):
                if links[cohort, node, inputs + feeder]:
                    circuit.sources[node, fan_in] = inputs + feeder
                    circuit.relays[feeder] = True
                    fan_in += 1
            circuit.reads_inputs[node] = from_inputs != 0
            circuit.fan_in[node] = fan_in
    needed = 0
    for node in range(nodes):
        circuit.order[needed] = node
        needed += (wanted[node] != 0) | circuit.relays[node]
    return needed


@helper
def wire_outputs(networks: Networks, cohort: int, circuit: Circuit) -> int:
    """Prepare to compute the outputs."""
    for node in range(len(circuit.wanted)):
        circuit.wanted[node] = node >= networks.anatomy.hidden
    return wire(networks, cohort, circuit)


@helper
def forward(
    networks: Networks, cohort: int, circuit: Circuit, extent: tuple[int, int, int]
) -> None:
    """Compute activations from the inputs.

    `extent` says how many nodes are needed, how many inputs are lit, and the first node that is
    left as its net input. Outputs compare without ties that way, where their sigmoids saturate.
    """
    weights, activity, inputs = networks.weights, circuit.activity, networks.anatomy.inputs
    needed, lit, first_linear = extent
    for turn in range(needed):
        node = circuit.order[turn]
        net = 0.0 - load(weights, (cohort, node, weights.shape[2] - 1))
        if circuit.reads_inputs[node]:
            for k in range(lit):
                source = circuit.lit[k]
                net = fma(load(weights, (cohort, node, source)), load(activity, (source,)), net)
        for k in range(circuit.fan_in[node]):
            source = circuit.sources[node, k]
            net = fma(load(weights, (cohort, node, source)), load(activity, (source,)), net)
        store(activity, (inputs + node,), sigmoid(net) if node < first_linear else net)


@helper
def show(stimuli: Stimuli, step: int, audiences: Integers, count: int, circuit: Circuit) -> int:
    """Set the inputs, and return how many are lit. An audience is (owner, lanes)."""
    lit = 0
    for source in range(stimuli.values.shape[2]):
        value = stimuli.values[audiences[0, 0], step, source]
        seen, nonzero = fill(value), value != 0
        for audience in range(1, count):
            value = stimuli.values[audiences[audience, 0], step, source]
            seen = where(audiences[audience, 1], value, seen)
            nonzero |= value != 0
        store(circuit.activity, (source,), seen)
        circuit.lit[lit] = source
        lit += nonzero
    return lit


@helper
def seat(audiences: Integers, count: int, owner: int, lane: int) -> int:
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
    responses = np.empty((stimuli.values.shape[1], shown, cohorts * LANES), np.float32)
    first_linear = networks.anatomy.hidden if linear else nodes
    _respond(networks, stimuli, first_linear, responses)
    return responses


@kernel
def _respond(networks: Networks, stimuli: Stimuli, first_linear: int, responses: Floats) -> None:
    circuit = new_circuit(networks)
    steps, shown, _ = responses.shape
    first_shown = len(circuit.activity) - shown
    audiences = scratch((LANES, 2), np.int64)
    for cohort in range(len(networks.links)):
        needed = wire_outputs(networks, cohort, circuit)
        count = 0
        for agent in range(cohort * LANES, min((cohort + 1) * LANES, networks.agents)):
            count = seat(audiences, count, min(agent, len(stimuli.lengths) - 1), agent % LANES)
        for step in range(steps):
            lit = show(stimuli, step, audiences, count, circuit)
            forward(networks, cohort, circuit, (needed, lit, first_linear))
            for k in range(shown):
                response = load(circuit.activity, (first_shown + k,))
                store(responses, (step, k, cohort * LANES), response)
