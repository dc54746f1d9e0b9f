"""A run stepped by hand agrees with `tutee.run`, and shows what really happens inside."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import tutee

SMALL = {"replicates": 2, "generations": 9, "population.size": 12, "environment.at": [6]}


def small(preset="parity", **more):
    overrides = {key.replace("__", "."): value for key, value in more.items()}
    return tutee.load(preset, SMALL | overrides)


def assert_replayed(run):
    """Running the run's study afresh gives its rows and its champions."""
    results = tutee.run(run.study, workers=1)
    name = run.generations.select("condition", "replicate").row(0, named=True)
    assert_frame_equal(run.generations, results.generations.filter(**name))
    stored = results.champions.filter(**name)["generation", "agent", "fitness"].rows()
    assert [(c.generation, c.agent, c.fitness) for c in run.champions] == stored
    arrays = results.outcome.saved("champions", *name.values())
    assert [c.portrait for c in run.champions] == [tutee.SavedAgent(a).portrait for a in arrays]


@pytest.mark.parametrize("steps", [[9], [1] * 9, [6, 1, 2], [5, 7]])
def test_any_steps_give_the_numbers_of_a_whole_run(steps):
    run = tutee.Run(small(), "culture", 1)
    for n in steps:
        run.step(n)
    assert run.generation == run.study.generations == sum(steps)
    assert [champion.generation for champion in run.champions] == [5, sum(steps) - 1]
    assert_replayed(run)


@pytest.mark.parametrize(
    "more",
    [
        {},
        {"environment__share": 0.5, "environment__over": 3},
        {"after_change__evolution__mutation": 0.3, "after_change__generations": 2},
        {"arms__culture__environment__at": [6]},
    ],
)
def test_a_reversal_by_hand_goes_into_the_study(more):
    run = tutee.Run(small(**more), "culture").step(3).reverse().step(6)
    assert run.generations.filter("change")["generation"].to_list() == [3, 6]
    assert [champion.generation for champion in run.champions] == [2, 5, 8]
    assert_replayed(run)


def test_a_reversal_that_is_due_anyway_happens_once():
    run = tutee.Run(small(), "culture").step(6).reverse().reverse().step(3)
    assert_frame_equal(run.generations, tutee.Run(small(), "culture").step(9).generations)
    assert [champion.generation for champion in run.champions] == [5, 8]


def test_a_point_of_a_sweep():
    study = small(sweep={"culture.cycles": [1, 3]})
    run = tutee.Run(study, "culture", point={"culture.cycles": 3}).step(9)
    assert run.generations["culture.cycles"].unique().to_list() == [3]
    assert_replayed(run)
    assert_replayed(tutee.Run(study, "evolution").step(9))


def test_a_swept_key_that_matters_only_after_a_reversal_keeps_its_value():
    arms = {"evolution": {"environment.at": [6]}}  # a sweep must affect some arm
    study = small(environment__at=[], arms=arms, sweep={"environment.share": [1.0, 0.25]})
    run = tutee.Run(study, "culture", point={"environment.share": 0.25}).step(4).reverse().step(5)
    assert run.generations["reversed_share"][-1] == 0.25
    assert_replayed(run)


def test_a_new_run_is_empty():
    run = tutee.Run(tutee.load({"generations": 3}))
    assert (run.generation, run.generations.height, run.champions) == (0, 0, [])
    assert "fitness_mean" in run.generations.columns


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda: tutee.Run(small()), "'evolution', 'culture'"),
        (lambda: tutee.Run(small(), "cultrue"), "did you mean 'culture'"),
        (lambda: tutee.Run(small(), "culture", 2), "from 0 to 1"),
        (lambda: tutee.Run(small(), "culture", point={"seed": 1}), "seed is not swept"),
        (lambda: tutee.Run(small(sweep={"seed": [1, 2]}), "culture"), "one value for each"),
        (lambda: tutee.Run(small(), "culture").step(0), "whole number"),
        (lambda: tutee.Run(small(), "culture").step(1.5), "whole number"),
        (lambda: tutee.Run(small(), "culture").reverse(), r"step\(\) first"),
        (lambda: tutee.Run(small(), "culture").champion, r"step\(\) first"),
        (lambda: tutee.Run(small(), "culture").step().lesson(12), "from 0 to 11"),
        (lambda: tutee.Run(small(), "culture").step().champion.play([0]), "not a game"),
        (
            lambda: tutee.Run(tutee.load({"sweep": {"environment.at": [[2]]}})).step().reverse(),
            "is swept",
        ),
    ],
)
def test_misuse_gets_a_message(act, message):
    with pytest.raises(tutee.InputError, match=message):
        act()


def activations(portrait, stage, pattern):
    values = dict(enumerate(pattern))
    for node in portrait[stage]:
        net = np.dot([values[source] for source in node["sources"]], node["weights"])
        values[node["label"]] = 1 / (1 + np.exp(node["threshold"] - net))
    return values


def test_a_lesson_holds_the_signals_of_the_real_teacher_and_pupil():
    run = tutee.Run(small(), "culture").step(3)  # A tenth of 12 is one teacher, the champion.
    teacher, lessons = run.champion, [run.lesson(pupil) for pupil in range(12)]
    assert run.generation == 3
    pupil = run.step().champion
    lesson = lessons[pupil.agent]
    assert lesson["stimulus"].n_unique() == 32
    for column, agent, stage in (
        ("teacher", teacher, "taught"),
        ("before", pupil, "innate"),
        ("after", pupil, "taught"),
    ):
        portrait = agent.portrait
        expected = [
            activations(portrait, stage, map(int, f"{stimulus:05b}"))[node]
            for stimulus, node in lesson["stimulus", "node"].rows()
        ]
        assert lesson[column].to_list() == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    "culture",
    [
        {},
        {"match": "order"},
        {"imitate": "outputs"},
        {"imitate": "both"},
        {"peers": 1.0},
        {"choice": "parent"},
    ],
)
def test_a_lesson_lists_the_nodes_that_move_toward_the_teacher(culture):
    study = small(
        generations=2,
        network={"density": 0.6, "dormant_links": 0, "initial_weight": 2.0},
        culture={"error": "cross-entropy", "rate": 0.3, "cycles": 20, **culture},
        evolution={"elites": 0, "mutation": 0.2},  # so that children differ from their parents
        measures__snapshots=[1],
    )
    run = tutee.Run(study, "culture").step()
    lessons = [run.lesson(pupil) for pupil in range(12)]
    pupils = tutee.run(study, workers=1).population(arm="culture", replicate=0)
    for lesson, portrait in zip(lessons, (each.portrait for each in pupils), strict=True):
        learned = {node["label"] for node in portrait["taught"] if node not in portrait["innate"]}
        # An output's error is passed back to nodes that imitate nothing.
        assert (
            {*lesson["node"]} <= learned if "imitate" in culture else {*lesson["node"]} == learned
        )
    rows = pl.concat(lessons)
    before, after = ((rows[at] - rows["teacher"]).abs().mean() for at in ("before", "after"))
    assert after < 0.6 * before


def test_without_culture_or_verbal_nodes_a_lesson_is_empty():
    for run in tutee.Run(small(), "evolution"), tutee.Run(small(network__hidden=[]), "culture"):
        assert run.step().lesson().shape == (0, 5)


@pytest.mark.parametrize("game", ["tic-tac-toe", "connect-four"])
def test_a_champion_answers_as_it_did_in_its_own_games(game):
    study = small(game, evolution__marker_mutation=0.05, evolution__protect_outputs=False)
    for champion in tutee.Run(study, "culture").step(8).champions:
        for played in champion.portrait["games"]:
            position = champion.play(played["moves"][::2])
            assert position == (played["moves"], played["board"], played["winner"], [])


def test_illegal_moves_are_refused():
    champion = tutee.Run(small("tic-tac-toe"), "culture").step().champion
    position = champion.play([4])
    assert sorted(position.moves + position.legal) == list(range(9))
    for move in 4, position.moves[1], 9, -1, "0", float(position.legal[0]):
        with pytest.raises(tutee.InputError, match="play one of"):
            champion.play([4, move])
    with pytest.raises(tutee.InputError, match="the game is over"):
        champion.play([*champion.portrait["games"][0]["moves"][::2], 0])


def test_a_reversal_keeps_the_files_of_a_study(tmp_path):
    (tmp_path / "rule.py").write_text("def pick(fitness, count, rng):\n    return [0] * count\n")
    (tmp_path / "own.toml").write_text("culture.choice = 'rule.py:pick'\n")
    assert_replayed(tutee.Run(tutee.load(tmp_path / "own.toml", SMALL)).step(2).reverse().step(7))
