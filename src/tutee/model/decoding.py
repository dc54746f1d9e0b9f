"""The networks that genomes encode (L3.7).

Relatives mostly differ in their values alone. So a cohort's values are laid side by side, and a
block is read once for all the agents in whom it has the same place, kinds and labels.
"""

from typing import NamedTuple

import numpy as np

from tutee.compiled.arrays import clear, flat
from tutee.compiled.jit import helper, index, kernel, lowest_one, scratch
from tutee.compiled.lanes import (
    ALL_LANES,
    LANES,
    Floats,
    Integers,
    add_to,
    aligned,
    first_lanes,
    load,
    store,
    where,
)
from tutee.compiled.transposing import copy_to_lanes
from tutee.model.genome import (
    LINK,
    Anatomy,
    Genomes,
    differ_only_in_values,
    find_shared_blocks,
    wrap,
)
from tutee.model.network import Networks, Units, blank_networks

_MOST_ALONE = 2
"""After so many agents whose block nobody shares, the rest of a cohort is not compared."""


class _Cohort(NamedTuple):
    """The genomes of the cohort at hand. Of lanes that are alike, only the lowest has its rows."""

    first: int
    """Its first agent."""
    values: Floats
    """[place, lane]"""
    alike: Integers
    """[lane]: the lanes whose genomes differ from its own in values alone."""
    starts: Integers
    """[lane, node]: see `find_blocks`."""
    stops: Integers


def decode(genomes: Genomes, units: Units | None = None) -> Networks:
    """Returns the networks that agents are born with.

    Duplicate links add up. A link is silent unless its source is an input, or a hidden node that
    has a block and a lower label.
    """
    networks = blank_networks(len(genomes.kinds), genomes.anatomy, units)
    _decode(genomes, networks, aligned(genomes.kinds.shape[1], LANES))
    return networks


@kernel
def _decode(genomes: Genomes, networks: Networks, values: Floats) -> None:
    nodes = networks.links.shape[1]
    rows, alike = scratch((LANES,), np.int64), scratch((LANES,), np.int64)
    starts, stops = scratch((LANES, nodes), np.int64), scratch((LANES, nodes), np.int64)
    for first in range(0, networks.agents, LANES):
        weights, links = networks.weights[first // LANES], networks.links[first // LANES]
        clear(weights)
        clear(links)
        for lane in range(LANES):
            rows[lane] = min(first + lane, networks.agents - 1) * len(values)
        copy_to_lanes(flat(genomes.values), rows, ALL_LANES, values)
        members = waiting = first_lanes(networks.agents - first)
        while waiting:
            lane = index(lowest_one(waiting))
            alike[lane] = find_shared_blocks(genomes, first, waiting, starts[lane], stops[lane])
            waiting ^= alike[lane]
        cohort = _Cohort(first, values, alike, starts, stops)
        for node in range(nodes):
            waiting, alone = members, 0
            while waiting:
                lanes = alike[index(lowest_one(waiting))]
                if alone < _MOST_ALONE:
                    sharing = _sharing(genomes, cohort, node, waiting)
                    lanes, alone = sharing, alone + (sharing == lanes)
                _add_block(genomes, cohort, (node, lanes), weights, links)
                waiting ^= lanes
        _silence_links(weights, links, genomes.anatomy)


@helper
def _sharing(genomes: Genomes, cohort: _Cohort, node: int, lanes: int) -> int:
    """Returns those of some lanes that have the same block for a node as the lowest of them."""
    own, first = index(lowest_one(lanes)), cohort.first
    start, stop, sharing = cohort.starts[own, node], cohort.stops[own, node], cohort.alike[own]
    others = lanes ^ sharing if 0 <= stop <= len(cohort.values) else 0
    while others:
        other = index(lowest_one(others))
        others ^= cohort.alike[other]
        in_place = cohort.starts[other, node] == start and cohort.stops[other, node] == stop
        if in_place and differ_only_in_values(genomes, first + own, first + other, start, stop):
            sharing |= cohort.alike[other]
    return int(sharing)


@helper
def _add_block(
    genomes: Genomes, cohort: _Cohort, goal: tuple[int, int], weights: Floats, links: Integers
) -> None:
    """Adds a block to a cohort's weights and links. `goal` is its node and its lanes."""
    (node, lanes), lane = goal, index(lowest_one(goal[1]))
    kinds, labels = genomes.kinds[cohort.first + lane], genomes.labels[cohort.first + lane]
    start, threshold = cohort.starts[lane, node], index(len(weights) - 1)
    sources = min(genomes.anatomy.inputs + node, threshold)
    for turn in range(start, cohort.stops[lane, node]):
        place = wrap(turn, len(kinds))
        source = threshold if turn == start else index(labels[place])
        if turn == start or (kinds[place] == LINK and source < sources):
            links[index(node), source] |= lanes
            if lanes == 1 << lane:
                weights[source, index(node), lane] += cohort.values[place, lane]
            else:
                add_to(weights, (source, node), where(lanes, load(cohort.values, (place,)), 0.0))


@helper
def _silence_links(weights: Floats, links: Integers, anatomy: Anatomy) -> None:
    """Takes away a cohort's links from hidden nodes that have no block."""
    inputs, hidden, _ = anatomy
    for source in range(inputs, inputs + hidden):
        absent = ~links[index(source - inputs), index(inputs + hidden)]
        for node in range(source - inputs + 1, len(links)):
            silent = links[index(node), index(source)] & absent
            if silent:
                links[index(node), index(source)] ^= silent
                store(weights, (source, node), where(silent, 0.0, load(weights, (source, node))))
