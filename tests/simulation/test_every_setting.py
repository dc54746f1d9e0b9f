"""Each declared setting changes something, and none does where it is reported idle."""

import pytest
from plain.runs import KINDS, digest, digests, exported, job, run, spelt_out

from tutee.errors import InputError
from tutee.simulation.dotted_keys import declared, identity
from tutee.tasks.catalogue import TASKS

OTHER_VALUE = {
    "seed": 2,
    "task.bits": 4,
    "task.openings": 3,
    "task.reversal": "misere",
    "task.score": "length",
    "task.ties": "random",
    "task.depth": 3,
    "task.lesson": "played",
    "population.size": 13,
    "population.start": "agents.json",
    "population.restore": "genomes",
    "network.hidden": [3, 2],
    "network.dormant_nodes": 1,
    "network.dormant_links": 2,
    "network.density": 0.5,
    "network.skip_links": True,
    "network.initial_weight": 1.0,
    "network.weight_bound": 2.0,
    "environment.at": [2],
    "environment.every": 4,
    "environment.chance": 0.9,
    "environment.share": 0.5,
    "environment.over": 3,
    "evolution.selection": "rank",
    "evolution.tournament": 2,
    "evolution.elites": 1,
    "evolution.crossover": 0.9,
    "evolution.crossover_points": "shifted",
    "evolution.mutation": 0.1,
    "evolution.mutation_unit": "node",
    "evolution.marker_mutation": 0.1,
    "evolution.protect_outputs": False,
    "evolution.immigrants": 0.2,
    "evolution.lamarckian": True,
    "culture.enabled": False,
    "culture.teachers": 0.5,
    "culture.choice": "random",
    "culture.peers": 0.5,
    "culture.cycles": 3,
    "culture.cycle": "stimulus",
    "culture.imitate": "both",
    "culture.match": "order",
    "culture.error": "squared",
    "culture.rate": 0.25,
    "culture.noise": 0.3,
    "culture.noise_size": 0.1,
    "culture.shuffled": True,
    "learning.cycles": 1,
    "learning.error": "squared",
    "learning.rate": 0.25,
    "measures.record": ["structure"],
    "measures.probes": "patterns",
    "measures.phenotype": "innate",
    "measures.sample": 5,
    "measures.genealogy": True,
    "measures.snapshots": [1],
    "after_change.generations": 2,
    "after_change.evolution": {"mutation": 0.5},
    "after_change.culture": {"enabled": False},
    "after_change.learning": {"cycles": 1},
    "schedule": {"4.culture.enabled": False},
}
NEEDS = {
    "population.restore": {"population.start": "agents.json"},
    "evolution.protect_outputs": {"evolution.marker_mutation": 0.2},
    "learning.error": {"learning.cycles": 1},
    "learning.rate": {"learning.cycles": 1},
    "after_change.generations": {"after_change.evolution.mutation": 0.5},
}
NEEDS_EXAMPLES = "learning.", "after_change.learning", "measures.probes"
# The kind is varied throughout, and none of these kinds has parameters that may change.
ELSEWHERE = {"task.kind", "after_change.task"}


def changed(key):
    value = OTHER_VALUE[key]
    return {f"{key}.{k}": v for k, v in value.items()} if isinstance(value, dict) else {key: value}


@pytest.mark.parametrize("kind", KINDS)
def test_the_tests_spell_out_every_setting(kind):
    tables = {key for key, field in declared(TASKS[kind]).items() if field.default == {}}
    assert spelt_out({"task.kind": kind}).keys() == declared(TASKS[kind]).keys() - tables
    assert not TASKS[kind].changeable


@pytest.mark.parametrize(
    ("kind", "key"),
    [(kind, key) for kind in KINDS for key in declared(TASKS[kind]) if key not in ELSEWHERE],
)
def test_every_setting_changes_something(kind, key):
    before = {"task.kind": kind} | NEEDS.get(key, {})
    after = before | changed(key)
    if key.startswith(NEEDS_EXAMPLES) and kind != "parity":
        with pytest.raises(InputError, match=f"{kind} has none"):
            job(after)
        return
    saved = {"agents.json": exported(run({"task.kind": kind}).champion)}
    base = run(before, attachments=saved)
    other = run(after, attachments=saved)
    assert digests(other) != digests(base)
    assert (digest(other.state) == digest(base.state)) == key.startswith("measures.")
    assert identity(job(after).settings) != identity(job(before).settings)


@pytest.mark.parametrize(
    ("context", "some_idle"),
    [
        ({"culture.enabled": False}, "culture.rate"),
        ({"culture.choice": "parent"}, "culture.teachers"),
        ({"culture.imitate": "outputs"}, "culture.match"),
        ({"culture.noise": 0}, "culture.noise_size"),
        ({"evolution.selection": "rank"}, "evolution.tournament"),
        ({"evolution.crossover": 0}, "evolution.crossover_points"),
        ({"evolution.mutation": 0}, "evolution.mutation_unit"),
        ({"environment.at": []}, "environment.over"),
        ({"culture.enabled": False, "after_change.culture.rate": 9}, "after_change.generations"),
    ],
)
def test_idle_settings_change_nothing(context, some_idle):
    matters, base = identity(job(context).settings), digests(run(context))
    idle = spelt_out(context).keys() & OTHER_VALUE.keys() - matters.keys()
    assert some_idle in idle
    for key in idle:
        assert digests(run(context | changed(key))) == base, key
        assert identity(job(context | changed(key)).settings) == matters


@pytest.mark.parametrize("when", ["schedule.4", "after_change"])
def test_a_setting_that_matters_for_part_of_a_run_is_not_idle(when):
    context = {"culture.enabled": False, f"{when}.culture.enabled": True}
    assert "culture.rate" in identity(job(context).settings)
    assert digests(run(context | changed("culture.rate"))) != digests(run(context))
