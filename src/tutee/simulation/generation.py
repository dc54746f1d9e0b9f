"""The generation loop of one run."""

from collections.abc import Iterator
from typing import Self

import numpy as np
from numpy.typing import NDArray

from tutee.compiled.streams import Purpose, Streams
from tutee.errors import InputError
from tutee.model.genome import Anatomy, founders, genome_length, select
from tutee.model.network import pick
from tutee.simulation.dotted_keys import phases
from tutee.simulation.memory import check_size
from tutee.simulation.population import Arrays, Population, from_arrays
from tutee.simulation.saved.files import check_start, read_start
from tutee.simulation.settings import Job, Settings
from tutee.simulation.stages import Context, decode, evaluate, stages_for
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
        for phase in phases(settings):  # first, since a later phase may bring a larger table
            self._check_phase(phase)
        check_size(settings, self.task.dimensions)
        inputs, outputs, _ = self.task.dimensions
        self.anatomy = Anatomy(inputs, settings.network.capacity, outputs)
        self._genome_length = genome_length(settings.network, self.anatomy)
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
            contexts = self.contexts(0, self._first_reversed())
            population = self._first_population(context := next(contexts))
            yield population, context
        else:
            contexts = self.contexts(population.generation + 1, population.reversed)
        settings, stages = None, []
        for context in contexts:
            if context.settings is not settings:
                settings, stages = context.settings, stages_for(context.settings)
            for stage in stages:
                population = stage(population, context)
            population.elders = None
            yield population, context

    def contexts(self, first: int, reversed_: NDArray[np.bool_]) -> Iterator[Context]:
        """Yields the generations' contexts, given the cases that were reversed before `first`."""
        for step in self.timeline.steps(first, reversed_):
            yield Context(*step, self.task, self.streams, self.job.attachments)

    def restore(self, arrays: Arrays) -> Population:
        """Returns a stored population. Raises ValueError if it does not fit this run."""
        size = self.job.settings.population.size
        return from_arrays(arrays, size, self._genome_length, self.anatomy, self.task.cases)

    def _check_phase(self, settings: Settings) -> None:
        """Lets the task and users' code refuse now what they would refuse late in the run."""
        world = World(np.zeros(self.task.cases, bool), settings.task)
        self.task.check_world(world)
        if settings.learning.cycles or settings.measures.probes == "patterns":
            self.task.examples(world)
        for reference in (settings.culture.choice, *settings.measures.record):
            if ":" in reference:
                load_function(reference, self.job.attachments)

    def _first_reversed(self) -> NDArray[np.bool_]:
        if not (self._saved and self._continues):
            return np.zeros(self.task.cases, bool)
        try:
            return self._saved.reversed_cases(self.task.cases)
        except InputError as error:
            cure = "use the task that they were saved on, or set population.restore = 'genomes'"
            raise InputError(f"population.start: {error}; {cure}", "population.start") from None

    def _first_population(self, context: Context) -> Population:
        size, network = context.settings.population.size, context.settings.network
        if self._saved:
            genomes = select(self._saved.genomes, places := np.arange(size) % len(self._saved))
        else:
            genomes = founders(network, self.anatomy, size, context.key(Purpose.FOUNDERS))
        population = Population(0, context.world.reversed, genomes)
        population.parents = np.full((size, 2), -1)
        if self._saved and self._continues:  # they have done their learning already
            decode(population, context).networks = pick(self._saved.networks(), places)
            return evaluate(population, context)
        for stage in stages_for(context.settings, founders=True):
            population = stage(population, context)
        return population
