"""Windows refuses to delete or replace a file that is open. These tests act that out."""

from pathlib import Path

import pytest

import tutee
from tutee.study.storage import files


@pytest.fixture
def held(monkeypatch):
    """Maps the suffix of files that a reader holds open to the refusals that are left."""
    refusals = {}

    def refusing(method):
        def change(path, *target, **options):
            changed = Path(*target) if target else path
            if changed.exists() and refusals.get(changed.suffix, 0) > 0:
                refusals[changed.suffix] -= 1
                raise PermissionError(13, "The file is being used by another process")
            return method(path, *target, **options)

        return change

    monkeypatch.setattr(Path, "unlink", refusing(Path.unlink))
    monkeypatch.setattr(Path, "replace", refusing(Path.replace))
    monkeypatch.setattr(files, "_PAUSE_SECONDS", 0)
    return refusals


def test_a_writer_waits_for_a_reader(tmp_path, held):
    path = tmp_path / "a.json"
    path.write_bytes(b"old")
    held[".json"] = 3
    files.write_whole(path, b"new")
    assert path.read_bytes() == b"new"
    held[".json"] = 3
    files.remove(path)
    assert list(tmp_path.iterdir()) == []


def test_a_file_that_is_never_closed_stays_whole_and_is_named(tmp_path, held):
    path = tmp_path / "a.json"
    path.write_bytes(b"old")
    held[".json"] = float("inf")
    files.remove(path)
    with pytest.raises(PermissionError, match=r"a\.json"):
        files.write_whole(path, b"new")
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [b"old"]


def test_a_study_goes_on_while_its_checkpoints_are_held_open(tmp_path, held):
    def run(generations, out):
        small = {"replicates": 1, "task.bits": 2, "population.size": 4}
        study = tutee.load(small | {"generations": generations})
        return tutee.run(study, out=out, workers=1, progress=False).generations

    run(2, tmp_path)
    held.update({".state": float("inf"), ".json": 3})
    assert run(4, tmp_path).equals(run(4, None))
    assert held[".json"] == 0
    assert len(list(tmp_path.glob("runs/*.state"))) == 2
    held.clear()
    assert run(6, tmp_path).equals(run(6, None))
    assert len(list(tmp_path.glob("runs/*.state"))) == 1
