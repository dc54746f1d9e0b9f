"""An upper bound on the memory of a run, from its settings. Imports no Numba.

The terms count the arrays that the code holds at once; benchmarks/memory.py checks them against
measured peaks. What a user's own task or measure allocates is not counted.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

from tutee.errors import InputError
from tutee.model.settings import MAX_INPUTS, MAX_NEIGHBOURS, MAX_OUTPUTS, NetworkSettings
from tutee.simulation.dotted_keys import phases
from tutee.simulation.settings import Settings
from tutee.tasks.settings import Dimensions, ForagingSettings

MAX_RUN_BYTES = 24 * 10**9
"""With a results folder a run takes about half of its bound, so a 16 GB machine can reach this."""
PROCESS_BYTES = 450 * 10**6
"""Python, the libraries, compiled kernels and a game opponent's tables."""

_TABLE_BYTES = 700 * 10**6
"""For reading a table of the largest size allowed."""
_COHORT, _BLOCK = 16, 5
_GENE_BYTES = 7
_WEIGHT_BYTES = 4 + 8 / _COHORT
_CHECKPOINT_COPIES = 8.5
"""Of the checkpoint that a run goes on from and the one that it makes, raw, packed and sent."""
_RECORD_COPIES = 6
_NEIGHBOUR_BYTES = 80
_OPTION_BYTES = 24
_CACHED_TIMETABLES = 10
_BACKGROUND_MEANINGS = 256_000
"""Of the untrained agents against whom a language is measured."""
MAX_SAVED_BYTES = 32_000_000
"""A worker hands in its records once they hold this much of saved agents."""
# A worker hands in its records every five seconds, or 2,000 generations. These bound what it can
# have made by then; they are three times the fastest rates that were measured.
_MOST_GENERATIONS = 2000
_MOST_GENES = 2.3e9
_GENES_PER_BIRTH = 50
"""Making an agent takes at least as long as copying this many more genes."""


class Memory(NamedTuple):
    """The bytes that one run needs."""

    peak: int
    """In the process that makes the run."""
    checkpoint: int
    """What a worker and the coordinator send each other, at most."""


def run_memory(settings: Settings, task: Dimensions) -> Memory:
    """Returns the most memory that a run needs, under any of its scheduled settings."""
    return max(_phase_memory(phase.at_most(), task) for phase in phases(settings))


def check_size(settings: Settings, task: Dimensions) -> None:
    """Raises InputError if a run on a task of this size is past the limits."""
    if not (1 <= task.inputs <= MAX_INPUTS and 1 <= task.outputs <= MAX_OUTPUTS):
        raise InputError(
            f"the task has {task.inputs} inputs and {task.outputs} outputs; a network takes "
            f"1 to {MAX_INPUTS} inputs and gives 1 to {MAX_OUTPUTS} outputs"
        )
    if (peak := run_memory(settings, task).peak) > MAX_RUN_BYTES:
        most = [phase.at_most() for phase in phases(settings)]
        cures = {
            "lower population.size or network.hidden": True,
            "let fewer agents teach": settings.culture.enabled,
            "give fewer lessons": any(max(_lesson_counts(each)) > 1 for each in most),
            "lower culture.majority": any(each.culture.majority > 1 for each in most),
            "lower the bottlenecks": settings.task.has_offers,
            "leave out measures.snapshots": settings.measures.snapshots,
            "leave out measures.genealogy": settings.measures.genealogy,
        }
        raise InputError(
            f"a run would need up to {peak / 1e9:,.1f} GB of memory, and the limit is "
            f"{MAX_RUN_BYTES / 1e9:g} GB; {', '.join(c for c in cures if cures[c])}, "
            "or use a smaller task",
            "population.size",
        )


def _phase_memory(settings: Settings, task: Dimensions) -> Memory:
    """Returns the memory of a run while these settings are in force."""
    agents, hidden = settings.population.size, settings.network.capacity
    layers = list(_layers(settings.network, task))
    genes = sum(nodes * genes for nodes, _, genes in layers)
    genomes = agents * genes * _GENE_BYTES
    networks = _padded(agents) * _padded(hidden + task.outputs, _BLOCK) * (task.inputs + hidden + 1)
    networks = round(networks * _WEIGHT_BYTES)
    state = genomes + networks + 8 * agents * (3 + len(settings.evolve.traits))

    # Founders are drawn a layer at a time, from random doubles that are then sorted.
    draws = [nodes * (sources + genes) for nodes, sources, genes in layers]
    drawing = genomes + agents * max(16 * genes, 20 * max(draws))
    taught, learns = map(bool, _lesson_counts(settings))
    peers = taught and settings.culture.peers > 0
    # Two generations exist at once, each at birth and after learning, beside the checkpoint. The
    # older also holds on to its elders, and each to what its peers knew when they taught.
    copies = 2 + 2 * (taught or learns) + taught + 2 * peers
    populations = 3.5 * state + 2 * genomes + copies * networks
    populations += _assignments(settings) + _neighbourhoods(settings)
    newcomers = settings.evolution.immigrants if settings.network.inherited else 1
    generation = populations + max(
        genomes * settings.evolution.lamarckian + drawing * newcomers,
        _activity(settings, task, networks / _padded(agents), genes),
    )
    records = _records(settings, genes, networks / _padded(agents))
    peak = max(drawing, generation, _CHECKPOINT_COPIES * state) + _RECORD_COPIES * records
    data = 64 * task.stimuli * (task.inputs + task.outputs)  # held-out rows included
    data += _TABLE_BYTES * (settings.task.kind == "table")
    return Memory(round(PROCESS_BYTES + data + peak), round(state + records))


def _padded(count: float, unit: int = _COHORT) -> int:
    return math.ceil(count / unit) * unit


def _layers(network: NetworkSettings, task: Dimensions) -> Iterator[tuple[int, int, int]]:
    """Yields each layer's nodes, the nodes and inputs before it, and the most genes of a node."""
    before = sources = task.inputs
    for nodes in [*(size + network.spare_nodes for size in network.hidden), task.outputs]:
        links = min(sources, math.ceil(network.density * sources) + 2)
        yield nodes, before, 2 + links + network.spare_links
        before += nodes
        sources = before if network.skip_links else nodes


def _lesson_counts(settings: Settings) -> tuple[int, int]:
    """Returns the most social lessons of an agent, and the most individual ones."""
    culture, learning = settings.culture, settings.learning
    social = culture.lessons + learning.lessons * (learning.social_share > 0)
    return social * culture.enabled, learning.lessons * (learning.cycles > 0)


def _assignments(settings: Settings) -> int:
    """Returns the bytes that say who has which lesson from whom, in two generations."""
    (social, individual), culture = _lesson_counts(settings), settings.culture
    teachers = social * culture.majority * (4 + 2 * (culture.peers > 0))
    each = 8 * (teachers + 2 * individual) + social + individual
    return settings.population.size * each + _CACHED_TIMETABLES * 8 * individual**2


def _neighbourhoods(settings: Settings) -> int:
    """Returns the bytes for finding the neighbourhoods on a graph, and for drawing from them."""
    population, members = settings.population, 0
    if population.structure != "mixed" or population.graph:
        for radius in {settings.evolution.radius, settings.culture.radius, 1}:
            within = {"ring": 2 * radius + 1, "lattice": 2 * radius * (radius + 1) + 1}
            each = min(within.get(population.structure, population.size), population.size)
            members += min(population.size * each, MAX_NEIGHBOURS)
    return _NEIGHBOUR_BYTES * members


def _activity(settings: Settings, task: Dimensions, network: float, genes: int) -> float:
    """Returns the bytes for scoring, teaching or measuring, given those of one agent's network."""
    agents, kind = settings.population.size, settings.task.kind
    answers = 4.0 * task.stimuli * task.outputs
    if kind == "language":  # its outputs, its table in a few generations, and that table's bits
        scoring, lesson = (2 * answers + 32 * task.stimuli) * _padded(agents), 2 * answers
        scoring += _BACKGROUND_MEANINGS * (8 * task.outputs + 16) + 1000 * (network + 50 * genes)
    elif settings.task.has_examples:  # all agents meet the same stimuli, at once or one by one
        scoring, lesson = answers * _padded(agents) * (not settings.task.has_offers), 0
    else:  # a game fills its lessons in place, and other tasks gather and sort theirs
        copies = 1 if settings.task.dimensions() else 4
        scoring, lesson = 1000 * agents, 4 * copies * task.stimuli * (task.inputs + copies)
    sample = _padded(min(agents, settings.measures.sample))
    measuring = agents * genes + sample * (network + 24 * genes)
    if {"situated_diversity", "lexicon_agreement"} & set(settings.measures.record):
        measuring += sample * (lesson + 25 * task.stimuli * bool(lesson))
        measuring += sample * 4 * 64 * (settings.network.capacity + task.outputs)
    teaching = _teaching(settings, task, network, lesson) + scoring * (kind == "language")
    return 200 * agents + max(teaching, scoring + measuring)


def _teaching(settings: Settings, task: Dimensions, network: float, lesson: float) -> float:
    """Returns the bytes of a generation's lessons, given those of one agent's own stimuli."""
    agents, culture, learning = settings.population.size, settings.culture, settings.learning
    social, individual = _lesson_counts(settings)
    if not social + individual:
        return 0
    steps = longest = task.stimuli
    total = 0.0
    if isinstance(settings.task, ForagingSettings):  # each lesson uses up offers of its own
        per_lesson = max(culture.bottleneck, 1) * bool(social), max(learning.bottleneck, 1)
        longest, lessons = max(per_lesson), social + learning.lessons
        total += _OPTION_BYTES * settings.task.options * lessons * sum(per_lesson)
        steps = per_lesson[0] * lessons * settings.task.options
        if culture.picker == "teacher":
            steps = per_lesson[0] * social
            lesson = 4 * steps * (task.inputs + 2 * task.outputs)
    # One group of pupils has its own weights, and stimuli and targets from each of its teachers.
    nodes = _padded(settings.network.capacity + task.outputs, _BLOCK)
    step = 4 * nodes * culture.majority + (4 * task.inputs * culture.majority + 8)
    total += (longest * step + 2 * network) * _COHORT + 8 * agents * nodes
    total += longest * (2 * task.inputs + 22)
    if not social:
        return total

    outputs_only = culture.imitate == "outputs" or culture.targets == "world"
    signals = 4 * steps * (task.outputs + settings.network.capacity * (not outputs_only))
    signals += signals + 16 * steps * culture.shuffled  # they are transposed, and then shuffled
    # Once over half of the agents are drawn, all are treated as teachers.
    few = culture.choice not in ("parent", "proportional") and not settings.population.structured
    teachers = agents * (culture.teachers if few and culture.teachers <= 0.5 else 1)
    total += _padded(teachers) * network + teachers * lesson
    if settings.task.kind == "python":
        lesson = 4 * steps * task.inputs
    by_pupil = culture.picker == "pupil" and not settings.task.has_offers
    if lesson and settings.task.kind != "language" and (by_pupil or culture.majority > 1):
        # Each teacher of each lesson is copied, to answer the stimuli of that lesson.
        teachers = agents * social * culture.majority
        total += teachers * (network + lesson + nodes + 56) + agents * lesson * by_pupil
    return total + _padded(teachers) * signals


def _records(settings: Settings, genes: int, network: float) -> float:
    """Returns the most bytes of saved agents and genealogy that a worker holds."""
    agents, measures, environment = (
        settings.population.size,
        settings.measures,
        settings.environment,
    )
    each = 100 + _GENE_BYTES * genes + network
    changes = len(environment.at) + _MOST_GENERATIONS * environment.chance
    changes += _MOST_GENERATIONS / environment.every if environment.every else 0
    saved = each * (2 + changes + agents * len(measures.snapshots))
    at_once = each * (2 + agents * bool(measures.snapshots))
    if measures.genealogy:  # every teacher but an agent's first has a row of its own
        further = 17 * agents * max(_lesson_counts(settings)[0] * settings.culture.majority - 1, 0)
        saved, at_once = saved + further * _MOST_GENERATIONS, at_once + further
    births = min(_MOST_GENERATIONS * agents, agents + _MOST_GENES / (genes + _GENES_PER_BIRTH))
    return min(saved, at_once + MAX_SAVED_BYTES) + 56 * births * measures.genealogy
