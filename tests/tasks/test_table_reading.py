"""Tables as programs and people save them."""

import gzip
import io
import zipfile

import openpyxl
import pandas as pd
import polars as pl
import pytest
from tasks.own_samples import flowers

from tutee.errors import InputError
from tutee.tasks.settings import TableSettings
from tutee.tasks.table import formats
from tutee.tasks.table.columns import read_data

TEXT = flowers(30)
FRAME = pl.read_csv(TEXT.encode())
PANDAS = pd.read_csv(io.StringIO(TEXT))
HEADERLESS = TEXT.partition("\n")[2]


def read(text, **keys):
    content = text if isinstance(text, bytes) else text.encode()
    return read_data(content, TableSettings(**{"path": "t.csv", "target": "kind", **keys}))


def contents(data):
    return [(it.values.tolist(), it.categories) for it in (*data.features, data.target)]


def workbook(*sheets, percent=None):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    for cell in sheet[percent] if percent else ():
        cell.number_format = "0%"
    book.save(file := io.BytesIO())
    return file.getvalue()


def as_r(separator, corner):
    def line(cells):
        return separator.join(f'"{it}"' if isinstance(it, str) else str(it) for it in cells) + "\n"

    rows = ([str(at), *row] for at, row in enumerate(FRAME.rows(), 1))
    return "".join(map(line, [corner + FRAME.columns, *rows]))


SAVED = {
    "pandas": lambda: PANDAS.to_csv(),
    "pandas, filtered": lambda: PANDAS.set_axis(range(90, 0, -3)).to_csv(),
    "pandas, twice": lambda: pd.read_csv(io.StringIO(PANDAS.to_csv())).to_csv(),
    "pandas, no label": lambda: PANDAS.to_csv(index_label=False),
    "write.csv": lambda: as_r(",", [""]),
    "write.table": lambda: as_r(" ", []),
    "write.table, tabs": lambda: as_r("\t", []),
    "Unicode text": lambda: TEXT.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "gzip": lambda: gzip.compress(TEXT.encode()),
    "Parquet": lambda: formats.parquet_of(FRAME),
    "single precision": lambda: formats.parquet_of(FRAME.cast({"width": pl.Float32})),
    "lazy frame": lambda: formats.parquet_of(FRAME.lazy()),
    "pandas frame": lambda: formats.parquet_of(PANDAS.astype({"soil": "category", "width": "f4"})),
    "pandas index": lambda: formats.parquet_of(PANDAS.set_index("length")),
    "xlsx": lambda: workbook([FRAME.columns, *FRAME.rows()]),
    "second sheet": lambda: workbook([["Notes"]], [["Title"], [], FRAME.columns, *FRAME.rows()]),
    "id": lambda: FRAME.with_row_index("id", 1).write_csv(),
    "unsorted numbers": lambda: PANDAS.assign(n=[7 * n % 30 for n in range(30)]).to_csv(),
    "id with gaps": lambda: PANDAS.assign(PlantId=[n * n for n in range(30)]).to_csv(),
    "id as text": lambda: PANDAS.assign(plant_id=[f"P{n}" for n in range(30)]).to_csv(),
    **{
        amount: lambda amount=amount: PANDAS.assign(width=PANDAS.width.map(amount.format)).to_csv()
        for amount in ("{}%", "{} %", "${}", "{} €", "EUR {}", "R$ {}", "{} kr")
    },
}


@pytest.mark.parametrize("form", SAVED)
def test_every_form_gives_the_clean_numbers(form):
    assert contents(read(SAVED[form]())) == contents(read(TEXT))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-le"])
@pytest.mark.parametrize("word", ["é", "Löß", "Tromsø", "°C µg", "ação", "“€”", "+AB-", "~{a~}"])
def test_short_files_keep_their_letters(encoding, word):
    assert word in read(f"x,kind\n1,{word}\n5,b\n".encode(encoding)).target.categories


@pytest.mark.parametrize("name", ["BMI", "MZ", "ID3", "OTTO", "GIF89a", "PAR1", "BZh"])
def test_a_name_may_begin_like_a_binary_format(name):
    assert read(f"{name},kind\n1,é\n5,b\n").features[0].name == name


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_a_letter_far_into_a_file_decides_its_encoding(encoding):
    text = "x,kind\n" + f"1,{'a' * 100}\n" * 3000 + "2,é\n"
    assert read(text.encode(encoding)).target.categories[1] == "é"


def test_a_workbook_keeps_its_digits_and_percentages():
    rows = [["x", "share", "kind"], [1.23456789012e-7, 0.07, "a"], [1.234, 0.125, "b"]]
    x, share = read(workbook(rows, percent="B")).features
    assert (x.values.tolist(), share.values.tolist()) == ([1.23456789012e-7, 1.234], [7, 12.5])


@pytest.mark.parametrize("name", ["^a$", "^(x$", "*"])
def test_a_name_is_never_read_as_a_pattern(name):
    data = read(f"{name},kind\n1,a\n5,b\n")
    assert (data.features[0].name, data.features[0].values.tolist()) == (name, [1, 5])


def test_parquet_columns_without_text_can_be_ignored():
    frame = FRAME.with_columns(many=pl.concat_list("width"), raw=pl.lit(b"\xff"))
    content = formats.parquet_of(frame)
    assert contents(read(content, ignore=["many", "raw"])) == contents(read(TEXT))
    with pytest.raises(InputError, match=r"column 'many'.*missing"):
        read(content)


def test_cells_beyond_the_header_count_toward_the_limit(monkeypatch):
    monkeypatch.setattr(formats, "MAX_CELLS", 1000)
    with pytest.raises(InputError, match="the limits are"):
        read("x,kind\n" + f"1,a{',' * 600}\n5,b{',' * 600}\n")


def test_negative_amounts():
    data = read('x,kind\n-$5,a\n$-6,b\n"($1,200.50)",a\n')
    assert data.features[0].values.tolist() == [-5, -6, -1200.5]


@pytest.mark.parametrize("missing", ["refuse", "drop"])
@pytest.mark.parametrize(
    "classes",
    [
        ["+", "-"],
        ["<=50K", ">50K"],
        ["1st", "2nd"],
        ["18-25", "65+"],
        ["$1-$5", "$5+"],
        ["2", "3+"],
    ],
)
def test_classes_may_hold_signs_and_digits(classes, missing):
    data = read("x,kind\n" + "".join(f"{it},{it}\n" for it in classes), missing=missing)
    assert contents(data) == [([0, 1], classes)] * 2


@pytest.mark.parametrize(("column", "cells"), [("x", "EU,a\nNA,b"), ("kind", "u,pos\nv,-")])
def test_a_category_that_looks_missing_loses_no_rows(column, cells):
    text = f"x,kind\n{cells}\n"
    with pytest.raises(InputError, match=r"line 3.*may be a category or a missing value"):
        read(text, missing="drop")
    assert len(read(text, missing="drop", categorical=[column]).target.values) == 2


def test_what_is_left_out_and_dropped_is_noted():
    text = FRAME.with_row_index("id").write_csv() + "30,1,NA,2,a\n"
    notes = "\n".join(read("Plants\n" + text, missing="drop", ignore=["width"]).notes)
    for part in ("31 rows of 5", "1 line(s) of text", "Ignored 'width'", "Left out 'id'"):
        assert part in notes
    assert "at line 33.\n  'soil' is missing in 1 row(s), written as 'NA'" in notes


@pytest.mark.parametrize("form", ["{:,}", "{:.1f}", "{:.4g}"])
def test_row_numbers_are_left_out_however_they_are_written(form):
    text = "".join(f'"{form.format(n)}",{n % 7},{n > 600}\n' for n in range(1200))
    assert [it.name for it in read("plant,x,kind\n" + text).features] == ["x"]


def test_numeric_keeps_an_identifier_and_a_quantity():
    text = "year,x,kind\n" + "".join(f"{2000 + n},{n % 2},{n % 3}\n" for n in range(12))
    data = read(text)
    assert ([it.name for it in data.features], data.target.categories) == (["x"], ["0", "1", "2"])
    data = read(text, numeric=["year", "kind"])
    assert ([it.name for it in data.features], data.target.categories) == (["year", "x"], [])
    with pytest.raises(InputError, match=r"Left out 'year'.*task\.numeric"):
        read(text, ignore=["x"])


@pytest.mark.parametrize("position", [4, -1])
@pytest.mark.parametrize("text", [HEADERLESS, HEADERLESS.replace(",", ";").replace(".", ",")])
def test_a_position_reads_a_file_without_a_header(text, position):
    assert contents(read(text, target=position)) == contents(read(TEXT))


@pytest.mark.parametrize(
    ("text", "target", "message"),
    [
        (TEXT, -1, "line 1 looks like a header"),
        ("soil,kind\nclay,a\nsand,b\n", -1, "line 1 looks like a header"),
        ("0,1,2\n5,3,1\n4,4,0\n", -1, "line 1 looks like a header"),
        (HEADERLESS, "a", "looks like data"),
        ("5.1,3,1\n4.2,4,0\n3.3,7,1\n", "1", "line 1 looks like data"),
        (HEADERLESS, "kind", "task.target is a position"),
        (HEADERLESS, 5, "only 4 columns"),
    ],
)
def test_header_and_data_are_not_confused(text, target, message):
    with pytest.raises(InputError, match=message):
        read(text, target=target)


def test_names_may_be_numbers_or_classes():
    assert len(read("0,1,2\n5,3,1\n4,4,0\n", target="2").target.values) == 2
    assert read("x,spam\n5,spam\n4,ham\n", target="spam").target.categories == ["ham", "spam"]


def test_limits_hold_after_unpacking(monkeypatch):
    with zipfile.ZipFile(archive := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as file:
        file.writestr("xl/sharedStrings.xml", " " * 200_000)
    files = [
        archive.getvalue(),
        gzip.compress(b"x,kind\n" + b" " * 200_000),
        formats.parquet_of(pl.DataFrame({"x": ["a" * 1000] * 200, "kind": "a"})),
        formats.parquet_of(pl.DataFrame({"x": [1] * 2000, "kind": 1})),
        workbook([{"A": "x", "B": "kind"}, {"XFD": 1}]),
    ]
    monkeypatch.setattr(formats, "MAX_BYTES", 100_000)
    monkeypatch.setattr(formats, "MAX_CELLS", 1000)
    for content in files:
        assert len(content) < 100_000
        with pytest.raises(InputError, match="the limits are"):
            formats.unpack(content)
