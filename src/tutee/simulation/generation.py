"""The life of one generation (L3.2-3.3): born, taught, scored."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import NDArray

from tutee.compiled.lanes import Integers
from tutee.compiled.streams import Purpose, Streams
from tutee.errors import InputError
from tutee.model.breeding import reproduce, with_learning
from tutee.model.genome import Anatomy, Genomes, founders, genome_length, select
from tutee.model.learning import NOBODY
from tutee.model.network import Networks, decode, pick
from tutee.model.selection import Fitness
from tutee.model.teaching import CHOICES, Choice, Classes, deal, families, practise, teach
from tutee.simulation.dotted_keys import phases
from tutee.simulation.population import Arrays, State, from_arrays
from tutee.simulation.saved.files import check_start, read_start
from tutee.simulation.settings import Job, Settings
from tutee.simulation.stages import own_choice
from tutee.simulation.timeline import Moment, Timeline
from tutee.tasks.catalogue import build_task
from tutee.tasks.protocol import Assessment, World
from tutee.tasks.user_code import load_function


@dataclass(slots=True)
class Life:
    """What happened to one generation."""

    moment: Moment
    genomes: Genomes
    lineage: Integers
    """[agent, 2]: its parents in the generation before; -1 for none."""
    innate: Networks
    networks: Networks
    """With all that they learned."""
    elders: Classes | None = None
    peers: Classes | None = None
    evaluations: int = 0
    learning_steps: int = 0
    assessment: Assessment = field(init=False)

    def state(self) -> State:
        """What the next generation needs of this one."""
        generation, _, world, _ = self.moment
        return State(
            generation, self.genomes, self.networks, self.assessment.fitness, world.reversed
        )


class Simulation:
    """The fixed parts of one run. Making it checks all that the settings alone could not."""

    def __init__(self, job: Job) -> None:
        self.job, settings = job, job.settings
        self.streams = Streams(settings.seed, job.replicate)
        self.timeline = Timeline(settings, self.streams)
        self.task = build_task(
            settings.task, job.attachments, self.streams.key(Purpose.TASK_SETUP, 0)
        )
        start = settings.population.start
        self._saved = read_start(job.attachments[start]) if start else None
        if self._saved:
            self.task = self.task.for_saved(self._saved.encoding)
        for phase in phases(settings):  # first, since a later phase may bring a larger table
            self._admit(phase)
        settings.check_size(self.task.dimensions)
        inputs, outputs, _ = self.task.dimensions
        self.anatomy = Anatomy(inputs, settings.network.capacity, outputs)
        self._genome_length = genome_length(settings.network, self.anatomy)
        if self._saved:
            check_start(self._saved, settings, self.anatomy, self._genome_length)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.task.close()

    def _admit(self, settings: Settings) -> None:
        """Let users' code refuse now what it would refuse late in the run."""
        world = World(np.zeros(self.task.cases, bool), settings.task)
        self.task.check_world(world)
        if settings.learning.cycles or settings.measures.probes == "patterns":
            self.task.examples(world)
        for reference in (settings.culture.choice, *settings.measures.record):
            if ":" in reference:
                load_function(reference, self.job.attachments)

    def restore(self, arrays: Arrays) -> State:
        """A stored state, checked against this run."""
        size = self.job.settings.population.size
        return from_arrays(arrays, size, self._genome_length, self.anatomy, self.task.cases)

    def first_reversed(self) -> NDArray[np.bool_]:
        """[case]: which cases are reversed in generation 0."""
        if not self._saved or self.job.settings.population.restore == "genomes":
            return np.zeros(self.task.cases, bool)
        try:
            return self._saved.reversed_cases(self.task.cases)
        except InputError as error:
            raise InputError(
                f"population.start: {error}; use the task that they were saved on, or set "
                "population.restore = 'genomes'"
            ) from None

    def live(self, moment: Moment, elders: State | None) -> Life:
        """Breed the next generation, teach it and score it."""
        genomes, lineage = self._bear(moment, elders) if elders else self._found()
        innate = decode(genomes)
        life = Life(moment, genomes, lineage, innate, innate)
        if self._saved and not elders and moment.settings.population.restore == "all":
            # They have done their learning, and are only scored on this run's task.
            life.networks = pick(
                self._saved.networks(), np.arange(innate.agents) % len(self._saved)
            )
            life.assessment = self._assess(life)
            return life
        culture, agents = moment.settings.culture, innate.agents
        by_peers = round(culture.peers * agents)

        if elders and culture.enabled and by_peers < agents:
            key = self.key(Purpose.TEACHERS, moment)
            life.elders = self._classes(life, elders.fitness, range(by_peers, agents), key)
            self._teach(life, elders.networks, life.elders, Purpose.TEACHING)
        if moment.settings.learning.cycles:
            examples, key = self.task.examples(moment.world), self.key(Purpose.LEARNING, moment)
            life.networks, steps = practise(life.networks, *examples, moment.settings.learning, key)
            life.learning_steps += steps
        if elders and culture.enabled and by_peers:
            fitness, key = self._assess(life).fitness, self.key(Purpose.PEERS, moment)
            life.peers = self._classes(life, fitness, range(by_peers), key)
            life.peers.teacher_of[life.peers.teachers] = NOBODY
            self._teach(life, life.networks, life.peers, Purpose.PEER_TEACHING)

        life.assessment = self._assess(life)
        return life

    def key(self, purpose: Purpose, moment: Moment) -> int:
        """The random stream for one purpose in one generation."""
        return self.streams.key(purpose, moment.generation)

    def _found(self) -> tuple[Genomes, Integers]:
        population, network = self.job.settings.population, self.job.settings.network
        key, lineage = self.streams.key(Purpose.FOUNDERS, 0), np.full((population.size, 2), -1)
        if self._saved:
            return select(
                self._saved.genomes, np.arange(population.size) % len(self._saved)
            ), lineage
        return founders(network, self.anatomy, population.size, key), lineage

    def _bear(self, moment: Moment, elders: State) -> tuple[Genomes, Integers]:
        evolution, network = moment.settings.evolution, moment.settings.network
        genomes = elders.genomes
        if evolution.lamarckian:
            genomes = with_learning(genomes, elders.networks, network.weight_bound)
        key = self.key(Purpose.BREEDING, moment)
        return reproduce(genomes, elders.fitness, evolution, network, key)

    def _classes(self, life: Life, fitness: Fitness, pupils: range, key: int) -> Classes:
        culture = life.moment.settings.culture
        if culture.choice == "parent":
            return families(life.lineage[:, 0])
        choose: Choice = CHOICES.get(culture.choice) or own_choice(
            culture.choice, self.job.attachments
        )
        return deal(fitness, pupils, culture.teachers, choose, key)

    def _teach(self, life: Life, candidates: Networks, classes: Classes, purpose: Purpose) -> None:
        moment, teachers = life.moment, pick(candidates, classes.teachers)
        stimuli = self.task.experience(teachers, moment.world, self.key(Purpose.TASK, moment))
        culture, key = moment.settings.culture, self.key(purpose, moment)
        life.networks, steps = teach(
            life.networks, teachers, stimuli, classes.teacher_of, culture, key
        )
        life.learning_steps += steps

    def _assess(self, life: Life) -> Assessment:
        life.evaluations += life.networks.agents
        return self.task.assess(
            life.networks, life.moment.world, self.key(Purpose.TASK, life.moment)
        )
