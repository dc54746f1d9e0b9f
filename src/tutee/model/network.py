"""A population's networks, and their decoding from genomes.

Agents lie side by side in *cohorts* of `LANES`, so that one vector operation serves a whole cohort
whatever its members' shapes: a link that an agent lacks has weight zero and is masked out of
learning. Since links run from lower to higher labels, one order of nodes suits every agent.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tutee.compiled.jit import helper, kernel, scratch
from tutee.compiled.lanes import LANES, Floats, Integers, aligned, cohorts_of
from tutee.model.genome import LINK, Anatomy, Genomes, can_feed, exists, find_blocks, wrap


class Networks(NamedTuple):
    """Agent ``cohort * LANES + lane`` has these weights and links."""

    weights: Floats
    """[cohort, node, source label, lane]. The last source stands for the node's threshold."""
    links: Integers
    """[cohort, node, source label]: the lanes that have this link, or in the last place, node."""
    anatomy: Anatomy
    agents: int


def blank_networks(agents: int, anatomy: Anatomy) -> Networks:
    """Networks without any node."""
    inputs, hidden, outputs = anatomy
    shape = cohorts_of(agents), hidden + outputs, inputs + hidden + 1
    weights = aligned(*shape, LANES)
    weights.fill(0)
    return Networks(weights, np.zeros(shape, np.int64), anatomy, agents)


def copy_networks(networks: Networks) -> Networks:
    """Networks that can learn without touching these."""
    weights = aligned(*networks.weights.shape)
    weights[...] = networks.weights
    return Networks(weights, *networks[1:])


def decode(genomes: Genomes) -> Networks:
    """The networks that agents are born with.

    Duplicate links add up. A link is silent if its source has no block or may not feed the node.
    """
    networks = blank_networks(len(genomes.kinds), genomes.anatomy)
    _decode(genomes, networks)
    return networks


@kernel
def _decode(genomes: Genomes, networks: Networks) -> None:
    kinds, labels, values, anatomy = genomes
    weights, links = networks.weights, networks.links
    length, nodes, threshold = kinds.shape[1], links.shape[1], links.shape[2] - 1
    starts, stops = scratch((nodes,), np.int64), scratch((nodes,), np.int64)
    for agent in range(networks.agents):
        cohort, lane = agent // LANES, agent % LANES
        find_blocks(genomes, agent, starts, stops)
        for node in range(nodes):
            if starts[node] < 0:
                continue
            weights[cohort, node, threshold, lane] = values[agent, starts[node]]
            links[cohort, node, threshold] |= 1 << lane
            for turn in range(starts[node] + 1, stops[node]):
                place = wrap(turn, length)
                source = labels[agent, place]
                if is_expressed(anatomy, starts, kinds[agent, place], source, node):
                    weights[cohort, node, source, lane] += values[agent, place]
                    links[cohort, node, source] |= 1 << lane


@helper
def is_expressed(anatomy: Anatomy, starts: Integers, kind: int, source: int, node: int) -> bool:
    """Whether a gene inside a node's block becomes a link of the network."""
    return kind == LINK and can_feed(anatomy, source, node) and exists(anatomy, starts, source)


def pick(networks: Networks, agents: Integers) -> Networks:
    """The networks of some agents, in the order given."""
    picked = blank_networks(len(agents), networks.anatomy)
    _pick(networks, agents, picked)
    return picked


@kernel
def _pick(networks: Networks, agents: Integers, picked: Networks) -> None:
    for new in range(len(agents)):
        cohort, lane = agents[new] // LANES, agents[new] % LANES
        for node in range(picked.links.shape[1]):
            for source in range(picked.links.shape[2]):
                if networks.links[cohort, node, source] >> lane & 1:
                    weight = networks.weights[cohort, node, source, lane]
                    picked.weights[new // LANES, node, source, new % LANES] = weight
                    picked.links[new // LANES, node, source] |= 1 << new % LANES


@helper
def verbal_lanes(networks: Networks, cohort: int, node: int) -> int:
    """The lanes in which a hidden node is verbal, that is, feeds an output (S3.1)."""
    inputs, hidden, outputs = networks.anatomy
    lanes = 0
    for output in range(hidden, hidden + outputs):
        lanes |= networks.links[cohort, output, inputs + node]
    return lanes


def verbal_nodes(networks: Networks) -> NDArray[np.bool_]:
    """[agent, node]: whether the node is verbal."""
    verbal = np.zeros((networks.agents, networks.links.shape[1]), np.bool_)
    _mark_verbal(networks, verbal)
    return verbal


@kernel
def _mark_verbal(networks: Networks, verbal: NDArray[np.bool_]) -> None:
    for cohort in range(len(networks.links)):
        for node in range(networks.anatomy.hidden):
            lanes = verbal_lanes(networks, cohort, node)
            for lane in range(min(LANES, networks.agents - cohort * LANES)):
                verbal[cohort * LANES + lane, node] = lanes >> lane & 1
