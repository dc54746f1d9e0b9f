"""Two-point crossover with link repair (L3.8-3.9)."""

from typing import NamedTuple

import numpy as np

from tutee.compiled.jit import helper, kernel, scratch, signed
from tutee.compiled.lanes import Integers
from tutee.compiled.streams import below, fork, uniform
from tutee.model.genome import LINK, START, Anatomy, Genomes, find_blocks, wrap


class Crossing(NamedTuple):
    """How pairs are crossed over."""

    rate: float
    shifted: bool
    protect_outputs: bool


@kernel
def cross(
    parents: Genomes,
    mates: Integers,
    births: Integers,
    crossing: Crossing,
    key: int,
    children: Genomes,
    lineage: Integers,
) -> None:
    """Make two children of each two `mates`, in the places that `births` gives.

    A child is its own parent's genome with one stretch from the other, the donor. `lineage`
    receives the two; the donor is -1 where the child is a plain copy.
    """
    length, nodes = parents.kinds.shape[1], parents.anatomy.hidden + parents.anatomy.outputs
    blocks = scratch((6, nodes), np.int64)
    for birth in range(len(births)):
        child, parent, donor = births[birth], mates[birth], mates[birth ^ 1]
        _copy(parents, (parent, 0), children, (child, 0), length)
        lineage[child, 0], lineage[child, 1] = parent, -1
        pair = fork(key, birth // 2)
        if uniform(pair, 0) >= crossing.rate:
            continue
        size = 1 + below(pair, 1, length - 1)
        here = below(pair, 2 + (birth & 1) * crossing.shifted, length)
        there = below(pair, 2 + (~birth & 1) * crossing.shifted, length)
        _splice(parents, (donor, there), children, (child, here), size)
        if crossing.shifted or _differ(parents, parent, donor):
            find_blocks(children, child, blocks[0], blocks[1])
            find_blocks(parents, parent, blocks[2], blocks[3])
            if crossing.protect_outputs and _loses_output(parents.anatomy, blocks[2], blocks[0]):
                _copy(parents, (parent, 0), children, (child, 0), length)
                continue
            find_blocks(parents, donor, blocks[4], blocks[5])
            _repair(children, child, (here, size), blocks)
        lineage[child, 1] = donor


@helper
def _copy(
    old: Genomes, origin: tuple[int, int], new: Genomes, goal: tuple[int, int], size: int
) -> None:
    (giver, there), (taker, here) = origin, goal
    for k in range(size):
        new.kinds[taker, np.uint64(here + k)] = old.kinds[giver, np.uint64(there + k)]
    for k in range(size):
        new.labels[taker, np.uint64(here + k)] = old.labels[giver, np.uint64(there + k)]
    for k in range(size):
        new.values[taker, np.uint64(here + k)] = old.values[giver, np.uint64(there + k)]


@helper
def _splice(
    old: Genomes, origin: tuple[int, int], new: Genomes, goal: tuple[int, int], size: int
) -> None:
    """Copy a stretch that may pass the end of either circle."""
    (giver, there), (taker, here), length = origin, goal, old.kinds.shape[1]
    while size:
        piece = min(size, length - here, length - there)
        _copy(old, (giver, there), new, (taker, here), piece)
        here, there, size = (here + piece) % length, (there + piece) % length, size - piece


@helper
def _differ(genomes: Genomes, a: int, b: int) -> bool:
    """Whether two genomes differ in their start markers. If not, crossing them breaks no link."""
    differ = False
    for place in range(genomes.kinds.shape[1]):
        starts = genomes.kinds[a, place] == START
        relabelled = genomes.labels[a, place] != genomes.labels[b, place]
        differ |= (starts != (genomes.kinds[b, place] == START)) | (starts & relabelled)
    return differ


@helper
def _loses_output(anatomy: Anatomy, before: Integers, after: Integers) -> bool:
    lost = False
    for node in range(anatomy.hidden, len(before)):
        lost |= after[node] < 0 <= before[node]
    return lost


@helper
def _repair(children: Genomes, child: int, stretch: tuple[int, int], blocks: Integers) -> None:
    """Re-point each link whose source the gene's own parent had and the child lacks."""
    kinds, labels, _, anatomy = children
    starts, stops, length = blocks[0], blocks[1], kinds.shape[1]
    gone = False
    for node in range(len(starts)):
        gone |= starts[node] < 0 <= max(blocks[2, node], blocks[4, node])
    if not gone:
        return
    here, size = stretch
    for node in range(len(starts)):
        for turn in range(starts[node] + 1, stops[node]):
            place = wrap(turn, length)
            source = signed(labels[child, place])
            if kinds[child, place] != LINK or _exists(anatomy, starts, source):
                continue
            donated = wrap(place + length - here, length) < size
            if _exists(anatomy, blocks[4 if donated else 2], source):
                labels[child, place] = _nearest(anatomy, starts, source, node)


@helper
def _nearest(anatomy: Anatomy, starts: Integers, gone: int, node: int) -> int:
    """The nearest label that exists and may feed the node, the lower on a tie."""
    distance = 1
    while True:
        for label in (gone - distance, gone + distance):
            if _can_feed(anatomy, label, node) and _exists(anatomy, starts, label):
                return label
        distance += 1


@helper
def _can_feed(anatomy: Anatomy, source: int, node: int) -> bool:
    """Whether a link may run from a label to a node."""
    return source < anatomy.inputs + min(node, anatomy.hidden)


@helper
def _exists(anatomy: Anatomy, starts: Integers, label: int) -> bool:
    """Whether a label belongs to an input or to a node that has a block."""
    return label < anatomy.inputs or bool(starts[label - anatomy.inputs] >= 0)
