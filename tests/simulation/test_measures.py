import itertools

import numpy as np
import pytest
from plain import diversity as plain
from plain.games import GRIDS, seen
from plain.network import activate, outputs, verbal
from plain.runs import job, lives, rows
from plain.samples import unpack, unpack_networks

from tutee.model.genome import END, END_OFF, Anatomy
from tutee.simulation.generation import Simulation
from tutee.simulation.measures import BUILT_IN, Subject
from tutee.simulation.settings import MEASURES

ANATOMY = Anatomy(3, 6, 1)
PATTERNS = list(itertools.product((0, 1), repeat=3))
FOUR = [(0, 0, 0), (1, 1, 1), (0, 1, 0), (1, 0, 1)]


def last(changes):
    """The last generation's row with every measure, and its life."""
    table = rows(changes | {"measures.record": list(MEASURES)}, 5)
    return {column: values[-1] for column, values in table.items()}, lives(changes, 5)[-1]


def answers(networks, probes):
    return [[outputs(n, probe, ANATOMY) for probe in probes] for n in unpack_networks(networks)]


def spread(networks, probes):
    mean = plain.over_pairs(plain.phenotypic_distance, answers(networks, probes))
    return pytest.approx(mean, abs=1e-5)


def genotypic(genomes):
    parts = [plain.parts(genome, ANATOMY) for genome in genomes]
    return pytest.approx(plain.over_pairs(plain.genotypic_distance, parts), 1e-5)


def test_the_declared_measures_are_the_built_in_ones():
    assert tuple(BUILT_IN) == MEASURES


def test_fitness_is_recorded_before_and_after_teaching():
    row, life = last({})
    even = 1 - np.sum(PATTERNS, axis=1, keepdims=True) % 2
    innate, taught = (
        1 - ((answers(networks, PATTERNS) - even) ** 2).mean(axis=(1, 2))
        for networks in (life.innate, life.networks)
    )
    found = row["innate_fitness_mean"], row["fitness_mean"], row["fitness_best"]
    assert found == pytest.approx((innate.mean(), taught.mean(), taught.max()), abs=1e-5)


@pytest.mark.parametrize(("name", "probes"), [("four", FOUR), ("patterns", PATTERNS)])
@pytest.mark.parametrize("phenotype", ["taught", "innate"])
def test_phenotypic_diversity_uses_the_set_probes_at_the_set_time(name, probes, phenotype):
    row, life = last({"measures.probes": name, "measures.phenotype": phenotype})
    networks = life.networks if phenotype == "taught" else life.innate
    assert row["phenotypic_diversity"] == spread(networks, probes)
    assert row["innate_phenotypic_diversity"] == spread(life.innate, probes)


def test_scale_free_diversity_is_that_of_genomes_brought_to_one_scale():
    def scaled(genome):
        scale = np.mean([abs(gene.value) for gene in genome if gene.kind not in (END, END_OFF)])
        return [gene._replace(value=gene.value / scale) for gene in genome]

    row, life = last({})
    assert row["genotypic_diversity"] == genotypic(unpack(life.genomes))
    assert row["scale_free_diversity"] == genotypic(map(scaled, unpack(life.genomes)))


def test_situated_measures_in_parity_use_its_patterns():
    row, life = last({})
    assert row["situated_diversity"] == spread(life.networks, PATTERNS)
    gaps = [
        abs(activate(one, pattern, ANATOMY)[node] - activate(other, pattern, ANATOMY)[node])
        for one, other in itertools.combinations(unpack_networks(life.networks), 2)
        for node in {*verbal(one, ANATOMY)} & {*verbal(other, ANATOMY)}
        for pattern in PATTERNS
    ]
    assert row["lexicon_agreement"] == pytest.approx(1 - np.mean(gaps), abs=1e-5)


def test_situations_in_a_game_are_boards_that_agents_meet():
    changes, grid = {"task.kind": "tic-tac-toe", "task.openings": 2}, GRIDS["tic-tac-toe"]
    subject = Subject(Simulation(job(changes)), lives(changes, 2)[-1])
    values, lengths = subject.task.experience(
        subject.life.networks, subject.world, subject.task_key
    )
    met = [board for own, n in zip(values.tolist(), lengths, strict=True) for board in own[:n]]
    situations = subject.situations.values[0].tolist()
    assert len(situations) == min(len(met), 64)
    assert all(situations.count(board) <= met.count(board) for board in situations)
    assert sum(seen(grid.after([move])) in situations for move in range(9)) == 2


@pytest.mark.parametrize("measure", ["genotypic_diversity", "phenotypic_diversity"])
def test_diversity_from_a_sample_is_unbiased(measure):
    changes = {"population.size": 30, "measures.sample": 3}
    exact, life = last(changes | {"measures.sample": 30})
    simulation, moment, estimates = Simulation(job(changes)), life.moment, []
    for generation in range(1500):
        life.moment = moment._replace(generation=generation)
        estimates.append(BUILT_IN[measure](Subject(simulation, life))[measure])
    error = np.std(estimates) / len(estimates) ** 0.5
    assert 0 < error < exact[measure] / 50
    assert np.mean(estimates) == pytest.approx(exact[measure], abs=4 * error)
    assert (exact["diversity_sample"], last(changes)[0]["diversity_sample"]) == (30, 3)


def test_a_measure_that_is_not_taken_is_not_a_number():
    table = rows({"measures.record": []})
    for column in ("innate_fitness_mean", "genotypic_diversity", "phenotypic_diversity"):
        assert np.isnan(table[column]).all()
