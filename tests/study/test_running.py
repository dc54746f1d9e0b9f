"""However and wherever a study is run, its numbers are the same."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest
from studying import TINY, assert_same, run, tiny

import tutee
from tutee.errors import WorkersError
from tutee.simulation.advance import advance
from tutee.study.execution import execute, pools, work

RECORDED = {"measures.genealogy": True, "measures.snapshots": [1, 6]}


def test_a_run_has_the_rows_that_it_gives_alone():
    study = tiny({"sweep": {"culture.cycles": [1, 2]}})
    rows = run(study).generations
    assert rows.columns[:5] == ["arm", "culture.cycles", "replicate", "condition", "generation"]
    assert rows.height == 3 * 2 * 8
    alone = advance(study.job(study.conditions[2], 1), None, 8).tables["generations"]
    among = rows.filter(pl.col("culture.cycles") == 2, replicate=1)
    for name, column in alone.items():
        np.testing.assert_array_equal(among[name].to_numpy(), column)


def test_a_measure_that_an_arm_does_not_take_is_null():
    rows = run(tiny({"arms": {"bare": {"measures.record": []}, "full": {}}})).generations
    nulls = rows.group_by("arm").agg(pl.col("genotypic_diversity").null_count())
    assert dict(nulls.rows()) == {"bare": 16, "full": 0}
    assert rows["condition"].is_sorted()


@pytest.mark.parametrize(("generations", "kept"), [(8, [3, 7]), (4, [3]), (1, [0])])
def test_champions_are_those_before_a_change_and_the_last(generations, kept):
    champions = run(tiny({"generations": generations})).outcome.table("champions")
    assert champions.filter(arm="culture", replicate=1)["generation"].to_list() == kept


def test_arms_that_come_to_one_model_run_once(made):
    arms = {"a": {"culture.enabled": False}, "b": {"culture.enabled": False, "culture.cycles": 9}}
    a, b = run(tiny({"arms": arms})).generations.partition_by("arm")
    assert len(made) == 2
    assert a["fitness_mean"].to_list() == b["fitness_mean"].to_list()


def test_cutting_runs_into_pieces_changes_nothing(monkeypatch, made):
    whole = run(tiny(RECORDED))
    monkeypatch.setattr(work, "PIECE_SECONDS", 0)
    assert_same(run(tiny(RECORDED)), whole)
    assert len(made) == 4 + 4 * 8


def test_workers_and_executors_change_nothing(tmp_path):
    study = tiny(RECORDED | {"replicates": 12})
    here = run(study)
    assert_same(run(study, tmp_path, workers=2), here)
    with ThreadPoolExecutor(3) as executor:
        assert_same(run(study, executor=executor, workers=3), here)


def test_small_runs_travel_in_batches(monkeypatch):
    sizes = []

    def run_batch(batch):
        sizes.append(len(batch.requests))
        return work.run_batch(batch._replace(requests=batch.requests[:20]))._replace(seconds=0.0)

    monkeypatch.setattr(execute, "run_batch", run_batch)
    results = run(tiny({"replicates": 25, "generations": 1}))
    assert sizes[:3] == [1, 49, 29]
    assert results.generations.height == 50


def test_progress_is_told_until_all_runs_have_ended():
    told = []
    run(tiny(), progress=told.append)
    assert (told[0].share, told[0].seconds_left) == (0, None)
    assert told[1].seconds_left > 0
    assert (told[-1].runs_ended, told[-1].runs, told[-1].share) == (4, 4, 1)


def with_late_rule(rule):
    return tiny({"arms": {"bad": {"schedule.5.culture.choice": rule}, "good": {}}})


def test_a_failing_run_harms_no_other_and_is_tried_again(tmp_path, caplog):
    flag = str(tmp_path / "mended")

    def rule(fitness, count, rng):
        os.stat(flag)  # noqa: PTH116
        return np.arange(count)

    results = run(with_late_rule(rule), tmp_path / "out")
    assert results.runs["status"].to_list() == ["failed", "failed", "done", "done"]
    assert "FileNotFoundError" in tutee.open(tmp_path / "out").runs["error"][0]
    assert "2 of 4 runs failed" in caplog.text
    assert results.generations["arm"].unique().to_list() == ["good"]

    (tmp_path / "mended").touch()
    assert_same(run(with_late_rule(rule), tmp_path / "out"), run(with_late_rule(rule)))


def test_a_run_that_kills_its_worker_harms_no_other():
    arms = {"bad": {"schedule.5.culture.choice": lambda *_: os._exit(9)}, "good": {}}
    results = run(tiny({"arms": arms, "replicates": 1}), workers=2)
    assert results.runs["status"].to_list() == ["failed", "done"]
    assert "worker died" in results.runs["error"][0]


def test_a_worker_of_another_version_is_refused(monkeypatch):
    monkeypatch.setattr(pools, "software_version", lambda: "tutee 0.0.1 (numerics 0)")
    with ThreadPoolExecutor(1) as executor, pytest.raises(tutee.InputError, match="a worker has"):
        run(tiny(), executor=executor)


def test_an_executor_that_is_gone_is_named():
    executor = ThreadPoolExecutor(1)
    executor.shutdown()
    with pytest.raises(WorkersError, match="the executor cannot be reached"):
        run(tiny(), executor=executor)


@pytest.mark.parametrize("options", [{"workers": 0}, {"workers": True}, {"executor": "cluster"}])
def test_bad_options_are_refused(options):
    with pytest.raises(tutee.InputError, match="should be"):
        run(tiny(), **options)


def test_a_script_needs_no_main_guard_and_may_hand_over_its_own_functions(tmp_path):
    script = f"""
import sys, tutee
print("started")
def first(fitness, count, rng):
    return list(range(count))
results = tutee.run(tutee.load({TINY!r}, {{"culture.choice": first}}), workers=2)
print(results.generations.height, "distributed" in sys.modules)
"""
    (tmp_path / "script.py").write_text(script)
    printed = subprocess.check_output([sys.executable, tmp_path / "script.py"], text=True)
    assert printed == "started\n32 False\n"


@pytest.mark.parametrize(
    "changes",
    [
        {"population.size": 2},
        {"population.size": 3, "culture.teachers": 1.0},
        {"population.size": 51, "network.hidden": []},
        {"evolution.mutation": 1.0, "evolution.marker_mutation": 1.0, "culture.rate": 1000.0},
    ],
)
def test_extreme_studies_run(changes):
    rows = run(tiny(changes)).generations
    assert rows.height == 32
    assert rows["fitness_mean"].is_between(0, 1).all(ignore_nulls=False)


@pytest.mark.parametrize(("imitate", "futile"), [("verbal", True), ("outputs", False)])
def test_teaching_that_can_change_nothing_is_pointed_out(caplog, imitate, futile):
    rows = run(tiny({"network.hidden": [], "culture.imitate": imitate})).generations
    assert (rows["fitness_mean"] == rows["innate_fitness_mean"]).all() == futile
    assert ("In culture teaching changes nothing" in caplog.text) == futile
