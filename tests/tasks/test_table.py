import json

import numpy as np
import pytest
from tasks.own_samples import flowers, rows_of, stage

from tutee.errors import InputError
from tutee.model.activation import respond, shared
from tutee.tasks.settings import TableSettings
from tutee.tasks.table import formats
from tutee.tasks.table.columns import read_data

CLEAN = "mass,soil,kind\n1.5,clay,a\n-2,sand,b\n1250.25,clay,a\n"


def read(text, **keys):
    content = text if isinstance(text, bytes) else text.encode()
    return read_data(content, TableSettings(**{"path": "t.csv", "target": "kind", **keys}))


def held_rows(study, replicate=0):
    task, _, world = stage(study, replicate=replicate)
    return task.parts(world)[1].rows


@pytest.fixture
def table(tmp_path):
    def save(text, target="kind", **keys):
        (tmp_path / "t.csv").write_text(text)
        return {"task": {"kind": "table", "path": str(tmp_path / "t.csv"), "target": target} | keys}

    return save


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " ; "),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", ";").replace(".", ",").replace("1250", "1.250"),
        CLEAN.replace("1250.25", '"1,250.25"').replace("-2", "\u22122"),
        "Plants, by kind and soil\n\n" + CLEAN,
        "kind,,\n" + CLEAN,
        "Kind, by soil\n" + CLEAN,
        CLEAN.replace("kind", "KIND"),
        CLEAN.replace("\n", "\n\n,,\n"),
        CLEAN.replace("\n", ",,\n"),
    ],
)
def test_files_as_people_save_them_read_alike(text):
    (mass, soil), kind, _ = read(text)
    assert mass.values.tolist() == [1.5, -2, 1250.25]
    assert (soil.categories, soil.values.tolist()) == (["clay", "sand"], [0, 1, 0])
    assert (kind.categories, kind.values.tolist()) == (["a", "b"], [0, 1, 0])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("-2", ""), "line 3, column 'mass': '' is a missing value"),
        (CLEAN.replace("-2", "NaN"), "line 3, column 'mass': 'NaN' is a missing value"),
        (CLEAN.replace("sand", "NA"), "line 3, column 'soil'"),
        (CLEAN.replace("-2", "two"), "line 3, column 'mass': 'two' is not a plain number"),
        (CLEAN.replace("-2", "inf"), "'inf' is not a plain number"),
        (CLEAN.replace("-2", "1e999"), "'1e999' is beyond"),
        (CLEAN.replace("-2", "2,5"), "line 3 has 4 cell"),
        (CLEAN.replace("-2", '"2,5"'), "'2,5' does not fit the decimal point"),
        (CLEAN.replace("-2,", ""), "line 3 has 2 cell"),
        (CLEAN.replace("sand", '"sand'), "line 3: .*quotation"),
        (CLEAN.replace("sand", "Clay"), "also spelt"),
        (CLEAN.replace("sand", "clay."), "also spelt"),
        (CLEAN.replace("sand", "\uff43lay\u200b"), "also spelt"),
        (CLEAN.replace("soil", "mass"), "2 columns are named 'mass'"),
        (CLEAN.replace("mass", ""), "add 'Unnamed: 1' to task.ignore"),
        (CLEAN.replace("kind", "kinds"), "did you mean 'kinds'"),
        (CLEAN.replace(",b", ",a"), "same in every row"),
        (CLEAN + CLEAN, "line 5 repeats the header"),
        (CLEAN + "9,Total,a\n", "line 5 is a row of totals"),
        (CLEAN + "4.5,clay,Mean\n", "line 5 is a row of totals or other summaries"),
        (CLEAN + "1,clay,a\n2,clay,b\n3,sand,b\n9,clay,Max\n", "line 8 is a row of totals"),
        ("x,kind\n5 kg,a\n7 kg,b\n", "'5 kg' is not a plain number"),
        ("x,kind\n2020-01-05,a\n2020-02-07,b\n", "'2020-01-05' is not a plain number"),
        ("x,kind\n5%,a\n0.7,b\n", "'0.7' is not in %"),
        ("x,kind\n$5,a\n€7,b\n", "'€7' is not in \\$"),
        ("x\tkind\n1.234\ta\n987\tb\n", "set task.decimal"),
        ("x,kind\n17,5,a\n23,5,b\n", "line 2 has 3 cell"),
        (b"PAR1\0\0\0", "not a whole CSV, Parquet or .xlsx"),
        (b"PK\3\4\0\0", "not a whole CSV, Parquet or .xlsx"),
        (b"\x1f\x8b\x08\0", "not a whole CSV, Parquet or .xlsx"),
        ("x;kind\n1,234;a\n987;b\n", "set task.decimal"),
        ("x;kind\n1.234;a\n987;b\n", "set task.decimal"),
        ("x,kind\n", "no rows"),
        ("", "no header"),
    ],
)
def test_what_is_in_doubt_is_refused_with_its_cause(text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_settings_settle_doubts():
    doubtful = "x;kind\n1,234;a\n987;b\n"
    assert read(doubtful, decimal="point").features[0].values[0] == 1234
    assert read(doubtful, decimal="comma").features[0].values[0] == 1.234
    assert read(doubtful, categorical=["x"]).features[0].categories == ["1,234", "987"]
    data = read(CLEAN.replace("1.5", "?"), missing="drop", ignore=["soil"])
    assert [each.values.tolist() for each in data.features] == [[-2, 1250.25]]
    assert "Dropped 1 row(s) with a missing cell, at line 2." in data.notes


def test_a_table_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(formats, "MAX_CELLS", 8)
    with pytest.raises(InputError, match="limits"):
        read(CLEAN)


def test_rows_and_types_are_described(table):
    text = "\n".join(stage(table(flowers()))[0].describe())
    for part in ("60 rows of 4", "'length': numbers", "'soil': 3 categories", "12 are held out"):
        assert part in text


def test_held_out_rows_do_not_touch_the_run(table):
    lines = flowers().splitlines()
    held_out = held_rows(table(flowers()))
    before = rows_of(table(flowers(), "width"))
    for row in held_out:
        lines[row + 1] = "900,clay,-50,a"
    after = rows_of(table("\n".join(lines), "width"))
    assert np.array_equal(before["fitness_mean"], after["fitness_mean"])
    assert (after["held_out_fitness_mean"] < 0).all()
    assert set(held_rows(table(flowers()), replicate=1)) != set(held_out)


@pytest.mark.parametrize("reversed_", [False, True])
def test_held_out_scores_follow_from_the_exported_encoding(table, reversed_):
    study = table(flowers())
    task, networks, world = stage(study, reversed_)
    encoding = json.loads(json.dumps(task.encoding()))
    names, *cells = (line.split(",") for line in flowers().splitlines())
    held_out = [dict(zip(names, cells[row], strict=True)) for row in held_rows(study)]

    def value(unit, row):
        if "category" in unit:
            return row[unit["column"]] == unit["category"]
        return (float(row[unit["column"]]) - unit["centre"]) / unit["scale"]

    x, y = (
        np.array([[value(unit, row) for unit in encoding[side]] for row in held_out], float)
        for side in ("inputs", "outputs")
    )
    said = respond(networks, shared(x))[:, :, :12]
    said = 1 - said if reversed_ else said
    fitness, details = task.assess(networks, world, 0)
    errors = ((said - y[:, :, None]) ** 2).mean(axis=(0, 1))
    right = said.argmax(axis=1) == y.argmax(axis=1)[:, None]
    assert details()["held_out_fitness_best"] == pytest.approx(1 - errors[fitness.argmax()])
    assert details()["held_out_accuracy_mean"] == pytest.approx(right.mean())


def test_the_defaults_learn_with_fifty_inputs(table):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(400, 50))
    lines = [",".join(f"x{n}" for n in range(50)) + ",kind"]
    lines += [",".join(map(str, [*row, int(row.sum() > 0)])) for row in x]
    run = rows_of(table("\n".join(lines)) | {"population.size": 64, "measures.record": []}, 80)
    assert run["held_out_accuracy_mean"][0] < 0.55
    assert run["held_out_accuracy_mean"][-1] > 0.65
