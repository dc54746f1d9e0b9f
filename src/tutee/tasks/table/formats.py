"""Reads a table's file or frame as named columns of text, within limits. Imports no Numba.

The header is the first row that names a wanted column beside another. That one rule finds the
separator and the sheet too, and tells a title from data without guessing.
"""

import contextlib
import csv
import gzip
import io
import itertools
import re
import sys
import unicodedata
import warnings
import zipfile
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import polars as pl

from tutee.errors import InputError, unknown

MAX_BYTES = 100_000_000
MAX_ROWS = 200_000
MAX_CELLS = 5_000_000
# Among all that chardet knows, a few accented letters are too little to choose by.
_ENCODINGS = "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"
UNNAMED = "Unnamed: "
"""With its number, the name of a column that the header leaves blank, as in pandas."""
NUMBERED = "column "
"""With its number, the name of a column in a file that has no header."""
_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}
_LINES_SEARCHED = 50
_NUMBER = re.compile(r"\W{0,2}\d[\d.,' ]*([eE][-+]?\d+)?\W?")


class Rows(NamedTuple):
    """A table as columns of text, all equally long."""

    columns: dict[str, pl.Series]
    """The series have no names, since Polars would read one like ``^a$`` as a pattern."""
    lines: pl.Series
    """[row]: the line on which it begins, or its number in a format that has no lines."""
    separator: str
    """Empty for a format that stores numbers as numbers."""
    notes: list[str]
    """What was read and passed over."""


def check_size(rows: int = 0, cells: int = 0, size: float = 0) -> None:
    """Raises InputError past a limit. `size` is in bytes."""
    if rows > MAX_ROWS or cells > MAX_CELLS or size > MAX_BYTES:
        raise InputError(
            f"the limits are {MAX_ROWS:,} rows, {MAX_CELLS:,} cells and {MAX_BYTES // 10**6} MB "
            "unpacked; use part of the table"
        )


def unpack(content: bytes) -> pl.DataFrame | dict[str, str]:
    """Tells the format by the first bytes, and returns the content as text.

    Parquet gives a frame of strings. A workbook gives CSV for each sheet, by the sheet's name,
    and a text file its text under the name "".
    """
    import chardet

    check_size(size=len(content))
    try:
        if content.startswith(b"\x1f\x8b"):
            content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(MAX_BYTES + 1)
            check_size(size=len(content))
        if content.startswith(b"PAR1") and b"\0" in content:
            return _parquet(content)
        if content.startswith(b"PK\x03\x04"):
            return _workbook(content)
        found = chardet.detect(content, max_bytes=len(content) + 1, include_encodings=_ENCODINGS)
        return {"": content.decode(str(found["encoding"]))}
    except InputError:
        raise
    except (Exception, pl.exceptions.PanicException) as error:  # each library has its own
        raise InputError(
            f"this is not a whole CSV, Parquet or .xlsx file ({error}); save it as 'CSV UTF-8'"
        ) from None


def _parquet(content: bytes) -> pl.DataFrame:
    scan = pl.scan_parquet(io.BytesIO(content))
    rows = scan.select(pl.len()).collect().item()
    check_size(rows, rows * len(scan.collect_schema()))
    # Lists and the like have no text. They count as missing, so task.ignore can leave them out.
    textless = pl.selectors.nested() | pl.selectors.binary() | pl.selectors.duration()
    blanks = {name: pl.lit("") for name in pl.selectors.expand_selector(scan, textless)}
    frame = scan.with_columns(**blanks).cast(pl.String).collect()
    check_size(size=frame.estimated_size())
    return frame


def _workbook(content: bytes) -> dict[str, str]:
    import openpyxl

    check_size(size=sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(content)).filelist))
    sheets, cells, size = {}, 0, 0
    with warnings.catch_warnings(action="ignore"):  # they concern styles, which are not used
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        for sheet in (each for each in book.worksheets if each.sheet_state == "visible"):
            sheet.reset_dimensions()  # some programs misstate them
            writer = csv.writer(text := io.StringIO())
            for row in sheet.iter_rows():
                cells += len(row) or 1
                size += writer.writerow(map(_cell_value, row))
                check_size(cells=cells, size=size)
            sheets[sheet.title] = text.getvalue()
    return sheets


def _cell_value(cell: Any) -> Any:
    """Returns a cell's value, or for a percentage the text that is saved for it in CSV."""
    if isinstance(cell.value, int | float) and cell.number_format.endswith("%"):
        return f"{cell.value * 100:.15g}%"
    return cell.value


def is_frame(value: object) -> bool:
    """Returns whether a value is a Polars or pandas frame."""
    pandas = sys.modules.get("pandas")
    return isinstance(value, pl.DataFrame | pl.LazyFrame) or bool(
        pandas and isinstance(value, pandas.DataFrame)
    )


def parquet_of(frame: Any) -> bytes:
    """Returns a Polars or pandas frame as a Parquet file. A pandas index is kept if it is named."""
    if isinstance(frame, pl.LazyFrame):
        frame = frame.head(MAX_ROWS + 1).collect()
    check_size(frame.shape[0], frame.shape[0] * frame.shape[1])
    try:
        if not isinstance(frame, pl.DataFrame):
            named = [name for name in frame.index.names if name and name not in frame.columns]
            # Polars' own conversion needs pyarrow for any column of text.
            columns = (frame.reset_index(named) if named else frame).items()
            frame = pl.DataFrame([_strings(str(name), column) for name, column in columns])
        frame.rechunk().write_parquet(file := io.BytesIO())
    except pl.exceptions.PolarsError as error:
        raise InputError(f"cannot use the frame as a table: {error}") from None
    return file.getvalue()


def _strings(name: str, column: Any) -> pl.Series:
    cells = zip(column.array, column.isna(), strict=True)
    return pl.Series(name, [None if gap else str(value) for value, gap in cells], pl.String)


def read_rows(content: bytes, wanted: Sequence[str] | None, alone: bool = False) -> Rows:
    """Reads a file whose header names one of `wanted`, or which has no header if that is None.

    With `alone`, the file may have a single column.
    """
    source = unpack(content)
    if isinstance(source, pl.DataFrame):
        return rows_of(source.columns, [column.to_list() for column in source])
    texts = {name: io.StringIO(text, newline=None).readlines() for name, text in source.items()}
    sheet, start, separator = _find_start(texts, wanted, alone)
    layout = f", from sheet {sheet!r}" if sheet else f", separated by {_SEPARATORS[separator]}"
    records = _records(texts[sheet], start, separator)
    line, header = next(iter(records.items()))
    if wanted:
        del records[line]
        header = [""] * _has_row_names(header, list(records.values()), separator) + header
    padded = (_padded(cells, header, at, bool(wanted)) for at, cells in records.items())
    columns = [pl.Series(cells, dtype=pl.String) for cells in zip(*padded, strict=True)]
    if wanted and columns and all(_resemble(header, columns)) and not _counts_up(header):
        raise InputError(
            f"line {line} looks like data, not a header; for a file without one, give "
            "task.target as a position, such as -1 for the last column"
        )
    if not wanted:
        if _is_header(header, [column[1:] for column in columns]):
            raise InputError(
                f"line {line} looks like a header ({listed(header)}), but task.target is a "
                "position, which is for files without one; give the column's name in quotes"
            )
        header = [f"{NUMBERED}{at}" if any(it) else "" for at, it in enumerate(columns, 1)]
    rows = _named(header, columns, list(records), "" if sheet else separator, layout)
    if titles := sum(bool(line.strip(f"{separator} \n")) for line in texts[sheet][:start]):
        rows.notes.append(f"Passed over {titles} line(s) of text above the header.")
    if others := [name for name in texts if name != sheet]:
        rows.notes.append(f"Passed over the sheet(s) {listed(others)}.")
    return rows


def rows_of(header: Sequence[str], values: Sequence[Sequence[Any]]) -> Rows:
    """Returns a table from the names and the values of its columns. None is a missing cell."""
    columns = [pl.Series(["" if it is None else tidy(str(it)) for it in each]) for each in values]
    lines = range(1, max(map(len, columns), default=0) + 1)
    return _named(list(map(tidy, header)), columns, lines, "", "")


def listed(texts: Sequence[str], most: int = 8) -> str:
    """Returns the first few of some texts, quoted, for a message."""
    return ", ".join([repr(text[:40]) for text in texts[:most]] + ["..."] * (len(texts) > most))


def tidy(text: str) -> str:
    """Returns text without outer spaces, and with one form of each accent and space."""
    return text.strip() if text.isascii() else " ".join(unicodedata.normalize("NFC", text).split())


def _find_start(
    texts: dict[str, list[str]], wanted: Sequence[str] | None, alone: bool
) -> tuple[str, int, str]:
    """Returns the sheet, the number of lines above the table, and the separator."""
    widest: list[str] = []
    for fold, (sheet, lines) in itertools.product((tidy, str.casefold), texts.items()):
        top = lines[:_LINES_SEARCHED]
        # Without a header a comma may be a decimal mark, so it comes last. R's write.table
        # separates by spaces, and quotes text.
        separators = ",;\t|" if wanted else "\t;|,"
        separators += " " * bool(top and re.match(r'"[^"]*" "', top[0]))
        for start, separator in itertools.product(range(len(top)), "," if sheet else separators):
            with contextlib.suppress(csv.Error):
                row = next(csv.reader(top[start:], delimiter=separator, skipinitialspace=True))
                names = [name for name in map(tidy, row) if name]
                if len(names) > 1 and (not wanted or {*map(fold, wanted)} & {*map(fold, names)}):
                    return sheet, start, separator
                if alone and start == 0 and len(row) == 1 and names == wanted:
                    return sheet, 0, "," if sheet else "\t"
                widest = max(widest, names, key=len)
    if len(widest) < 2 or not wanted:
        raise InputError(
            "found no header of two or more columns, separated by commas, semicolons, tabs or bars"
        )
    raise InputError(
        f"{unknown('column', wanted[0], widest)} (for a file without a header, task.target is a "
        "position, as in -1)"
    )


def _records(lines: list[str], start: int, separator: str) -> dict[int, list[str]]:
    """Returns the rows that are not blank, each by the number of its first line."""
    # Polars' reader would fill up a short row without a word, and knows no line numbers.
    reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True, strict=True)
    records: dict[int, list[str]] = {}
    line, size = start + 1, 0
    try:
        for row in reader:
            # A lone "" is how a missing cell is written in a table of one column.
            if any(map(str.strip, row)) or lines[line - 1].strip() == '""':
                size += len(row) if records else 0  # the header does not count
                check_size(len(records), size)
                records[line] = list(map(tidy, row))
            line = start + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"line {line}: {error}; check its quotation marks") from None
    return records


def _has_row_names(header: list[str], rows: list[list[str]], separator: str) -> bool:
    """Returns whether each row begins with a name that has no header cell, as R writes it."""
    names = [row[0] for row in rows if len(row) == len(header) + 1]
    if len(set(names)) < len(rows) or not any(row[-1] for row in rows):
        return False
    # Unquoted decimal commas also make every row one cell longer.
    split = separator == "," and all(map(_NUMBER.fullmatch, names))
    return not split or names in ([str(n + first) for n in range(len(rows))] for first in (0, 1))


def _padded(cells: list[str], header: list[str], line: int, named: bool) -> list[str]:
    """Returns a row as long as the header. Raises InputError if more than empty cells differ."""
    if named and cells == header:
        raise InputError(f"line {line} repeats the header; remove it")
    if any(cells[len(header) :]) or any(header[len(cells) :]):
        raise InputError(
            f"line {line} has {len(cells)} cell(s), but the {'header' if named else 'first row'} "
            f"has {len(header)}; mend or remove it, and quote any cell that holds the separator"
        )
    return cells[: len(header)] + [""] * (len(header) - len(cells))


def _numeric(column: pl.Series) -> bool:
    return 2 * column.str.contains(f"^{_NUMBER.pattern}$").sum() > len(column)


def _resemble(row: list[str], columns: list[pl.Series]) -> Iterator[bool]:
    """Yields, for each filled cell, whether it is a number above numbers or recurs below."""
    pairs = ((cell, column) for cell, column in zip(row, columns, strict=True) if cell)
    return (cell in it or bool(_NUMBER.fullmatch(cell) and _numeric(it)) for cell, it in pairs)


def _counts_up(row: list[str]) -> bool:
    """Returns whether a row counts upwards, as years and pandas' default names do."""
    numbers = [int(cell) for cell in row if cell.isdecimal() and len(cell) < 10]
    steps = {after - before for before, after in itertools.pairwise(numbers)}
    return len(numbers) == sum(map(bool, row)) and len(steps) == 1 and min(steps) > 0


def _is_header(row: list[str], below: list[pl.Series]) -> bool:
    named = (_numeric(it) and cell[:1].isalpha() for cell, it in zip(row, below, strict=True))
    pandas = (
        len(row) > 2 and [cell for cell in row if cell][:3] == ["0", "1", "2"] and _counts_up(row)
    )
    return pandas or not any(_resemble(row, below)) or 2 * sum(named) > sum(map(_numeric, below))


def _named(
    header: list[str], columns: list[pl.Series], lines: Sequence[int], separator: str, layout: str
) -> Rows:
    """Names the columns, and drops the margins, which have neither name nor content."""
    if not lines:
        raise InputError("there are no rows below the header")
    kept = [
        (name or f"{UNNAMED}{at}", column)
        for at, (name, column) in enumerate(zip(header, columns, strict=True), 1)
        if name or (column != "").any()
    ]
    for name, count in Counter(name for name, _ in kept).items():
        if count > 1:
            raise InputError(f"{count} columns are named {name!r}; give each its own name")
    read = f"Read {len(lines):,} rows of {len(kept)} columns{layout}."
    return Rows(dict(kept), pl.Series(lines), separator, [read])
