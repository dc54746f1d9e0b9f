"""The size and shape of networks and genomes, which explain the other curves."""

import numpy as np
from numpy.typing import NDArray

from tutee.compiled.jit import count_ones, kernel, scratch
from tutee.compiled.lanes import fill, load, magnitude, total
from tutee.model.genome import END, Genomes, find_blocks, wrap
from tutee.model.network import Networks, verbal_lanes


def structure(genomes: Genomes, innate: Networks) -> dict[str, float]:
    """Means over the population."""
    hidden, verbal, links, weights, magnitudes = _count(innate)
    dormant = dormant_genes(genomes)
    return {
        "hidden_nodes": hidden / innate.agents,
        "verbal_nodes": verbal / innate.agents,
        "links": links / innate.agents,
        "dormant_share": np.count_nonzero(dormant) / dormant.size,
        "weight_magnitude": magnitudes / max(weights, 1),
    }


@kernel
def _count(networks: Networks) -> tuple[int, int, int, int, float]:
    """Total hidden nodes, verbal nodes, links, weights with thresholds, and their magnitudes."""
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
                verbal += count_ones(verbal_lanes(networks, cohort, node))
            for source in range(sources):
                weights += count_ones(networks.links[cohort, node, source])
                summed = summed + magnitude(load(networks.weights, (cohort, node, source)))
        magnitudes += total(summed)
    return hidden, verbal, weights - thresholds, weights, magnitudes


def dormant_genes(genomes: Genomes) -> NDArray[np.bool_]:
    """[agent, place]: whether the gene lies outside every node's block and its end marker."""
    dormant = np.ones(genomes.kinds.shape, np.bool_)
    _clear_blocks(genomes, dormant)
    return dormant


@kernel
def _clear_blocks(genomes: Genomes, dormant: NDArray[np.bool_]) -> None:
    nodes, length = genomes.anatomy.hidden + genomes.anatomy.outputs, dormant.shape[1]
    starts, stops = scratch((nodes,), np.int64), scratch((nodes,), np.int64)
    for agent in range(len(dormant)):
        find_blocks(genomes, agent, starts, stops)
        for node in range(nodes):
            if starts[node] >= 0:
                closed = genomes.kinds[agent, wrap(stops[node], length)] == END
                for turn in range(starts[node], stops[node] + closed):
                    dormant[agent, wrap(turn, length)] = False
