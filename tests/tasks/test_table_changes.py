"""Tables that change during a run, and frames in place of files."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from tasks.own_samples import flowers, job_of, stage

import tutee
from tutee.errors import InputError
from tutee.simulation.dotted_keys import phase
from tutee.simulation.generation import Simulation
from tutee.tasks.protocol import World

FRAME = pl.read_csv(flowers(150).encode())
FIRST, LATER = FRAME[:60], FRAME[30:].reverse().select("kind", "width", "soil", "length")


def study(path=FIRST, **changes):
    steps = {at[1:]: {"task": task} for at, task in changes.items()}
    return {"task": {"kind": "table", "path": path, "target": "kind"}, "schedule": steps}


def world_at(table, generation, reversed_):
    return World(reversed_, phase(job_of(table).settings, generation, False).task)


def test_a_row_keeps_its_part_its_encoding_and_its_reversal_in_every_file():
    frames = {0: FIRST, 2: LATER, 4: FRAME}
    table = study(g2={"path": LATER}, g4={"path": FRAME})
    task, alone = stage(table)[0], stage(study())[0]
    assert task.encoding()["inputs"] == alone.encoding()["inputs"]
    assert len(task.encoding()["trained_rows"]) > 2 * len(alone.encoding()["trained_rows"])
    seen = {}
    for generation, frame in frames.items():
        world = world_at(table, generation, np.arange(60) % 2 == 0)
        for held, part in enumerate(task.parts(world)):
            stimuli, answers = part.patterns.examples(part.within(world))
            assert len(part.rows) == pytest.approx(len(frame) * (0.8, 0.2)[held], abs=5)
            rows = frame[part.rows].select(FRAME.columns).rows()
            for row, x, y in zip(rows, stimuli.values[0], answers, strict=True):
                role = held, x.tolist(), y.tolist()
                assert seen.setdefault(row, role) == role
    assert 50 < sum(sum(y) == 2 for _, _, y in seen.values()) < 100
    assert sum("rows train" in line for line in task.describe()) == 3


@pytest.mark.parametrize("names", [["a", "b", "c"], [0, 1, 2], ["1", "1.5x", "v.2"]])
def test_relabelling_scores_as_the_relabelled_file_does(names):
    frame = FIRST.with_columns(pl.col("kind").replace_strict(list("abc"), names))
    new = dict(zip(names, [*names[1:], names[0]], strict=True))
    keys = {"task.categorical": ["kind"] * (names[0] == "1")}
    table = study(frame, g2={"relabel": new}, g4={"relabel": {}}) | keys
    task, networks, world = stage(table)
    expected, _, its_world = stage(study(frame.with_columns(pl.col("kind").replace(new))) | keys)

    def scores(task, world):
        fitness, details = task.assess(networks, world, 0)
        return fitness.tolist(), details()

    before, during, after = (scores(task, world_at(table, at, world.reversed)) for at in (0, 2, 4))
    assert during == scores(expected, its_world)
    assert before == after != during


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"path": LATER.drop("soil")}, "lacks the column.*'soil'"),
        ({"path": LATER.with_columns(kind=pl.lit("d"))}, "'d' is not among"),
        ({"relabel": {"a": "b"}}, "not a permutation"),
        ({"relabel": {"a": "z", "z": "a"}}, "'z' is not among the classes"),
        ({"relabel": ["a", "b"]}, "should give classes their new names"),
        ({"target": "width"}, "cannot change during a run"),
    ],
)
def test_a_change_that_cannot_be_made_is_refused_before_the_run(change, message):
    with pytest.raises(InputError, match=message):
        Simulation(job_of(study(g900=change)))


def test_a_changing_table_resumes_on_workers_and_reruns_from_its_folder(tmp_path):
    LATER.write_csv(tmp_path / "later.csv")

    def load(generations):
        table = study(
            pd.DataFrame(FIRST.to_dict(as_series=False)),
            g2={"path": tmp_path / "later.csv"},
            g5={"relabel": {"a": "b", "b": "a"}},
        )
        keys = {"replicates": 2, "population.size": 12, "environment": {"at": [3], "share": 0.5}}
        return tutee.load(table, keys | {"generations": generations})

    whole = tutee.run(load(8), workers=1).generations
    tutee.run(load(4), out=tmp_path / "out", workers=2)
    assert_frame_equal(tutee.run(load(8), out=tmp_path / "out", workers=2).generations, whole)
    (tmp_path / "later.csv").unlink()
    again = tutee.run(tutee.load(tmp_path / "out" / "study.toml"), workers=1).generations
    assert_frame_equal(again, whole)
    assert whole.filter(change=True, replicate=0)["generation"].to_list() == [2, 3, 5]


def test_a_frame_is_refused_where_no_table_belongs():
    with pytest.raises(InputError, match="Python object"):
        tutee.load({"population.start": FIRST})
