"""The encoding that is saved with agents, and the rows that their heirs may hold out."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from tasks.own_samples import flowers

from tutee.errors import InputError
from tutee.tasks.catalogue import build_task
from tutee.tasks.protocol import World
from tutee.tasks.settings import TableSettings
from tutee.tasks.table.encoding import predictions_of, stimuli_of
from tutee.tasks.table.formats import parquet_of

FRAME = pl.read_csv(flowers(100).encode())


class Run:
    """A task on a frame, with its two parts as frames and its encoding as JSON gives it back."""

    def __init__(self, frame, key=1, saved=None, save=lambda it: it.write_csv().encode(), **keys):
        settings = TableSettings(**{"path": "t", "target": "kind", **keys})
        task = build_task(settings, {"t": save(frame)}, key)
        self.task = task if saved is None else task.for_saved(saved)
        self.world = World(np.zeros(self.task.cases, bool), settings)
        self.training, self.held_out = (frame[it.rows] for it in self.task.parts(self.world))
        self.encoding = json.loads(json.dumps(self.task.encoding()))


def inputs(frame):
    return set(frame.select("length", "soil", "width").rows())


def released(encoding):
    return {side: encoding[side] for side in ("inputs", "outputs")}


@pytest.mark.parametrize("trim", [dict, released])
def test_every_kind_of_table_gives_the_stimuli_of_training(tmp_path, trim):
    run = Run(FRAME, held_out=0.0)
    other = FRAME.select("width", "soil", "length", note=None)
    other.write_csv(tmp_path / "t.csv")
    rows = FRAME.drop("kind").rows()
    expected = run.task.parts(run.world)[0].patterns.examples(run.world)[0]
    for table in (tmp_path / "t.csv", other, pd.DataFrame(other.to_dict(as_series=False)), rows):
        stimuli = stimuli_of(trim(run.encoding), table)
        assert stimuli.dtype == np.float32
        assert np.array_equal(stimuli.ravel(), expected.values.ravel())


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (FRAME.drop("width"), "lacks the column.*'width'"),
        ([[1, "loam", 2]], "column 'soil': 'loam' is not among"),
        ([[1, "clay", 2], [np.nan, "clay", 2]], "line 2, column 'length'.*missing"),
        (pl.concat([FRAME, FRAME.clear(1)]), "line 101.*missing"),
        ([[1, 2]], "rows of 3 value"),
        ("nowhere.csv", "cannot read"),
    ],
)
def test_rows_that_cannot_be_encoded_are_refused(table, message):
    with pytest.raises(InputError, match=message):
        stimuli_of(Run(FRAME).encoding, table)


def test_a_file_to_predict_may_have_one_column_or_no_header(tmp_path):
    one = Run(FRAME.select("length", "kind")).encoding
    FRAME.select("length").write_csv(tmp_path / "one.csv")
    assert np.array_equal(stimuli_of(one, tmp_path / "one.csv"), stimuli_of(one, FRAME))
    bare = Run(FRAME, save=lambda it: it.write_csv(include_header=False).encode(), target=-1)
    FRAME.drop("kind").write_csv(tmp_path / "bare.csv", include_header=False)
    expected = stimuli_of(Run(FRAME).encoding, FRAME)
    assert np.array_equal(stimuli_of(bare.encoding, tmp_path / "bare.csv"), expected)


@pytest.mark.parametrize(
    "classes", [["a", "b", "c"], ["no", "yes"], [-1, 1], [0, 2, 10], [0.5, 2], np.arange(20) / 2]
)
def test_right_outputs_give_back_the_target(classes):
    target = np.resize(classes, 100)
    run = Run(FRAME.with_columns(kind=target), held_out=0.0)
    predictions = predictions_of(run.encoding, np.stack([run.task.examples(run.world)[1]] * 2))
    assert predictions.dtype.kind == target.dtype.kind
    assert predictions[1].tolist() == pytest.approx(target.tolist(), abs=1e-5)


def test_an_encoding_that_names_one_of_two_categories():
    encoding = {side: [{"column": side, "category": "yes"}] for side in ("inputs", "outputs")}
    assert stimuli_of(encoding, [["no"], ["yes"]]).tolist() == [[0], [1]]
    assert predictions_of(encoding, [[0.2], [0.8]]).tolist() == ["not yes", "yes"]
    with pytest.raises(InputError, match="'maybe' is not among"):
        stimuli_of(encoding, [["no"], ["maybe"]])


def test_heirs_keep_the_encoding_and_the_held_out_rows():
    parent = Run(FRAME)
    other = FRAME.reverse().select(
        pl.col("kind").replace({"a": "b", "b": "a"}), "width", "soil", "length", note=None
    )
    heir = Run(other, 2, parent.encoding, parquet_of)
    assert heir.encoding == parent.encoding
    assert inputs(heir.held_out) == inputs(parent.held_out)
    assert len(heir.held_out) == 20


def test_no_ancestor_trained_on_a_held_out_row():
    first = Run(FRAME[:40])
    second = Run(FRAME[40:80], 2, first.encoding)
    third = Run(pl.concat([FRAME, FRAME[:40]]), 3, second.encoding)
    assert released(third.encoding) == released(first.encoding)
    assert len(third.held_out) == 28
    assert not inputs(third.held_out) & (inputs(first.training) | inputs(second.training))


def test_heirs_hold_out_the_same_copies_when_every_row_has_duplicates():
    frame = FRAME.select("soil", "kind")
    parent = run = Run(frame)
    for key in (2, 3):
        run = Run(frame.sample(fraction=1, shuffle=True, seed=key), key, run.encoding)
        assert sorted(run.held_out.rows()) == sorted(parent.held_out.rows())
    assert "20 held-out row(s) have the same inputs as a training row." in run.task.describe()


def test_heirs_are_refused_a_table_that_does_not_fit():
    encoding = Run(FRAME, held_out=0.0).encoding
    with pytest.raises(InputError, match="train on every row"):
        Run(pl.concat([FRAME, FRAME]), 2, encoding)
    with pytest.raises(InputError, match=r"lacks the column.*'soil'"):
        Run(FRAME.drop("soil"), 2, encoding)
    with pytest.raises(InputError, match="the agents predict 'kind'"):
        Run(FRAME, 2, encoding, target="width")
    assert len(Run(FRAME, 2, encoding, held_out=0.0).training) == 100


@pytest.mark.parametrize("trim", [lambda _: {}, released])
def test_nothing_is_held_out_when_the_trained_rows_are_unknown(trim):
    heir = Run(FRAME, 2, trim(Run(FRAME).encoding))
    for run in (heir, Run(FRAME, 3, heir.encoding)):
        assert run.held_out.is_empty()
        assert "do not say which they trained on" in run.task.describe()[-1]
