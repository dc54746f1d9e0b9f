"""Structured populations, against plain twins and theory."""

import itertools
import math
from collections import Counter

import networkx as nx
import numpy as np
import pytest
from plain import diversity as plain
from plain.network import outputs
from plain.runs import digest, job, populations, rows, run
from plain.samples import unpack, unpack_networks
from scipy.stats import chisquare

from tutee.errors import InputError
from tutee.model import topology
from tutee.model.selection import local_parents
from tutee.model.settings import EvolutionSettings, PopulationSettings
from tutee.simulation.advance import advance, samples_traits
from tutee.simulation.graphs import edge_list_of
from tutee.simulation.places import Places

OWN = nx.gnp_random_graph(12, 0.2, seed=3)
FILES = {"own.csv": edge_list_of(OWN)}
STRUCTURES = {
    "islands": ({"islands": 5}, nx.disjoint_union_all(map(nx.complete_graph, (3, 2, 3, 2, 2)))),
    "ring": ({"structure": "ring"}, nx.cycle_graph(12)),
    "lattice": (
        {"structure": "lattice"},
        nx.convert_node_labels_to_integers(nx.grid_2d_graph(3, 4, periodic=True)),
    ),
    "graph": ({"graph": "own.csv"}, OWN),
}
structures = pytest.mark.parametrize(("keys", "graph"), STRUCTURES.values(), ids=STRUCTURES)
FOUR = [(0, 0, 0), (1, 1, 1), (0, 1, 0), (1, 0, 1)]
SPLIT = [f"{kind}typic_{part}" for kind in ("geno", "pheno") for part in ("within", "between")]


def of_population(keys):
    return {f"population.{key}": value for key, value in keys.items()}


def members(neighbours):
    own, starts, listed = neighbours
    return [listed[starts[each] : starts[each + 1]].tolist() for each in own]


@structures
@pytest.mark.parametrize("radius", [1, 2, 3, 100])
def test_neighbourhoods_hold_the_places_within_the_radius(keys, graph, radius):
    found = Places(PopulationSettings(size=12, **keys), FILES).within(radius)
    assert members(found) == [sorted(nx.ego_graph(graph, node, radius)) for node in range(12)]


@pytest.mark.parametrize(("radius", "count"), [(1, 36), (2, 60)])
def test_the_limit_on_neighbours_holds_at_every_radius(monkeypatch, radius, count):
    ring, settings = PopulationSettings(size=12, structure="ring"), EvolutionSettings(radius=radius)
    expected = members(Places(ring, {}).reached(settings))
    monkeypatch.setattr(topology, "MAX_NEIGHBOURS", count)
    assert members(Places(ring, {}).reached(settings)) == expected
    monkeypatch.setattr(topology, "MAX_NEIGHBOURS", count - 1)
    with pytest.raises(InputError, match=r"^evolution\.radius: "):
        Places(ring, {}).reached(settings)


@structures
def test_random_pairs_of_neighbours_are_equally_likely(keys, graph):
    count = 2 * len(graph.edges)
    lots = (np.arange(count) + 0.5) / count
    pairs = Places(PopulationSettings(size=12, **keys), FILES).random_pairs(lots)
    assert Counter(map(frozenset, pairs.tolist())) == dict.fromkeys(map(frozenset, graph.edges), 2)


def plain_split(population, graph):
    anatomy = population.genomes.anatomy
    parts = [plain.parts(genome, anatomy) for genome in unpack(population.genomes)]
    networks = unpack_networks(population.networks)
    answers = [[outputs(network, probe, anatomy) for probe in FOUR] for network in networks]
    return [
        np.mean([distance(agents[one], agents[other]) for one, other in pairs])
        for distance, agents in (
            (plain.genotypic_distance, parts),
            (plain.phenotypic_distance, answers),
        )
        for pairs in (graph.edges, list(nx.non_edges(graph)))
    ]


@structures
def test_diversity_is_split_between_neighbours_and_the_rest_unasked(keys, graph):
    changes = of_population(keys)
    table = rows(changes, 4, attachments=FILES)
    expected = plain_split(populations(changes, 4, attachments=FILES)[-1], graph)
    assert [table[column][-1] for column in SPLIT] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("keys", [{"islands": 4}, {"structure": "ring"}], ids=str)
def test_the_sampled_split_is_unbiased(keys):
    changes = of_population(keys | {"size": 24}) | {"culture.enabled": False}
    exact, sampled = (rows(changes | {"measures.sample": most}, 300) for most in (24, 8))
    for column in SPLIT:
        errors = sampled[column] - exact[column]
        assert 0 < abs(errors.mean()) < 4 * errors.std() / math.sqrt(len(errors))


def test_where_there_are_no_pairs_diversity_is_nan():
    record = ["genotypic_diversity", "phenotypic_diversity", "scale_free_diversity"]
    record += ["situated_diversity", "lexicon_agreement"]
    alone = rows({"population.size": 1, "measures.record": [*record, "group_diversity"]}, 2)
    assert np.isnan([alone[column] for column in record + SPLIT]).all()
    for sample in (5, 200):
        apart = rows({"population.islands": 12, "measures.sample": sample}, 2)
        assert np.isnan(apart["genotypic_within"]).all()
        assert apart["phenotypic_between"] == pytest.approx(apart["phenotypic_diversity"])
    mixed = rows({"measures.record": ["group_diversity", "genotypic_diversity"]}, 2)
    assert np.isnan(mixed["genotypic_between"]).all()
    assert mixed["genotypic_within"] == pytest.approx(mixed["genotypic_diversity"])
    assert "genotypic_within" not in rows({}, 1)


@pytest.mark.parametrize("selection", ["tournament", "rank", "proportional", "random"])
def test_local_selection_has_the_chances_of_the_global_scheme(selection):
    """Each of 2,000 islands has the same four agents, but for a factor on their fitness."""
    own = [3.0, 1.0, 4.0, 2.0]
    winners = Counter(max(entrants) for entrants in itertools.product(own, repeat=3))
    chances = {"tournament": [winners[each] for each in own], "random": [1] * 4}.get(selection, own)
    fitness = np.outer(np.arange(1, 2001), own).ravel()
    settings = EvolutionSettings(selection=selection, tournament=3)
    parents = local_parents(fitness, topology.islands(8000, 2000), settings, 5)
    assert (parents // 4 == np.arange(8000)[:, None] // 4).all()
    expected = np.array(chances) / sum(chances) * parents.size
    assert chisquare(np.bincount(parents.ravel() % 4), expected).pvalue > 0.001


def test_differences_between_islands_fall_with_migration_as_wright_predicts():
    """The island model, with immigrants in the role of mutations to new alleles."""
    neutral = {"population.size": 40, "population.islands": 8, "culture.enabled": False}
    neutral |= {"evolution.selection": "random", "evolution.crossover": 0.0}
    neutral |= {"network.topology": "fixed", "evolution.mutation": 0.0}
    neutral |= {"evolution.immigrants": 0.025, "measures.record": ["genotypic_diversity"]}
    found, predicted = [], []
    for migration in (0.0, 0.05, 0.3):
        table = rows(neutral | {"population.migration": migration}, 1200)
        within, between = (table[column][100:].mean() for column in SPLIT[:2])
        found.append(1 - within / between)
        # Two agents differ, by a founders' distance, unless they descend from one founder.
        same = migration**2 / 7 + (1 - migration) ** 2
        meet = np.array([same, (1 - same) / 7])
        steps = 38 / 40 * np.stack([meet * 4 / 5, 1 - meet], axis=1)
        identical = np.linalg.solve(np.eye(2) - steps, 38 / 40 * meet / 5)
        predicted.append(1 - (1 - identical[0]) / (1 - identical[1]))
    assert found == sorted(found, reverse=True)
    assert found == pytest.approx(predicted, abs=0.04)


@pytest.mark.parametrize("mating", ["local", "global"])
@pytest.mark.parametrize("teaching", ["local", "global"])
def test_genes_and_culture_travel_separately(mating, teaching):
    changes = {"evolution.reach": mating, "culture.reach": teaching, "population.islands": 3}
    table = run(changes | {"measures.genealogy": True}).tables["genealogy"]
    for column, reach in (("parent", mating), ("elder_teacher", teaching)):
        at_home = table[column][12:] // 4 == table["agent"][12:] // 4
        assert at_home.all() == (reach == "local")


def test_local_teaching_alone_makes_islands_differ_in_behaviour_and_not_in_genes():
    changes = {"population.size": 60, "population.islands": 4, "evolution.reach": "global"}
    changes |= {"culture.imitate": "outputs", "culture.cycles": 30, "culture.teachers": 0.01}
    table = rows(changes | {"evolution.selection": "random", "culture.noise": 0.0}, 10)
    genes, genes_apart, answers, answers_apart = (table[column][1:].mean() for column in SPLIT)
    assert genes == pytest.approx(genes_apart, rel=0.03)
    assert answers < answers_apart / 2


def test_the_traits_of_sampled_agents_do_not_depend_on_cuts():
    changes = {"population.size": 110, "evolve.culture.rate.high": 2.0, "culture.cycles": 0}
    whole = advance(work := job(changes), None, 70).tables["traits"]
    first = advance(work, None, 65)
    parts = first.tables["traits"], advance(work, first.state, 70).tables["traits"]
    assert digest({name: np.concatenate([p[name] for p in parts]) for name in whole}) == digest(
        whole
    )
    assert Counter(whole["generation"].tolist()) == dict.fromkeys([*range(65), 66, 68], 100)
    agents = whole["agent"][whole["generation"] == 64]
    stored = whole["evolved.culture.rate"][whole["generation"] == 64]
    assert (stored == first.state["evolved.culture.rate"][agents]).all()
    assert len(set(agents)) == 100 < agents.max()
    assert sum(map(samples_traits, range(60_000))) < 400


@pytest.mark.parametrize("seed", range(5))
def test_ranking_sorts_every_neighbourhood_by_one_order(seed):
    rng = np.random.default_rng(seed)
    order, edges = rng.permutation(20), rng.integers(20, size=(25, 2))
    for neighbours in topology.within(edges, 20, 1 + seed % 2), topology.islands(20, 1 + seed):
        result, ranks, sizes = topology.ranked(neighbours, order)
        for first, stop in itertools.pairwise(neighbours.starts):
            expected = sorted(neighbours.members[first:stop], key=list(order).index)
            assert result.members[first:stop].tolist() == expected
            assert ranks[first:stop].tolist() == list(range(stop - first))
            assert set(sizes[first:stop]) == {stop - first}


def test_a_migrant_takes_the_island_of_a_place_that_is_not_on_its_own():
    lots = np.array([[0, 0, 0.5, 0, 0.9, 0, 0], [0, 0.99, 0, 0.5, 0, 0, 0.7]])
    islands = topology.islands(7, 3)
    assert islands.neighbourhood_of.tolist() == [0, 0, 0, 1, 1, 2, 2]
    assert topology.migrate(islands, lots, 0.5).neighbourhood_of.tolist() == [1, 2, 0, 0, 1, 0, 1]
