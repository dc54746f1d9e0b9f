"""The measures that `measures.record` can name. Each gives some columns of a generation's row.

To build one in, write a function of a `MeasureInput` and list it in `BUILT_IN`; then list its
columns in `simulation.settings.MEASURES`, which must not import Numba and so cannot read this list.
"""

import functools
import math
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tutee.compiled.streams import MeasureStream, Purpose, numbered, shuffled, substream, uniforms
from tutee.errors import InputError
from tutee.model.activation import Stimuli, respond, shared
from tutee.model.diversity import (
    Groups,
    Portions,
    genotypic_distances,
    genotypic_diversity,
    lexicon_agreement,
    phenotypic_distances,
    phenotypic_diversity,
    split_genomes,
)
from tutee.model.genome import Genomes, select
from tutee.model.network import Networks, pick, structure, verbal_nodes
from tutee.model.timetables import FIRST_COURSE_FIRST
from tutee.model.topology import NOBODY
from tutee.simulation.context import Context
from tutee.simulation.courses import values_of
from tutee.simulation.population import Population
from tutee.tasks import language
from tutee.tasks.agents import Agents
from tutee.tasks.user_code import Attachments, calling, load_function, numbers

type Columns = dict[str, float]
SITUATIONS = 64
"""The most stimuli on which the situated measures compare agents."""
USERS_PREFIX = "own_"
"""Begins the columns of users' measures, and no others."""


class MeasureInput:
    """A generation that is being measured, with the work that several measures share."""

    def __init__(self, population: Population, context: Context) -> None:
        self.population, self.context = population, context
        self.key, self.settings = context.key(Purpose.MEASURES), context.settings.measures
        agents, most = population.networks.agents, self.settings.sample
        self.sample = shuffled(self.key, agents)[:most] if agents > most else None
        """The agents whose pairs are compared, or None for all."""

    @functools.cached_property
    def sampled_genomes(self) -> Genomes:
        """The genomes of the agents whose pairs are compared."""
        genomes = self.population.genomes
        return genomes if self.sample is None else select(genomes, self.sample)

    @functools.cached_property
    def genotypes(self) -> tuple[Portions, float]:
        """The portions of those genomes, and their diversity."""
        portions = split_genomes(self.sampled_genomes)
        return portions, genotypic_diversity(portions)

    @property
    def probes(self) -> Stimuli:
        """The stimuli of phenotypic diversity."""
        if self.settings.probes == "four":
            return four_probes(self.population.genomes.anatomy.inputs)
        return self.context.task.examples(self.context.world)[0]

    def sampled(self, networks: Networks) -> Networks:
        """Returns the networks of the agents whose pairs are compared."""
        return networks if self.sample is None else pick(networks, self.sample)

    @functools.cached_property
    def situations(self) -> Stimuli:
        """Stimuli drawn from all that the sample meets, the common ones more often."""
        context, sample = self.context, self.sampled(self.population.networks)
        values, lengths = context.task.experience(sample, context.world, context.key(Purpose.TASK))
        owners, steps = (np.arange(values.shape[1]) < lengths[:, None]).nonzero()
        drawn = shuffled(substream(self.key, MeasureStream.SITUATIONS), len(steps))[:SITUATIONS]
        return shared(values[owners[drawn], steps[drawn]])

    def diversity_on(self, networks: Networks, probes: Stimuli) -> float:
        """Returns the sample's phenotypic diversity on some probes."""
        sample = self.sampled(networks)
        return phenotypic_diversity(respond(sample, probes), sample.agents)


type Measure = Callable[[MeasureInput], Columns]


def _innate_fitness(given: MeasureInput) -> Columns:
    population, context, fitness = given.population, given.context, given.population.scores
    if population.networks is not population.innate:
        key = context.key(Purpose.TASK)
        fitness = context.task.assess(population.innate, context.world, key).fitness
    return {"innate_fitness_mean": float(fitness.sum()) / len(fitness)}


def _genotypic_diversity(given: MeasureInput) -> Columns:
    return {"genotypic_diversity": given.genotypes[1]}


def _scale_free_diversity(given: MeasureInput) -> Columns:
    """Genotypic diversity, with each genome first divided by the mean magnitude of its values."""
    portions = split_genomes(given.sampled_genomes)
    counts = np.maximum(portions.offsets[:, -1], 1)
    scales = abs(portions.values).sum(axis=1, dtype=np.float64) / counts
    portions.values[:] = portions.values / np.maximum(scales, 1e-300)[:, None]
    return {"scale_free_diversity": genotypic_diversity(portions)}


@functools.cache
def four_probes(inputs: int) -> Stimuli:
    """Returns all 0, all 1, 0101.. and 1010.. (L3.26)."""
    odd = np.arange(inputs) % 2.0
    return shared(np.array([odd * 0, odd * 0 + 1, odd, 1 - odd]))


def _phenotypic_diversity(given: MeasureInput) -> Columns:
    innate, learned, probes = given.population.innate, given.population.networks, given.probes
    at_birth = given.diversity_on(innate, probes)
    same = learned is innate or given.settings.phenotype == "innate"
    return {
        "phenotypic_diversity": at_birth if same else given.diversity_on(learned, probes),
        "innate_phenotypic_diversity": at_birth,
    }


def _group_diversity(given: MeasureInput) -> Columns:
    """The mean distances between neighbours, and between agents that are not neighbours.

    The second is what is left of the sample's pairs. A sample may hold few neighbours, so in a
    larger population the first is taken over pairs that are drawn for it.
    """
    population, places, probes = given.population, given.context.places, given.probes
    networks = population.innate if given.settings.phenotype == "innate" else population.networks
    (portions, genotypic), groups = given.genotypes, places.groups(given.sample)
    responses, agents = respond(given.sampled(networks), probes), len(portions.values)
    means = genotypic, phenotypic_diversity(responses, agents)
    sums = genotypic_distances(portions, groups), phenotypic_distances(responses, groups)
    everyone, near = agents * (agents - 1) // 2, groups.pairs
    between = [
        max(mean * everyone - within, 0) / (everyone - near or math.nan)
        for mean, within in zip(means, sums, strict=True)
    ]
    if given.sample is not None:
        drawn = places.random_pairs(uniforms(numbered(given.key, 1), agents)).ravel()
        groups, near = Groups.of_pairs(np.arange(len(drawn))), len(drawn) // 2
        portions = split_genomes(select(population.genomes, drawn))
        responses = respond(pick(networks, drawn), probes)
        sums = genotypic_distances(portions, groups), phenotypic_distances(responses, groups)
    return {
        "genotypic_within": sums[0] / (near or math.nan),
        "genotypic_between": between[0],
        "phenotypic_within": sums[1] / (near or math.nan),
        "phenotypic_between": between[1],
    }


def _situated_diversity(given: MeasureInput) -> Columns:
    return {"situated_diversity": given.diversity_on(given.population.networks, given.situations)}


def _lexicon_agreement(given: MeasureInput) -> Columns:
    sample = given.sampled(given.population.networks)
    signals = respond(sample, given.situations, hidden=True)
    return {"lexicon_agreement": lexicon_agreement(signals, verbal_nodes(sample))}


def _episodes(given: MeasureInput) -> Columns:
    """The means of what agents' settings or traits say, and not of what chance made of them."""
    names = "lessons", "social_share", "order", "cycles"
    lessons, shares, orders, cycles = (
        values_of(f"learning.{name}", given.population, given.context) for name in names
    )
    extra = values_of("culture.lessons", given.population, given.context)
    taught = given.context.settings.culture.enabled
    total, own_shares = lessons, taught * shares
    if (taught and extra.any()) or not cycles.all():
        social = lessons * own_shares + taught * extra
        total = social + (cycles > 0) * lessons * (1 - own_shares)
        # An agent without any lesson counts with the share that it would have.
        own_shares = np.where(total > 0, social / (total + (total == 0)), own_shares)
    return {
        "episodes": float(total.sum()) / len(total),
        "social_share": float(own_shares.sum()) / len(own_shares),
        "social_first": taught * np.count_nonzero(orders == FIRST_COURSE_FIRST) / len(orders),
    }


def _language(given: MeasureInput) -> Columns:
    """Stability compares each pupil with the first teacher of its first lesson."""
    population, context = given.population, given.context
    task = context.task
    assert isinstance(task, language.Language)
    spoken, agreement = task.languages(population.networks), []
    for teaching in population.teaching.values():
        if (teacher_of := teaching.assignment.teacher_of[:, :1, 0]).size:
            pupils = (teacher_of[:, 0] != NOBODY).nonzero()[0]
            heard = task.languages(teaching.networks())[teacher_of[pupils, 0]]
            agreement += language.stability(spoken[pupils], heard).tolist()
    return language.corrected(spoken, agreement, context.settings.network, task.settings)


BUILT_IN: dict[str, Measure] = {
    "innate_fitness": _innate_fitness,
    "genotypic_diversity": _genotypic_diversity,
    "phenotypic_diversity": _phenotypic_diversity,
    "structure": lambda given: structure(given.population.genomes, given.population.innate),
    "situated_diversity": _situated_diversity,
    "scale_free_diversity": _scale_free_diversity,
    "lexicon_agreement": _lexicon_agreement,
    "episodes": _episodes,
    "language": _language,
    "group_diversity": _group_diversity,
}


def measures_for(names: Iterable[str], attachments: Attachments) -> list[Measure]:
    """Returns the measures that ``measures.record`` names: the built-in ones, then the user's."""
    measures = [BUILT_IN[name] for name in sorted({*names} & BUILT_IN.keys())]
    users = sorted({*names} - BUILT_IN.keys())
    return [*measures, _UsersMeasures(users, attachments)] if users else measures


class Generation:
    """What a measure of your own is given. It holds copies, so a measure cannot change the run.

    Attributes
    ----------
    number : int
        The generation, from 0.
    fitness : numpy.ndarray
        ``[agent]``
    agents, innate : Agents
        The agents after learning and at birth. Call them with stimuli to get their outputs.
    genes : numpy.ndarray
        ``[agent, gene]``: inherited weights and thresholds, dormant ones too.
    traits : dict
        For each setting that evolves, ``[agent]`` its values. An order is 0, 1 or 2, for social
        first, social last and shuffled.
    reversed : numpy.ndarray
        ``[case]``: which of the task's cases are reversed.
    rng : numpy.random.Generator
        A seeded generator.

    Examples
    --------
    >>> import tutee
    >>> def worst(generation):
    ...     return generation.fitness.min()
    >>> study = tutee.load({"measures.record": [worst], "replicates": 1, "generations": 2})
    >>> "own_worst" in tutee.run(study, workers=1).generations
    True
    """

    def __init__(self, given: MeasureInput) -> None:
        self._given, population = given, given.population
        self.number, self.rng = population.generation, np.random.default_rng(given.key)
        self.fitness, self.reversed = population.fitness.copy(), population.world.reversed.copy()
        self.genes = population.genomes.values.copy()
        self.traits = {key: values.copy() for key, values in population.traits.items()}
        self.agents, self.innate = Agents.of(population.networks), Agents.of(population.innate)

    @functools.cached_property
    def stimuli(self) -> NDArray[np.float64]:
        """``[stimulus, input]``: up to 64 of those that the agents meet."""
        return np.array(self._given.situations.values[0], np.float64)


class _UsersMeasures:
    """Calls functions ``measure(generation)`` that return a number, or a dict of numbers."""

    def __init__(self, references: list[str], attachments: Attachments) -> None:
        self._functions = {each: load_function(each, attachments) for each in references}
        self._names: dict[str, set[str]] = {}

    def __call__(self, given: MeasureInput) -> Columns:
        columns: Columns = {}
        for reference, function in self._functions.items():
            with calling(reference):
                new = _as_columns(function(Generation(given)), reference)
                if twice := new.keys() & columns.keys():
                    raise InputError(f"another measure gives {min(twice)} too; rename one")
                if self._names.setdefault(reference, set(new)) != new.keys():
                    raise InputError("it must give the same names each time; use NaN for no value")
            columns |= new
        return columns


def _as_columns(result: Any, reference: str) -> Columns:
    if not isinstance(result, Mapping):
        result = {re.sub(r"\W", "_", reference.rpartition(":")[2]): result}
    columns = {}
    for name, value in result.items():
        if not (isinstance(name, str) and re.fullmatch(r"\w{1,80}", name)):
            raise InputError(f"{name!r} cannot name a column; use letters, digits and _")
        unmeasured = isinstance(value, float | np.floating) and np.isnan(value)
        columns[USERS_PREFIX + name] = float(value if unmeasured else numbers(value, name, {}))
    return columns
