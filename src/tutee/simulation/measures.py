"""The measures that `measures.record` can name. Each gives some columns of a generation's row.

Users' own measures. They see copies, and their columns have a prefix that no other has.
"""

import functools
import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tutee.compiled.streams import Purpose, shuffled
from tutee.errors import InputError
from tutee.model.activation import Stimuli, respond, shared
from tutee.model.diversity import (
    genotypic_diversity,
    lexicon_agreement,
    phenotypic_diversity,
    portions_of,
)
from tutee.model.genome import select
from tutee.model.network import Networks, pick, structure, verbal_nodes
from tutee.simulation.generation import Life, Simulation
from tutee.tasks.agents import Agents
from tutee.tasks.user_code import Attachments, calling, load_function, numbers

Columns = dict[str, float]
SITUATIONS = 64
"""The most stimuli on which the situated measures compare agents."""


@functools.cache
def four_probes(inputs: int) -> Stimuli:
    """All 0, all 1, 0101.. and 1010.. (L3.26)."""
    odd = np.arange(inputs) % 2.0
    return shared(np.array([odd * 0, odd * 0 + 1, odd, 1 - odd]))


class Subject:
    """A generation under measurement, with the work that several measures share."""

    def __init__(self, simulation: Simulation, life: Life) -> None:
        self.life, self.task, self.world = life, simulation.task, life.moment.world
        self.settings = simulation.job.settings.measures
        self.task_key = simulation.key(Purpose.TASK, life.moment)
        self.key = simulation.key(Purpose.MEASURES, life.moment)
        agents, most = life.innate.agents, self.settings.sample
        self._sample = shuffled(self.key, agents)[:most] if agents > most else None
        self.genomes = life.genomes if self._sample is None else select(life.genomes, self._sample)

    def sampled(self, networks: Networks) -> Networks:
        """The networks of the agents whose pairs are compared."""
        return networks if self._sample is None else pick(networks, self._sample)

    @functools.cached_property
    def situations(self) -> Stimuli:
        """Stimuli drawn from all that the sample meets, the common ones more often."""
        values, lengths = self.task.experience(
            self.sampled(self.life.networks), self.world, self.task_key
        )
        owners, steps = (np.arange(values.shape[1]) < lengths[:, None]).nonzero()
        drawn = shuffled(self.key + 1, len(steps))[:SITUATIONS]
        return shared(values[owners[drawn], steps[drawn]])

    def spread(self, networks: Networks, probes: Stimuli) -> float:
        """Phenotypic diversity on some probes."""
        sample = self.sampled(networks)
        return phenotypic_diversity(respond(sample, probes), sample.agents)


def _innate_fitness(subject: Subject) -> Columns:
    life = subject.life
    untaught = life.networks is life.innate
    fitness, _ = (
        life.assessment
        if untaught
        else subject.task.assess(life.innate, subject.world, subject.task_key)
    )
    return {"innate_fitness_mean": float(fitness.sum()) / len(fitness)}


def _genotypic_diversity(subject: Subject) -> Columns:
    portions = portions_of(subject.genomes)
    return {"genotypic_diversity": genotypic_diversity(portions)}


def _scale_free_diversity(subject: Subject) -> Columns:
    """Genotypic diversity, with each genome first divided by the mean magnitude of its values."""
    portions = portions_of(subject.genomes)
    counts = np.maximum(portions.offsets[:, -1], 1)
    scales = abs(portions.values).sum(axis=1, dtype=np.float64) / counts
    portions.values[:] = portions.values / np.maximum(scales, 1e-300)[:, None]
    return {"scale_free_diversity": genotypic_diversity(portions)}


def _phenotypic_diversity(subject: Subject) -> Columns:
    life = subject.life
    if subject.settings.probes == "four":
        probes = four_probes(life.innate.anatomy.inputs)
    else:
        probes, _ = subject.task.examples(subject.world)
    innate = subject.spread(life.innate, probes)
    at_birth = life.networks is life.innate or subject.settings.phenotype == "innate"
    return {
        "phenotypic_diversity": innate if at_birth else subject.spread(life.networks, probes),
        "innate_phenotypic_diversity": innate,
    }


def _situated_diversity(subject: Subject) -> Columns:
    return {"situated_diversity": subject.spread(subject.life.networks, subject.situations)}


def _lexicon_agreement(subject: Subject) -> Columns:
    sample = subject.sampled(subject.life.networks)
    signals = respond(sample, subject.situations, hidden=True)
    return {"lexicon_agreement": lexicon_agreement(signals, verbal_nodes(sample))}


def _structure(subject: Subject) -> Columns:
    return structure(subject.life.genomes, subject.life.innate)


BUILT_IN: dict[str, Callable[[Subject], Columns]] = {
    "innate_fitness": _innate_fitness,
    "genotypic_diversity": _genotypic_diversity,
    "phenotypic_diversity": _phenotypic_diversity,
    "structure": _structure,
    "situated_diversity": _situated_diversity,
    "scale_free_diversity": _scale_free_diversity,
    "lexicon_agreement": _lexicon_agreement,
}


PREFIX = "own_"


class Generation:
    """What a measure is given."""

    def __init__(self, subject: Subject) -> None:
        self._subject, life = subject, subject.life
        self.number = life.moment.generation
        self.fitness = life.assessment.fitness.copy()
        self.genes = life.genomes.values.copy()
        self.reversed = subject.world.reversed.copy()
        self.agents, self.innate = Agents.of(life.networks), Agents.of(life.innate)
        self.rng = np.random.default_rng(subject.key)

    @functools.cached_property
    def stimuli(self) -> NDArray[np.float64]:
        """[stimulus, input]: a sample of what the agents meet."""
        return np.array(self._subject.situations.values[0], np.float64)


class OwnMeasures:
    """Functions ``measure(generation)`` that return a number, or a dict of numbers by name."""

    def __init__(self, references: list[str], attachments: Attachments) -> None:
        self._functions = {each: load_function(each, attachments) for each in references}
        self._names: dict[str, set[str]] = {}

    def __call__(self, subject: Subject) -> Columns:
        columns: Columns = {}
        for reference, function in self._functions.items():
            with calling(reference):
                found = _columns(function(Generation(subject)), reference)
                if twice := found.keys() & columns.keys():
                    raise InputError(f"another measure gives {min(twice)} too; rename one")
                if self._names.setdefault(reference, set(found)) != found.keys():
                    raise InputError("it must give the same names each time; use NaN for no value")
            columns |= found
        return columns


def _columns(result: Any, reference: str) -> Columns:
    if not isinstance(result, Mapping):
        result = {re.sub(r"\W", "_", reference.rpartition(":")[2]): result}
    columns = {}
    for name, value in result.items():
        if not (isinstance(name, str) and re.fullmatch(r"\w{1,80}", name)):
            raise InputError(f"{name!r} cannot name a column; use letters, digits and _")
        unmeasured = isinstance(value, float | np.floating) and np.isnan(value)
        columns[PREFIX + name] = float(value if unmeasured else numbers(value, name, {}))
    return columns
