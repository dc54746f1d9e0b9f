"""What one generation hands to the next, and who teaches whom."""

import json

import numpy as np
import pytest
from plain.network import outputs, verbal
from plain.runs import KINDS, exported, populations, rows, run
from plain.samples import assert_alike, unpack, unpack_networks

from tutee.errors import InputError
from tutee.model.activation import respond, shared
from tutee.model.network import verbal_nodes
from tutee.model.topology import NOBODY
from tutee.simulation.saved.arrays import from_columns

CLONING = {"evolution.crossover": 0, "evolution.mutation": 0, "evolution.marker_mutation": 0}
PATTERNS = np.arange(8)[:, None] >> np.arange(3)[::-1] & 1


def fittest(fitness, count=3):
    return sorted(fitness)[-count:]


def learned_something(population):
    pairs = zip(
        unpack_networks(population.innate), unpack_networks(population.networks), strict=True
    )
    return np.array([innate != taught for innate, taught in pairs])


@pytest.mark.parametrize("kind", KINDS)
def test_teaching_never_alters_a_genome(kind):
    """Without selection, fitness cannot reach the genes either, so both arms have the same."""
    base = {"task.kind": kind, "evolution.selection": "random", "culture.peers": 0.5}
    taught, untaught = populations(base), populations(base | {"culture.enabled": False})
    assert learned_something(taught[-1]).any()
    for population, twin in zip(taught, untaught, strict=True):
        assert unpack(population.genomes) == unpack(twin.genomes)
        assert unpack_networks(population.innate) == unpack_networks(twin.networks)


@pytest.mark.parametrize("imitate", ["verbal", "outputs"])
def test_taught_knowledge_reaches_a_third_generation(imitate):
    """Every generation is of new founders, so only teaching can carry anything over."""
    strangers = {"evolution.immigrants": 1, "environment.at": [], "network.hidden": [8]}
    teaching = {"culture.teachers": 0.01, "culture.cycles": 300, "culture.noise": 0}
    first, second, third = populations(strangers | teaching | {"culture.imitate": imitate}, 3)

    def signals(networks):
        every = respond(networks, shared(PATTERNS), hidden=True)[:, :, : networks.agents]
        return every[:, :8] if imitate == "verbal" else every[:, -1:]

    def gap(networks, model):
        return abs(signals(networks) - model).mean()

    founder = signals(first.networks)[:, :, second.teaching["elder"].assignment.teachers]
    teachers_genes = signals(second.innate)[:, :, third.teaching["elder"].assignment.teachers]
    assert gap(third.networks, founder) < gap(third.innate, founder) / 5
    assert gap(third.networks, founder) < gap(third.networks, teachers_genes) / 5


def test_the_fittest_elders_teach_everybody_but_the_founders():
    founders, *later = history = populations({"evolution.elites": 2})
    assert not founders.teaching
    assert not learned_something(founders).any()
    for elder, population in zip(history, later, strict=False):
        fitness = elder.fitness
        assert sorted(fitness[population.teaching["elder"].assignment.teachers]) == fittest(fitness)
        assert np.bincount(population.teaching["elder"].assignment.teacher_of.ravel()).tolist() == [
            4,
            4,
            4,
        ]
        assert "peer" not in population.teaching


def test_elites_are_reborn_untaught():
    _, elder, population = populations(
        {"evolution.elites": 12, "schedule.2.culture.enabled": False}, 3
    )
    assert learned_something(elder).any()
    innate = unpack_networks(elder.innate)
    assert unpack_networks(population.networks) == [
        innate[parent] for parent in population.parents[:, 0]
    ]


def test_peers_are_chosen_by_their_fitness_before_they_teach():
    _, population = populations({"culture.peers": 1}, 2)
    _, untaught = populations({"culture.enabled": False}, 2)
    fitness, teachers = untaught.fitness, population.teaching["peer"].assignment.teachers
    assert "elder" not in population.teaching
    assert sorted(fitness[teachers]) == fittest(fitness)
    assert sorted((~learned_something(population)).nonzero()[0]) == sorted(teachers)


def test_pupils_come_to_answer_as_the_teacher_in_their_genealogy():
    changes = {"culture.peers": 0.5, "culture.imitate": "outputs", "culture.noise": 0}
    changes |= {"culture.cycles": 400, "evolution.immigrants": 1, "measures.genealogy": True}
    table = run(changes, 2).tables["genealogy"]
    old, new = (
        respond(population.networks, shared(PATTERNS))[:, 0]
        for population in populations(changes, 2)
    )
    elders, peers = table["elder_teacher"][12:], table["peer_teacher"][12:]
    assert (elders != NOBODY).tolist() == [False] * 6 + [True] * 6
    assert [a for a in range(6) if peers[a] == NOBODY] == [a for a in range(6) if a in peers]
    assert (peers[6:] == NOBODY).all()
    for teachers, answers in ((elders, old), (peers, new)):
        pupils = (teachers != NOBODY).nonzero()[0]
        assert abs(new[:, pupils] - answers[:, teachers[pupils]]).max() < 0.05


def test_a_parent_teaches_its_child_and_nobody_teaches_an_immigrant():
    """With noise, even a copy of its teacher learns something."""
    changes = {"culture.choice": "parent", "evolution.immigrants": 0.25, "culture.noise": 1.0}
    table = run(changes | {"measures.genealogy": True}).tables["genealogy"]
    assert (table["elder_teacher"] == table["parent"]).all()
    assert (table["parent"].reshape(6, 12) == -1).sum(axis=1).tolist() == [12] + [3] * 5
    population = populations(changes, 2)[1]
    assert (learned_something(population) == (population.parents[:, 0] >= 0)).all()


def test_the_genealogy_names_the_parents_whose_genes_a_child_has():
    changes = CLONING | {"evolution.crossover": 0.6, "measures.genealogy": True}
    table, (elder, population) = run(changes, 2).tables["genealogy"], populations(changes, 2)
    assert table["fitness"][12:].tolist() == population.fitness.tolist()
    parents = unpack(elder.genomes)
    for child, genome in enumerate(unpack(population.genomes), 12):
        first, second = table["parent"][child], table["second_parent"][child]
        genes = zip(genome, parents[first], parents[first if second < 0 else second], strict=True)
        assert all(gene in inherited for gene, *inherited in genes)


def test_lifetime_learning_follows_the_world_from_the_first_generation():
    changes = {"task.bits": 1, "culture.enabled": False, "evolution.selection": "random"}
    table = rows(changes | {"learning.cycles": 200, "measures.record": ["innate_fitness"]})
    assert table["reversed_share"].tolist() == [0, 0, 0, 1, 1, 1]
    assert table["innate_fitness_mean"].max() < 0.8 < 0.95 < table["fitness_mean"].min()


@pytest.mark.parametrize("lamarckian", [False, True])
def test_only_lamarckian_children_are_born_with_what_their_parents_learned(lamarckian):
    changes = {"evolution.lamarckian": lamarckian, "culture.noise": 1.0}
    _, elder, population = populations(CLONING | changes, 3)
    assert learned_something(elder).all()
    handed_on = unpack_networks(elder.networks if lamarckian else elder.innate)
    assert_alike(
        unpack_networks(population.innate), [handed_on[p] for p in population.parents[:, 0]], 1e-6
    )


@pytest.mark.parametrize(
    ("changes", "evaluations", "steps"),
    [
        ({"culture.enabled": False}, [12, 12], [0, 0]),
        ({}, [12, 12], [0, 12 * 2 * 8]),
        ({"culture.cycle": "stimulus"}, [12, 12], [0, 12 * 2]),
        ({"culture.peers": 1}, [12, 24], [0, 9 * 2 * 8]),
        ({"learning.cycles": 3}, [12, 12], [12 * 3 * 8, 12 * (3 + 2) * 8]),
        ({"culture.choice": "parent", "evolution.immigrants": 0.5}, [12, 12], [0, 6 * 2 * 8]),
    ],
)
def test_evaluations_and_learning_steps_are_counted(changes, evaluations, steps):
    table = rows(changes | {"measures.record": ["innate_fitness"]}, 2)
    assert (table["evaluations"].tolist(), table["learning_steps"].tolist()) == (evaluations, steps)


def test_hidden_and_verbal_counts_go_up_and_down_while_outputs_stay():
    changes = {"evolution.marker_mutation": 0.02, "evolution.crossover_points": "shifted"}
    history = populations(changes | {"culture.enabled": False, "population.size": 40}, 15)
    networks = [unpack_networks(population.innate) for population in history]
    assert all(9 in network for generation in networks for network in generation)
    hidden = [np.array([len(network) - 1 for network in each]) for each in networks]
    speaking = [verbal_nodes(population.innate).sum(axis=1) for population in history]
    for counts in (hidden, speaking):
        assert (counts[0] == 4).all()
        gains = [counts[g] - counts[g - 1][history[g].parents[:, 0]] for g in range(1, 15)]
        assert np.min(gains) < 0 < np.max(gains)
        assert np.min(counts) < 4 < np.max(counts)


@pytest.mark.parametrize("culture", [False, True])
def test_a_population_learns_parity_drops_at_the_change_and_recovers(culture):
    changes = {"task.bits": 2, "population.size": 64, "environment.at": [60]}
    changes |= {"evolution.marker_mutation": 0.001, "network.initial_weight": 6}
    fitness = rows(changes | {"culture.enabled": culture}, 120)["fitness_mean"]
    assert fitness[60] < 0.4
    assert min(fitness[59], fitness[119]) > 0.85


def test_a_champion_is_kept_before_each_change_and_shows_its_networks():
    changes = {"environment.at": [2, 5], "network.hidden": [3, 2]}
    segment, history = run(changes), populations(changes)
    champions = segment.tables["champions"]
    assert [*champions["generation"], segment.champion.generation] == [1, 4, 5]
    population, agent = history[4], champions["agent"][1]
    portrait = json.loads(exported(*from_columns(champions, {})))[1]
    assert champions["fitness"][1] == population.fitness[agent] == max(population.fitness)
    for name, networks in (("innate", population.innate), ("taught", population.networks)):
        network, anatomy = unpack_networks(networks)[agent], networks.anatomy
        assert [n["label"] for n in portrait[name] if n["verbal"]] == verbal(network, anatomy)
        activity = dict(enumerate([1, 0, 1]))
        for node in portrait[name]:
            net = np.dot(node["weights"], [activity[source] for source in node["sources"]])
            activity[node["label"]] = 1 / (1 + np.exp(node["threshold"] - net))
        found = [activity[label] for label in portrait["outputs"]]
        assert found == pytest.approx(outputs(network, [1, 0, 1], anatomy))


def saved_agents():
    agents = run({"measures.snapshots": [5]}).tables["agents"]
    return json.loads(exported(*from_columns(agents, {})))


def founded_on(text, changes):
    return populations(changes | {"population.start": "saved"}, 1, attachments={"saved": text})[0]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_run_starts_from_saved_genomes_repeated_in_turn(encoding):
    text = json.dumps(saved_agents(), indent=1).replace("\n", "\r\n").encode(encoding)
    population, last = (
        founded_on(text, {"population.size": 17}),
        unpack(populations({})[-1].genomes),
    )
    assert unpack(population.genomes) == last + last[:5]
    taught = unpack_networks(populations({})[-1].networks)
    assert unpack_networks(population.networks) == taught + taught[:5]


def test_a_run_can_start_from_the_genomes_alone():
    population = founded_on(json.dumps(saved_agents()).encode(), {"population.restore": "genomes"})
    assert unpack(population.genomes) == unpack(populations({})[-1].genomes)
    assert not learned_something(population).any()
    assert not population.world.reversed.any()


@pytest.mark.parametrize(
    "spoilt",
    [{"label": 0}, {"label": 99}, {"sources": [-1]}, {"weights": []}, {"threshold": float("nan")}],
)
def test_a_learned_node_that_is_spoilt_is_refused(spoilt):
    agents = saved_agents()
    agents[3]["taught"][0] |= spoilt
    with pytest.raises(InputError, match=r"population\.start is not a list of agents"):
        founded_on(json.dumps(agents).encode(), {})


@pytest.mark.parametrize(
    ("changes", "cure"),
    [
        ({"population.size": 11}, "holds 12 agents"),
        ({"task.bits": 4}, "another size"),
        ({"network.hidden": [5]}, "another size"),
        ({"network.dormant_links": 2}, "another length"),
        ({"network.initial_weight": 1, "network.weight_bound": 1}, "weight_bound"),
    ],
)
def test_saved_agents_that_do_not_fit_the_study_are_refused(changes, cure):
    with pytest.raises(InputError, match=f"population.start .*{cure}"):
        founded_on(json.dumps(saved_agents()).encode(), changes)


@pytest.mark.parametrize(
    "text",
    [b"", b"[]", b"{}", b"3", b"[3]", b"[{}]", b"\xff", b"[" * 10**5],
    ids=lambda text: text[:5],
)
def test_a_file_that_holds_no_agents_is_refused(text):
    with pytest.raises(InputError, match=r"population\.start is not a list of agents"):
        founded_on(text, {})


@pytest.mark.parametrize("part", ["kinds", "labels", "values"])
@pytest.mark.parametrize("gene", [None, "3", [3], float("nan"), -1e39, 10**40])
def test_a_saved_gene_that_is_spoilt_is_refused(part, gene):
    agents = saved_agents()
    agents[3]["genome"][part][1] = gene
    with pytest.raises(InputError, match=r"population\.start is not a list of agents"):
        founded_on(json.dumps(agents).encode(), {})


@pytest.mark.parametrize("peers", [0, 0.5])
def test_networks_at_birth_are_the_same_whether_kept_or_decoded_again(peers):
    base = {"culture.peers": peers, "learning.cycles": 1}
    kept, decoded = (populations(base | {"measures.record": r})[-1] for r in (["structure"], []))
    assert (kept.at_birth is None, decoded.at_birth is None) == (False, True)
    assert learned_something(decoded).any()
    assert unpack_networks(kept.innate) == unpack_networks(decoded.innate)
