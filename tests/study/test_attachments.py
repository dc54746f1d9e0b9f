"""Files and Python objects that a study names."""

import shutil

import numpy as np
import polars as pl
import pytest
from studying import TINY, assert_same, contents, run, tiny

import tutee
from tutee.study.execution import trial

RULE = "def last(fitness, count, rng):\n    return list(range(len(fitness)))[-count:]\n"
STUDY = """
replicates = 1
generations = 4
population.size = 10
culture.choice = "../code/rule.py:last"
"""


@pytest.fixture
def path(tmp_path):
    for name, text in {"code/rule.py": RULE, "studies/mine.toml": STUDY}.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(text)
    return tmp_path / "studies/mine.toml"


def test_a_folder_reruns_and_resumes_without_the_original_files(path, tmp_path, made, caplog):
    first = run(tutee.load(path), tmp_path / "out")
    assert "runs Python code: ../code/rule.py:last" in caplog.text
    shutil.rmtree(tmp_path / "code")
    moved = shutil.copytree(tmp_path / "out", tmp_path / "elsewhere")
    run(tutee.load(moved / "study.toml"), moved)
    assert len(made) == 1
    assert_same(run(tutee.load(moved / "study.toml")), first)
    assert_same(run(tutee.open(moved).study), first)


def test_a_changed_file_is_a_refused_change(path, tmp_path):
    run(tutee.load(path), tmp_path / "out")
    (tmp_path / "code/rule.py").write_text(RULE.replace("[-count:]", "[:count]"))
    with pytest.raises(tutee.InputError, match=r"SHA-256 of \.\./code/rule\.py"):
        run(tutee.load(path), tmp_path / "out")


def test_a_damaged_copy_is_named_and_restored(path, tmp_path, caplog):
    run(tutee.load(path), tmp_path / "out")
    (copy,) = (tmp_path / "out/files").iterdir()
    copy.write_text("pass")
    run(tutee.load(path), tmp_path / "out")
    assert f"{copy.name} is damaged" in caplog.text
    assert copy.read_text() == RULE


def test_loading_and_opening_run_no_code(path, tmp_path):
    trace = tmp_path / "trace"
    (tmp_path / "code/rule.py").write_text(f"open({str(trace)!r}, 'w').close()\n{RULE}")
    study = tutee.load(path)
    assert not trace.exists()
    run(study, tmp_path / "out")
    trace.unlink()
    tutee.tasks.user_code.load_file.cache_clear()
    assert tutee.open(tmp_path / "out").generations.height == 4
    assert not trace.exists()


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("def last(:", "SyntaxError"),
        ("def last(*_): return 1 / 0", "ZeroDivisionError"),
        ("def last(*_): return [-1]", "must return 1 whole numbers"),
    ],
)
def test_bad_code_is_refused_before_the_folder_is_touched(path, tmp_path, code, message):
    (tmp_path / "code/rule.py").write_text(code)
    with pytest.raises(tutee.InputError, match=message):
        run(tutee.load(path), tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_code_that_is_only_needed_later_is_loaded_first(path):
    with pytest.raises(tutee.InputError, match="lsat"):
        run(tutee.load(path, {"schedule.3.culture.choice": "../code/rule.py:lsat"}))


def test_a_bad_saved_population_in_any_arm_is_refused_first(tmp_path):
    (tmp_path / "saved.json").write_text("[]")
    study = tiny({"arms.saved.population.start": tmp_path / "saved.json"})
    with pytest.raises(tutee.InputError, match=r"\(saved\)"):
        run(study, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_module_is_copied_and_a_missing_one_is_refused(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    study = tiny({"culture.choice": "rules_of_mine:last"})
    with pytest.raises(tutee.InputError, match="No module named 'rules_of_mine'"):
        run(study)
    (tmp_path / "rules_of_mine.py").write_text(RULE)
    monkeypatch.syspath_prepend(tmp_path)
    run(study, tmp_path / "out")
    assert list(contents(tmp_path / "out/files").values()) == [RULE.encode()]


def from_agent(start):
    return lambda fitness, count, rng: np.arange(count) + start


def test_objects_of_one_name_stay_apart():
    arms = {"a": {"culture.choice": from_agent(0)}, "b": {"culture.choice": from_agent(1)}}
    a, b = run(tiny({"arms": arms})).generations.partition_by("arm")
    assert a["fitness_mean"].to_list() != b["fitness_mean"].to_list()


def test_an_object_resumes_only_while_it_is_the_same(tmp_path, made):
    for _ in range(2):
        run(tutee.load(TINY, {"culture.choice": from_agent(0)}), tmp_path)
    assert len(made) == 4
    with pytest.raises(tutee.InputError, match="now give other numbers"):
        run(tutee.load(TINY, {"culture.choice": from_agent(1)}), tmp_path)
    with pytest.raises(tutee.InputError, match=r"hand it to tutee\.load again"):
        tutee.load(tmp_path / "study.toml")


TASK = """
from pathlib import Path

import numpy as np
import helper
from parts.bits import patterns

class Task:
    inputs, outputs = 3, 1

    def score(self, agents, rng):
        import late

        scale = float(Path(__file__).with_name("scale.txt").read_text())
        return helper.reward(agents(patterns)[:, :, 0].mean(axis=1)) * scale * late.ONE
"""
BESIDE = {
    "task.py": TASK,
    "helper.py": "def reward(x): return x * 2",
    "late.py": "ONE = 1",
    "parts/bits.py": "from . import eye\npatterns = eye.EYE",
    "parts/eye.py": "import numpy\nEYE = numpy.eye(3)",
    "scale.txt": "1",
}


def own_task(folder, files=None, **changes):
    for name, text in (BESIDE | (files or {})).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    task = {"task.kind": "python", "task.code": f"{folder}/task.py:Task"}
    return tutee.load(task | {"replicates": 2, "generations": 4, "population.size": 8} | changes)


def test_a_task_file_finds_what_lies_beside_it_on_workers_too(tmp_path):
    study = own_task(tmp_path / "code")
    for module in (tmp_path / "code").rglob("*.py"):
        module.unlink()  # as on a worker that shares no file system
    assert_same(run(study, workers=2), run(study))


def test_a_folder_keeps_the_modules_that_a_task_imports(tmp_path):
    task = TASK.replace('Path(__file__).with_name("scale.txt").read_text()', "1")
    first = run(own_task(tmp_path / "code", {"task.py": task}), tmp_path / "out")
    shutil.rmtree(tmp_path / "code")
    assert_same(run(tutee.load(tmp_path / "out/study.toml")), first)
    assert_same(run(tutee.open(tmp_path / "out").study), first)


def test_two_tasks_may_each_have_a_module_of_one_name(tmp_path):
    once = run(own_task(tmp_path / "a", {"helper.py": "def reward(x): return x * 1"})).generations
    twice = run(own_task(tmp_path / "b")).generations
    assert (twice["fitness_mean"] == 2 * once["fitness_mean"]).all()


@pytest.mark.parametrize("edit", [{"helper.py": "def reward(x): return x * 3"}, {"scale.txt": "2"}])
@pytest.mark.parametrize("more", [{}, {"generations": 6}, {"replicates": 3}])
def test_an_edit_to_what_a_task_imports_or_reads_is_refused(tmp_path, edit, more):
    run(own_task(tmp_path / "code"), tmp_path / "out")
    before = contents(tmp_path / "out")
    with pytest.raises(tutee.InputError, match="fitness_mean in generation 0 was"):
        run(own_task(tmp_path / "code", edit, **more), tmp_path / "out")
    assert contents(tmp_path / "out") == before


def test_an_edit_that_changes_no_number_is_accepted(tmp_path):
    run(own_task(tmp_path / "code"), tmp_path / "out")
    study = own_task(tmp_path / "code", {"helper.py": "reward = lambda x: x + x"}, generations=6)
    assert_same(run(study, tmp_path / "out"), run(study))


def test_a_change_that_only_matters_late_in_a_long_run_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(trial, "REPLAY_SECONDS", 0)
    data = {"frame": pl.DataFrame({"early": [1.0], "late": [1.0]})}

    class Task:
        inputs = outputs = 1

        def __init__(self, column="early"):
            self.scale = data["frame"][column][0]

        def score(self, agents, rng):
            return agents([[1.0]])[:, 0, 0] * self.scale

    table = {"task": {"kind": "python", "code": Task}, "schedule.8.task.parameters.column": "late"}
    run(tutee.load(table, {"replicates": 1, "generations": 10}), tmp_path)
    data["frame"] = data["frame"].with_columns(late=2.0)
    with pytest.raises(tutee.InputError, match="the agents of generation 9 get other scores"):
        run(tutee.load(table, {"replicates": 1, "generations": 12}), tmp_path)


@pytest.mark.parametrize(
    "helper",
    [
        "def reward(x): return x + np.random.rand()",
        "LUCK = np.random.rand()\ndef reward(x): return x + LUCK",
    ],
)
def test_unseeded_randomness_is_refused_before_the_study_starts(tmp_path, helper):
    study = own_task(tmp_path / "code", {"helper.py": f"import numpy as np\n{helper}"})
    with pytest.raises(tutee.InputError, match=r"two tries with the same seed differ.*np\.random"):
        run(study, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_the_provenance_says_how_the_task_was_read(tmp_path):
    run(own_task(tmp_path / "code"), tmp_path / "out")
    (description,) = tutee.open(tmp_path / "out").outcome.provenance["tasks"]
    assert "3 input(s) and 1 output(s)" in description


def test_an_edit_that_only_new_workers_would_import_is_refused(tmp_path, monkeypatch):
    (tmp_path / "edited_rules.py").write_text(RULE)
    monkeypatch.syspath_prepend(tmp_path)
    run(tiny({"culture.choice": "edited_rules:last"}), tmp_path / "out")
    (tmp_path / "edited_rules.py").write_text(RULE.replace("[-count:]", "[:count]"))
    with pytest.raises(tutee.InputError, match="now give other numbers"):
        run(
            tiny({"culture.choice": "edited_rules:last", "replicates": 4}),
            tmp_path / "out",
            workers=2,
        )
