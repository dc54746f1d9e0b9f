"""Users' classes, measures and rules, and the checker."""

import subprocess
import sys

import numpy as np
import pytest
from tasks.own_samples import Majority, Parity3, Walk, rows_of, stage

import tutee
from tutee.errors import InputError
from tutee.tasks.settings import ParitySettings


def own(code, **more):
    return {"task.kind": "python", "task.code": code, **more}


def variant(base=Majority, **members):
    return type("Variant", (base,), members)


def test_examples_alone_give_the_built_in_task():
    common = {
        **ParitySettings.defaults,
        "environment": {"at": [2], "share": 0.5},
        "learning.cycles": 2,
        "network.initial_weight": 3.0,
        "culture.rate": 1.0,
    }
    ours, theirs = rows_of({"task.bits": 3, **common}, 4), rows_of(own(Parity3) | common, 4)
    for name in ours:
        assert np.array_equal(ours[name], theirs[name]), name


def test_a_lesson_ends_when_its_teacher_drops_out():
    task, networks, world = stage(own(Walk))
    steps = task.assess(networks, world, 1).fitness
    assert len(set(steps)) > 1
    assert task.experience(networks, world, 1).lengths.tolist() == steps.tolist()


def test_chance_is_the_better_of_guessing_and_a_steady_half_unless_given():
    assert rows_of(own(Majority), 1)["chance"] == 0.75
    assert rows_of(own(variant(chance=lambda self: 0.1)), 1)["chance"] == 0.1


@pytest.mark.parametrize("code", [Majority, Parity3, Walk])
def test_sound_tasks_pass_the_check(code):
    assert tutee.check_task(code) == []


def scored(change):
    return variant(score=lambda self, agents, rng: change(Majority.score(self, agents, rng)))


@pytest.mark.parametrize(
    ("code", "message"),
    [
        (scored(lambda fitness: fitness[:, None]), "agents], not the shape"),
        (scored(lambda fitness: fitness * np.nan), "must be finite"),
        (scored(lambda fitness: None), "must be numbers, not None"),
        (scored(lambda fitness: fitness + np.random.rand()), "second try"),
        (scored(lambda fitness: fitness - fitness.mean()), "depends on its place"),
        (scored(lambda fitness: fitness * 0), "the same score"),
        (
            scored(lambda fitness: 1 / 0),
            "ZeroDivisionError: division by zero (test_python.py, line",
        ),
        (variant(inputs=4), "4 inputs], not the shape [10, 3]"),
        (variant(outputs=1.0), "outputs must be a whole number"),
        (variant(score=None), "needs a method"),
        (variant(score=lambda self, agents, rng: np.ones(len(agents))), "must show"),
        (variant(cases=3), "go together"),
        (variant(Parity3, examples=lambda self: (np.eye(3), [[0], [1], [2]])), "from 0 to 1"),
    ],
)
def test_the_check_names_each_fault(code, message):
    (problem,) = tutee.check_task(code)
    assert message in problem


@pytest.mark.parametrize(
    ("late", "message"),
    [
        ({"schedule.300.task.parameters.row": 5}, "did you mean 'rows'"),
        ({"schedule.300.learning.cycles": 1}, "need a method examples"),
        ({"schedule.300.culture.choice": "math:pi"}, "must be a function"),
    ],
)
def test_what_would_fail_late_is_refused_at_once(late, message):
    with pytest.raises(InputError, match=message):
        rows_of(own(Majority) | late, 1)


def test_a_measure_can_change_neither_the_run_nor_its_columns():
    def meddle(generation):
        spread = generation.agents(generation.stimuli).std()
        for array in (generation.fitness, generation.genes, generation.reversed):
            array[...] = 1
        return {"fitness_mean": generation.number, "spread": spread, "unknown": np.nan}

    plain, measured = (rows_of({"measures.record": each}) for each in ([], [meddle]))
    assert measured.pop("own_fitness_mean").tolist() == [0, 1, 2]
    assert measured.pop("own_spread").min() > 0
    assert np.isnan(measured.pop("own_unknown")).all()
    np.testing.assert_equal(measured, plain)


@pytest.mark.parametrize(
    ("study", "message"),
    [
        ({"measures.record": [lambda generation: generation.fitness]}, "single number"),
        ({"measures.record": [lambda generation: {"a b": 1}]}, "cannot name a column"),
        ({"measures.record": [lambda generation: {f"n{generation.number}": 1}]}, "same names"),
        ({"measures.record": [lambda _: {"a": 1}, lambda _: {"a": 2}]}, "another measure"),
        ({"measures.record": [lambda _: {"a": np.random.rand()}]}, "differ: own_a"),
        ({"culture.choice": lambda fitness, count, rng: [-1] * count}, "whole numbers from 0"),
        ({"culture.choice": lambda fitness: 0}, "TypeError"),
    ],
)
def test_the_check_covers_measures_and_rules(study, message):
    (problem,) = tutee.check_task(study)
    assert message in problem


def test_a_rule_picks_the_teachers():
    def fittest(fitness, count, rng):
        return np.argsort(-fitness)[:count]

    ours, theirs = (rows_of({"culture.choice": each}, 2) for each in ("fittest", fittest))
    assert np.array_equal(ours["fitness_mean"], theirs["fitness_mean"])


def test_the_command_asks_before_it_runs_code_and_then_reports(tmp_path):
    (tmp_path / "t.py").write_text("open('ran', 'w').close()\nclass T:\n    inputs = 0\n")
    (tmp_path / "s.toml").write_text('task = {kind = "python", code = "t.py:T"}')
    command = [sys.executable, "-m", "tutee", "check", "s.toml"]
    for flags, message in (([], "--allow-code"), (["--allow-code"], "inputs must be a whole")):
        done = subprocess.run(command + flags, cwd=tmp_path, capture_output=True, text=True)
        assert (done.returncode, (tmp_path / "ran").exists()) == (2, bool(flags))
        assert message in done.stderr
