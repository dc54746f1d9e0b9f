"""Resuming, extending, refusing and mending a results folder."""

import errno
import json
import re
import shutil
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from studying import assert_same, contents, run, tiny

import tutee
from tutee.study.execution import work
from tutee.study.execution.execute import estimate
from tutee.study.storage import plan as provenance
from tutee.study.storage.folder import Folder
from tutee.study.storage.plan import Plan
from tutee.tasks.catalogue import TASKS
from tutee.tasks.settings import ParitySettings

STORED = Path(__file__).parent / "format-1"
SWEPT = {"sweep": {"culture.cycles": [1, 2]}}


def assert_unbroken(folder, study):
    unbroken = run(study)
    assert_same(tutee.open(folder), unbroken)
    stored = pl.read_parquet(folder / "generations.parquet")
    assert_frame_equal(stored, unbroken.generations, check_exact=True)


@pytest.mark.parametrize(
    ("more", "new_work"),
    [
        ({}, []),
        ({"replicates": 3}, [(0, 4)] * 3),
        ({"generations": 9}, [(4, 9)] * 6),
        ({"sweep": {"culture.cycles": [3, 2, 1]}}, [(0, 4)] * 2),
        ({"sweep": {"culture.cycles": [1, 2], "culture.noise": [0.02, 0.5]}}, [(0, 4)] * 4),
        ({"arms.still.evolution.mutation": 0.0}, [(0, 4)] * 4),
    ],
)
def test_extending_a_study_does_only_the_new_work(tmp_path, made, more, new_work):
    first = SWEPT | {"generations": 4, "measures.genealogy": True}
    run(tiny(first), tmp_path)
    made.clear()
    run(tiny(first | more), tmp_path)
    assert made == new_work
    assert_unbroken(tmp_path, tiny(first | more))


def test_the_last_champion_is_replaced_on_extension(tmp_path):
    for generations in (2, 4, 6, 8):
        run(tiny({"generations": generations}), tmp_path)
    assert_unbroken(tmp_path, tiny())
    assert len(list(tmp_path.glob("runs/*.state"))) == 4


def test_a_study_without_arms_may_be_given_some(tmp_path, made):
    run(tiny({"arms": {}}), tmp_path)
    run(tiny(), tmp_path)
    assert len(made) == 4


@pytest.mark.parametrize(
    ("change", "shown"),
    [
        ({"seed": 2}, "seed: 1 there, 2 here"),
        ({"culture.noise": 0.0}, "culture.noise: 0.02 there, 0.0 here"),
        ({"replicates": 1}, "replicates: 2 there, 1 here"),
        ({"generations": 7}, "generations: 8 there, 7 here"),
        ({"arms": {"culture": {}}}, "the arm 'evolution' is there"),
        ({"sweep": {"culture.cycles": [1, 3]}}, "sweep.culture.cycles: 2 is there"),
        ({"measures.genealogy": True}, "measures.genealogy: false there, true here"),
    ],
)
def test_any_other_change_is_refused_with_the_difference(tmp_path, change, shown):
    run(tiny(SWEPT), tmp_path)
    before = contents(tmp_path)
    with pytest.raises(tutee.InputError, match=re.escape(shown)):
        run(tiny(SWEPT | change), tmp_path)
    assert contents(tmp_path) == before


def test_a_difference_at_the_end_of_a_long_list_is_shown(tmp_path):
    run(tiny({"environment.at": [*range(1, 60), 70]}), tmp_path)
    with pytest.raises(tutee.InputError, match=r"at: \.\.\..* 59, 70\] there, .* 59, 80\] here"):
        run(tiny({"environment.at": [*range(1, 60), 80]}), tmp_path)


def test_other_numerics_may_open_a_folder_but_not_add_to_it(tmp_path, monkeypatch):
    run(tiny(), tmp_path)
    monkeypatch.setattr(provenance, "NUMERICS_VERSION", 999)
    with pytest.raises(tutee.InputError, match="gives other numbers"):
        run(tiny(), tmp_path)
    assert tutee.open(tmp_path).generations.height == 32


def test_going_on_under_other_libraries_is_recorded(tmp_path, monkeypatch):
    run(tiny(), tmp_path)
    monkeypatch.setattr(provenance, "_version", lambda package: "99")
    record = run(tiny({"replicates": 3}), tmp_path).outcome.provenance
    assert record["libraries"]["numpy"] != "99"
    assert [later["libraries"]["numpy"] for later in record["later"]] == ["99"]


@pytest.mark.parametrize("name", ["thesis.tex", "provenance.json", "study.toml", "runs"])
def test_a_folder_that_holds_other_files_is_left_alone(tmp_path, name):
    (tmp_path / name).write_text("{}")
    with pytest.raises(tutee.InputError, match=f"holds other files, such as {name}"):
        run(tiny(), tmp_path)
    with pytest.raises(tutee.InputError, match="cannot use"):
        run(tiny(), tmp_path / name)
    assert contents(tmp_path) == {tmp_path / name: b"{}"}


def test_a_second_writer_is_refused(tmp_path):
    with Folder(tmp_path).locked(), pytest.raises(tutee.InputError, match="another tutee"):
        run(tiny(), tmp_path)


@pytest.mark.parametrize(
    ("pattern", "redone"),
    [("runs/*.rows", 1), ("runs/*.state", 1), ("*.parquet", 0), ("*.toml", 0), ("*.json", 0)],
)
@pytest.mark.parametrize("emptied", [False, True])
def test_a_damaged_file_is_named_and_mended(tmp_path, caplog, made, pattern, redone, emptied):
    run(tiny(), tmp_path)
    victim = next(tmp_path.glob(pattern))
    content = bytearray(victim.read_bytes())
    content[len(content) // 2] ^= 1
    victim.write_bytes(b"" if emptied else content)
    if victim.name == "provenance.json":
        with pytest.raises(tutee.InputError, match=r"provenance\.json is damaged"):
            tutee.open(tmp_path)
    else:
        assert tutee.open(tmp_path).generations.height == 8 * (4 - redone)
        assert victim.name in caplog.text

    caplog.clear()
    run(tiny(), tmp_path)
    assert victim.name in caplog.text
    assert len(made) == 4 + redone
    caplog.clear()
    assert_unbroken(tmp_path, tiny())
    assert not caplog.text


@pytest.mark.parametrize("pattern", ["runs/*.0-4.rows", "runs/*.4-6.rows", "runs/*.state"])
def test_a_run_that_has_lost_a_file_is_made_again(tmp_path, pattern):
    for generations in (4, 6):
        run(tiny({"generations": generations}), tmp_path)
    next(tmp_path.glob(pattern)).unlink()
    run(tiny(), tmp_path)
    assert_unbroken(tmp_path, tiny())


def test_a_study_is_finished_exactly_whichever_write_finds_the_disk_full(tmp_path, monkeypatch):
    monkeypatch.setattr(work, "PIECE_GENERATIONS", 3)
    study, replace = tiny({"replicates": 1}), Path.replace
    writes = 2 + 2 * 3 * 2 + 2
    for fatal in range(writes):
        room = list(range(fatal))

        def replace_while_there_is_room(draft, path, room=room):
            if not room:
                raise OSError(errno.ENOSPC, "No space left on device")
            room.pop()
            return replace(draft, path)

        folder = tmp_path / str(fatal)
        with monkeypatch.context() as patch:
            patch.setattr(Path, "replace", replace_while_there_is_room)
            with pytest.raises(OSError, match="No space"):
                run(study, folder)
        run(study, folder)
        assert_unbroken(folder, study)
        assert len(list(folder.glob("runs/*"))) == 2 * (3 + 1)


def test_a_folder_opens_while_it_is_written_and_replicate_0_comes_first(tmp_path, monkeypatch):
    monkeypatch.setattr(work, "PIECE_GENERATIONS", 5)
    monkeypatch.setattr("tutee.study.execution.execute.BATCH_SECONDS", 1e-9)
    seen = []

    def look(_progress):
        results = tutee.open(tmp_path)
        statuses = "".join(status[0] for status in results.runs["status"])
        seen.append((statuses, results.generations.height))

    run(tiny(), tmp_path, progress=look)
    assert seen[:5] == [("wwww", 0), ("pwww", 0), ("dwww", 8), ("dwpw", 8), ("dwdw", 16)]


def test_an_estimate_counts_what_is_left_and_writes_nothing(tmp_path):
    study = tiny({"generations": 40})
    cost = estimate(study, Folder(tmp_path / "out"))
    assert (cost.runs, contents(tmp_path)) == (4, {})
    run(study, tmp_path)
    assert cost.disk_bytes == pytest.approx(sum(map(len, contents(tmp_path).values())), rel=0.5)
    assert estimate(tiny({"generations": 40, "replicates": 3}), Folder(tmp_path)).runs == 2


def test_a_newer_format_gets_a_plain_message(tmp_path):
    (tmp_path / "provenance.json").write_text(
        json.dumps({"format": provenance.FORMAT + 1, "tutee": "9.0"})
    )
    for attempt in (lambda: tutee.open(tmp_path), lambda: run(tiny(), tmp_path)):
        with pytest.raises(tutee.InputError, match="from a newer tutee"):
            attempt()


def test_a_folder_of_folders_says_which_to_name(tmp_path):
    shutil.copytree(STORED, tmp_path / "inner")
    with pytest.raises(tutee.InputError, match=r"name one: .*inner"):
        tutee.open(tmp_path)


def test_a_folder_from_the_first_release_opens_whole(caplog):
    """Never make it anew: it stands for the folders that users have."""
    results = tutee.open(STORED)
    assert results.runs["status"].to_list() == ["done"] * 3
    assert_frame_equal(results.generations, pl.read_parquet(STORED / "generations.parquet"))
    assert results.outcome.table("champions")["generation"].to_list() == [1, 3] * 3
    assert results.outcome.table("genealogy").height == 3 * 4 * 4
    assert list(results.study.attachments) == ["rule.py"]
    assert not caplog.text


def test_a_folder_from_the_first_release_is_kept_whole_and_its_study_runs_anew(tmp_path):
    """It was made with numerics 1, so its runs cannot be continued."""
    folder = shutil.copytree(STORED, tmp_path / "copy")
    study = tutee.load(folder / "study.toml", {"generations": 7})
    with pytest.raises(tutee.InputError, match=r"\(numerics 1\) made it"):
        run(study, folder)
    stored = pl.read_parquet(STORED / "generations.parquet")
    assert_frame_equal(tutee.open(folder).generations, stored)
    founders = run(study, tmp_path / "new").generations.filter(generation=0)
    assert_frame_equal(founders, stored.filter(generation=0), rel_tol=1e-4)


def test_a_new_setting_at_its_default_renames_no_run(monkeypatch):
    class Newer(ParitySettings):
        gadget: int = 0

    before = Plan.of(tiny()).models
    monkeypatch.setitem(TASKS, "parity", Newer)
    assert Plan.of(tiny()).models == before
    assert not {*Plan.of(tiny({"task.gadget": 1})).models} & {*before}


def test_a_stored_study_keeps_the_task_defaults_of_its_time(tmp_path, monkeypatch):
    kinds = {"sweep.task.kind": ["parity", "tic-tac-toe"], "replicates": 1, "generations": 1}
    before = run(tutee.load(kinds), tmp_path).study.conditions
    monkeypatch.setattr(ParitySettings, "defaults", {"culture.rate": 9.0, "evolution.elites": 1})
    assert tutee.open(tmp_path).study.conditions == before
