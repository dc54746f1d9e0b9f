"""A run's state: the last generation that lived, as plain arrays."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tutee.model.genome import Anatomy, Genomes, check_genomes
from tutee.model.network import Networks, blank_networks
from tutee.model.selection import Fitness

Arrays = Mapping[str, NDArray[Any]]


class State(NamedTuple):
    """All that the next generation depends on."""

    generation: int
    genomes: Genomes
    networks: Networks
    """With what they learned."""
    fitness: Fitness
    reversed: NDArray[np.bool_]


def to_arrays(state: State) -> Arrays:
    """The state in a form that can be stored without pickle."""
    kinds, labels, values, _ = state.genomes
    return {
        "generation": np.array(state.generation),
        "kinds": kinds,
        "labels": labels,
        "values": values,
        "weights": state.networks.weights,
        "links": state.networks.links,
        "fitness": state.fitness,
        "reversed": state.reversed,
    }


def from_arrays(arrays: Arrays, agents: int, length: int, anatomy: Anatomy, cases: int) -> State:
    """The inverse of `to_arrays`. Kernels trust their arguments, so everything is checked here."""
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
    fitness, reversed_ = arrays["fitness"].astype(np.float64), arrays["reversed"].astype(np.bool_)
    return State(int(arrays["generation"]), genomes, networks, fitness, reversed_)
