"""Genotypic and phenotypic diversity: mean distances over all pairs of agents (L3.16-3.26).

A genome falls into *portions* of two parts: the blocks of its nodes, and the dormant stretch behind
each block, which takes that block's label. A portion's length is its number of weights and
thresholds. Within a part, two genomes' portions are paired off, closest first: by length, then by
label, then lower labels first. A pair's distance is the mean absolute difference gene by gene, a
gene or portion without a partner being set against zero. A part's distance is the mean over its
pairs, and the two parts' distances are added.

Genomes whose portions have the same lengths have one *layout*. They pair off alike, so pairing is
done once for each two layouts, and the rest is vector arithmetic.

The phenotypic distance is the Euclidean distance between two agents' outputs, averaged over probes.
"""

import math
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from tutee.compiled.jit import helper, index, kernel, lowest_one, scratch, short_loop, signed
from tutee.compiled.lanes import (
    BLOCK,
    LANES,
    Block,
    Floats,
    Integers,
    aligned,
    fill,
    first_lanes,
    load,
    magnitude,
    root,
    store,
    total,
    where,
    zero_block,
)
from tutee.model.genome import START, Genomes, find_shared_blocks, has_value, precedes, wrap


class Portions(NamedTuple):
    """Genomes split into their portions."""

    values: Floats
    """[agent, :]: the portions end to end, blocks first and by label, then zeros."""
    offsets: Integers
    """[agent, part * nodes + node]: where a portion begins. One more marks the end of the last."""
    layouts: Integers
    """[agent]: a hash of the offsets."""


class Groups(NamedTuple):
    """Some groups of agents. An agent may be in several."""

    members: Integers
    """The agents, one group after the other."""
    starts: Integers
    """[group]: where its members begin. One more marks the end of the last."""

    @classmethod
    def of_pairs(cls, pairs: Integers) -> Self:
        """Returns a group for each row of ``[pair, 2]``."""
        return cls(pairs.ravel(), np.arange(0, pairs.size + 1, 2))

    @property
    def pairs(self) -> int:
        """How many pairs there are within groups."""
        sizes = self.starts[1:] - self.starts[:-1]
        return int(sizes @ (sizes - 1)) // 2


class _Buffers(NamedTuple):
    genes: Floats
    """[agent, lane]: the genes that are being compared, of the agents of one layout."""
    shares: Floats
    """[gene]: 1 / the length of its pair of portions."""


def split_genomes(genomes: Genomes) -> Portions:
    """Returns the portions of some genomes."""
    (agents, length), (_, hidden, outputs) = genomes.kinds.shape, genomes.anatomy
    portions = Portions(
        np.zeros((agents, length + LANES), np.float32),
        np.empty((agents, 2 * (hidden + outputs) + 1), np.int64),
        np.empty(agents, np.int64),
    )
    _split(genomes, portions, np.empty(length + 1, np.uint32))
    return portions


def genotypic_diversity(portions: Portions) -> float:
    """Returns the mean genotypic distance over all pairs, or NaN if there is none."""
    agents = len(portions.values)
    everyone = Groups(portions.layouts.argsort(kind="stable"), np.array([0, agents]))
    return _summed(portions, everyone) / (agents * (agents - 1) / 2 or math.nan)


def genotypic_distances(portions: Portions, groups: Groups) -> float:
    """Returns the sum of the genotypic distances over the pairs within groups."""
    members, starts = groups
    if len(members) > 2 * (len(starts) - 1):  # it is quicker with equal layouts side by side
        group_of = np.arange(len(starts) - 1).repeat(np.diff(starts))
        members = members[np.lexsort((portions.layouts[members], group_of))]
    return _summed(portions, Groups(members, starts))


def _summed(portions: Portions, groups: Groups) -> float:
    agents, room = portions.values.shape
    buffers = aligned(agents * LANES + room + LANES)
    work = _Buffers(buffers[: agents * LANES].reshape(agents, LANES), buffers[agents * LANES :])
    return float(_sum_distances(portions, groups, work))


@kernel
def _split(genomes: Genomes, portions: Portions, places: NDArray[np.uint32]) -> None:
    """`places` is room for those of one genome's values, in the order of its portions."""
    nodes, agents = portions.offsets.shape[1] // 2, len(genomes.kinds)
    starts, stops = scratch((2 * nodes,), np.int64), scratch((2 * nodes,), np.int64)
    for first in range(0, agents, LANES):
        waiting = first_lanes(agents - first)
        while waiting:
            lanes = find_shared_blocks(genomes, first, waiting, starts[:nodes], stops[:nodes])
            agent = index(first + lowest_one(lanes))
            if not _find_stretches(genomes, agent, starts, stops):
                lanes &= -lanes
            offsets, waiting = portions.offsets[agent], waiting ^ lanes
            layout = _list_places(genomes.kinds[agent], starts, stops, places, offsets)
            while lanes:
                agent, lanes = index(first + lowest_one(lanes)), lanes & lanes - 1
                old, new = genomes.values[agent], portions.values[agent]
                for k in range(offsets[2 * nodes]):
                    new[k] = old[places[k]]
                for portion in range(len(offsets)):
                    portions.offsets[agent, portion] = offsets[portion]
                portions.layouts[agent] = layout


@helper
def _list_places(
    kinds: NDArray[np.uint8],
    starts: Integers,
    stops: Integers,
    places: NDArray[np.uint32],
    offsets: Integers,
) -> int:
    """Lists the places of a genome's values, and where each portion begins. Returns its layout."""
    offsets[0] = filled = layout = 0
    for portion in range(len(starts)):
        for turn in range(starts[portion], stops[portion]):
            short_loop()
            places[index(filled)] = place = wrap(turn, len(kinds))
            filled += has_value(kinds[place])
        offsets[portion + 1] = filled
        layout = (layout ^ layout >> 29 ^ filled + 1) * 0x2545F4914F6CDD1D
    return layout


@helper
def _find_stretches(genomes: Genomes, agent: int, starts: Integers, stops: Integers) -> bool:
    """Puts, behind the blocks' bounds, those of the dormant stretch that follows each.

    Returns whether there is any block. Without one, the values decide where the stretch begins.
    """
    kinds, labels, _, anatomy = genomes
    nodes, length, blocks = len(starts) // 2, kinds.shape[1], 0
    for node in range(nodes):
        first = last = -1
        if starts[node] >= 0:
            first = last = signed(wrap(stops[node], length))
            place, blocks = wrap(last, length), blocks + 1
            while (
                kinds[agent, place] != START
                or starts[labels[agent, place] - anatomy.inputs] != place
            ):
                last += 1
                place = wrap(last, length)
        starts[nodes + node], stops[nodes + node] = first, last
    if not blocks:
        first = 0
        for place in range(length):
            first = place if precedes(genomes, agent, place, first) else first
        starts[nodes], stops[nodes] = first, first + length
    return blocks > 0


@kernel
def _sum_distances(portions: Portions, groups: Groups, work: _Buffers) -> float:
    nodes = portions.offsets.shape[1] // 2
    pairs, unpaired = scratch((2 * nodes, 2), np.int64), scratch((2, nodes), np.int64)
    edges, distance = scratch((len(portions.layouts) + 1,), np.int64), 0.0
    for group in range(len(groups.starts) - 1):
        order, layouts = groups.members[groups.starts[group] : groups.starts[group + 1]], 0
        for k in range(len(order)):
            edges[layouts] = k
            layouts += k == 0 or portions.layouts[order[k]] != portions.layouts[order[k - 1]]
        edges[layouts] = len(order)
        for one in range(layouts):
            # An agent alone with its layout has no pair of that layout.
            for other in range(one + (edges[one + 1] - edges[one] == 1), layouts):
                agents = order[edges[one] : edges[one + 1]], order[edges[other] : edges[other + 1]]
                for part in (0, nodes):
                    offsets = (
                        portions.offsets[agents[0][0], part:],
                        portions.offsets[agents[1][0], part:],
                    )
                    count = _pair_off(offsets, unpaired, pairs)
                    summed = _sum_pairs(portions.values, agents, offsets, pairs[:count], work)
                    distance += summed / max(count, 1)
    return distance


@helper
def _sum_pairs(
    values: Floats,
    agents: tuple[Integers, Integers],
    offsets: tuple[Integers, Integers],
    pairs: Integers,
    work: _Buffers,
) -> float:
    """Sums the distances of paired portions. Pairs that lie end to end go as one."""
    summed, share, k = 0.0, 0.0, 0
    while k < len(pairs):
        here, there = _span(offsets[0], pairs[k, 0])[0], _span(offsets[1], pairs[k, 1])[0]
        lefts = rights = 0
        while k < len(pairs) and lefts == rights:
            left, right = _span(offsets[0], pairs[k, 0]), _span(offsets[1], pairs[k, 1])
            if left[0] != here + lefts or right[0] != there + rights:
                break
            share = 1 / max(left[1], right[1])
            for done in range(lefts, lefts + min(left[1], right[1]), LANES):
                store(work.shares, (done,), share)
            lefts, rights, k = lefts + left[1], rights + right[1], k + 1
        common = min(lefts, rights)
        store(work.shares, (common,), 0.0)
        summed += _differences(values, agents, (here, there, common), work)
        if lefts != rights:  # the rest of the longer portion is set against zeros
            side, start = (0, here) if lefts > rights else (1, there)
            rest = _magnitudes(values, agents[side], start + common, abs(lefts - rights))
            summed += rest * share * len(agents[1 - side])
    return summed


@helper
def _span(offsets: Integers, node: int) -> tuple[int, int]:
    """Returns a portion's offset and length. Node -1 is the empty portion."""
    return (0, 0) if node < 0 else (offsets[node], offsets[node + 1] - offsets[node])


@helper
def _pair_off(offsets: tuple[Integers, Integers], unpaired: Integers, pairs: Integers) -> int:
    """Fills `pairs` with the nodes whose portions are compared. Returns how many there are."""
    count = lefts = rights = 0
    for node in range(unpaired.shape[1]):
        left, right = _span(offsets[0], node)[1], _span(offsets[1], node)[1]
        pairs[count, 0] = pairs[count, 1] = unpaired[0, lefts] = unpaired[1, rights] = node
        count += (left == right) & (left > 0)
        lefts += (left != right) & (left > 0)
        rights += (left != right) & (right > 0)
    while lefts and rights:
        # Two portions that are each other's closest are a pair whatever happens to the rest.
        i, j, before = 0, 0, -1
        while i != before:
            before = i
            j = _closest(unpaired[0, i], offsets[0], unpaired[1], rights, offsets[1])
            i = _closest(unpaired[1, j], offsets[1], unpaired[0], lefts, offsets[0])
        pairs[count, 0], pairs[count, 1] = unpaired[0, i], unpaired[1, j]
        count, lefts, rights = count + 1, lefts - 1, rights - 1
        unpaired[0, i], unpaired[1, j] = unpaired[0, lefts], unpaired[1, rights]
    for k in range(lefts + rights):
        pairs[count + k, 0] = unpaired[0, k] if lefts else -1
        pairs[count + k, 1] = unpaired[1, k] if rights else -1
    return count + lefts + rights


@helper
def _closest(node: int, own: Integers, candidates: Integers, count: int, offsets: Integers) -> int:
    """Returns the place among the candidates of the portion closest to a node's."""
    length, best = _span(own, node)[1], 1 << 62
    for k in range(count):
        candidate = candidates[k]
        rank = (
            abs(length - _span(offsets, candidate)[1]) << 10 | abs(node - candidate)
        ) << 10 | candidate
        best = min(best, rank << 10 | k)
    return best & 1023


@helper
def _differences(
    values: Floats, agents: tuple[Integers, Integers], span: tuple[int, int, int], work: _Buffers
) -> float:
    """Sums the absolute differences, each by its share, over the pairs of two layouts' agents.

    `span` is where the genes begin in the one layout and in the other, and their number.
    """
    (ones, others), (here, there, genes), summed = agents, span, 0.0
    for done in range(0, genes, LANES):
        for j in range(len(others)):
            store(work.genes, (j,), load(values, (others[j], there + done)))
        blocks, rest = zero_block(), fill(0.0)
        for i in range(len(ones)):
            own, count = load(values, (ones[i], here + done)), len(others)
            count = i if ones[0] == others[0] else count
            whole, row = index(count) // index(BLOCK) * BLOCK, zero_block()
            for j in range(0, whole, BLOCK):
                row = row + magnitude(own - load(work.genes, (Block(j),)))
            for j in range(whole, count):
                rest = rest + magnitude(own - load(work.genes, (j,)))
            blocks = blocks + row
        shares = load(work.shares, (done,))
        summed += total(blocks * shares) + total(rest * shares)
    return summed


@helper
def _magnitudes(values: Floats, agents: Integers, start: int, genes: int) -> float:
    """Sums the absolute values of some genes of these agents."""
    summed = fill(0.0)
    for done in range(0, genes, LANES):
        for agent in agents:
            some = magnitude(load(values, (agent, start + done)))
            summed = summed + where(first_lanes(genes - done), some, 0.0)
    return total(summed)  # type: ignore[no-any-return]


@kernel
def phenotypic_diversity(responses: Floats, agents: int) -> float:
    """Returns the mean phenotypic distance over all pairs, or NaN if there is none.

    `responses` is ``[probe, output, agent]``, padded to whole cohorts.
    """
    probes, outputs, _ = responses.shape
    distance = 0.0
    for agent in range(1, agents):
        for first in range(0, agent, LANES):
            summed = fill(0.0)
            for probe in range(probes):
                squares = fill(0.0)
                for output in range(outputs):
                    gaps = load(responses, (probe, output, first)) - responses[probe, output, agent]
                    squares = squares + gaps * gaps
                summed = summed + root(squares)
            distance += total(where(first_lanes(agent - first), summed, 0.0))
    return float(distance / (probes * agents * (agents - 1) / 2)) if agents > 1 else math.nan


@kernel
def phenotypic_distances(responses: Floats, groups: Groups) -> float:
    """Returns the sum of the phenotypic distances over the pairs within groups."""
    (probes, outputs, _), (members, starts), distance = responses.shape, groups, 0.0
    for probe in range(probes):
        for group in range(len(starts) - 1):
            for one in range(starts[group] + 1, starts[group + 1]):
                for other in range(starts[group], one):
                    left, right, squares = index(members[one]), index(members[other]), 0.0
                    for output in range(outputs):
                        short_loop()
                        gap = responses[probe, output, left] - responses[probe, output, right]
                        squares += gap * gap
                    distance += math.sqrt(squares)
    return float(distance / probes)


def lexicon_agreement(signals: Floats, verbal: NDArray[np.bool_]) -> float:
    """Returns 1 - the mean absolute difference of two agents' signals at a shared verbal node.

    `signals` is ``[stimulus, node, agent]`` and `verbal` is ``[agent, node]``. The mean is over
    stimuli, pairs and shared nodes. It is NaN where no two agents share a node.
    """
    differences = comparisons = 0.0
    for node, speaking in enumerate(verbal.T):
        said = np.sort(signals[:, node, speaking.nonzero()[0]], axis=1).astype(np.float64)
        stimuli, speakers = said.shape
        # In sorted order, a signal is above all before it and below all after it.
        differences += (said * (2 * np.arange(speakers) - speakers + 1)).sum()
        comparisons += stimuli * speakers * (speakers - 1) / 2
    return float(1 - differences / comparisons) if comparisons else float("nan")
