"""A population's networks: their arrays, and their structure.

Agents lie side by side in *cohorts* of `LANES`. Weights are ``[cohort, source, node, lane]``, so
one vector operation serves a whole cohort whatever its members' shapes: a link that an agent lacks
has weight zero and is masked out of learning. Since links run from lower to higher labels, one
order of nodes suits every agent.
"""

from typing import NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from tutee.compiled.arrays import clear
from tutee.compiled.jit import count_ones, helper, index, kernel, lowest_one, scratch, short_loop
from tutee.compiled.lanes import (
    LANES,
    Floats,
    Integers,
    aligned,
    cohorts_of,
    fill,
    first_lanes,
    load,
    magnitude,
    total,
    whole_blocks,
)
from tutee.model.genome import (
    END,
    Anatomy,
    Genomes,
    find_shared_blocks,
    wrap,
)
from tutee.model.settings import Activation, NetworkSettings

type Units = NDArray[np.uint8]
"""[node]: its place in `ACTIVATIONS`, plus the flags below. 0 is a sigmoid that learns."""
ACTIVATIONS: tuple[str, ...] = get_args(Activation)
SIGMOID = 0
ACTIVATION, FIXED_WEIGHTS, FIXED_THRESHOLD, NO_ERROR = 3, 4, 8, 16
"""`NO_ERROR` marks the layers before the first that learns."""


class Networks(NamedTuple):
    """The networks of some agents. Agent ``cohort * LANES + lane`` has that lane of that cohort."""

    weights: Floats
    """[cohort, source label, node, lane], with nodes of zeros up to a whole block.

    The last source stands for the node's threshold.
    """
    links: Integers
    """[cohort, node, source label]: the lanes that have this link, or in the last place, node."""
    anatomy: Anatomy
    agents: int
    units: Units


def units_of(network: NetworkSettings, outputs: int) -> Units:
    """Returns what the settings say of each node."""
    sizes = [*(size + network.spare_nodes for size in network.hidden), outputs]
    units = [ACTIVATIONS.index(name) for name in network.activations] or [SIGMOID] * len(sizes)
    for layer in range(len(sizes)):
        units[layer] |= FIXED_THRESHOLD * (not network.plastic_thresholds)
        if network.plastic_layers and layer + 1 not in network.plastic_layers:
            units[layer] |= FIXED_WEIGHTS | FIXED_THRESHOLD
            units[layer] |= NO_ERROR * (layer < min(network.plastic_layers))
    return np.array(units, np.uint8).repeat(sizes)


def blank_networks(agents: int, anatomy: Anatomy, units: Units | None = None) -> Networks:
    """Returns uninitialised networks. By default all nodes are sigmoids that learn."""
    inputs, hidden, outputs = anatomy
    cohorts, nodes, sources = cohorts_of(agents), hidden + outputs, inputs + hidden + 1
    weights = aligned(cohorts, sources, whole_blocks(nodes), LANES)
    links = np.empty((cohorts, nodes, sources), np.int64)
    units = np.zeros(nodes, np.uint8) if units is None else units
    return Networks(weights, links, anatomy, agents, units)


def weights_of(networks: Networks, agents: int | Integers) -> Floats:
    """Returns a view ``[node, source]`` of one agent's weights, or a copy for several agents."""
    nodes = networks.links.shape[1]
    return networks.weights[agents // LANES, :, :nodes, agents % LANES].swapaxes(-1, -2)


def links_of(networks: Networks, agent: int) -> NDArray[np.bool_]:
    """Returns ``[node, source]``: an agent's links. The last source says if it has the node."""
    return np.asarray(networks.links[agent // LANES] >> agent % LANES & 1, np.bool_)


def copy_networks(networks: Networks) -> Networks:
    """Returns networks with a copy of the weights. The links, which never change, are shared."""
    weights = aligned(*networks.weights.shape)
    weights[...] = networks.weights
    return Networks(weights, *networks[1:])


def pick(networks: Networks, agents: Integers) -> Networks:
    """Returns the networks of some agents, in the order given."""
    picked = blank_networks(len(agents), networks.anatomy, networks.units)
    _pick(networks, agents, picked)
    return picked


@kernel
def _pick(networks: Networks, agents: Integers, picked: Networks) -> None:
    _, nodes, sources = picked.links.shape
    clear(picked.weights)
    clear(picked.links)
    for new in range(len(agents)):
        cohort, lane = index(new // LANES), index(new % LANES)
        weights, links = picked.weights[cohort], picked.links[cohort]
        old_cohort, old_lane = index(agents[new] // LANES), index(agents[new] % LANES)
        old_weights, old_links = networks.weights[old_cohort], networks.links[old_cohort]
        for node in range(nodes):
            for source in range(sources):
                if old_links[node, source] >> old_lane & 1:
                    short_loop()
                    weights[source, node, lane] = old_weights[source, node, old_lane]
                    links[node, source] |= 1 << lane


@helper
def verbal_lanes(links: Integers, anatomy: Anatomy, node: int) -> int:
    """Returns the lanes of a cohort's links in which a hidden node feeds an output (S3.1)."""
    inputs, hidden, outputs = anatomy
    lanes = 0
    for output in range(hidden, hidden + outputs):
        lanes |= links[output, inputs + node]
    return lanes


def verbal_nodes(networks: Networks) -> NDArray[np.bool_]:
    """Returns ``[agent, node]``: whether the node is verbal."""
    verbal = np.zeros((networks.agents, networks.links.shape[1]), np.bool_)
    _mark_verbal(networks, verbal)
    return verbal


@kernel
def _mark_verbal(networks: Networks, verbal: NDArray[np.bool_]) -> None:
    for cohort in range(len(networks.links)):
        for node in range(networks.anatomy.hidden):
            lanes = verbal_lanes(networks.links[cohort], networks.anatomy, node)
            for lane in range(min(LANES, networks.agents - cohort * LANES)):
                verbal[cohort * LANES + lane, node] = lanes >> lane & 1


def structure(genomes: Genomes, innate: Networks) -> dict[str, float]:
    """Returns the mean size of the networks and their genomes, as columns by name."""
    hidden, verbal, links, weights, magnitudes = _count(innate)
    genes = genomes.kinds.size
    return {
        "hidden_nodes": hidden / innate.agents,
        "verbal_nodes": verbal / innate.agents,
        "links": links / innate.agents,
        "dormant_share": (genes - _read_blocks(genomes, None)) / genes,
        "weight_magnitude": magnitudes / max(weights, 1),
    }


@kernel
def _count(networks: Networks) -> tuple[int, int, int, int, float]:
    """Sums hidden nodes, verbal nodes, links, weights with thresholds, and their magnitudes."""
    cohorts, nodes, sources = networks.links.shape
    hidden = verbal = thresholds = weights = 0
    magnitudes = 0.0
    for cohort in range(cohorts):
        summed = fill(0.0)
        for node in range(nodes):
            present = count_ones(networks.links[cohort, node, sources - 1])
            thresholds += present
            if node < networks.anatomy.hidden:
                hidden += present
                verbal += count_ones(verbal_lanes(networks.links[cohort], networks.anatomy, node))
            for source in range(sources):
                if networks.links[cohort, node, source]:
                    weights += count_ones(networks.links[cohort, node, source])
                    summed = summed + magnitude(load(networks.weights, (cohort, source, node)))
        magnitudes += total(summed)
    return hidden, verbal, weights - thresholds, weights, magnitudes


def dormant_genes(genomes: Genomes) -> NDArray[np.bool_]:
    """Returns ``[agent, place]``: whether a gene is outside every block and its end marker."""
    dormant = np.ones(genomes.kinds.shape, np.bool_)
    _read_blocks(genomes, dormant)
    return dormant


@kernel
def _read_blocks(genomes: Genomes, dormant: NDArray[np.bool_] | None) -> int:
    """Returns the number of genes that are not dormant, and clears them in `dormant`."""
    nodes, (agents, length) = genomes.anatomy.hidden + genomes.anatomy.outputs, genomes.kinds.shape
    starts, stops, count = scratch((nodes,), np.int64), scratch((nodes,), np.int64), 0
    for first in range(0, agents, LANES):
        waiting = first_lanes(agents - first)
        while waiting:
            asked = waiting if dormant is None else waiting & -waiting
            lanes = find_shared_blocks(genomes, first, asked, starts, stops)
            agent, waiting = first + lowest_one(lanes), waiting ^ lanes
            for node in range(nodes):
                if starts[node] >= 0:
                    stop = stops[node] + (genomes.kinds[agent, wrap(stops[node], length)] == END)
                    count += (stop - starts[node]) * count_ones(lanes)
                    if dormant is not None:
                        for turn in range(starts[node], stop):
                            dormant[agent, wrap(turn, length)] = False
    return count
