import itertools

import numpy as np
import pytest
from plain.network import outputs
from plain.samples import irregular, pack, populations, unpack_networks

from tutee.model.decoding import decode
from tutee.model.genome import Anatomy
from tutee.tasks.catalogue import build_task
from tutee.tasks.patterns import Patterns
from tutee.tasks.protocol import World
from tutee.tasks.settings import ParitySettings


@pytest.mark.parametrize("bits", [1, 3, 5])
def test_odd_patterns_are_one_until_they_are_reversed(bits):
    settings = ParitySettings(bits=bits)
    task, patterns = build_task(settings, {}, 0), list(itertools.product((0, 1), repeat=bits))
    assert task.dimensions == settings.dimensions()
    for reversed_ in (np.zeros(2**bits, bool), np.arange(2**bits) % 3 == 0):
        stimuli, answers = task.examples(World(reversed_, settings))
        assert [*map(tuple, stimuli.values[0].tolist())] == patterns
        assert (answers[:, 0] == (np.sum(patterns, axis=1) + reversed_) % 2).all()


@populations()
def test_fitness_is_one_less_the_mean_squared_error(agents, anatomy):
    rng = np.random.default_rng(0)
    patterns, answers = rng.random((5, anatomy.inputs)), rng.random((5, anatomy.outputs))
    world = World(np.arange(5) < 2, ParitySettings())
    networks = decode(pack(irregular(agents, anatomy), anatomy))
    given = [[outputs(n, row, anatomy) for row in patterns] for n in unpack_networks(networks)]
    errors = given - np.concatenate([1 - answers[:2], answers[2:]])
    fitness, _ = Patterns(patterns, answers).assess(networks, world, 0)
    assert fitness == pytest.approx(1 - (errors**2).mean(axis=(1, 2)), abs=1e-5)


@pytest.mark.parametrize("reversed_", [False, True])
def test_a_network_that_always_answers_a_half_scores_the_chance_level(reversed_):
    settings, anatomy = ParitySettings(bits=3), Anatomy(3, 4, 1)
    task, world = build_task(settings, {}, 0), World(np.full(8, reversed_), settings)
    without_blocks = decode(pack([irregular(10, anatomy)[9]], anatomy))
    assert task.assess(without_blocks, world, 0).fitness.tolist() == [task.chance(world)] == [0.75]
