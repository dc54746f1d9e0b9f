"""One generation's agents, and the arrays in which a run's last generation is stored."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tutee.compiled.lanes import Integers
from tutee.model.decoding import decode
from tutee.model.genome import Genomes, check_genomes
from tutee.model.network import Networks, pick
from tutee.model.selection import Fitness
from tutee.model.teaching import Assignment
from tutee.model.traits import Values
from tutee.simulation.settings import TRAIT_PREFIX
from tutee.tasks.protocol import World

type Arrays = Mapping[str, NDArray[Any]]


class Candidates(NamedTuple):
    """The agents from among whom teachers are chosen."""

    networks: Networks
    fitness: Fitness


class Teaching(NamedTuple):
    """Who taught whom."""

    candidates: Networks
    assignment: Assignment

    def networks(self) -> Networks:
        """Returns the networks of `Assignment.teachers`."""
        teachers = self.assignment.teachers
        everyone = len(teachers) == self.candidates.agents and (teachers[1:] > teachers[:-1]).all()
        return self.candidates if everyone else pick(self.candidates, teachers)


@dataclass(slots=True)
class Population:
    """The agents of one generation. The stages of a generation fill it in, from top to bottom."""

    generation: int
    world: World
    genomes: Genomes
    traits: dict[str, Values] = field(default_factory=dict)
    """The settings that evolve, by dotted key."""
    parents: Integers = field(init=False)
    """[agent, 2]: its parents in the generation before; -1 for none."""
    elders: Candidates | None = None
    """The generation before, for as long as it may teach."""
    at_birth: Networks | None = None
    """`innate`, unless learning has overwritten it."""
    networks: Networks = field(init=False)
    """With all that they have learned so far."""
    teaching: dict[str, Teaching] = field(default_factory=dict)
    """Under "elder" and "peer"."""
    lessons: tuple[Integers, Integers] | None = None
    """[agent]: the social and the individual lessons that it is to have, once they are counted."""
    costs: NDArray[np.float64] | None = None
    """[2, agent]: the fitness and the share of a life that lessons took, unless they are free."""
    scores: Fitness = field(init=False)
    """The fitness before costs."""
    fitness: Fitness = field(init=False)
    details: Callable[[], dict[str, float]] = dict
    """Returns the task's further figures on the latest evaluation."""
    evaluations: int = 0
    learning_steps: int = 0

    @property
    def innate(self) -> Networks:
        """The networks that the agents were born with."""
        self.at_birth = self.at_birth or decode(self.genomes, self.networks.units)
        return self.at_birth


def to_arrays(population: Population) -> Arrays:
    """Returns all that the next generation depends on, in a form that needs no pickle."""
    kinds, labels, values, _ = population.genomes
    extra = {TRAIT_PREFIX + key: values for key, values in population.traits.items()}
    if population.costs is not None:
        extra["scores"] = population.scores
    if population.world.state:
        extra["world"] = np.array(population.world.state)
    return extra | {
        "generation": np.array(population.generation),
        "kinds": kinds,
        "labels": labels,
        "values": values,
        "weights": population.networks.weights,
        "links": population.networks.links,
        "fitness": population.fitness,
        "reversed": population.world.reversed,
    }


def from_arrays(arrays: Arrays, like: Population) -> Population:
    """The inverse of `to_arrays`. Raises ValueError unless they fit a population like this one.

    The values in its arrays are not read, and its networks are filled in.
    """
    expected, networks = to_arrays(like), like.networks
    for name in expected.keys() | arrays.keys() & {"scores"}:
        shape = expected.get(name, like.fitness).shape
        if name not in arrays or arrays[name].shape != shape or not np.isfinite(arrays[name]).all():
            raise ValueError(f"the stored state's {name} do not fit this run")
    networks.weights[...], networks.links[...] = arrays["weights"], arrays["links"]
    genomes = check_genomes(arrays["kinds"], arrays["labels"], arrays["values"], networks.anatomy)
    state = tuple(arrays["world"].tolist()) if like.world.state else ()
    world = like.world._replace(reversed=arrays["reversed"].astype(bool), state=state)
    traits = {key: arrays[TRAIT_PREFIX + key].astype(np.float64) for key in like.traits}
    population = Population(int(arrays["generation"]), world, genomes, traits)
    population.networks, population.fitness = networks, arrays["fitness"].astype(np.float64)
    population.scores = arrays.get("scores", population.fitness)
    return population
