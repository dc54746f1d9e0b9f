"""The bench, its driver and its charts, without a browser."""

import asyncio
import re

import numpy as np
import pytest

import tutee
from tutee.lab.driver import Driver
from tutee.lab.figures import chart
from tutee.lab.form import MOST
from tutee.lab.runs import LATEST, WINNER, Bench, Pick, Pupil

SMALL = {"replicates": 1, "generations": 12, "population.size": 8, "environment.at": [4]}


def bench_of(preset="parity", **more):
    return Bench(tutee.load(preset, SMALL | more))


def test_a_run_halts_at_its_end_and_then_goes_on_to_the_limit(monkeypatch):
    monkeypatch.setitem(MOST, "generations", 15)
    bench = bench_of()
    for lived in 12, 15, 15:
        bench.step(100)
        assert [rows.height for rows in bench.view().rows.values()] == [lived, lived]


def test_a_reversal_shows_before_it_has_happened():
    bench = bench_of()
    bench.step(11)
    bench.reverse()
    assert bench.view().changes == [4, 12]


def test_the_default_rival_is_the_last_that_tried_to_win():
    bench = bench_of("tic-tac-toe")
    bench.challenge(Pick("culture", WINNER))
    bench.step(2)
    assert bench.view().match.champion.generation == 2
    bench.step(5)
    assert bench.view().match.champion.generation == 3
    bench.challenge(Pick("culture", LATEST))
    assert bench.view().match.reversed_share == 1


def test_a_game_keeps_its_rival_and_ignores_illegal_moves():
    bench = bench_of("tic-tac-toe")
    bench.challenge(Pick("culture", LATEST))
    bench.move(4)
    match = bench.view().match
    bench.step(3)
    bench.move(4)
    assert bench.view().match == match
    assert len(match.position.moves) == 2


def test_a_pupil_without_a_lesson_has_no_picture():
    bench = bench_of(**{"network.hidden": []})
    bench.look(Pupil("culture", 11))
    assert bench.view().pictures == []


@pytest.mark.parametrize("column", ["fitness_mean", "learning_steps", "reversed_share"])
def test_a_curve_reads_back_against_its_axis(column):
    bench = bench_of()
    bench.step(11)
    view = bench.view()
    svg = str(chart(view, column))
    levels = [float(text) for text in re.findall(r'class="level">([^<]+)</text>', svg)]
    for arm, rows in view.rows.items():
        path = re.search(rf'd="M([^"]*) h0"[^>]*data-arm="{arm}"', svg)[1]
        xs, ys = np.array([point.split(",") for point in path.split()], float).T
        drawn = np.interp(ys, [0, 100], [levels[-1], levels[0]])
        assert xs.tolist() == rows["generation"].to_list()
        assert drawn == pytest.approx(rows[column].to_numpy(), abs=levels[-1] * 1e-4)


def test_a_measure_that_is_not_recorded_says_so():
    assert "Not recorded" in str(chart(bench_of(measures={"record": []}).view(), "links"))


def test_the_driver_reports_a_failure_and_carries_on():
    async def story():
        reports = asyncio.Queue()
        driver = Driver(reports.put, 10_000)
        serving = asyncio.create_task(driver.serve())
        driver.start(tutee.load("parity", SMALL))
        driver.order(lambda bench: 1 / 0)
        assert (await reports.get()).notice == "The run failed: division by zero"
        driver.start(tutee.load("parity", SMALL))
        driver.toggle()
        while (report := await reports.get()).view.generation < 12:
            assert report.notice == ""
        assert not report.playing
        serving.cancel()

    asyncio.run(story())
