"""Saved agents predict, are scored, and start new studies with all that they depend on."""

import itertools
import json
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from studying import assert_same, run

import tutee
from tutee.simulation.saved import predictions as scoring
from tutee.study.execution import work

RELEASED = Path(__file__).with_name("released-0.1.0")
"""Written by tutee 0.1.0; never make it again. snapshots.json is its export of snapshots/."""
BITS = np.array(list(itertools.product((0, 1), repeat=3)))
QUICK = {"network.initial_weight": 20.0, "evolution.mutation_unit": "node", "culture.rate": 1.0}
"""Settings under which parity is learned in few generations."""
PARITY = QUICK | {"task.bits": 3, "population.size": 70, "generations": 40, "environment.at": [10]}
LEARNING = {"learning.cycles": 20, "evolution.lamarckian": True, "population.size": 20}


def study(settings):
    """One run, whose last generation is saved."""
    settings = {"replicates": 1, "generations": 6} | settings
    return tutee.load({"measures.snapshots": [settings["generations"] - 1]} | settings)


def on(frame, path, **more):
    frame.write_csv(path)
    return {"task": {"kind": "table", "path": str(path), "target": "y", **more}}


def heirs(parents, settings, folder):
    start = parents.export("population", folder / f"start-{len(list(folder.iterdir()))}.json")
    return run(study(settings | {"population.start": start}))


def measurements(target, rows=120, seed=0):
    """Columns on unlike scales, of which a and b decide the target."""
    a, b, c = np.random.default_rng(seed).normal(size=(3, rows))
    y = {
        "two classes": np.where(a > b, "yes", "no"),
        "three classes": np.array(["low", "middle", "high"])[np.digitize(a - b, [-0.7, 0.7])],
        "quantity": 500 + 40 * (a - b),
    }[target]
    return pl.DataFrame({"a": 1000 + 50 * a, "b": b / 100, "c": c, "y": y})


def noise(seed, rows=100):
    random = np.random.default_rng(seed)
    frame = pl.DataFrame(random.normal(size=(rows, 24)))
    return frame.with_columns(y=random.choice(["heads", "tails"], rows))


@pytest.fixture(scope="module")
def reversed_parity():
    return run(study(PARITY))


def test_a_population_goes_on_in_its_reversed_world_with_its_learning(reversed_parity, tmp_path):
    last = reversed_parity.generations.row(-1, named=True)
    rows = heirs(reversed_parity, PARITY | {"generations": 3, "seed": 2}, tmp_path).generations
    assert last["innate_fitness_mean"] != last["fitness_mean"] > 0.7
    assert rows["reversed_share"].to_list() == [1, 1, 1]
    assert rows["fitness_mean"][0] == last["fitness_mean"]
    assert rows["fitness_mean"][1] > 0.7  # in the other world they score under 0.5


def test_heirs_that_are_resumed_equal_unbroken_ones(reversed_parity, tmp_path, monkeypatch):
    settings = PARITY | {"generations": 5, "environment.at": [3]}
    unbroken = heirs(reversed_parity, settings, tmp_path)
    assert unbroken.generations["reversed_share"].to_list() == [1, 1, 1, 0, 0]
    monkeypatch.setattr(work, "PIECE_GENERATIONS", 1)
    assert_same(run(unbroken.study, tmp_path / "out"), unbroken)


@pytest.mark.parametrize("share", [0.5, 1.0])
def test_another_number_of_cases_takes_only_a_whole_reversal(tmp_path, share):
    change = {"environment.at": [2], "environment.share": share, "population.size": 6}
    same = on(measurements("quantity"), tmp_path / "a.csv") | change
    parents = run(study(same))
    assert heirs(parents, same, tmp_path).generations["reversed_share"][0] == share
    shorter = on(measurements("quantity", 50), tmp_path / "b.csv") | change
    if share == 1:
        assert heirs(parents, shorter, tmp_path).generations["reversed_share"][0] == 1
    else:
        with pytest.raises(
            tutee.InputError, match="60 of 120 cases reversed, and this task has 50"
        ):
            heirs(parents, shorter, tmp_path)


def test_rows_that_an_ancestor_trained_on_are_never_held_out(tmp_path):
    accuracies = []
    for table in range(10):
        settings = on(noise(table), tmp_path / "noise.csv") | LEARNING | {"generations": 3}
        results = run(study(settings))
        assert results.generations["fitness_mean"][-1] > 0.9
        for seed in (2, 3):  # children, then grandchildren
            unseen = pytest.approx(results.generations["held_out_accuracy_mean"][-1])
            scores = results.population().score(study(settings | {"seed": seed}))
            assert scores["held_out_accuracy"].mean() == unseen
            results = heirs(results, settings | {"seed": seed}, tmp_path)
            assert results.generations["held_out_accuracy_mean"][0] == unseen
        accuracies.append(results.generations["held_out_accuracy_mean"][0])
    # Three standard errors of a guess at 10 x 20 rows.
    assert np.mean(accuracies) == pytest.approx(0.5, abs=3 * 0.5 / 200**0.5)


def test_inputs_are_matched_by_name_and_keep_their_scaling(tmp_path):
    frame = measurements("two classes")
    parents = run(study(on(frame, tmp_path / "a.csv") | LEARNING))
    reordered = on(frame["y", "c", "b", "a"], tmp_path / "b.csv") | LEARNING
    first, last = heirs(parents, reordered, tmp_path).generations[0], parents.generations[-1]
    for column in ("fitness_mean", "held_out_accuracy_mean"):
        assert first[column].item() == pytest.approx(last[column].item())
    # Scaled anew, these rows would have a mean of zero, and half would be misjudged.
    high = measurements("two classes", 600, seed=1).filter(pl.col("a") > 1040)
    shifted = heirs(parents, on(high, tmp_path / "c.csv") | LEARNING, tmp_path)
    assert shifted.generations["fitness_mean"][0] > 0.95
    with pytest.raises(tutee.InputError, match="'b'"):
        heirs(parents, on(frame.drop("b"), tmp_path / "d.csv") | LEARNING, tmp_path)


def test_agents_of_runs_with_different_splits_cannot_start_one_study(tmp_path):
    settings = on(measurements("quantity"), tmp_path / "a.csv") | {"population.size": 6}
    start = run(study(settings | {"replicates": 2})).export("champions", tmp_path / "two.json")
    with pytest.raises(tutee.InputError, match="export the agents of one arm and replicate"):
        run(study(settings | {"population.start": start}))


def test_champions_of_several_worlds_start_in_the_latest(reversed_parity, tmp_path):
    start = reversed_parity.export("champions", tmp_path / "both.json")
    assert [agent["reversed"] for agent in json.loads(start.read_text())] == [False, True]
    rows = run(study(PARITY | {"generations": 1, "population.start": start})).generations
    assert rows["fitness_best"][0] == reversed_parity.champions["fitness"][-1]


@pytest.mark.parametrize("changes", [[], [2]], ids=["unreversed", "reversed"])
@pytest.mark.parametrize("target", ["two classes", "three classes", "quantity"])
def test_predictions_are_in_the_targets_own_terms(tmp_path, target, changes):
    settings = on(measurements(target), tmp_path / "a.csv") | {"environment.at": changes}
    results, new = run(study(settings | LEARNING)), measurements(target, 200, seed=1)
    new.drop("y").write_csv(tmp_path / "new.csv")
    loaded = tutee.load_agents(results.export("population", tmp_path / "all.json"))
    for agents in (results.champion(generation=5), results.population(), loaded):
        predicted = agents.predict(new["c", "a", "b"])
        if target == "quantity":
            assert abs(predicted - new["y"].to_numpy()).mean() < 0.2 * new["y"].std()
        else:
            assert (predicted == new["y"].to_numpy()).mean() > 0.9
        for data in (tmp_path / "new.csv", np.asfortranarray(new["a", "b", "c"].to_numpy())):
            assert np.array_equal(agents.predict(data), predicted)
    assert np.array_equal(loaded.predict_each(new), results.population().predict_each(new))


@pytest.mark.parametrize(("learned", "column"), [(True, ""), (False, "innate_")])
def test_outputs_and_scores_are_those_of_the_run(reversed_parity, learned, column):
    agents, expected = reversed_parity.population(), reversed_parity.generations[-1]
    outputs = agents.predict_each(np.asfortranarray(BITS), learned=learned)
    fitness = 1 - ((outputs[:, :, 0] - (1 - BITS.sum(axis=1) % 2)) ** 2).mean(axis=1)
    assert fitness.mean() == pytest.approx(expected[f"{column}fitness_mean"].item(), abs=1e-4)
    scores = agents.score({"kind": "parity", "bits": 3}, learned=learned)
    assert scores["fitness"].to_numpy() == pytest.approx(fitness, abs=1e-4)
    assert agents.predict(BITS, learned=learned) == pytest.approx(outputs.mean(axis=0))
    assert np.array_equal(agents[-1].predict(BITS, learned=learned), outputs[-1])
    assert agents.score(reversed_parity.study, reversed=False)["fitness"].mean() < 0.5


def test_agents_of_several_runs_vote_each_with_its_own_scaling(tmp_path, monkeypatch):
    frame, few = measurements("three classes"), {"population.size": 4, "generations": 1}
    results = run(study(on(frame, tmp_path / "a.csv") | few | {"replicates": 5}))
    agents = tutee.load_agents(results.export("champions", tmp_path / "five.json"))
    each = np.array([results.champion(replicate=one).predict(frame) for one in range(5)])
    monkeypatch.setattr(scoring, "ROWS_AT_ONCE", 50)
    assert np.array_equal(agents.predict_each(frame), each)
    assert (each != each[0]).any()
    winners = [max(sorted(votes), key=votes.count) for votes in each.T.tolist()]
    assert agents.predict(frame).tolist() == winners


def test_a_game_gives_each_agent_its_own_outcomes(game):
    champion = game.champion(arm="culture", replicate=1, generation=7)
    row = champion.score(game.study, replicate=1).row(0, named=True)
    winners = [each["winner"] for each in champion.portrait["games"]]
    assert (row["fitness"], row["losses"]) == (champion.fitness, winners.count("opponent") / 9)
    assert champion.play([4]).moves == champion.portrait["games"][4]["moves"][:2]


def test_gymnasium_observations_are_scaled_as_in_the_run(tmp_path):
    pytest.importorskip("gymnasium")
    task = {"kind": "gymnasium", "id": "MountainCar-v0", "episodes": 1}
    results = run(study({"task": task, "generations": 1, "population.size": 2}))
    (exported,) = json.loads(results.export("champions", tmp_path / "a.json").read_text())
    del exported["encoding"]
    (tmp_path / "bare.json").write_text(json.dumps([exported]))
    scaled = tutee.load_agents(tmp_path / "bare.json").predict([[-1, 1]])
    assert results.champion().predict([[-1.2, 0.07]]) == pytest.approx(scaled, abs=1e-5)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda results: results.champion().predict([[1, 0]]), "3 inputs"),
        (lambda results: results.champion().predict([[1, 0, 1], [1]]), "equally long"),
        (lambda results: results.champion().predict("new.csv"), "without a table's encoding"),
        (lambda results: results.champion().predict([[1, 0, np.nan]]), "finite"),
        (lambda results: results.champion().score({"kind": "parity", "bits": 4}), "has 4 and 1"),
        (lambda results: results.champion().score("parity"), "tutee.load"),
        (lambda results: results.champion(generation=5), "choose from 3, 7"),
        (lambda results: results.population(arm="culture"), "5 runs match"),
        (lambda results: tutee.load_agents("absent.json"), "cannot read absent.json"),
    ],
)
def test_a_call_that_cannot_work_names_the_cause(parity, call, message):
    with pytest.raises(tutee.InputError, match=message):
        call(parity)


def test_what_grows_with_a_table_is_exported_once(tmp_path):
    change = {"environment.at": [1], "environment.share": 0.5, "population.size": 8}
    settings = on(measurements("quantity", 3000), tmp_path / "a.csv") | change | {"generations": 2}
    results = run(study(settings))
    first, *others = results.export("population", tmp_path / "a.json").read_text().split("\n")[1:-2]
    assert max(map(len, others)) < 10_000 < len(first)
    scores = tutee.load_agents(tmp_path / "a.json").score(results.study)
    assert_frame_equal(scores, results.population().score(results.study))
    assert scores["fitness"].to_list() == [agent.fitness for agent in results.population()]


def test_a_champion_is_stored_without_the_rest_of_its_cohort(parity):
    (champion, _) = parity.outcome.saved("champions", 0, 0)
    _, hidden, outputs = champion.genomes.anatomy
    assert champion.columns()["weights"].shape == (1, hidden + outputs, 3 + hidden + 1)


def test_a_folder_of_the_first_release_gives_its_agents(tmp_path):
    folder = shutil.copytree(RELEASED / "snapshots", tmp_path / "copy")
    now = json.loads(tutee.open(folder).export("population", tmp_path / "a.json").read_text())
    worlds = [agent.pop("reversed") for agent in now]
    assert now == json.loads((RELEASED / "snapshots.json").read_text())
    assert worlds[:12] == [False] * 4 + [True] * 4 + [False] * 4
    assert sorted(worlds[-1]) == list("0011")


def test_an_export_of_the_first_release_starts_a_study_with_its_learning(tmp_path):
    old = tutee.open(RELEASED / "snapshots")
    start = {"population.start": RELEASED / "population.json", "generations": 1, "arms": {}}
    start["measures.snapshots"] = [0]
    start["population.restore"] = "all"  # a study of the first release restores genomes alone
    path = run(study(old.study.base | start)).export("population", tmp_path / "a.json")
    now, then = (json.loads(each.read_text()) for each in (path, RELEASED / "population.json"))
    assert [agent["taught"] for agent in now] == [agent["taught"] for agent in then]
    assert any(agent["taught"] != agent["innate"] for agent in then)


def test_table_agents_of_the_first_release_predict_and_hold_nothing_out():
    task = {"kind": "table", "path": str(RELEASED / "data.csv"), "target": "y"}
    agents, truth = tutee.open(RELEASED / "table").population(), pl.read_csv(task["path"])["y"]
    assert np.corrcoef(agents.predict(task["path"]), truth)[0, 1] > 0.9
    for each in (agents, tutee.load_agents(RELEASED / "table-population.json")):
        assert not [name for name in each.score(task).columns if name.startswith("held_out")]
