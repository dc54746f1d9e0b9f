"""The forward pass.

Node j of an agent has the net input and the activation

    net_j = sum over inputs i of w_ji x_i - threshold_j + sum over hidden nodes k of w_jk a_k
    a_j   = 1 / (1 + exp(-net_j)), or under any other activation net_j kept within its bounds

`forward` works on one cohort, whose weights are ``[source, node, lane]``. The inputs are summed for
a *block* of neighbouring nodes at a time. Then the outputs, and any node that other nodes feed, go
one by one, unless the outputs fill a block. Only the inputs that are not 0 are visited, and those
that are 1 need no product.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tutee.compiled.arrays import flat
from tutee.compiled.jit import helper, index, inlined, kernel, scratch, short_loop, signed
from tutee.compiled.lanes import (
    ALL_LANES,
    BLOCK,
    LANES,
    Block,
    Floats,
    Integers,
    Lanes,
    clip,
    fill,
    load,
    scale_by_bits,
    store,
    whole_blocks,
)
from tutee.compiled.transposing import copy_to_lanes
from tutee.model.genome import Anatomy
from tutee.model.network import ACTIVATION, SIGMOID, Networks, Units

MAX_STIMULUS = 1e6
"""Also the bound of unbounded activations, which keeps weights finite when learning diverges."""
_BOUNDS = np.array([(0, 1), (0, 1), (0, MAX_STIMULUS), (-MAX_STIMULUS, MAX_STIMULUS)], np.float32)
"""For each of `ACTIVATIONS`."""
_BATCH_ROWS = 256
"""How many nodes' sums are kept while several stimuli are summed."""
_LOG2_E = math.log2(math.e)
# Adding this to a small float32 rounds it to an integer, which is left in its lowest bits.
_ROUNDER = 1.5 * 2**23


class Stimuli(NamedTuple):
    """A sequence of input vectors for each agent, or one sequence for all.

    Attributes
    ----------
    values
        ``[owner, step, input]``. With one owner, all agents share the sequence.
    lengths
        ``[owner]``: how many of the steps are used.
    """

    values: Floats
    lengths: Integers


def shared(rows: NDArray[np.floating]) -> Stimuli:
    """Returns stimuli that give all agents the same rows, ``[step, input]``."""
    return Stimuli(np.array(rows[None], np.float32, order="C"), np.array([len(rows)], np.int64))


class Active(NamedTuple):
    """The inputs of one stimulus that are not 0."""

    sources: NDArray[np.uint16]
    """First those that are 1, and then the others."""
    ones: int
    total: int
    values: Floats
    """[input], if all lanes see the same. If it is empty, they are in `Workspace.stimulus`."""


class Workspace(NamedTuple):
    """The arrays of a forward pass through one cohort. Nodes are padded to a whole block."""

    stimulus: Floats
    """[source, lane], with a spare row after the threshold's."""
    sources: NDArray[np.uint16]
    """Room for `Active.sources`."""
    bias: Floats
    """[node, lane]: the net input before any source is added."""
    sums: Floats
    """[node, lane]: the net input with the inputs added."""
    activity: Floats
    """[node, lane]: the result of `forward`."""
    wanted: NDArray[np.bool_]
    """[node]: whether the caller needs it. Set this before `plan_pass`."""
    in_block: NDArray[np.bool_]
    """[node]: whether its block is among `blocks`."""
    blocks: NDArray[np.uint16]
    """The first node of each block in which a wanted node has links from inputs."""
    singles: NDArray[np.uint16]
    """The wanted nodes that go one by one, lowest first."""
    feeders: NDArray[np.uint16]
    """[node, :]: the hidden nodes that feed it in some lane.

    Where the outputs go in blocks, the first has those of them all.
    """
    fan_in: NDArray[np.uint16]
    """[node]: how many those are."""
    units: Units


class PassPlan(NamedTuple):
    """How many blocks and single nodes a pass has."""

    blocks: int
    singles: int
    mixed: bool
    """Whether some node is not a sigmoid that learns. All nodes are then singles."""
    apart: int
    """How many singles go forward one by one. The others are all the outputs, and go in blocks."""


@inlined
def new_workspace(anatomy: Anatomy) -> Workspace:
    """Returns a workspace on the caller's stack."""
    inputs, hidden, outputs = anatomy
    nodes, sources = whole_blocks(hidden + outputs), inputs + hidden + 2
    return Workspace(
        scratch((sources, LANES), np.float32),
        scratch((sources,), np.uint16),
        scratch((nodes, LANES), np.float32),
        scratch((nodes, LANES), np.float32),
        scratch((nodes, LANES), np.float32),
        scratch((nodes,), np.bool_),
        scratch((nodes,), np.bool_),
        scratch((nodes,), np.uint16),
        scratch((nodes,), np.uint16),
        scratch((nodes, hidden), np.uint16),
        scratch((nodes,), np.uint16),
        scratch((nodes,), np.uint8),
    )


@helper
def sigmoid(x: Lanes) -> Lanes:
    """Returns 1 / (1 + exp(-x)) to within 1e-6.

    exp(-x) is 2**n * 2**f with a whole n and |f| <= 1/2, and 2**f is close to (p + q) / (p - q)
    for an even p and an odd q in f. One division then serves both fractions.
    """
    power = clip(x, -20.0, 20.0) * -_LOG2_E
    rounded = power + _ROUNDER
    f = power - (rounded - _ROUNDER)
    p, q = f * f + 25.039107, f * 8.677839
    return (p - q) / (p - q + scale_by_bits(p + q, rounded))


@helper
def bounds(unit: int) -> tuple[float, float]:
    """Returns the least and the greatest activation of a node."""
    return _BOUNDS[unit & ACTIVATION, 0], _BOUNDS[unit & ACTIVATION, 1]


@helper
def activate(net: Lanes, unit: int) -> Lanes:
    """Returns a node's activation, given its net input."""
    if unit & ACTIVATION == SIGMOID:
        return sigmoid(net)
    low, high = bounds(unit)
    return clip(net, low, high)


@helper
def plan_pass(weights: Floats, links: Integers, networks: Networks, work: Workspace) -> PassPlan:
    """Lists the wanted nodes and those that feed them, which become wanted too, and sets the bias.

    `weights` and `links` are one cohort's of `networks`.
    """
    (inputs, hidden, outputs), mixed = networks.anatomy, False
    together = outputs >= BLOCK  # whether the outputs go in blocks
    for node in range(hidden, hidden + outputs):
        short_loop()
        together &= work.wanted[node]
    for node in range(hidden + outputs - 1, -1, -1):
        work.units[node], count = networks.units[node], 0
        mixed |= networks.units[node] != 0
        for feeder in range(min(node, hidden) * work.wanted[node]):
            short_loop()
            for_all = together and node == hidden and work.wanted[feeder]
            if links[node, index(inputs + feeder)] or for_all:
                work.feeders[node, index(count)], work.wanted[feeder] = feeder, True
                count += 1
        work.fan_in[node] = count
    blocks = singles = 0
    for first in range(0, hidden + outputs, BLOCK):
        store(work.bias, (Block(first),), 0.0 - load(weights, (inputs + hidden, Block(first))))
        store(work.activity, (Block(first),), 0.0)
        last, from_inputs = min(first + BLOCK, hidden + outputs), 0
        for node in range(first, last):
            for source in range(inputs * work.wanted[node]):
                from_inputs |= links[node, source]
        work.blocks[index(blocks)] = first
        blocks += from_inputs != 0
        for node in range(first, last):
            work.in_block[node], work.singles[index(singles)] = from_inputs != 0, node
            alone = mixed or work.fan_in[node] > 0 or node >= hidden or not from_inputs
            singles += work.wanted[node] and alone
    return PassPlan(blocks, singles, mixed, singles - outputs * together)


@helper
def plan_outputs(networks: Networks, cohort: int, work: Workspace) -> PassPlan:
    """Plans a pass in which the outputs are wanted."""
    for node in range(len(work.wanted)):
        short_loop()
        work.wanted[node] = node >= networks.anatomy.hidden
    return plan_pass(networks.weights[cohort], networks.links[cohort], networks, work)


@helper
def own_inputs(work: Workspace, ones: int, total: int) -> Active:
    """Returns the first inputs of `work.sources`, whose values are in `work.stimulus`."""
    return Active(work.sources, ones, total, flat(work.stimulus)[:0])


@helper
def list_equal(stimulus: Floats, value: np.float32, sources: NDArray[np.uint16]) -> int:
    """Lists the inputs that have a value, and returns their number."""
    count = 0
    for source in range(len(stimulus)):
        short_loop()
        sources[index(count)] = source
        count += stimulus[source] == value
    return count


def new_lists(steps: int, anatomy: Anatomy) -> NDArray[np.uint16]:
    """Returns room for `list_active`."""
    return np.empty((steps, anatomy.inputs + 3), np.uint16)


@helper
def list_active(stimuli: Floats, lists: NDArray[np.uint16]) -> None:
    """Gives each step a row of `lists`: `Active.ones`, `Active.total` and then `Active.sources`."""
    for step in range(len(stimuli)):
        stimulus, sources = stimuli[step], lists[step, 2:]
        lists[step, 0] = count = list_equal(stimulus, np.float32(1), sources)
        for source in range(len(stimulus)):
            short_loop()
            sources[index(count)] = source
            count += (stimulus[source] != 0) & (stimulus[source] != 1)
        lists[step, 1] = count


@helper
def listed_inputs(lists: NDArray[np.uint16], step: int, values: Floats) -> Active:
    """Returns the inputs of a step that `list_active` has listed."""
    return Active(lists[step, 2:], signed(lists[step, 0]), signed(lists[step, 1]), values)


@helper
def input_at(source: int, active: Active, work: Workspace) -> Lanes:
    """Returns the value of an input."""
    return fill(active.values[source]) if len(active.values) else load(work.stimulus, (source,))


@helper
def add_inputs(weights: Floats, nodes: Block, active: Active, work: Workspace) -> Lanes:
    """Returns a block's bias plus its weighted sum of the inputs."""
    net = load(work.bias, (nodes,))
    for k in range(active.ones):
        net = net + load(weights, (active.sources[k], nodes))
    for k in range(active.ones, active.total):
        source = active.sources[index(k)]
        net = net + load(weights, (source, nodes)) * input_at(source, active, work)
    return net


@helper
def forward(
    weights: Floats, anatomy: Anatomy, active: Active, work: Workspace, plan: PassPlan, linear: bool
) -> None:
    """Sets `work.activity`.

    With `linear`, outputs keep their net input, which does not tie where a sigmoid saturates.
    """
    for block in range(plan.blocks):
        nodes = Block(work.blocks[block])
        _activate_block(nodes, add_inputs(weights, nodes, active, work), work, plan)
    _forward_singles(weights, anatomy, work, plan, linear)


@helper
def _activate_block(nodes: Block, nets: Lanes, work: Workspace, plan: PassPlan) -> None:
    if plan.singles:
        store(work.sums, (nodes,), nets)
    if not plan.mixed:
        store(work.activity, (nodes,), sigmoid(nets))


@helper
def _forward_singles(
    weights: Floats, anatomy: Anatomy, work: Workspace, plan: PassPlan, linear: bool
) -> None:
    from_nodes = weights[anatomy.inputs :]
    for single in range(plan.apart):
        node = work.singles[single]
        net = load(work.sums, (node,)) if work.in_block[node] else load(work.bias, (node,))
        for k in range(work.fan_in[node]):
            feeder = work.feeders[node, k]
            net = net + load(from_nodes, (feeder, node)) * load(work.activity, (feeder,))
        raw = linear and node >= anatomy.hidden
        store(work.activity, (node,), net if raw else activate(net, work.units[node]))
    if plan.apart < plan.singles:
        _forward_outputs(from_nodes, anatomy, work, linear)


@helper
def _forward_outputs(from_nodes: Floats, anatomy: Anatomy, work: Workspace, linear: bool) -> None:
    """Takes the outputs a block at a time. The last block may overlap the one before."""
    first, stop = index(anatomy.hidden), anatomy.hidden + anatomy.outputs
    for node in range(first, stop):
        if not work.in_block[node]:
            store(work.sums, (node,), load(work.bias, (node,)))
    for start in range(first, stop, BLOCK):
        nodes = Block(min(start, stop - BLOCK))
        nets = load(work.sums, (nodes,))
        for k in range(work.fan_in[first]):
            feeder = work.feeders[first, k]
            nets = nets + load(from_nodes, (feeder, nodes)) * load(work.activity, (feeder,))
        store(work.activity, (nodes,), nets)
    for node in range(first, first if linear else stop):
        store(work.activity, (node,), activate(load(work.activity, (node,)), work.units[node]))


def respond(
    networks: Networks, stimuli: Stimuli, *, hidden: bool = False, linear: bool = False
) -> Floats:
    """Returns the networks' outputs, ``[step, output, agent]``, padded to whole cohorts.

    With `hidden`, the middle axis holds every node (any number for one that feeds nothing). With
    `linear`, outputs are given as net inputs.
    """
    cohorts, nodes = networks.links.shape[:2]
    shown = nodes if hidden else networks.anatomy.outputs
    responses = np.empty((stimuli.values.shape[1], shown, cohorts * LANES), np.float32)
    lists = new_lists(len(responses) * (len(stimuli.values) == 1), networks.anatomy)
    _respond(networks, stimuli.values, linear, lists, responses)
    return responses


@kernel
def _respond(
    networks: Networks, values: Floats, linear: bool, lists: NDArray[np.uint16], responses: Floats
) -> None:
    """Sums the inputs of several shared stimuli a block at a time, while its weights are cached."""
    (inputs, hidden, outputs), (steps, shown, _) = networks.anatomy, responses.shape
    work, starts = new_workspace(networks.anatomy), scratch((LANES,), np.int64)
    batch = max(min(_BATCH_ROWS // len(work.sums), len(lists)), 1)
    nets = scratch((batch, len(work.sums), LANES), np.float32)
    if len(lists):
        list_active(values[0], lists)
    for source in range(inputs):
        work.sources[source] = source
    for cohort in range(len(networks.links)):
        weights, first = networks.weights[cohort], cohort * LANES
        plan = plan_outputs(networks, cohort, work)
        for lane in range(LANES):
            starts[lane] = min(first + lane, len(values) - 1) * steps * inputs
        for done in range(0, steps, batch):
            count, active = min(batch, steps - done), own_inputs(work, 0, inputs)
            if not len(lists):
                own = flat(values)[done * inputs :]
                copy_to_lanes(own, starts, ALL_LANES, work.stimulus[:inputs])
            for block in range(plan.blocks):
                nodes = Block(work.blocks[block])
                for k in range(count):
                    if len(lists):
                        active = listed_inputs(lists, index(done + k), values[0, index(done + k)])
                    store(nets, (k, nodes), add_inputs(weights, nodes, active, work))
            for k in range(count):
                for block in range(plan.blocks):
                    nodes = Block(work.blocks[block])
                    _activate_block(nodes, load(nets, (k, nodes)), work, plan)
                _forward_singles(weights, networks.anatomy, work, plan, linear)
                for row in range(shown):
                    response = load(work.activity, (hidden + outputs - shown + row,))
                    store(responses, (done + k, row, first), response)
