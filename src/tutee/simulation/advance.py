"""The one primitive: advance a run by some generations.

Local workers, clusters, checkpoints and the steppable `Run` all call it. However a run is cut into
calls, the numbers are the same.

What a run leaves behind, as tables of plain columns.
"""

import dataclasses
import math
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from tutee.compiled.streams import Purpose
from tutee.model.learning import NOBODY
from tutee.model.network import pick
from tutee.simulation.generation import Life, Simulation
from tutee.simulation.measures import BUILT_IN, Columns, OwnMeasures, Subject
from tutee.simulation.memory import MAX_SAVED_BYTES
from tutee.simulation.population import Arrays, State, to_arrays
from tutee.simulation.saved.arrays import AgentArrays
from tutee.simulation.settings import Job
from tutee.tasks.protocol import World


class Segment(NamedTuple):
    """Some consecutive generations of a run."""

    state: Arrays
    """From which the next call goes on. ``state["generation"]`` is the last that lived."""
    tables: "Tables"
    """To be appended to those of earlier segments."""
    champion: AgentArrays
    """The fittest agent of the last generation so far, with the task's encoding."""


def advance(job: Job, state: Arrays | None, until: int, seconds: float = math.inf) -> Segment:
    """Go on from a state, or from nothing, until `until` generations have lived.

    Given `seconds`, it stops early after the first generation that ends later than that from now,
    or that brings the saved agents past `MAX_SAVED_BYTES`.
    """
    with Simulation(job) as simulation:
        return _advance(simulation, state, until, time.monotonic() + seconds)


def _advance(simulation: Simulation, state: Arrays | None, until: int, deadline: float) -> Segment:
    elders = None if state is None else simulation.restore(state)
    first = elders.generation + 1 if elders else 0
    if first >= until:
        raise ValueError(f"{first} generations have lived already, and {until} are asked for")

    recorder = Recorder(simulation)
    moments = simulation.timeline.moments(
        first, elders.reversed if elders else simulation.first_reversed()
    )
    while True:
        moment = next(moments)
        life = simulation.live(moment, elders)
        recorder.note(life)
        elders = life.state()
        full = deadline < math.inf and recorder.saved_bytes > MAX_SAVED_BYTES
        if moment.generation + 1 == until or full or time.monotonic() >= deadline:
            last = champion(simulation, elders, moment.world)
            last = dataclasses.replace(last, encoding=simulation.task.encoding())
            return Segment(to_arrays(elders), recorder.tables(), last)


Table: TypeAlias = dict[str, Sequence[Any] | np.ndarray[Any, Any]]
Tables: TypeAlias = dict[str, Table]
"""Those with rows, of: ``generations``, ``champions``, ``agents`` and ``genealogy``."""

_UNMEASURED = dict.fromkeys(
    ("innate_fitness_mean", "genotypic_diversity", "phenotypic_diversity"), np.nan
)
"""Columns that are NaN when they are not measured."""


class Recorder:
    """Collects the records of consecutive generations."""

    def __init__(self, simulation: Simulation) -> None:
        self._simulation, self._settings = simulation, simulation.job.settings.measures
        names = set(self._settings.record)
        self._measures: list[Callable[[Subject], Columns]] = [
            BUILT_IN[name] for name in sorted(names & BUILT_IN.keys())
        ]
        if own := sorted(names - BUILT_IN.keys()):
            self._measures.append(OwnMeasures(own, simulation.job.attachments))
        self._rows: dict[str, list[dict[str, Any]]] = defaultdict(list)
        self._world: World | None = None
        self._world_columns: Columns = {}
        self.saved_bytes = 0
        """The size of the champions and snapshots so far."""

    def note(self, life: Life) -> None:
        """Record one generation."""
        generation = life.moment.generation
        self._rows["generations"].append(self._row(life))
        if self._simulation.timeline.changes_at(generation + 1):
            best = champion(self._simulation, life.state(), life.moment.world)
            self._save("champions", best)
        if generation in self._settings.snapshots:
            everybody = AgentArrays.from_state(life.state(), np.arange(life.innate.agents))
            self._save("agents", everybody)
        if self._settings.genealogy:
            self._rows["genealogy"].append(_genealogy(life))

    def _save(self, table: str, agents: AgentArrays) -> None:
        self._rows[table].append(columns := agents.columns())
        self.saved_bytes += len(agents.reversed)
        self.saved_bytes += sum(getattr(column, "nbytes", 0) for column in columns.values())

    def tables(self) -> Tables:
        """All that has been recorded."""
        return {name: _columns(rows) for name, rows in self._rows.items()}

    def _row(self, life: Life) -> dict[str, Any]:
        generation, _, world, changed = life.moment
        fitness, details = life.assessment
        if world is not self._world:
            self._world, chance = world, self._simulation.task.chance(world)
            self._world_columns = {"reversed_share": float(world.reversed.mean()), "chance": chance}
        row = {
            "generation": generation,
            "change": changed,
            **self._world_columns,
            "fitness_mean": float(np.add.reduce(fitness)) / len(fitness),
            "fitness_best": float(fitness[fitness.argmax()]),
            **_UNMEASURED,
            **details(),
            "evaluations": life.evaluations,
            "learning_steps": life.learning_steps,
            "diversity_sample": min(len(fitness), self._settings.sample),
        }
        if self._measures:
            subject = Subject(self._simulation, life)
            for measure in self._measures:
                row |= measure(subject)
        return row


def champion(simulation: Simulation, state: State, world: World) -> AgentArrays:
    """A generation's fittest agent, with the games that earned it that place."""
    best = np.array([state.fitness.argmax()])
    key = simulation.streams.key(Purpose.TASK, state.generation)
    games = simulation.task.games(pick(state.networks, best), world, key)
    return dataclasses.replace(AgentArrays.from_state(state, best), games=[games])


def _genealogy(life: Life) -> dict[str, Any]:
    """Parents and elders are agents of the generation before, peers of the same; -1 is none."""
    agents = life.innate.agents
    teachers = {}
    for name, classes in (("elder_teacher", life.elders), ("peer_teacher", life.peers)):
        teachers[name] = np.full(agents, NOBODY)
        if classes:
            taught = classes.teacher_of != NOBODY
            teachers[name][taught] = classes.teachers[classes.teacher_of[taught]]
    return {
        "generation": np.full(agents, life.moment.generation),
        "agent": np.arange(agents),
        "fitness": life.assessment.fitness,
        "parent": life.lineage[:, 0],
        "second_parent": life.lineage[:, 1],
        **teachers,
    }


def _columns(rows: list[dict[str, Any]]) -> Table:
    """Turn rows, or batches of rows, into columns. A batch's column is an array or a list."""
    table: Table = {}
    for name, first in rows[0].items():
        values = [row[name] for row in rows]
        if isinstance(first, np.ndarray):
            table[name] = np.concatenate(values)
        elif isinstance(first, list):
            table[name] = [item for batch in values for item in batch]
        else:
            table[name] = np.array(values)
    return table
