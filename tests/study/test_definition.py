"""Study files, arms, sweeps and what is refused."""

import re

import numpy as np
import pytest
from studying import tiny

import tutee
from tutee.study.spec.documents import settings_reference
from tutee.study.storage.plan import Plan

TEXT = 'replicates = 3\n[culture]\ncycles = 7\n[arms."größer"]\npopulation.size = 12\n'


def test_an_arm_overrides_an_override_which_overrides_the_file():
    table = {
        "culture.cycles": 1,
        "culture.noise": 0.1,
        "arms": {"a": {"culture.cycles": 3}, "b": {}},
    }
    study = tutee.load(table, {"culture": {"cycles": 2}})
    cultures = [condition.settings.culture for condition in study.conditions]
    assert [(each.cycles, each.noise) for each in cultures] == [(3, 0.1), (2, 0.1)]


def test_a_sweep_that_cannot_affect_an_arm_leaves_it_one_condition():
    study = tiny({"sweep": {"culture.cycles": [1, 5], "environment.at": [[2], [2, 5]]}})
    assert [str(condition) for condition in study.conditions] == [
        "evolution, environment.at = [2]",
        "evolution, environment.at = [2, 5]",
        "culture, culture.cycles = 1, environment.at = [2]",
        "culture, culture.cycles = 1, environment.at = [2, 5]",
        "culture, culture.cycles = 5, environment.at = [2]",
        "culture, culture.cycles = 5, environment.at = [2, 5]",
    ]


def test_numpy_values_tuples_and_ranges_are_taken_as_plain_ones():
    sweep = {"culture.noise": np.array([0, 0.5]), "culture.cycles": range(1, 3)}
    study = tutee.load({"seed": np.int64(4), "environment.at": (3, 4), "sweep": sweep})
    assert study.sweep == {"culture.noise": [0, 0.5], "culture.cycles": [1, 2]}
    assert study.base == {"seed": 4, "environment.at": [3, 4]}


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"culture": {"cycels": 1}}, "did you mean 'culture.cycles'"),
        ({"replicats": 1}, "did you mean 'replicates'"),
        ({"arms": {"a": {"evolution.mutaton": 0}}}, "[arms.a]: unknown setting"),
        ({"arm": {"culture": {}}}, "did you mean 'arms.culture'"),
        ({"sweep": {"culture.cycle_": [1]}}, "[sweep]: unknown setting"),
        ({"sweep": {"culture.cycles": []}}, "one or more values"),
        ({"sweep": {"culture.cycles": 5}}, "one or more values"),
        ({"sweep": {"replicates": [1, 2]}}, "holds for the whole study"),
        ({"sweep.seed": [1], "arms.a.seed": 2}, "both arms.a and the sweep"),
        ({"sweep": {"seed": range(200), "task.bits": range(200)}}, "40,000 conditions"),
        ({"culture.teachers": True}, "culture.teachers: should be a valid number, not true"),
        ({"culture.noise": float("nan")}, "culture.noise: should be a finite number"),
        ({"evolution.mutation": 1.5}, "evolution.mutation: should be less than or equal to 1"),
        ({"generations": 0}, "generations: should be greater"),
        ({"population.size": 4, "evolution.elites": 5}, "more than population.size"),
        ({"population.size": 100_000, "network.hidden": [250]}, "the limit is"),
        ({"population.start": "absent.json"}, "population.start: there is no file"),
        ({"population.start": len}, "a setting that takes none"),
        ({"culture": {"cycles": None}}, "culture.cycles: a study file cannot hold None"),
        ({"sweep": {"culture": [{"cycles": 1}]}}, "culture lists tables"),
        ({"files": 3}, "[files]"),
    ],
)
def test_bad_input_is_refused_with_its_cause(table, message):
    with pytest.raises(tutee.InputError, match=re.escape(message)):
        tutee.load(table)


def test_a_byte_order_mark_and_crlf_make_no_difference(tmp_path):
    path = tmp_path / "mine.toml"
    path.write_text(TEXT, encoding="utf-8")
    clean = tutee.load(path)
    path.write_text(TEXT, encoding="utf-8-sig", newline="\r\n")
    assert tutee.load(path) == clean
    assert (clean.name, clean.replicates, list(clean.arms)) == ("mine", 3, ["größer"])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (TEXT.encode("utf-16"), "save it as UTF-8"),
        (b"seed = 1\nseed 2", "line 2"),
        (b"seed = " + b"[" * 5000, "not valid TOML"),
        (b"#" * 2_000_001, "past the limit"),
        (b"sead = 1", "did you mean 'seed'"),
    ],
    ids=["utf-16", "syntax", "nesting", "size", "key"],
)
def test_a_bad_file_is_named(tmp_path, content, message):
    (tmp_path / "mine.toml").write_bytes(content)
    with pytest.raises(tutee.InputError, match=f"mine.toml.*{message}"):
        tutee.load(tmp_path / "mine.toml")


@pytest.mark.parametrize(
    "table",
    [
        {},
        {"arms": {"a.b": {"task.kind": "tic-tac-toe"}, '"c"': {"task.bits": 4}}},
        {"sweep": {"task.kind": ["parity", "connect-four"], "environment.at": [[], [3]]}},
        {"schedule.3.culture.enabled": False, "arms.a.after_change.evolution.mutation": 0.5},
    ],
)
def test_a_written_study_is_the_same_study(tmp_path, table):
    study = tutee.load(table)
    (tmp_path / "study.toml").write_text(study.to_toml(), encoding="utf-8")
    again = tutee.load(tmp_path / "study.toml")
    assert again.conditions == study.conditions
    assert Plan.of(again).models == Plan.of(study).models
    assert "evolution.crossover" in again.base


@pytest.mark.parametrize(
    ("overrides", "key", "place"),
    [
        ({"culture.cycles": -1}, "culture.cycles", ""),
        ({"culture.noise": 2, "sweep.seed": [1, 2]}, "culture.noise", ""),
        ({"culture.noise_size": -1, "arms.a.culture.noise": 0.1}, "culture.noise_size", ""),
        ({"arms.a.culture.cycles": -1}, "culture.cycles", "in [arms.a]"),
        ({"arms.a.network.weight_bound": 1}, "network.initial_weight", "in [arms.a]"),
        ({"sweep.network.weight_bound": [60, 1]}, "network.initial_weight", "in [sweep]"),
        ({"sweep.seed": []}, "seed", ""),
        ({"sweep.learning.rate": [0.1, 1]}, "learning.rate", ""),
        ({"sweep.seed": [1], "seed": 2}, "seed", ""),
        ({"seed": None}, "seed", ""),
        ({"culture.choice": "absent.py:pick"}, "culture.choice", ""),
    ],
)
def test_an_error_has_its_key_and_names_the_table_at_fault(overrides, key, place):
    with pytest.raises(tutee.InputError) as refused:
        tutee.load("parity", overrides)
    assert refused.value.key == key
    assert "".join(re.findall(r"in \[(?:arms\.\w+|sweep)\]", str(refused.value))) == place


def test_the_reference_gives_each_default_that_a_task_really_gets():
    rows = dict(re.findall(r"^\| `(\w+)` \| ([^|]*) \|", settings_reference(), re.MULTILINE))
    assert rows["initial_weight"].startswith("by task: `1.5` for parity; ")
    assert "`0.33` for connect-four" in rows["initial_weight"]
    assert "6.0" not in rows["initial_weight"]
    assert (rows["seed"], rows["score"]) == ("`1`", '`"length"`')
