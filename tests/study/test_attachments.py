"""Files and Python objects that a study names."""

import functools
import shutil

import numpy as np
import pytest
from studying import TINY, assert_same, contents, run, tiny

import tutee
from tutee.study.sources import describe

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
    tutee.tasks.attachments._module.cache_clear()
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


def test_a_module_is_hashed_and_a_missing_one_is_refused(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    study = tiny({"culture.choice": "rules_of_mine:last"})
    with pytest.raises(tutee.InputError, match="no module 'rules_of_mine'"):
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
    with pytest.raises(tutee.InputError, match="SHA-256 of <python>:lambda"):
        run(tutee.load(TINY, {"culture.choice": from_agent(1)}), tmp_path)
    with pytest.raises(tutee.InputError, match=r"hand it to tutee\.load again"):
        tutee.load(tmp_path / "study.toml")


CELL = """
import numpy as np
SIZE, TABLE = 3, np.arange(4)
def helper(x, power=2): return TABLE * x**power
class Base:
    scale = 0.5
class Mine(Base):
    def __init__(self, gain=1): self.gain = gain
    @staticmethod
    def score(x): return np.sin(helper(x) + SIZE)
"""


def cell(text):
    scope = {"__name__": "notebook"}
    exec(text, scope)
    return scope["Mine"]


@pytest.mark.parametrize(
    "edit",
    [
        ("= 3", "= 4"),
        ("(4)", "(5)"),
        ("power=2", "power=3"),
        ("0.5", "0.6"),
        ("sin", "cos"),
        ("+", "-"),
    ],
)
def test_an_objects_description_covers_what_it_uses(edit):
    assert describe(cell(CELL)) == describe(cell("\n" + CELL))
    assert describe(cell(CELL)) != describe(cell(CELL.replace(*edit)))


def test_the_description_of_an_instance_or_a_partial_covers_its_values():
    mine = cell(CELL)
    assert describe(mine(1)) == describe(mine(1)) != describe(mine(2))
    assert describe(functools.partial(mine, 1)) != describe(functools.partial(mine, 2))
