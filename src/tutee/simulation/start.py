"""Generation 0 of a study that starts from saved agents (``population.start``)."""

import dataclasses
import functools

import numpy as np

from tutee.errors import InputError
from tutee.model.genome import Anatomy, Genomes
from tutee.simulation.agent_files import read_agents
from tutee.simulation.saved import AgentArrays
from tutee.simulation.settings import Settings


@functools.lru_cache(maxsize=1)
def read_start(content: bytes) -> AgentArrays:
    """All the agents of a file as one group, in the world of the latest of them."""
    groups = read_agents(content, "population.start")
    latest = max(groups, key=lambda group: group.generation)
    if any(group.encoding != latest.encoding for group in groups):
        raise InputError(
            "population.start holds agents that scaled their inputs differently or trained on "
            "different rows; export the agents of one arm and replicate"
        )
    if len({(group.genomes.anatomy, group.genomes.kinds.shape[1]) for group in groups}) > 1:
        raise InputError(
            "population.start holds networks of several sizes; export one run's agents only"
        )
    per_agent = ((each.numbers, each.fitness, each.weights, *each.genomes[:3]) for each in groups)
    numbers, fitness, weights, kinds, labels, values = map(
        np.concatenate, zip(*per_agent, strict=True)
    )
    genomes = Genomes(kinds, labels, values, latest.genomes.anatomy)
    return dataclasses.replace(
        latest, numbers=numbers, fitness=fitness, genomes=genomes, weights=weights, games=None
    )


def check_start(saved: AgentArrays, settings: Settings, anatomy: Anatomy, length: int) -> None:
    """Raise InputError unless the agents fit a run whose genomes have this anatomy and length."""
    if saved.genomes.anatomy != anatomy:
        sizes = "{} inputs, {} hidden nodes and {} outputs".format
        raise InputError(
            "population.start holds networks of another size, with "
            f"{sizes(*saved.genomes.anatomy)} and not {sizes(*anatomy)}; use the task and the "
            "[network] settings of the study that saved them"
        )
    if saved.genomes.kinds.shape[1] != length:
        raise InputError(
            "population.start holds genomes of another length; use the [network] settings "
            "of the study that saved them"
        )
    if len(saved) > settings.population.size:
        raise InputError(
            f"population.start holds {len(saved)} agents, but population.size is "
            f"{settings.population.size}; raise it, or export one run's agents only"
        )
    if abs(saved.genomes.values).max() > np.float32(settings.network.weight_bound):
        raise InputError("population.start holds weights above network.weight_bound; raise it")
