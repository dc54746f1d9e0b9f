"""Each tutorial runs at a small size and ends in the figure that it shows."""

import runpy
from pathlib import Path

import pytest
from matplotlib.image import imread

REGENERATE = runpy.run_path(str(Path(__file__).parents[2] / "docs/tutorials/regenerate.py"))


@pytest.mark.parametrize("page", REGENERATE["PAGES"], ids=lambda page: page.stem)
def test_tutorial_runs_small(page, tmp_path):
    results = REGENERATE["follow"](page, tmp_path, REPLICATES=2, GENERATIONS=9)["results"]
    assert set(results.runs["status"]) == {"done"}
    assert len(results.generations) == len(results.study.conditions) * 2 * 9
    assert imread(tmp_path / f"{page.stem}.png").std() > 0
    assert f"]({page.stem}.png)" in page.read_text("utf-8")
