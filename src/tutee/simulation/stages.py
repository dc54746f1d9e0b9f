"""A generation as a list of stages (L3.2-3.3): breed, decode, the lessons in order, evaluate.

A stage takes the population and the generation's context, and returns the population.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from tutee.compiled.lanes import Integers
from tutee.compiled.streams import Purpose, Streams
from tutee.errors import InputError
from tutee.model import network
from tutee.model.breeding import reproduce, with_learning
from tutee.model.learning import NOBODY
from tutee.model.selection import Fitness
from tutee.model.teaching import (
    CHOICES,
    Assignment,
    Choice,
    assign_pupils,
    assign_to_parents,
    learn_answers,
    teach,
)
from tutee.simulation.population import Candidates, Population
from tutee.simulation.settings import Settings
from tutee.tasks.protocol import Task, World
from tutee.tasks.user_code import Attachments, calling, load_function


class Context(NamedTuple):
    """What the stages and measures of one generation may use, apart from the population."""

    generation: int
    settings: Settings
    """Those in force, with what the schedule has changed."""
    world: World
    changed: bool
    """Whether a change of the world begins in this generation."""
    task: Task
    streams: Streams
    attachments: Attachments

    def key(self, purpose: Purpose) -> int:
        """Returns the key of this generation's random stream for one purpose."""
        return self.streams.key(purpose, self.generation)


Stage: TypeAlias = Callable[[Population, Context], Population]


def stages_for(settings: Settings, *, founders: bool = False) -> list[Stage]:
    """Returns the stages of a generation. Founders have neither parents nor teachers."""
    taught, by_peers = settings.culture.enabled and not founders, _pupils_of_peers(settings)
    runs: dict[Stage, object] = {
        breed: not founders,
        decode: True,
        learn_from_elders: taught and by_peers < settings.population.size,
        learn_from_task: settings.learning.cycles,
        learn_from_peers: taught and by_peers,
        evaluate: True,
    }
    return [stage for stage in runs if runs[stage]]


def breed(elders: Population, context: Context) -> Population:
    """Returns the next generation, with genomes bred from those of `elders`."""
    evolution, shape, genomes = context.settings.evolution, context.settings.network, elders.genomes
    if evolution.lamarckian:
        genomes = with_learning(genomes, elders.networks, shape.weight_bound)
    key = context.key(Purpose.BREEDING)
    genomes, parents = reproduce(genomes, elders.fitness, evolution, shape, key)
    population = Population(context.generation, context.world.reversed, genomes)
    population.parents, population.elders = parents, Candidates(elders.networks, elders.fitness)
    return population


def decode(population: Population, _: Context) -> Population:
    """Gives the agents the networks that their genomes encode."""
    population.innate = population.networks = network.decode(population.genomes)
    return population


def learn_from_elders(population: Population, context: Context) -> Population:
    """Has the agents imitate teachers from the generation before."""
    assert population.elders
    pupils = range(_pupils_of_peers(context.settings), population.networks.agents)
    assignment = _assign(population, population.elders.fitness, pupils, context, Purpose.TEACHERS)
    population.teachers["elder"] = assignment
    return _imitate(population, population.elders.networks, assignment, context, Purpose.TEACHING)


def learn_from_task(population: Population, context: Context) -> Population:
    """Has the agents learn the task's right answers."""
    examples, key = context.task.examples(context.world), context.key(Purpose.LEARNING)
    population.networks, steps = learn_answers(
        population.networks, *examples, context.settings.learning, key
    )
    population.learning_steps += steps
    return population


def learn_from_peers(population: Population, context: Context) -> Population:
    """Scores the agents, and has some imitate teachers from their own generation."""
    fitness, pupils = evaluate(population, context).fitness, _pupils_of_peers(context.settings)
    assignment = _assign(population, fitness, range(pupils), context, Purpose.PEERS)
    assignment.teacher_of[assignment.teachers] = NOBODY
    population.teachers["peer"] = assignment
    return _imitate(population, population.networks, assignment, context, Purpose.PEER_TEACHING)


def evaluate(population: Population, context: Context) -> Population:
    """Gives the agents their fitness on the task."""
    population.fitness, population.details = context.task.assess(
        population.networks, context.world, context.key(Purpose.TASK)
    )
    population.evaluations += population.networks.agents
    return population


def _pupils_of_peers(settings: Settings) -> int:
    """Returns how many agents, from the first on, are taught by peers and not by elders."""
    return round(settings.culture.peers * settings.population.size)


def _assign(
    population: Population, fitness: Fitness, pupils: range, context: Context, purpose: Purpose
) -> Assignment:
    culture = context.settings.culture
    if culture.choice == "parent":
        return assign_to_parents(population.parents[:, 0])
    choose = CHOICES.get(culture.choice) or _users_choice(culture.choice, context.attachments)
    return assign_pupils(fitness, pupils, culture.teachers, choose, context.key(purpose))


def _imitate(
    population: Population,
    candidates: network.Networks,
    assignment: Assignment,
    context: Context,
    purpose: Purpose,
) -> Population:
    teachers, culture = network.pick(candidates, assignment.teachers), context.settings.culture
    stimuli = context.task.experience(teachers, context.world, context.key(Purpose.TASK))
    population.networks, steps = teach(
        population.networks, teachers, stimuli, assignment.teacher_of, culture, context.key(purpose)
    )
    population.learning_steps += steps
    return population


def _users_choice(reference: str, attachments: Attachments) -> Choice:
    """Wraps ``rule(fitness, count, rng)``, which returns the indices of `count` teachers."""
    rule = load_function(reference, attachments)

    def choose(fitness: Fitness, count: int, key: int) -> Integers:
        with calling(reference):
            chosen = np.asarray(rule(fitness.copy(), count, np.random.default_rng(key)))
        fits = chosen.shape == (count,) and chosen.dtype.kind in "iu"
        if not (fits and chosen.min() >= 0 and chosen.max() < len(fitness)):
            raise InputError(
                f"{reference} must return {count} whole numbers from 0 to {len(fitness) - 1}, "
                f"but returned {np.array2string(chosen, threshold=12)}"
            )
        return chosen.astype(np.int64)

    return choose
