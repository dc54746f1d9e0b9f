import itertools
import math

import numpy as np
import pytest
from plain import diversity as plain
from plain.genome import Gene, rotated
from plain.samples import irregular, pack, populations, samples, unpack

from tutee.model.diversity import (
    genotypic_diversity,
    lexicon_agreement,
    phenotypic_diversity,
    split_genomes,
)
from tutee.model.genome import END, LINK, ON, START, Anatomy, founders
from tutee.model.settings import NetworkSettings


def diversity(genomes, anatomy):
    return genotypic_diversity(split_genomes(pack(genomes, anatomy)))


def plain_diversity(genomes, anatomy):
    parts = [plain.parts(genome, anatomy) for genome in genomes]
    return plain.over_pairs(plain.genotypic_distance, parts)


def test_a_genotypic_distance_worked_by_hand():
    end = Gene(0.0, 0, END)
    one = [Gene(1, 1, START), Gene(2, 0, LINK), end, Gene(3, 2, START), end, Gene(4, 0, LINK)]
    other = [Gene(2, 2, START), Gene(6, 0, LINK), end, Gene(1, 0, LINK), Gene(-3, 0, LINK), end]
    # Blocks pair by length before label: (1, 2) with (2, 6), and (3) with nothing.
    blocks = ((1 + 4) / 2 + 3) / 2
    dormant = (abs(4 - 1) + abs(0 + 3)) / 2
    assert plain_diversity([one, other], Anatomy(1, 1, 1)) == blocks + dormant
    assert diversity([one, other], Anatomy(1, 1, 1)) == blocks + dormant


@populations(least=2)
@samples
def test_genotypic_diversity_equals_the_plain_version(agents, anatomy, sample):
    genomes = sample(agents, anatomy)
    assert diversity(genomes, anatomy) == pytest.approx(plain_diversity(genomes, anatomy), 1e-6)


@pytest.mark.parametrize("inputs", [3, 62, 63, 64, 130])
def test_genotypic_diversity_among_relatives_equals_the_plain_version(inputs):
    anatomy, network = Anatomy(inputs, 4, 1), NetworkSettings(hidden=[3], dormant_nodes=1)
    packed = founders(network, anatomy, 20, 1)
    flips = np.random.default_rng(2).random(packed.kinds.shape) < 0.08
    packed.kinds[flips & (packed.kinds != LINK)] ^= ON
    assert 3 < len(set(split_genomes(packed).layouts)) < 18
    genomes = unpack(packed)
    assert diversity(genomes, anatomy) == pytest.approx(plain_diversity(genomes, anatomy), 1e-6)


def test_genotypic_distance_is_symmetric_and_ignores_rotation():
    anatomy = Anatomy(3, 5, 2)
    for one, other in itertools.pairwise(irregular(65, anatomy)[:22]):
        distance = diversity([one, other], anatomy)
        assert distance > 0
        assert diversity([other, one], anatomy) == pytest.approx(distance, 1e-6)
        assert diversity([rotated(one, 17), rotated(other, 5)], anatomy) == distance
        assert diversity([rotated(one, by) for by in range(len(one))], anatomy) == 0


@pytest.mark.parametrize("agents", [2, 3, 51, 64, 65, 130])
@pytest.mark.parametrize("outputs", [1, 9])
def test_phenotypic_diversity_equals_the_plain_version(agents, outputs):
    responses = np.random.default_rng(0).random((4, outputs, -(-agents // 64) * 64), np.float32)
    answers = responses.transpose(2, 0, 1)[:agents].tolist()
    expected = plain.over_pairs(plain.phenotypic_distance, answers)
    assert phenotypic_diversity(responses, agents) == pytest.approx(expected, 1e-6)


def test_lexicon_agreement_compares_the_verbal_nodes_that_a_pair_shares():
    rng = np.random.default_rng(0)
    signals, verbal = rng.random((3, 5, 64), np.float32), rng.random((12, 5)) < 0.5
    gaps = [
        abs(signals[:, node, a] - signals[:, node, b])
        for a, b in itertools.combinations(range(12), 2)
        for node in range(5)
        if verbal[a, node] and verbal[b, node]
    ]
    assert lexicon_agreement(signals, verbal) == pytest.approx(1 - np.mean(gaps))
    assert math.isnan(lexicon_agreement(signals, np.eye(5, dtype=bool)))
