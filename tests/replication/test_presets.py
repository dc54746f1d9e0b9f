"""The presets stand by themselves."""

import os
import re
import shutil
from pathlib import Path

import polars as pl
import pytest
from studying import command

import tutee
from tutee.api.reproduction import studies_for
from tutee.replication.presets import PRESETS
from tutee.simulation.dotted_keys import dotted


@pytest.mark.parametrize("name", PRESETS)
def test_a_preset_gives_every_setting_of_the_model_itself(name):
    study = tutee.load(name)
    settings = study.conditions[0].settings
    tables = "network.", "evolution.", "culture.", "learning."
    model = {key for key in dotted(settings) if key.startswith(tables)}
    assert {*model, *settings.task.defaults} - {*study.base, *study.arms["culture"]} == set()


@pytest.mark.parametrize(
    ("name", "weight", "rate"),
    [("parity-periodic", 20, 1), ("tic-tac-toe", 2, 0.03), ("connect-four", 0.125, 0.001)],
)
def test_a_reading_replaces_every_chosen_value_and_no_other(name, weight, rate):
    preset = PRESETS[name]
    plain = preset.table()
    blank = {key: None for key, each in preset.values().items() if each.kind == "chosen"}
    blanked = preset._replace(content=preset.content | {"chosen": {"nobody": blank}})
    tuned = blanked.table("tuned-evolution")
    assert None not in tuned.values()
    assert {key for key in tuned if tuned[key] != plain[key]} <= blank.keys()

    study = tutee.load(name, {"reading": "tuned-evolution", "evolution.elites": 3})
    keys = "network.initial_weight", "culture.rate", "evolution.elites"
    assert [study.base[key] for key in keys] == [weight, rate, 3]


def test_a_misspelt_reading_is_refused():
    with pytest.raises(tutee.InputError, match="did you mean 'tuned-evolution'"):
        tutee.load("parity", {"reading": "tuned"})


def test_only_a_reproduction_adds_replicates_and_only_if_their_number_is_open(tmp_path):
    def size(overrides):
        (study,) = studies_for(tmp_path, ["parity"], overrides, False).values()
        return study.replicates, study.max_replicates

    assert tutee.load("parity").max_replicates == 0
    assert size({}) == (20, PRESETS["parity"].get("max_replicates", None))
    assert size({"replicates": 30}) == (30, 0)
    assert size({"max_replicates": 50}) == (20, 50)


PAPER = """
title = "Pupils of Nobody"
citations = ["Nobody, 2001"]
presets = ["tiny"]
max_replicates = 30
arms = { taught = {}, alone = { culture.enabled = false } }
"""
PRESET = """
title = "A tiny experiment"
[stated."section 2"]
replicates = 2
generations = 3
population.size = 6
measures.record = []
[[claims]]
id = "N1"
measure = "learning_steps"
arm = "taught"
baseline = "alone"
expect = "higher"
"""


def test_a_new_folder_adds_a_paper(tmp_path):
    package = shutil.copytree(Path(tutee.__file__).parent, tmp_path / "copy/tutee")
    (home := package / "papers/nobody").mkdir()
    (home / "paper.toml").write_text(PAPER)
    (home / "tiny.toml").write_text(PRESET)
    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(package.parent)}}
    assert re.search("tiny +nobody +A tiny experiment", command("presets", **options).stdout)
    assert "# stated: section 2" in command("presets", "tiny", **options).stdout
    done = command("reproduce", "nobody", "--out", "out", "--workers", 1, **options)
    assert done.returncode == 0, done.stderr
    claims = pl.read_csv(tmp_path / "out/claims.csv")
    assert claims["id", "verdict", "runs", "preset"].rows() == [("N1", "supported", 12, "tiny")]
    page = (tmp_path / "out/report.html").read_text("utf-8")
    assert all(text in page for text in ("Pupils of Nobody", "Nobody, 2001", "verdict supported"))
