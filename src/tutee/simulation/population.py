"""One generation's agents, and the arrays in which a run's last generation is stored."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tutee.compiled.lanes import Integers
from tutee.model.genome import Anatomy, Genomes, check_genomes
from tutee.model.network import Networks, blank_networks
from tutee.model.selection import Fitness
from tutee.model.teaching import Assignment

Arrays = Mapping[str, NDArray[Any]]


class Candidates(NamedTuple):
    """The agents from among whom teachers are chosen."""

    networks: Networks
    fitness: Fitness


@dataclass(slots=True)
class Population:
    """The agents of one generation. The stages of a generation fill it in, from top to bottom."""

    generation: int
    reversed: NDArray[np.bool_]
    """[case]: which of the task's cases are reversed in their world."""
    genomes: Genomes
    parents: Integers = field(init=False)
    """[agent, 2]: its parents in the generation before; -1 for none."""
    elders: Candidates | None = None
    """The generation before, for as long as it may teach."""
    innate: Networks = field(init=False)
    networks: Networks = field(init=False)
    """With all that they have learned so far."""
    teachers: dict[str, Assignment] = field(default_factory=dict)
    """Who taught whom, under "elder" and "peer"."""
    fitness: Fitness = field(init=False)
    details: Callable[[], dict[str, float]] = dict
    """Returns the task's further figures on the latest evaluation."""
    evaluations: int = 0
    learning_steps: int = 0


def to_arrays(population: Population) -> Arrays:
    """Returns all that the next generation depends on, in a form that needs no pickle."""
    kinds, labels, values, _ = population.genomes
    return {
        "generation": np.array(population.generation),
        "kinds": kinds,
        "labels": labels,
        "values": values,
        "weights": population.networks.weights,
        "links": population.networks.links,
        "fitness": population.fitness,
        "reversed": population.reversed,
    }


def from_arrays(
    arrays: Arrays, agents: int, length: int, anatomy: Anatomy, cases: int
) -> Population:
    """The inverse of `to_arrays`. Raises ValueError unless the arrays have these sizes."""
    networks = blank_networks(agents, anatomy)
    expected = {
        **dict.fromkeys(("kinds", "labels", "values"), (agents, length)),
        "weights": networks.weights.shape,
        "links": networks.links.shape,
        "fitness": (agents,),
        "reversed": (cases,),
    }
    for name, shape in expected.items():
        if arrays[name].shape != shape or not np.isfinite(arrays[name]).all():
            raise ValueError(f"the stored state's {name} do not fit this run")
    networks.weights[...], networks.links[...] = arrays["weights"], arrays["links"]
    genomes = check_genomes(arrays["kinds"], arrays["labels"], arrays["values"], anatomy)
    population = Population(int(arrays["generation"]), arrays["reversed"].astype(bool), genomes)
    population.networks, population.fitness = networks, arrays["fitness"].astype(np.float64)
    return population
