"""A population's networks, and their decoding from genomes.

Agents lie side by side in *cohorts* of `LANES`, so that one vector operation serves a whole cohort
whatever its members' shapes: a link that an agent lacks has weight zero and is masked out of
learning. Since links run from lower to higher labels, one order of nodes suits every agent.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tutee.compiled.jit import flat, helper, kernel, scratch
from tutee.compiled.lanes import LANES, Floats, Integers, aligned, cohorts_of, first_lanes
from tutee.model.genome import LINK, Anatomy, Genomes, Reader, new_reader, read_kin, wrap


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
    _decode(genomes, np.empty((2, genomes.kinds.shape[1] + 1), np.uint32), networks)
    return networks


@kernel
def _decode(genomes: Genomes, genes: NDArray[np.uint32], networks: Networks) -> None:
    reader = new_reader(genomes)
    for cohort in range(len(networks.links)):
        weights, links = flat(networks.weights[cohort]), flat(networks.links[cohort])
        unread = first_lanes(networks.agents - cohort * LANES)
        while unread:
            lanes, count = read_kin(genomes, cohort * LANES, unread, reader)
            unread ^= lanes
            expressed = list_expressed(genomes, reader, genes)
            for k in range(expressed):
                links[genes[1, k]] |= lanes
            for agent in reader.members[:count]:
                for k in range(expressed):
                    slot = np.uint64(genes[1, k] * LANES + (agent & LANES - 1))
                    weights[slot] += genomes.values[agent, genes[0, k]]


@helper
def list_expressed(genomes: Genomes, reader: Reader, genes: NDArray[np.uint32]) -> int:
    """List the genes of a kin that the network uses, and return how many they are.

    genes[0] are their places, and genes[1] their (node, source) as an index into a cohort's links.
    """
    kinds, labels, _, (inputs, hidden, _) = genomes
    agent, length, listed = reader.members[0], kinds.shape[1], 0
    feeds = scratch((inputs + len(reader.starts),), np.bool_)
    for label in range(len(feeds)):
        feeds[label] = label < inputs
    for node in range(len(reader.starts)):
        start, row = reader.starts[node], node * (inputs + hidden + 1)
        if start < 0:
            continue
        genes[0, listed], genes[1, listed] = start, row + inputs + hidden
        end = np.uint32(listed + 1)
        for turn in range(start + 1, reader.stops[node]):
            place = wrap(turn, length)
            source = labels[agent, place]
            genes[0, end], genes[1, end] = place, row + source
            end += np.uint32((kinds[agent, place] == LINK) & feeds[source])
        feeds[inputs + node], listed = node < hidden, np.int64(end)
    return listed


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
