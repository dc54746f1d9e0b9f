import numpy as np
import pytest

import tutee
from tutee.errors import InputError
from tutee.study.spec.definition import define

SMALL = {"replicates": 1, "generations": 3, "task.bits": 2, "population.size": 4}
UNTAUGHT = {"culture.enabled": False}


@pytest.mark.parametrize(
    ("base", "key", "values", "cause"),
    [
        (UNTAUGHT, "culture.cycles", [1, 5], "culture.enabled = false"),
        (UNTAUGHT, "schedule.2.culture.rate", [1, 5], "culture.enabled = false"),
        ({}, "learning.rate", [0.1, 1], "learning.cycles = 0"),
        ({"culture.choice": "parent"}, "culture.teachers", [0.1, 1], 'culture.choice = "parent"'),
        ({"culture.noise": 0}, "culture.noise_size", [0.1, 1], "culture.noise = 0.0"),
        ({"evolution.selection": "rank"}, "evolution.tournament", [2], 'selection = "rank"'),
        ({}, "environment.share", [0.5, 1], "environment.at = []"),
        ({}, "after_change.evolution.mutation", [0.1, 0.5], "[environment] sets no change"),
        ({"environment.at": [2]}, "after_change.generations", [1, 5], "after_change sets nothing"),
        (UNTAUGHT, "evolution.lamarckian", [False, True], "neither learn nor are taught"),
        ({"culture.cycles": 0}, "culture.rate", [1, 2], "culture.cycles = 0"),
        ({"network.hidden": []}, "network.dormant_nodes", [1, 2], "network.hidden = []"),
        ({"measures.record": []}, "measures.probes", ["four", "patterns"], "lacks phenotypic"),
    ],
)
def test_a_sweep_that_affects_no_arm_is_refused_with_its_cause(base, key, values, cause):
    with pytest.raises(InputError, match=f"sweep: {key} affects no arm") as refused:
        tutee.load(base | {"sweep": {"seed": [1, 2], key: values}})
    assert cause in str(refused.value)


@pytest.mark.parametrize(
    "table",
    [
        {"arms": {"a": UNTAUGHT, "b": {}}, "sweep.culture.rate": [1, 2]},
        {"sweep": {"culture.cycles": [0, 1], "culture.rate": [1, 2]}},
        {**UNTAUGHT, "schedule.5.culture.enabled": True, "sweep.culture.rate": [1, 2]},
        {**UNTAUGHT, "learning.cycles": 1, "sweep.evolution.lamarckian": [False, True]},
    ],
)
def test_a_sweep_that_affects_something_is_accepted(table):
    assert len(tutee.load(table).conditions) > 1


def test_a_stored_study_with_an_idle_sweep_opens_and_goes_on_without_it(tmp_path):
    stored = define("old", SMALL | {"sweep.learning.rate": [0.1, 1]})
    tutee.run(stored, out=tmp_path, workers=1)
    assert tutee.open(tmp_path).generations.height == 3
    extended = tutee.run(tutee.load(SMALL | {"generations": 5}), out=tmp_path, workers=1)
    assert extended.generations.height == 5


def test_a_stored_study_past_the_memory_limit_opens_but_does_not_run(tmp_path, monkeypatch):
    tutee.run(tutee.load(SMALL), out=tmp_path, workers=1)
    monkeypatch.setattr("tutee.simulation.memory.MAX_RUN_BYTES", 10**8)
    results = tutee.open(tmp_path)
    assert results.generations.height == 3
    with pytest.raises(InputError, match=r"the limit is 0\.1 GB"):
        tutee.run(results.study, workers=1)


def test_whole_floats_make_the_same_study_as_whole_numbers():
    def table(kind):
        return {
            "replicates": kind(2),
            "network.hidden": np.array([4, 3], kind),
            "task": {"kind": "connect-four", "depth": kind(2)},
            "environment.at": list(np.array([2, 4], kind)),
            "schedule": {kind(3): {"evolution.elites": kind(1), "culture.rate": 2.0}},
            "after_change": {"generations": kind(2), "evolution.tournament": kind(2)},
            "arms": {"a": {"population.size": kind(6)}},
            "sweep": {
                "culture.cycles": np.linspace(1, 5, 5).astype(kind),
                "measures.snapshots": [[kind(1)], [kind(1), kind(2)]],
                "schedule.4.evolution.elites": [kind(1), kind(2)],
            },
        }

    floats, wholes = tutee.load(table(float)), tutee.load(table(int))
    assert floats.to_toml() == wholes.to_toml()
    assert repr((floats.table(), floats.identities)) == repr((wholes.table(), wholes.identities))
    assert "culture.cycles = 1," in str(floats.conditions[0])
    assert repr(floats.base["schedule.3.culture.rate"]) == "2.0"
    assert tutee.load("parity", {"generations": 1e3}).generations == 1000


def test_swept_whole_floats_are_whole_numbers_in_the_tables():
    study = tutee.load(SMALL | {"sweep.culture.cycles": np.linspace(1, 2, 2)})
    assert tutee.run(study, workers=1).runs["culture.cycles"].dtype.is_integer()


@pytest.mark.parametrize("value", [2.5, True, np.True_, float("inf"), float("nan"), "5"])
@pytest.mark.parametrize("key", ["replicates", "culture.cycles", "schedule.2.culture.cycles"])
def test_other_values_are_not_whole_numbers(key, value):
    with pytest.raises(InputError, match="should be a valid integer"):
        tutee.load({key: value})


def test_the_check_tries_each_swept_parameter_that_holds_after_a_change():
    class Picky:
        inputs, outputs = 2, 1

        def __init__(self, level=1):
            if level == 3:
                raise ValueError("level 3 is too high")

        def score(self, agents, rng):
            return agents(np.ones((1, 2)))[:, 0, 0]

    table = {"task.kind": "python", "task.code": Picky, "environment.at": [5]}
    sweep = {"sweep.after_change.task.parameters.level": [2, 3]}
    (problem,) = tutee.check_task(table, sweep)
    assert "level 3 is too high" in problem
