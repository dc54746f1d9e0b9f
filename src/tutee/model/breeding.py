"""One generation's genomes from those of the last.

Parents are drawn in pairs. With some chance a pair swaps a stretch of genes of uniform length and
place, and links that this breaks are pointed to the nearest label (L3.8-3.9). Then each weight or
threshold w becomes w (1 + u) with some chance, for u uniform in -2 to 2 (L3.10), or gains a normal
number, and each marker is switched with another. The kernels work on the genomes' arrays,
``[agent, place]``.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tutee.compiled.arrays import copy_values
from tutee.compiled.jit import helper, index, kernel, scratch, signed, wide
from tutee.compiled.lanes import LANES, Integers
from tutee.compiled.streams import (
    BreedingStream,
    below,
    fork,
    gap,
    gap_scale,
    normal,
    shuffled,
    substream,
    uniform,
)
from tutee.model.decoding import decode
from tutee.model.genome import (
    LINK,
    ON,
    START,
    Anatomy,
    Genomes,
    blank_genomes,
    differ_only_in_values,
    find_blocks,
    founders,
    has_value,
    wrap,
)
from tutee.model.network import Networks
from tutee.model.selection import SCHEMES, Fitness, local_parents, ranking
from tutee.model.settings import EvolutionSettings, NetworkSettings
from tutee.model.topology import Neighbours


def rate_per_gene(evolution: EvolutionSettings, genomes: Genomes) -> float:
    """Returns the chance for each weight or threshold that gives the rate per mutation unit."""
    nodes = genomes.anatomy.hidden + genomes.anatomy.outputs
    values: int = genomes.kinds.shape[1] - nodes
    units = {"gene": values, "node": nodes, "offspring": 1}[evolution.mutation_unit]
    return evolution.mutation * (units / values)


class Children(NamedTuple):
    """A new generation."""

    genomes: Genomes
    parents: Integers
    """[child, 2]: -1 for none."""
    bred: Integers
    """The children who are neither elites nor immigrants."""


def reproduce(
    parents: Genomes,
    fitness: Fitness,
    evolution: EvolutionSettings,
    network: NetworkSettings,
    key: int,
    neighbours: Neighbours | None = None,
) -> Children:
    """Returns the next generation.

    Without `neighbours` children are born in random order. With them, each place's child has
    parents from its neighbourhood, and elites keep their places.
    """
    size, length = parents.kinds.shape
    places = shuffled(substream(key, BreedingStream.BIRTH_ORDER), size)
    heirs = size - round(evolution.immigrants * size)
    bred, elites = max(heirs - evolution.elites, 0), places[:0]
    if evolution.elites:
        merit = fitness if evolution.selects else np.zeros(size)
        elites = ranking(merit, substream(key, BreedingStream.ELITE_TIES), heirs - bred)
    if neighbours:
        _keep_places(elites, bred, places, np.zeros(size, np.bool_))
        mates = local_parents(fitness, neighbours, evolution, key).take(places[:bred], 0).ravel()
    else:
        mates = SCHEMES[evolution.selection](fitness, bred + bred % 2, evolution, key)
    variation = Variation(
        evolution.crossover,
        evolution.crossover_points == "shifted",
        evolution.protect_outputs,
        rate_per_gene(evolution, parents),
        evolution.marker_mutation * (network.topology == "evolving"),
        network.weight_bound,
        evolution.mutation_size * (evolution.mutation_kind == "additive"),
    )
    children, parents_of = blank_genomes(size, length, parents.anatomy), np.empty((size, 2), int)
    breed(parents, (mates, elites, places[:heirs]), variation, key, children, parents_of)
    if heirs < size or not network.inherited:
        anew = places[heirs * network.inherited :]
        new_key = substream(key, BreedingStream.IMMIGRANTS)
        newcomers = founders(network, parents.anatomy, len(anew), new_key)
        children.kinds[anew], children.labels[anew], children.values[anew], _ = newcomers
        parents_of[places[heirs:]] = -1
    return Children(children, parents_of, places[:bred])


@kernel
def _keep_places(elites: Integers, first: int, places: Integers, taken: NDArray[np.bool_]) -> None:
    """Moves the elites' own places to `first` in the order of places. `taken` is all false."""
    free = 0
    for elite in elites:
        taken[elite] = True
    for k in range(len(places)):
        places[index(free)] = places[k]
        free += not taken[index(places[k])]
    for k in range(len(places) - 1, first - 1, -1):
        places[k] = elites[k - first] if k < first + len(elites) else places[k - len(elites)]


class Variation(NamedTuple):
    """How children come to differ from their parents. The rates of mutation are per gene."""

    crossover: float
    shifted: bool
    protect_outputs: bool
    value_rate: float
    marker_rate: float
    bound: float
    added_sd: float
    """That of an additive mutation; 0 for a relative one."""


@kernel
def breed(
    parents: Genomes,
    families: tuple[Integers, Integers, Integers],
    variation: Variation,
    key: int,
    children: Genomes,
    parents_of: Integers,
) -> None:
    """Fills some places of `children`, and of ``parents_of[child, 2]``, where -1 is no parent.

    `families` holds the mates, two by two, the elites, and the places: first those of the mates'
    children, and then those of the elites' copies. A pair has two children, or one if there are
    enough pairs for that. `key` is that of `Purpose.BREEDING`.
    """
    (mates, elites, places), length = families, parents.kinds.shape[1]
    bred, crossover_key = len(places) - len(elites), substream(key, BreedingStream.CROSSOVER)
    blocks = scratch((6, parents.anatomy.hidden + parents.anatomy.outputs), np.int64)
    for birth in range(len(places)):
        child, mate = places[birth], birth << (len(mates) == 2 * bred)
        parent = mates[mate] if birth < bred else elites[birth - bred]
        _copy(parents, (parent, 0), children, (child, 0), length)
        parents_of[child, 0], parents_of[child, 1] = parent, -1
        pair = fork(crossover_key, mate // 2)
        if birth >= bred or uniform(pair, 0) >= variation.crossover:
            continue
        donor = mates[mate ^ 1]
        size = 1 + below(pair, 1, length - 1)
        here = below(pair, 2 + (mate & 1) * variation.shifted, length)
        there = below(pair, 2 + (~mate & 1) * variation.shifted, length)
        _splice(parents, (donor, there), children, (child, here), size)
        if variation.shifted or _differ(parents, parent, donor):
            find_blocks(children, child, blocks[0], blocks[1])
            find_blocks(parents, parent, blocks[2], blocks[3])
            if variation.protect_outputs and _loses_output(parents.anatomy, blocks[2], blocks[0]):
                _copy(parents, (parent, 0), children, (child, 0), length)
                continue
            find_blocks(parents, donor, blocks[4], blocks[5])
            _repair(children, child, (here, size), blocks)
        parents_of[child, 1] = donor
    _mutate_values(children, places[:bred], variation, key)
    _flip_markers(children, places[:bred], variation, key)


@helper
def _copy(
    old: Genomes, origin: tuple[int, int], new: Genomes, goal: tuple[int, int], size: int
) -> None:
    length = old.kinds.shape[1]
    there, here = origin[0] * length + origin[1], goal[0] * length + goal[1]
    copy_values(old.kinds, there, new.kinds, here, size)
    copy_values(old.labels, there, new.labels, here, size)
    copy_values(old.values, there, new.values, here, size)


@helper
def _splice(
    old: Genomes, origin: tuple[int, int], new: Genomes, goal: tuple[int, int], size: int
) -> None:
    """Copies a stretch that may pass the end of either circle."""
    (giver, there), (taker, here), length = origin, goal, old.kinds.shape[1]
    while size:
        piece = min(size, length - here, length - there)
        _copy(old, (giver, there), new, (taker, here), piece)
        here, there, size = wrap(here + piece, length), wrap(there + piece, length), size - piece


@helper
def _differ(genomes: Genomes, a: int, b: int) -> bool:
    """Returns whether two genomes differ in start markers. If not, a cross breaks no link."""
    differ, length = False, genomes.kinds.shape[1]
    for place in range(0 if differ_only_in_values(genomes, a, b, 0, length) else length):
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
    """Re-points each link whose source the gene's own parent had and the child lacks."""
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
    """Returns the nearest label that exists and may feed the node, the lower on a tie."""
    distance = 1
    while True:
        for label in (gone - distance, gone + distance):
            if _can_feed(anatomy, label, node) and _exists(anatomy, starts, label):
                return label
        distance += 1


@helper
def _can_feed(anatomy: Anatomy, source: int, node: int) -> bool:
    """Returns whether a link may run from a label to a node."""
    return source < anatomy.inputs + min(node, anatomy.hidden)


@helper
def _exists(anatomy: Anatomy, starts: Integers, label: int) -> bool:
    """Returns whether a label belongs to an input or to a node that has a block."""
    return label < anatomy.inputs or bool(starts[label - anatomy.inputs] >= 0)


@helper
def _mutate_values(genomes: Genomes, agents: Integers, variation: Variation, key: int) -> None:
    """Changes some weights and thresholds of these agents, dormant ones too."""
    (kinds, _, values, _), bound, scale = genomes, variation.bound, gap_scale(variation.value_rate)
    hit_key, hits = substream(key, BreedingStream.MUTATED_GENES), 0
    size_key, gene = substream(key, BreedingStream.MUTATION_SIZES), gap(hit_key, 0, scale)
    while gene < len(agents) * kinds.shape[1]:
        at = _locate(gene, agents, kinds.shape[1])
        value = np.float64(values[at])
        if variation.added_sd:
            value += variation.added_sd * normal(size_key, hits)
        else:
            value *= 4 * uniform(size_key, hits) - 1
        if has_value(kinds[at]):
            values[at] = min(max(value, -bound), bound)
        hits += 1
        gene += 1 + gap(hit_key, hits, scale)


@helper
def _flip_markers(genomes: Genomes, agents: Integers, variation: Variation, key: int) -> None:
    """Switches some markers of these agents on or off."""
    (kinds, labels, _, anatomy), scale = genomes, gap_scale(variation.marker_rate)
    key, flips = substream(key, BreedingStream.FLIPPED_MARKERS), 0
    gene = gap(key, flips, scale)
    while gene < len(agents) * kinds.shape[1]:
        at = _locate(gene, agents, kinds.shape[1])
        is_output = kinds[at] == START and labels[at] >= anatomy.inputs + anatomy.hidden
        if kinds[at] != LINK and not (is_output and variation.protect_outputs):
            kinds[at] ^= ON
        flips += 1
        gene += 1 + gap(key, flips, scale)


@helper
def _locate(gene: int, agents: Integers, length: int) -> tuple[int, int]:
    """Returns the agent and the place of a gene, counted through these agents' genomes."""
    return index(agents[wide(gene) // wide(length)]), wide(gene) % wide(length)


def with_learning(genomes: Genomes, learned: Networks, bound: float) -> Genomes:
    """Returns genomes that decode to the learned networks, as far as the weight bound allows."""
    written = genomes._replace(values=genomes.values.copy())
    _add_gains(written, learned._replace(weights=learned.weights - decode(genomes).weights))
    np.clip(written.values, -bound, bound, out=written.values)
    return written


@kernel
def _add_gains(genomes: Genomes, gains: Networks) -> None:
    kinds, labels, values, _ = genomes
    _, nodes, sources = gains.links.shape
    starts, stops = scratch((nodes,), np.int64), scratch((nodes,), np.int64)
    for agent in range(len(kinds)):
        find_blocks(genomes, agent, starts, stops)
        unclaimed = gains.weights[agent // LANES, :, :, agent % LANES]
        for node in range(nodes):
            if starts[node] >= 0:
                values[agent, starts[node]] += unclaimed[sources - 1, node]
            for turn in range(starts[node] + 1, stops[node]):
                place = wrap(turn, kinds.shape[1])
                source = labels[agent, place]
                if kinds[agent, place] == LINK and source < sources - 1:
                    values[agent, place] += unclaimed[source, node]
                    unclaimed[source, node] = 0  # a duplicate link gains nothing more
