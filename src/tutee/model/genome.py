"""The marker-encoded genome (L3.7, 3.17, 3.19), and the random genomes of founders.

A genome is a circle of genes, held in three arrays ``[agent, place]``. A start gene stands for the
papers' start marker, label, threshold and link marker, and a link gene for one (source, weight)
pair, so a cut between genes never splits a value. A *block* runs from a start marker to the next
end or start marker and encodes one node. Markers that are switched off are read past, and whatever
lies outside the blocks is dormant.

Labels count inputs first, then hidden nodes, then outputs. A *node* is a label less the number of
inputs, since inputs have nothing to encode.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tutee.compiled.arrays import equal_values
from tutee.compiled.jit import helper, index, lowest_one, signed
from tutee.compiled.lanes import Floats, Integers
from tutee.compiled.streams import numbered, uniforms
from tutee.model.settings import NetworkSettings

LINK, START_OFF, END_OFF, START, END = 0, 2, 4, 3, 5
ON = 1
"""The bit of a gene's kind that is set in a marker that is switched on."""
KIND_NAMES = {LINK: "link", START: "start", START_OFF: "start off", END: "end", END_OFF: "end off"}


class Anatomy(NamedTuple):
    """The numbers of inputs, of hidden nodes (dormant ones too) and of outputs."""

    inputs: int
    hidden: int
    outputs: int


class Genomes(NamedTuple):
    """A population's genomes. Each array is indexed [agent, place]."""

    kinds: NDArray[np.uint8]
    labels: NDArray[np.uint16]
    """A start gene's own label, or a link's source."""
    values: Floats
    """A start gene's threshold, or a link's weight."""
    anatomy: Anatomy


def blank_genomes(agents: int, length: int, anatomy: Anatomy) -> Genomes:
    """Returns uninitialised genomes."""
    shape = agents, length
    return Genomes(
        np.empty(shape, np.uint8), np.empty(shape, np.uint16), np.empty(shape, np.float32), anatomy
    )


def select(genomes: Genomes, agents: Integers) -> Genomes:
    """Returns copies of some agents' genomes."""
    kinds, labels, values, anatomy = genomes
    return Genomes(kinds[agents], labels[agents], values[agents], anatomy)


def check_genomes(
    kinds: ArrayLike, labels: ArrayLike, values: ArrayLike, anatomy: Anatomy
) -> Genomes:
    """Returns genomes made from stored or imported data. Raises ValueError if it is not valid."""
    kinds, labels, values = np.asarray(kinds), np.asarray(labels), np.asarray(values)
    if kinds.ndim != 2 or kinds.shape[1] < 2 or not kinds.shape == labels.shape == values.shape:
        raise ValueError("every genome needs the same number of kinds, labels and values")
    lowest = np.where(np.isin(kinds, (START, START_OFF)), anatomy.inputs, 0)
    if not np.isin(kinds, list(KIND_NAMES)).all():
        raise ValueError("a gene is of an unknown kind")
    if labels.dtype.kind not in "iu" or not ((lowest <= labels) & (labels < sum(anatomy))).all():
        raise ValueError("a gene's label is not that of an input or a node")
    if not (abs(values) < 1e30).all():
        raise ValueError("a gene's value is not a finite number")
    genomes = blank_genomes(kinds.shape[0], kinds.shape[1], anatomy)
    genomes.kinds[:], genomes.labels[:], genomes.values[:] = kinds, labels, values
    return genomes


@helper
def wrap(place: int, length: int) -> int:
    """Brings a place up to one turn past the end of the circle back onto it."""
    return index(place - length if place >= length else place)


@helper
def has_value(kind: int) -> bool:
    """Returns whether a gene of this kind carries a weight or a threshold."""
    return kind < END_OFF


@helper
def precedes(genomes: Genomes, agent: int, first: int, second: int) -> bool:
    """Orders two places by the genes that are read from them on, which no rotation changes."""
    kinds, labels, values, _ = genomes
    length = kinds.shape[1]
    for step in range(length):
        a, b = wrap(first + step, length), wrap(second + step, length)
        if values[agent, a] != values[agent, b]:
            return bool(values[agent, a] < values[agent, b])
        if labels[agent, a] != labels[agent, b]:
            return bool(labels[agent, a] < labels[agent, b])
        if kinds[agent, a] != kinds[agent, b]:
            return bool(kinds[agent, a] < kinds[agent, b])
    return False


@helper
def _markers(kinds: NDArray[np.uint8]) -> int:
    """Returns a bit for each of up to 64 genes that is a marker and switched on."""
    markers = 0
    for place in range(len(kinds)):
        markers |= signed(kinds[place] & ON) << place
    return markers


@helper
def find_blocks(genomes: Genomes, agent: int, starts: Integers, stops: Integers) -> bool:
    """Sets ``starts[node]`` and ``stops[node]`` to the bounds of its block; -1 for no block.

    A stop may lie past the end of the circle. Of two blocks with one label, the one with the lower
    threshold is the node and the other is dormant. Returns whether there were two such.
    """
    kinds, labels, _, anatomy = genomes
    length = kinds.shape[1]
    for node in range(len(starts)):
        starts[node] = stops[node] = -1
    first_marker, open_node, rivals = -1, -1, False
    for first in range(0, length, 64):
        markers = _markers(kinds[agent, first : first + 64])
        while markers:
            place, markers = index(first + lowest_one(markers)), markers & markers - 1
            if first_marker < 0:
                first_marker = place
            if open_node >= 0:
                stops[index(open_node)] = place
            open_node = -1
            if kinds[agent, place] == START:
                node = index(labels[agent, place] - anatomy.inputs)
                rivals |= starts[node] >= 0
                if starts[node] < 0 or precedes(genomes, agent, place, starts[node]):
                    starts[node] = place
                    open_node = node
    if open_node >= 0:
        stops[open_node] = first_marker + length
    return rivals


@helper
def differ_only_in_values(genomes: Genomes, a: int, b: int, start: int, stop: int) -> bool:
    """Returns whether two agents' genes have the same kinds and labels between two places."""
    kinds, labels, length = genomes.kinds, genomes.labels, genomes.kinds.shape[1]
    a, b, count = a * length + start, b * length + start, stop - start
    return bool(equal_values(kinds, a, b, count) and equal_values(labels, a, b, count))


@helper
def find_shared_blocks(
    genomes: Genomes, first: int, lanes: int, starts: Integers, stops: Integers
) -> int:
    """Finds the blocks in the lowest of some lanes of the cohort that begins with agent `first`.

    Returns that lane, and those of the others that are sure to be read just as it is.
    """
    agent, alike, length = first + lowest_one(lanes), lanes & -lanes, genomes.kinds.shape[1]
    others = 0 if find_blocks(genomes, agent, starts, stops) else lanes ^ alike
    while others:
        lane, others = lowest_one(others), others & others - 1
        alike |= differ_only_in_values(genomes, agent, first + lane, 0, length) << lane
    return alike


class _Layer(NamedTuple):
    labels: range
    awake: int
    sources: list[list[int]]
    """The labels that may feed it: those awake and those dormant."""


def _layers(network: NetworkSettings, anatomy: Anatomy) -> Iterator[_Layer]:
    awake, dormant, label = list(range(anatomy.inputs)), list[int](), anatomy.inputs
    sizes = [(size, network.spare_nodes) for size in network.hidden] + [(anatomy.outputs, 0)]
    for size, spare in sizes:
        labels = range(label, label + size + spare)
        yield _Layer(labels, size, [awake, dormant])
        awake = [*awake * network.skip_links, *labels[:size]]
        dormant = [*dormant * network.skip_links, *labels[size:]]
        label = labels.stop


def _links_among(network: NetworkSettings, sources: list[int]) -> int:
    return max(round(network.density * len(sources)), min(1, len(sources)))


def _genes_per_node(network: NetworkSettings, layer: _Layer) -> int:
    return 2 + sum(_links_among(network, pool) for pool in layer.sources) + network.spare_links


def genome_length(network: NetworkSettings, anatomy: Anatomy) -> int:
    """Returns the number of genes in a genome."""
    layers = _layers(network, anatomy)
    return sum(len(layer.labels) * _genes_per_node(network, layer) for layer in layers)


def founders(network: NetworkSettings, anatomy: Anatomy, agents: int, key: int) -> Genomes:
    """Returns random genomes, for generation 0 or for immigrants.

    All share one layout: node after node in the order of their labels, each as a start gene, its
    links, an end marker and its dormant links. A dormant node has its start marker off. The next
    layer already holds links from it, which stay silent until it wakes.
    """
    genomes = blank_genomes(agents, genome_length(network, anatomy), anatomy)
    genomes.kinds[:], genomes.labels[:] = LINK, 0
    genomes.values[:] = (2 * uniforms(key, *genomes.values.shape) - 1) * network.initial_weight
    place = 0
    for depth, layer in enumerate(_layers(network, anatomy)):
        shape = agents, len(layer.labels), _genes_per_node(network, layer)
        genes = slice(place, place + shape[1] * shape[2])
        kinds, labels, values = (
            array[:, genes].reshape(shape, copy=False) for array in genomes[:3]
        )
        end = shape[2] - network.spare_links - 1
        kinds[:, :, 0], kinds[:, layer.awake :, 0], kinds[:, :, end] = START, START_OFF, END
        labels[:, :, 0], values[:, :, end] = layer.labels, 0
        if network.zero_thresholds:
            values[:, :, 0] = 0
        draws = uniforms(numbered(key, depth + 1), *shape[:2], layer.labels.start + shape[2])
        links = []
        for pool in layer.sources:
            chosen = draws[:, :, pool].argsort(kind="stable")[:, :, : _links_among(network, pool)]
            links.append(np.array(pool, np.uint16)[np.sort(chosen)])
        labels[:, :, 1:end] = np.concatenate(links, axis=2)
        earlier = np.minimum(layer.labels, anatomy.inputs + anatomy.hidden)[:, None]
        labels[:, :, end + 1 :] = draws[:, :, layer.labels.start + end + 1 :] * earlier
        place = genes.stop
    return genomes
