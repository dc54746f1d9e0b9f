"""Saved agents as arrays: champions, snapshots and the agents that a study starts from."""

import dataclasses
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tutee.compiled.lanes import Floats, Integers
from tutee.errors import InputError
from tutee.model.decoding import decode
from tutee.model.genome import Anatomy, Genomes, check_genomes, select
from tutee.model.network import ACTIVATION, Networks, Units, links_of, weights_of
from tutee.model.selection import Fitness
from tutee.model.traits import Values
from tutee.simulation.population import Population
from tutee.simulation.settings import TRAIT_PREFIX
from tutee.tasks.protocol import Task, World
from tutee.tasks.settings import TaskSettings


@dataclasses.dataclass(frozen=True, eq=False)
class AgentArrays:
    """Some agents of one generation of one run, with all that their answers depend on."""

    generation: int
    numbers: Integers
    """[agent]: its number in its generation."""
    fitness: Fitness
    genomes: Genomes
    weights: Floats
    """[agent, node, source], after learning. Learning changes no links, so genomes give those."""
    reversed: str
    """A digit for each case of the task, 1 if it is reversed. A single digit stands for all."""
    encoding: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    """The task's: what inputs and outputs stand for."""
    games: Sequence[list[dict[str, Any]]] | None = None
    """[agent]: its games. Only champions have a list, which is empty unless the task is a game."""
    run: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    """The arm, swept values and replicate, where they are known."""
    traits: Mapping[str, Values] = dataclasses.field(default_factory=dict)
    activations: tuple[int, ...] = ()
    """[node]: a place in `ACTIVATIONS`. Empty if all are sigmoids."""
    state: tuple[float, ...] = ()
    """Their `World.state`."""

    @classmethod
    def of(cls, population: Population, agents: Integers) -> Self:
        """Returns copies of some agents of a generation."""
        weights = np.ascontiguousarray(weights_of(population.networks, agents))
        activations = population.networks.units & ACTIVATION
        return cls(
            population.generation,
            agents,
            population.fitness[agents],
            select(population.genomes, agents),
            weights,
            world_digits(population.world.reversed),
            traits={key: values[agents] for key, values in population.traits.items()},
            activations=tuple(activations.tolist()) if activations.any() else (),
            state=population.world.state,
        )

    @property
    def units(self) -> Units:
        """[node]: the activations, as networks hold them."""
        return np.array(self.activations or [0] * self.weights.shape[1], np.uint8)

    def __len__(self) -> int:
        return len(self.numbers)

    def take(self, places: Sequence[int] | Integers) -> Self:
        """Returns the agents at some places."""
        at = np.asarray(places)
        return dataclasses.replace(
            self,
            numbers=self.numbers[at],
            fitness=self.fitness[at],
            genomes=select(self.genomes, at),
            weights=self.weights[at],
            games=self.games and [self.games[place] for place in places],
            traits={key: values[at] for key, values in self.traits.items()},
        )

    def networks(self, *, learned: bool = True) -> Networks:
        """Returns the agents' networks after learning, or at birth."""
        networks = decode(self.genomes, self.units)
        if learned:
            for agent, weights in enumerate(self.weights):
                weights_of(networks, agent)[:] = np.where(links_of(networks, agent), weights, 0)
        return networks

    def reversed_cases(self, cases: int) -> NDArray[np.bool_]:
        """Returns [case]: which of a task's cases are reversed in the agents' world.

        Raises InputError if only some were, in a task with another number of cases.
        """
        if len(self.reversed) not in (1, cases):
            raise InputError(
                f"the agents were saved with {self.reversed.count('1'):,} of "
                f"{len(self.reversed):,} cases reversed, and this task has {cases:,} cases"
            )
        return np.resize(np.frombuffer(self.reversed.encode(), np.uint8) == ord("1"), cases)

    def world_in(self, task: Task, settings: TaskSettings, reversed_: bool | None = None) -> World:
        """Returns the agents' own world as a task has it, or that with all or nothing reversed.

        Raises InputError as `reversed_cases` does.
        """
        cases = self.reversed_cases(task.cases) if reversed_ is None else reversed_
        state = self.state if len(self.state) == len(task.first_state) else task.first_state
        return World(np.full(task.cases, cases, bool), settings, state)

    def columns(self) -> dict[str, Any]:
        """Returns a table with a row for each agent. Only the first row states the world."""
        kinds, labels, values, anatomy = self.genomes
        shared = {"activations": self.activations, "state": self.state}
        return {
            "generation": np.full(len(self), self.generation),
            "agent": self.numbers,
            "fitness": self.fitness,
            "anatomy": np.tile(anatomy, (len(self), 1)),
            "kinds": kinds,
            "labels": labels,
            "values": values,
            "weights": self.weights,
            "reversed": [self.reversed] + [""] * (len(self) - 1),
            **({"games": list(self.games)} if self.games else {}),
            **{TRAIT_PREFIX + key: values for key, values in self.traits.items()},
            **{name: np.tile(row, (len(self), 1)) for name, row in shared.items() if row},
        }


def from_columns(table: Mapping[str, Any], encoding: Mapping[str, Any]) -> Iterator[AgentArrays]:
    """Yields each generation of a table that was joined from `AgentArrays.columns`."""
    firsts = [row for row, world in enumerate(table["reversed"]) if world]
    for first, end in itertools.pairwise([*firsts, len(table["agent"])]):
        rows = {name: column[first:end] for name, column in table.items()}
        anatomy = Anatomy(*rows["anatomy"][0].tolist())
        yield AgentArrays(
            int(rows["generation"][0]),
            rows["agent"],
            rows["fitness"],
            check_genomes(rows["kinds"], rows["labels"], rows["values"], anatomy),
            rows["weights"],
            rows["reversed"][0],
            encoding,
            rows.get("games"),
            traits={
                name.removeprefix(TRAIT_PREFIX): column
                for name, column in rows.items()
                if name.startswith(TRAIT_PREFIX)
            },
            activations=tuple(rows["activations"][0].tolist()) if "activations" in rows else (),
            state=tuple(rows["state"][0].tolist()) if "state" in rows else (),
        )


def world_digits(reversed_: NDArray[np.bool_]) -> str:
    """Returns reversed cases in the form of `AgentArrays.reversed`."""
    uniform = reversed_.all() or not reversed_.any()
    return (
        ((reversed_[:1] if uniform else reversed_).astype(np.uint8) + ord("0")).tobytes().decode()
    )
