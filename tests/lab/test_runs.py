"""The runs of a tab, their driver and their charts, without a browser."""

import asyncio
import re

import numpy as np
import pytest

import tutee
from tutee.lab.figures import chart
from tutee.lab.form import MAXIMA
from tutee.lab.runs import LATEST, WINNER, ArmRuns, ChampionId, Driver, PupilId

SMALL = {"replicates": 1, "generations": 12, "population.size": 8, "environment.at": [4]}


def runs_of(preset="parity", **more):
    return ArmRuns(tutee.load(preset, SMALL | more))


def test_a_run_halts_at_its_end_and_then_goes_on_to_the_limit(monkeypatch):
    monkeypatch.setitem(MAXIMA, "generations", 15)
    runs = runs_of()
    for done in 12, 15, 15:
        runs.step(100)
        assert [rows.height for rows in runs.view().rows.values()] == [done, done]


def test_a_reversal_shows_before_it_has_happened():
    runs = runs_of()
    runs.step(11)
    runs.reverse()
    assert runs.view().changes == [4, 12]


def test_the_default_rival_is_the_last_that_tried_to_win():
    runs = runs_of("tic-tac-toe")
    runs.new_game(ChampionId("culture", WINNER))
    runs.step(2)
    assert runs.view().match.champion.generation == 2
    runs.step(5)
    assert runs.view().match.champion.generation == 3
    runs.new_game(ChampionId("culture", LATEST))
    assert runs.view().match.reversed_share == 1


def test_a_game_keeps_its_rival_and_ignores_illegal_and_late_moves():
    runs = runs_of("tic-tac-toe")
    runs.new_game(ChampionId("culture", LATEST))
    runs.move(4, 0)
    match = runs.view().match
    runs.step(3)
    runs.move(4, 2)
    runs.move(match.position.legal[0], 0)  # Chosen on a board that has since changed.
    assert runs.view().match == match
    assert len(match.position.moves) == 2


def test_a_pupil_without_a_lesson_has_no_picture():
    runs = runs_of(**{"network.hidden": []})
    runs.select(PupilId("culture", 11))
    assert runs.view().pictures == []


@pytest.mark.parametrize("column", ["fitness_mean", "learning_steps", "reversed_share"])
def test_a_curve_reads_back_against_its_axis(column):
    runs = runs_of()
    runs.step(11)
    view = runs.view()
    svg = str(chart(column, view.rows, view.changes, 12))
    levels = [float(text) for text in re.findall(r'class="level">([^<]+)</text>', svg)]
    for arm, rows in view.rows.items():
        path = re.search(rf'd="M([^"]*) h0"[^>]*data-arm="{arm}"', svg)[1]
        xs, ys = np.array([point.split(",") for point in path.split()], float).T
        drawn = np.interp(ys, [0, 100], [levels[-1], levels[0]])
        assert xs.tolist() == rows["generation"].to_list()
        assert drawn == pytest.approx(rows[column].to_numpy(), abs=levels[-1] * 1e-4)


def test_a_measure_that_is_not_recorded_says_so():
    rows = runs_of(measures={"record": []}).view().rows
    assert "Not recorded" in str(chart("links", rows, [], 12))


def test_the_driver_reports_a_failure_and_carries_on():
    async def story():
        reports = asyncio.Queue()
        driver = Driver(reports.put, 10_000)
        serving = asyncio.create_task(driver.serve())
        driver.start(tutee.load("parity", SMALL))
        driver.submit(lambda runs: 1 / 0)
        assert (await reports.get()).notice == "The run failed: division by zero"
        driver.start(tutee.load("parity", SMALL))
        driver.play(True)
        while (report := await reports.get()).view.generation < 12:
            assert report.notice == ""
        assert not report.playing
        serving.cancel()

    asyncio.run(story())
