"""Whole generations with several lessons, teachers and pickers, against the plain version."""

import collections

import numpy as np
import pytest
from plain import lives
from plain import network as plain
from plain.runs import populations, rows, run
from plain.samples import assert_alike, assert_rate, unpack_networks
from tasks.own_samples import history

from tutee.model.network import weights_of
from tutee.model.settings import ORDERS
from tutee.model.topology import NOBODY
from tutee.simulation.dotted_keys import flatten

START, EXAMPLES, ANSWERS = [1.0, 0.0], [[0.0, 1.0], [1.0, 1.0]], [[1.0, 0.0], [0.25, 0.5]]


class Echo:
    """An agent's second stimulus is its own answer to the first."""

    inputs = outputs = 2

    def score(self, agents, rng):
        return agents(agents([START]))[:, 0, 0] - 0.5

    def examples(self):
        return EXAMPLES, ANSWERS


ECHO = {
    "task": {"kind": "python", "code": Echo},
    "population.size": 19,
    "network": {"hidden": [3], "dormant_nodes": 1, "density": 0.7},
    "culture": {"cycles": 1, "rate": 0.7, "noise": 0.0, "imitate": "both", "teachers": 0.3},
    "evolution.marker_mutation": 0.05,
    "measures.record": [],
}
RATES = {
    "evolve.culture.rate": {"start": [0.1, 1]},
    "evolve.culture.cycles": {"high": 2, "start": [0, 2]},
}
ALONE = {"learning.cycles": 1, "learning.rate": 0.4}
SHARED = ALONE | {
    "culture.lessons": 0,
    "evolve.learning.lessons": {"high": 3, "start": [0, 3]},
    "evolve.learning.social_share": {"start": [0, 1]},
    "evolve.learning.rate": {"start": [0.1, 1]},
    "evolve.learning.order": {"mutation": 0.7},
}
PRICES = {"culture.cost": 0.01, "culture.time": 0.1, "learning.cost": 0.03, "learning.time": 0.4}
PLAIN = {
    "network": {
        "hidden": [2, 2],
        "topology": "fixed",
        "density": 1.0,
        "initial_weight": 1.0,
        "activations": ["relu", "clipped", "linear"],
        "plastic_layers": [1, 3],
        "plastic_thresholds": False,
    }
}
CASES = {
    "own rates and cycles": RATES | PRICES,
    "single stimuli": RATES | {"culture.cycle": "stimulus", "culture.lessons": 2},
    "own lessons": {"evolve.culture.lessons": {"high": 3, "start": [0, 3]}} | PRICES,
    "social last": ALONE | {"learning.order": "social_last", "learning.error": "squared"},
    "own orders": SHARED | PRICES,
    "both kinds narrow": SHARED | {"culture.bottleneck": 1, "learning.bottleneck": 1},
    "narrow, in two cycles": RATES | {"culture.bottleneck": 1, "culture.lessons": 2},
    "the pupil picks": {"culture.picker": "pupil", "culture.lessons": 2, "culture.match": "order"},
    "the task picks": {"culture.picker": "task", "culture.lessons": 2, "culture.imitate": "verbal"},
    "the world answers": SHARED | {"culture.targets": "world"},
    "two conform": {"culture.majority": 2, "culture.picker": "task", "culture.match": "order"},
    "three conform": SHARED | {"culture.majority": 3, "culture.choice": "proportional"},
    "four conform": {"culture.majority": 4, "culture.picker": "pupil", "culture.teachers": 1.0},
    "five conform": SHARED
    | {"culture.majority": 5, "culture.bottleneck": 1, "learning.bottleneck": 1},
    "parents": {"culture.choice": "parent", "culture.lessons": 2, "evolution.immigrants": 0.2}
    | PRICES,
    "plain networks": SHARED | PLAIN,
    "outputs that are not imitated": SHARED | {"culture.imitate": "verbal"},
    "nothing to imitate": SHARED
    | {"culture.imitate": "verbal", "network.hidden": [], "network.dormant_nodes": 0},
}


class Lives:
    """The plain version of the lessons that a generation's agents had from elders and alone."""

    def __init__(self, elders, population, context):
        self.population, self.settings = population, context.settings
        self.anatomy = population.innate.anatomy
        self.kinds = plain.kinds_of(self.settings.network, self.anatomy)
        self.elders, self.innate, self.taught = map(
            unpack_networks, (elders.networks, population.innate, population.networks)
        )
        self.teachers = population.teaching["elder"].assignment.agents()
        labels = plain.output_labels(self.anatomy)
        targets = [dict(zip(labels, row, strict=True)) for row in ANSWERS]
        self.examples = list(zip(EXAMPLES, targets, strict=True))

    def own(self, agent, key):
        if key not in self.population.traits:
            return self.settings.value(key)
        value, kind = self.population.traits[key][agent], type(self.settings.value(key))
        return ORDERS[int(value)] if kind is str else kind(value)

    def social(self, agent):
        culture, pupil, lessons = self.settings.culture, self.innate[agent], []
        for drawn in self.teachers[agent][self.teachers[agent, :, 0] != NOBODY]:
            teachers, pairs = [self.elders[each] for each in drawn], self.examples
            if culture.targets == "teacher":
                picker = pupil if culture.picker == "pupil" else teachers[0]
                met = START, plain.outputs(picker, START, self.anatomy, self.kinds)
                pairs = [
                    (
                        each,
                        lives.conformed(pupil, teachers, each, self.anatomy, self.kinds, culture),
                    )
                    for each in (EXAMPLES if culture.picker == "task" else met)
                ]
            pace = self.own(agent, "culture.cycles"), self.own(agent, "culture.rate")
            manner = culture.error, culture.bottleneck, culture.cycle == "pass"
            lessons.append(lives.Lesson(pairs, *pace, *manner))
        return lessons

    def individual(self, agent):
        learning = self.settings.learning
        moved = len(self.social(agent)) - self.own(agent, "culture.lessons")
        pace = self.own(agent, "learning.cycles"), self.own(agent, "learning.rate")
        lesson = lives.Lesson(self.examples, *pace, learning.error, learning.bottleneck)
        return [lesson] * (self.own(agent, "learning.lessons") - moved) * bool(learning.cycles)

    def fitting(self, agent):
        """The places of the social lessons, in each arrangement that can give its network."""
        order = self.own(agent, "learning.order")
        for places, lessons in lives.arrangements(
            self.social(agent), self.individual(agent), order
        ):
            possible = lives.outcomes(self.innate[agent], lessons, self.anatomy, self.kinds)
            if lives.is_among(self.taught[agent], possible):
                yield places


def second_generation(changes):
    (elders, _), (population, context) = history(flatten(ECHO) | flatten(changes))
    return Lives(elders, population, context)


@pytest.mark.parametrize("case", CASES)
def test_each_agent_learns_and_pays_as_in_the_plain_version(case):
    twin, steps = second_generation(CASES[case]), 0
    population, culture, learning = twin.population, twin.settings.culture, twin.settings.learning
    assert sum(a != b for a, b in zip(twin.innate, twin.taught, strict=True)) > 5
    assert twin.teachers.shape[2] == culture.majority
    for agent in range(len(twin.innate)):
        assert next(twin.fitting(agent), None) is not None, agent
        social, individual = twin.social(agent), twin.individual(agent)
        if twin.own(agent, "learning.order") != "shuffled" and population.parents[agent, 0] >= 0:
            share = twin.own(agent, "learning.social_share") * twin.own(agent, "learning.lessons")
            assert len(social) == twin.own(agent, "culture.lessons") + int(share + 0.5)
        steps += sum(len(next(lives.sequences(lesson))) for lesson in social + individual)
        taught, alone = (sum(lesson.cycles for lesson in kind) for kind in (social, individual))
        score = population.scores[agent]
        time = min(taught * culture.time + alone * learning.time, 1)
        cost = taught * culture.cost + alone * learning.cost
        assert population.fitness[agent] == pytest.approx(score - abs(score) * time - cost)
    assert population.learning_steps == steps


def test_a_shuffled_order_puts_the_social_lesson_anywhere():
    changes = ALONE | {"learning.lessons": 2, "learning.order": "shuffled", "population.size": 90}
    twin = second_generation(changes | {"culture.bottleneck": 1, "learning.bottleneck": 1})
    found = [places for agent in range(90) if len(places := list(twin.fitting(agent))) == 1]
    assert len(found) > 70
    for place in range(3):
        assert_rate(found.count([(place,)]), len(found), 1 / 3)


def lessons_of(population, kind="elder"):
    return (population.teaching[kind].assignment.agents()[:, :, 0] != NOBODY).sum(axis=1)


MANY = {"population.size": 1000, "task.bits": 1, "culture.cycles": 1, "network.hidden": [1]}


def test_in_a_shuffled_order_each_lesson_is_social_by_chance():
    shares = {"learning.lessons": 3, "learning.social_share": 0.25, "learning.order": "shuffled"}
    _, population = populations(MANY | shares | {"culture.lessons": 0}, 2)
    counts = np.bincount(lessons_of(population), minlength=4)
    for count, chance in zip(counts, np.array([27, 27, 9, 1]) / 64, strict=True):
        assert_rate(count, 1000, chance)


@pytest.mark.parametrize("choice", ["fittest", "random", "proportional"])
def test_the_teacher_of_each_lesson_is_drawn_anew(choice):
    changes = {"culture.choice": choice, "culture.lessons": 200, "culture.majority": 2}
    elders, population = populations(changes | {"task.bits": 1, "culture.cycles": 0}, 2)
    drawn = population.teaching["elder"].assignment.agents()
    counts, chances = (
        np.bincount(drawn.ravel(), minlength=12),
        elders.fitness / elders.fitness.sum(),
    )
    if choice != "proportional":
        chances = (counts > 0) / 3
        best = set(elders.fitness.argsort()[-3:])
        assert (set(counts.nonzero()[0]) == best) == (choice == "fittest")
    for count, chance in zip(counts, chances, strict=True):
        assert_rate(count, drawn.size, chance)
    for one, other in (drawn[:, ::2], drawn[:, 1::2]), (drawn[::2], drawn[1::2]), drawn.T:
        assert_rate((one == other).sum(), one.size, chances @ chances)


def test_an_agent_has_peers_with_its_own_chance_and_pays_for_them():
    changes = {"evolve.culture.peers.start": [0, 1], "culture.cost": 0.25}
    _, population = populations(MANY | changes, 2)
    peers, chances = lessons_of(population, "peer"), population.traits["culture.peers"]
    assert (peers + lessons_of(population) == 1).all()
    for part in (chances < 0.3, chances > 0.7):
        assert_rate(peers[part].sum(), part.sum(), chances[part].mean())
    assert population.scores - population.fitness == pytest.approx(np.full(1000, 0.25))


@pytest.mark.parametrize("kind", ["parity", "tic-tac-toe"])
@pytest.mark.parametrize("majority", [2, 3])
def test_conforming_to_one_teacher_is_plain_teaching(kind, majority):
    one = {"task.kind": kind, "culture.teachers": 0.01, "culture.noise": 0, "culture.rate": 0.05}
    _, taught = populations(one, 2)
    _, conformed = populations(one | {"culture.majority": majority}, 2)
    assert abs(taught.networks.weights - taught.innate.weights).max() > 0.01
    assert_alike(unpack_networks(conformed.networks), unpack_networks(taught.networks), 1e-4)


class Lamps:
    """Each stimulus lights one input, so each weight shows how often its stimulus was taught."""

    inputs, outputs = 5, 1

    def examples(self):
        return np.eye(5), np.ones((5, 1))


def times_shown(changes):
    """[agent, stimulus]. Each showing halves the distance of a weight from 1."""
    network = {"hidden": [], "activations": ["linear"], "plastic_thresholds": False}
    network |= {"zero_thresholds": True, "initial_weight": 1e-6, "topology": "fixed"}
    study = {"task": {"kind": "python", "code": Lamps}, "network": network, "population.size": 1000}
    study |= {"culture.noise": 0.0, "culture.rate": 0.5, "culture.targets": "world"}
    population, _ = history(study | changes)[1]
    weights = weights_of(population.networks, np.arange(1000))[:, 0, :5]
    return np.rint(-np.log2(1 - weights)).astype(int)


@pytest.mark.parametrize("table", ["culture", "learning"])
def test_a_bottleneck_is_a_random_set_of_stimuli_that_is_kept_for_the_lesson(table):
    changes = {"culture.enabled": table == "culture", f"{table}.bottleneck": 2}
    shown = times_shown(changes | {f"{table}.cycles": 3})
    assert (np.sort(shown) == [0, 0, 0, 3, 3]).all()
    sets = collections.Counter(map(tuple, shown))
    assert len(sets) == 10
    for count in sets.values():
        assert_rate(count, 1000, 0.1)
    for apart in (1, 16):
        assert_rate((shown[apart:] == shown[:-apart]).all(axis=1).sum(), 1000 - apart, 0.1)
    twice = times_shown(changes | {f"{table}.cycles": 1, f"{table}.lessons": 2})
    assert (twice.sum(axis=1) == 4).all()
    assert_rate(((twice == 2).sum(axis=1) == 2).sum(), 1000, 0.1)


def test_a_bottleneck_that_is_wide_enough_is_none():
    assert (times_shown({"culture.bottleneck": 9, "culture.cycles": 2}) == 2).all()


def test_results_show_fitness_before_and_after_costs():
    table = rows({"schedule.2.culture.cost": 0.125, "measures.record": ["innate_fitness"]}, 4)
    paid = table["fitness_before_costs_mean"] - table["fitness_mean"]
    assert paid == pytest.approx([0, 0, 0.25, 0.25])
    assert table["innate_fitness_mean"] == pytest.approx(
        rows({"measures.record": ["innate_fitness"]}, 4)["innate_fitness_mean"]
    )
    assert "fitness_before_costs_mean" not in run({}, 1).tables["generations"]
