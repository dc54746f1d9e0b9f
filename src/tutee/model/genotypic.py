"""Genotypic diversity (L3.16-3.23): the mean distance between two genomes, over all pairs.

A genome falls into *portions* of two parts: the blocks of its nodes, and the dormant stretch behind
each block, which takes that block's label. A portion's length is its number of weights and
thresholds. Within a part, two genomes' portions are paired off, closest first: by length, then by
label, then lower labels first. A pair's distance is the mean absolute difference gene by gene, a
gene or portion without a partner being set against zero. A part's distance is the mean over its
pairs, and the two parts' distances are added.

Genomes whose portions have the same lengths are of one *build*. They pair off alike, so pairing is
done once for each two builds, and the rest is vector arithmetic.
"""

from typing import NamedTuple

import numpy as np

from tutee.compiled.jit import helper, kernel, scratch
from tutee.compiled.lanes import LANES, Floats, Integers, Lanes, fill, first_lanes, load, magnitude, total, where
from tutee.model.genome import START, Genomes, find_blocks, has_value, precedes, wrap


class Portions(NamedTuple):
    """Genomes taken apart. Portions are indexed [agent, part, node]."""

    values: Floats
    """[agent, :]: the portions end to end."""
    offsets: Integers
    lengths: Integers
    builds: Integers
    """[agent]: a hash of the lengths."""


def portions_of(genomes: Genomes, agents: Integers) -> Portions:
    """Take some agents' genomes apart."""
    shape = len(agents), 2, genomes.anatomy.hidden + genomes.anatomy.outputs
    portions = Portions(
        np.zeros((len(agents), genomes.kinds.shape[1] + LANES), np.float32),
        np.empty(shape, np.int64),
        np.empty(shape, np.int64),
        np.empty(len(agents), np.int64),
    )
    _take_apart(genomes, agents, portions)
    return portions


def genotypic_diversity(portions: Portions) -> float:
    """The mean distance over all pairs."""
    agents = len(portions.builds)
    return _sum_distances(portions, portions.builds.argsort(kind="stable")) / (
        agents * (agents - 1) / 2
    )


@kernel
def _take_apart(genomes: Genomes, agents: Integers, portions: Portions) -> None:
    kinds, labels, values, anatomy = genomes
    length, nodes = kinds.shape[1], portions.lengths.shape[2]
    starts, stops = scratch((nodes,), np.int64), scratch((nodes,), np.int64)
    for row in range(len(agents)):
        agent = agents[row]
        find_blocks(genomes, agent, starts, stops)
        filled = build = 0
        for part in range(2):
            for node in range(nodes):
                first, last = starts[node], stops[node]
                if part == 1 and first >= 0:
                    first = last = last % length
                    while kinds[agent, wrap(last, length)] != START or starts[
                        labels[agent, wrap(last, length)] - anatomy.inputs
                    ] != wrap(last, length):
                        last += 1
                elif part == 1 and node == 0 and filled == 0:  # no block: all is one stretch
                    first = 0
                    for place in range(length):
                        first = place if precedes(genomes, agent, place, first) else first
                    last = first + length
                portions.offsets[row, part, node] = offset = filled
                for turn in range(first, last):
                    portions.values[row, np.uint32(filled)] = values[agent, wrap(turn, length)]
                    filled += has_value(kinds[agent, wrap(turn, length)])
                portions.lengths[row, part, node] = filled - offset
                build = (build ^ build >> 29 ^ filled) * 0x2545F4914F6CDD1D
        portions.builds[row] = build


@kernel
def _sum_distances(portions: Portions, order: Integers) -> float:
    nodes = portions.lengths.shape[2]
    pairs, unpaired = scratch((2 * nodes, 2), np.int64), scratch((2, nodes), np.int64)
    edges, builds = scratch((len(order) + 1,), np.int64), 0
    for k in range(len(order)):
        edges[builds] = k
        builds += k == 0 or portions.builds[order[k]] != portions.builds[order[k - 1]]
    edges[builds] = len(order)
    distance = 0.0
    for one in range(builds):
        for other in range(one, builds):
            a, b = order[edges[one]], order[edges[other]]
            spans = edges[one], edges[one + 1], edges[other], edges[other + 1]
            for part in range(2):
                lengths = portions.lengths[a, part], portions.lengths[b, part]
                count = _pair_off(lengths, unpaired, pairs)
                summed = fill(0.0)
                for k in range(count):
                    left = _extent(portions, a, part, pairs[k, 0])
                    right = _extent(portions, b, part, pairs[k, 1])
                    differences = _differences(portions.values, order, spans, left, right)
                    summed = summed + differences * (1 / max(left[1], right[1]))
                distance += total(summed) / max(count, 1)
    return distance


@helper
def _extent(portions: Portions, row: int, part: int, node: int) -> tuple[int, int]:
    """A portion's offset and length. Node -1 is the empty portion."""
    if node < 0:
        return 0, 0
    return portions.offsets[row, part, node], portions.lengths[row, part, node]


@helper
def _pair_off(lengths: tuple[Integers, Integers], unpaired: Integers, pairs: Integers) -> int:
    """Fill `pairs` with the nodes whose portions are compared. Returns how many pairs there are."""
    count = lefts = rights = 0
    for node in range(len(lengths[0])):
        left, right = lengths[0][node], lengths[1][node]
        pairs[count, 0] = pairs[count, 1] = unpaired[0, lefts] = unpaired[1, rights] = node
        count += (left == right) & (left > 0)
        lefts += (left != right) & (left > 0)
        rights += (left != right) & (right > 0)
    while lefts and rights:
        # Two portions that are each other's closest are a pair whatever happens to the rest.
        i, before = 0, -1
        j = 0
        while i != before:
            before = i
            j = _closest(unpaired[0, i], lengths[0], unpaired[1], rights, lengths[1])
            i = _closest(unpaired[1, j], lengths[1], unpaired[0], lefts, lengths[0])
        pairs[count, 0], pairs[count, 1] = unpaired[0, i], unpaired[1, j]
        count, lefts, rights = count + 1, lefts - 1, rights - 1
        unpaired[0, i], unpaired[1, j] = unpaired[0, lefts], unpaired[1, rights]
    for k in range(lefts + rights):
        pairs[count + k, 0] = unpaired[0, k] if lefts else -1
        pairs[count + k, 1] = unpaired[1, k] if rights else -1
    return count + lefts + rights


@helper
def _closest(node: int, own: Integers, rivals: Integers, count: int, lengths: Integers) -> int:
    best = 1 << 62
    for k in range(count):
        rival = rivals[k]
        best = min(
            best, abs(own[node] - lengths[rival]) << 30 | abs(node - rival) << 20 | rival << 10 | k
        )
    return best & 1023


@helper
def _differences(
    values: Floats,
    order: Integers,
    spans: tuple[int, int, int, int],
    left: tuple[int, int],
    right: tuple[int, int],
) -> Lanes:
    """Sum the absolute differences of two portions, over each two agents of two builds."""
    first, first_stop, second, second_stop = spans
    summed = fill(0.0)
    for done in range(0, max(left[1], right[1]), LANES):
        here, in_left = left[0] + min(done, left[1]), first_lanes(left[1] - done)
        there, in_right = right[0] + min(done, right[1]), first_lanes(right[1] - done)
        for i in range(first, first_stop):
            genes, row = where(in_left, load(values, (order[np.uint32(i)], here)), 0.0), fill(0.0)
            for j in range(max(second, i + 1), second_stop):
                others = where(in_right, load(values, (order[np.uint32(j)], there)), 0.0)
                row = row + magnitude(genes - others)
            summed = summed + row
    return summed
