"""One generation's genomes from those of the last."""

import numpy as np

from tutee.compiled.lanes import Integers
from tutee.compiled.streams import shuffled
from tutee.model.crossover import Crossing, cross
from tutee.model.founders import founders
from tutee.model.genome import Genomes, blank_genomes, select
from tutee.model.mutation import Mutating, mutate
from tutee.model.selection import SCHEMES, Fitness, ranking
from tutee.model.settings import EvolutionSettings, NetworkSettings


def rate_per_gene(evolution: EvolutionSettings, genomes: Genomes) -> float:
    """The chance for each weight or threshold that gives the set rate per mutation unit."""
    nodes = genomes.anatomy.hidden + genomes.anatomy.outputs
    values: int = genomes.kinds.shape[1] - nodes
    units = {"gene": values, "node": nodes, "offspring": 1}[evolution.mutation_unit]
    return evolution.mutation * (units / values)


def reproduce(
    parents: Genomes,
    fitness: Fitness,
    evolution: EvolutionSettings,
    network: NetworkSettings,
    key: int,
) -> tuple[Genomes, Integers]:
    """The children, in random order, and [child, 2] their parents, with -1 for none."""
    size, length = parents.kinds.shape
    children, lineage = blank_genomes(size, length, parents.anatomy), np.empty((size, 2), np.int64)
    places = shuffled(key, size)
    immigrants = round(evolution.immigrants * size)
    bred = size - evolution.elites - immigrants

    mates = SCHEMES[evolution.selection](fitness, bred + bred % 2, evolution, key + 1)
    shifted, protect = evolution.crossover_points == "shifted", evolution.protect_outputs
    births, crossing = places[:bred], Crossing(evolution.crossover, shifted, protect)
    cross(parents, mates, births, crossing, key + 3, children, lineage)
    rate = rate_per_gene(evolution, parents)
    mutating = Mutating(rate, evolution.marker_mutation, network.weight_bound, protect)
    mutate(children, births, mutating, key + 4)

    if evolution.elites:
        births, elites = places[bred : size - immigrants], ranking(fitness, key + 7)
        _place(parents, elites[: len(births)], children, births)
        lineage[births, 0], lineage[births, 1] = elites[: len(births)], -1
    if immigrants:
        births = places[size - immigrants :]
        newcomers = founders(network, parents.anatomy, immigrants, key + 8)
        _place(newcomers, np.arange(immigrants), children, births)
        lineage[births] = -1
    return children, lineage


def _place(old: Genomes, agents: Integers, new: Genomes, births: Integers) -> None:
    new.kinds[births], new.labels[births], new.values[births], _ = select(old, agents)
