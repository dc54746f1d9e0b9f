"""The generation loop of one run."""

from collections.abc import Iterator
from typing import Self

import numpy as np

from tutee.compiled.streams import Purpose, Streams
from tutee.errors import InputError
from tutee.model.genome import Anatomy, blank_genomes, founders, genome_length, select
from tutee.model.network import blank_networks, pick, units_of
from tutee.model.traits import first_values, trait_of
from tutee.simulation.context import Context, Phase
from tutee.simulation.dotted_keys import phases
from tutee.simulation.memory import check_size
from tutee.simulation.places import Places
from tutee.simulation.population import Arrays, Population, from_arrays
from tutee.simulation.saved.files import check_start, read_start
from tutee.simulation.settings import Job, Settings
from tutee.simulation.stages import Stage, decode, evaluate, stages_for
from tutee.simulation.timeline import Timeline
from tutee.tasks.catalogue import build_task
from tutee.tasks.protocol import World
from tutee.tasks.user_code import load_function


class Simulation:
    """Runs one replicate. Use it in a ``with`` block, which closes its task.

    Raises InputError if the task's files or code do not fit the settings.
    """

    def __init__(self, job: Job) -> None:
        self.job, settings = job, job.settings
        self.streams = Streams(settings.seed, job.replicate)
        self.timeline = Timeline(settings, self.streams)
        key, start = self.streams.key(Purpose.TASK_SETUP, 0), settings.population.start
        self.task = build_task(settings.task, job.attachments, key)
        self._saved = read_start(job.attachments[start]) if start else None
        if self._saved:
            self.task = self.task.for_saved(self._saved.encoding)
        self._continues = bool(start) and settings.population.restore == "all"
        self.places = Places(settings.population, job.attachments)
        for phase in phases(settings):  # first, since a later phase may bring a larger table
            self._check_phase(phase)
        check_size(settings, self.task.dimensions)
        inputs, outputs, _ = self.task.dimensions
        self.anatomy = Anatomy(inputs, settings.network.capacity, outputs)
        self._genome_length = genome_length(settings.network, self.anatomy)
        self.units = units_of(settings.network, outputs)
        self._traits = {
            key: trait_of(key, trait, settings.value(key))
            for key, trait in settings.evolve.traits.items()
        }
        if self._saved:
            check_start(self._saved, settings, self.anatomy, self._genome_length)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.task.close()

    def generations(
        self, population: Population | None = None
    ) -> Iterator[tuple[Population, Context]]:
        """Runs the generations after a population, or from the founders on, and yields each."""
        if population is None:
            contexts = self.contexts(0, self._first_world())
            population = self._first_population(context := next(contexts))
            yield population, context
        else:
            contexts = self.contexts(population.generation + 1, population.world)
        stages: dict[Phase, list[Stage]] = {}
        for context in contexts:
            if context.phase not in stages:
                stages[context.phase] = stages_for(context.settings)
            for stage in stages[context.phase]:
                population = stage(population, context)
            population.elders = None
            yield population, context

    def contexts(self, first: int, world: World) -> Iterator[Context]:
        """Yields the generations' contexts, given the world before `first`."""
        fixed = self.task, self.streams, self.job.attachments, self.places, self.units, self._traits
        known: dict[int, Phase] = {}  # by identity: the timeline keeps each phase's settings
        for step in self.timeline.steps(first, world, self.task.next_state):
            if id(step.settings) not in known:
                known[id(step.settings)] = Phase(step.settings, self.places)
            yield Context._make((*step, known[id(step.settings)], *fixed))

    def restore(self, arrays: Arrays) -> Population:
        """Returns a stored population. Raises ValueError if it does not fit this run."""
        settings, size = self.job.settings, self.job.settings.population.size
        genomes = blank_genomes(size, self._genome_length, self.anatomy)
        like = Population(0, self.task.first_world(settings.task), genomes)
        like.networks, like.fitness = blank_networks(size, self.anatomy, self.units), np.empty(size)
        like.traits = dict.fromkeys(self._traits, like.fitness)
        return from_arrays(arrays, like)

    def _check_phase(self, settings: Settings) -> None:
        """Lets the task and users' code refuse now what they would refuse late in the run."""
        self.task.check_world(world := self.task.first_world(settings.task))
        if settings.at_most().needs_examples:
            self.task.examples(world)
        for section in (settings.evolution, settings.culture):
            self.places.reached(section)
        for reference in (settings.culture.choice, *settings.measures.record):
            if ":" in reference:
                load_function(reference, self.job.attachments)

    def _first_world(self) -> World:
        if not (self._saved and self._continues):
            return self.task.first_world(self.job.settings.task)
        try:
            return self._saved.world_in(self.task, self.job.settings.task)
        except InputError as error:
            cure = "use the task that they were saved on, or set population.restore = 'genomes'"
            raise InputError(f"population.start: {error}; {cure}", "population.start") from None

    def _first_population(self, context: Context) -> Population:
        size, network = context.settings.population.size, context.settings.network
        traits_key = context.key(Purpose.TRAITS)
        traits = {key: first_values(trait, size, traits_key) for key, trait in self._traits.items()}
        if self._saved:
            genomes = select(self._saved.genomes, places := np.arange(size) % len(self._saved))
            for key in traits.keys() & self._saved.traits.keys():
                trait = self._traits[key]
                traits[key] = self._saved.traits[key][places].clip(trait.low, trait.high)
        else:
            genomes = founders(network, self.anatomy, size, context.key(Purpose.FOUNDERS))
        population = Population(0, context.world, genomes, traits)
        population.parents = np.full((size, 2), -1)
        if self._saved and self._continues:  # they have done their learning already
            learned = pick(self._saved.networks(), places)._replace(units=self.units)
            decode(population, context).networks = learned
            return evaluate(population, context)
        for stage in stages_for(context.settings, founders=True):
            population = stage(population, context)
        return population
