"""A generation as a list of stages (L3.2-3.3): breed, decode, the lessons in order, evaluate.

A stage takes the population and the generation's context, and returns the population.
"""

from collections.abc import Callable

import numpy as np

from tutee.compiled.streams import BreedingStream, Purpose, TimetableStream, substream, uniforms
from tutee.model import decoding, network
from tutee.model.breeding import reproduce, with_learning
from tutee.model.learning import learn
from tutee.model.lessons import Course
from tutee.model.settings import CultureSettings, LearningSettings
from tutee.model.timetables import lessons_taken
from tutee.model.topology import migrate
from tutee.model.traits import inherit
from tutee.simulation.context import Context
from tutee.simulation.courses import assign_teachers, individual_course, social_course, values_of
from tutee.simulation.population import Candidates, Population, Teaching
from tutee.simulation.settings import Settings

type Stage = Callable[[Population, Context], Population]


def stages_for(settings: Settings, *, founders: bool = False) -> list[Stage]:
    """Returns the stages of a generation. Founders have neither parents nor teachers."""
    most = settings.at_most()
    taught, peers = most.is_taught and not founders, most.culture.peers
    elders = peers < 1 or "culture.peers" in settings.evolve.traits
    if settings.has_classes:
        peers = round(peers * settings.population.size)
        elders = peers < settings.population.size
    runs: dict[Stage, object] = {
        breed: not founders,
        decode: True,
        meet_elders: taught and elders,
        learn_from_task: most.learning.cycles,
        learn_from_elders: taught and elders and not most.learning.cycles,
        learn_from_peers: taught and peers,
        evaluate: True,
    }
    return [stage for stage in runs if runs[stage]]


def breed(elders: Population, context: Context) -> Population:
    """Returns the next generation, with genomes and traits bred from those of `elders`."""
    settings, genomes, key = context.settings, elders.genomes, context.key(Purpose.BREEDING)
    evolution, neighbours = settings.evolution, context.phase.mating
    if evolution.lamarckian:
        genomes = with_learning(genomes, elders.networks, settings.network.weight_bound)
    if neighbours and settings.population.migration:
        lots = uniforms(substream(key, BreedingStream.MIGRANTS), 2, len(elders.fitness))
        neighbours = migrate(neighbours, lots, settings.population.migration)
    children = reproduce(genomes, elders.fitness, evolution, settings.network, key, neighbours)
    population = Population(context.generation, context.world, children.genomes)
    population.parents = children.parents
    population.elders = Candidates(elders.networks, elders.fitness)
    if context.traits:
        bred, key = np.zeros(len(elders.fitness), np.bool_), context.key(Purpose.TRAITS)
        bred[children.bred] = True
        for name, trait in context.traits.items():
            mutable = bred if context.generation >= trait.frozen else np.zeros_like(bred)
            values = elders.traits[name]
            population.traits[name] = inherit(trait, values, children.parents, mutable, key)
    return population


def decode(population: Population, context: Context) -> Population:
    """Gives the agents the networks that their genomes encode."""
    population.networks = decoding.decode(population.genomes, context.units)
    population.at_birth = population.networks
    return population


def meet_elders(population: Population, context: Context) -> Population:
    """Gives the agents teachers from the generation before."""
    assert population.elders
    assignment = assign_teachers(population, population.elders.fitness, context, peers=False)
    population.teaching["elder"] = Teaching(population.elders.networks, assignment)
    return population


def learn_from_elders(population: Population, context: Context) -> Population:
    """Has the agents imitate those teachers."""
    return _learn(population, context, _social(population, context, "elder"))


def learn_from_task(population: Population, context: Context) -> Population:
    """Has the agents learn the task's right answers, and in their order any lessons of elders."""
    course = individual_course(population, context)
    _charge(population, course, context.settings.learning)
    return _learn(population, context, [*_social(population, context, "elder"), course])


def learn_from_peers(population: Population, context: Context) -> Population:
    """Scores the agents, and has some imitate teachers from their own generation."""
    fitness = evaluate(population, context).fitness
    assignment = assign_teachers(population, fitness, context, peers=True)
    population.teaching["peer"] = Teaching(population.networks, assignment)
    return _learn(population, context, _social(population, context, "peer"))


def evaluate(population: Population, context: Context) -> Population:
    """Gives the agents their score on the task, and their fitness, which is that less costs."""
    population.scores, population.details = context.task.assess(
        population.networks, context.world, context.key(Purpose.TASK)
    )
    population.fitness = scores = population.scores
    if population.costs is not None:
        cost, time = population.costs
        population.fitness = scores - abs(scores) * np.minimum(time, 1) - cost
    population.evaluations += population.networks.agents
    return population


def _social(population: Population, context: Context, kind: str) -> list[Course]:
    """Returns the course that elders or peers give, if they have any pupil, and charges for it."""
    teaching = population.teaching.get(kind)
    if teaching is None or not len(teaching.assignment.teachers):
        return []
    key = context.key(Purpose.TEACHING if kind == "elder" else Purpose.PEER_TEACHING)
    course = social_course(teaching, population, context, key)
    _charge(population, course, context.settings.culture)
    return [course]


def _charge(
    population: Population, course: Course, prices: CultureSettings | LearningSettings
) -> None:
    if prices.cost or prices.time:
        cycles = lessons_taken(course.lesson) * course.method.cycles
        costs = np.array([[prices.cost], [prices.time]]) * cycles
        population.costs = costs if population.costs is None else population.costs + costs


def _learn(population: Population, context: Context, courses: list[Course]) -> Population:
    """Has the agents take their courses, on a copy of their weights if the old are needed."""
    if not courses:
        return population
    pupils, newborn = population.networks, population.networks is population.at_birth
    if "peer" in population.teaching or (newborn and context.phase.measures_innate):
        pupils = network.copy_networks(pupils)
    elif newborn:
        population.at_birth = None
    orders = values_of("learning.order", population, context)
    key = substream(context.key(Purpose.TIMETABLE), TimetableStream.ORDER)
    population.learning_steps += learn(pupils, courses, orders, key)
    population.networks = network.Networks._make(pupils)  # a task may remember the old by identity
    return population
