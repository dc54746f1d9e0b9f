"""Random genomes for generation 0 and for immigrants.

All founders share one layout: node after node in the order of their labels, each as a start gene,
its links, an end marker and its dormant links. A dormant node has its start marker off. The next
layer already holds links from it, which stay silent until it wakes.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tutee.compiled.streams import uniforms
from tutee.model.genome import END, LINK, START, START_OFF, Anatomy, Genomes, blank_genomes
from tutee.model.settings import NetworkSettings


class _Layer(NamedTuple):
    labels: range
    awake: int
    sources: list[list[int]]
    """The labels that may feed it: those awake and those dormant."""


def _layers(network: NetworkSettings, anatomy: Anatomy) -> Iterator[_Layer]:
    awake, dormant, label = list(range(anatomy.inputs)), list[int](), anatomy.inputs
    sizes = [(size, network.dormant_nodes) for size in network.hidden] + [(anatomy.outputs, 0)]
    for size, spare in sizes:
        labels = range(label, label + size + spare)
        yield _Layer(labels, size, [awake, dormant])
        awake = [*awake * network.skip_links, *labels[:size]]
        dormant = [*dormant * network.skip_links, *labels[size:]]
        label = labels.stop


def _links_among(network: NetworkSettings, sources: list[int]) -> int:
    return max(round(network.density * len(sources)), min(1, len(sources)))


def _genes_per_node(network: NetworkSettings, layer: _Layer) -> int:
    return 2 + sum(_links_among(network, pool) for pool in layer.sources) + network.dormant_links


def genome_length(network: NetworkSettings, anatomy: Anatomy) -> int:
    """How many genes the circle has."""
    layers = _layers(network, anatomy)
    return sum(len(layer.labels) * _genes_per_node(network, layer) for layer in layers)


def founders(network: NetworkSettings, anatomy: Anatomy, agents: int, key: int) -> Genomes:
    """Make random genomes."""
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
        end = shape[2] - network.dormant_links - 1
        kinds[:, :, 0], kinds[:, layer.awake :, 0], kinds[:, :, end] = START, START_OFF, END
        labels[:, :, 0], values[:, :, end] = layer.labels, 0
        # Keys this far apart belong to no other purpose or generation.
        draws = uniforms(key + ((depth + 1) << 40), *shape[:2], layer.labels.start + shape[2])
        links = []
        for pool in layer.sources:
            chosen = draws[:, :, pool].argsort(kind="stable")[:, :, : _links_among(network, pool)]
            links.append(np.array(pool, np.uint16)[np.sort(chosen)])
        labels[:, :, 1:end] = np.concatenate(links, axis=2)
        earlier = np.minimum(layer.labels, anatomy.inputs + anatomy.hidden)[:, None]
        labels[:, :, end + 1 :] = draws[:, :, layer.labels.start + end + 1 :] * earlier
        place = genes.stop
    return genomes
