"""Finds a table's header and rows. Cells stay text.

The header is the first row that names a wanted column beside another. That one rule finds the
separator and the sheet too, and tells a title from data without guessing.
"""

import contextlib
import csv
import difflib
import io
import itertools
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import polars as pl

from tutee.errors import InputError
from tutee.tasks.table.formats import check_size, unpack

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
    lines: pl.Series
    """[row]: the line on which it begins, or its number in a format that has no lines."""
    separator: str
    """Empty for a format that stores numbers as numbers."""
    notes: list[str]
    """What was read and passed over."""


def read_rows(content: bytes, wanted: Sequence[str] | None, alone: bool = False) -> Rows:
    """Reads a file whose header names one of `wanted`, or which has no header if that is None.

    With `alone`, the file may have a single column.
    """
    source = unpack(content)
    if isinstance(source, pl.DataFrame):
        lines = pl.int_range(1, source.height + 1, eager=True)
        columns = [pl.Series([tidy(cell) for cell in each], dtype=pl.String) for each in source]
        return _named(list(map(tidy, source.columns)), columns, lines, "", "")
    texts = {name: io.StringIO(text, newline=None).readlines() for name, text in source.items()}
    sheet, start, separator = _find_start(texts, wanted, alone)
    layout = f", from sheet {sheet!r}" if sheet else f", separated by {_SEPARATORS[separator]}"
    records: list[tuple[int, list[str]]] = []
    for record in _records(texts[sheet], start, separator):
        records.append(record)
        check_size(len(records) - 1, (len(records) - 1) * len(records[0][1]))
    line, header = records.pop(0) if wanted else records[0]
    if wanted and _has_row_names(header, [cells for _, cells in records], separator):
        header = ["", *header]
    fitted = [_fitted(cells, header, at, bool(wanted)) for at, cells in records]
    columns = [pl.Series(cells, dtype=pl.String) for cells in zip(*fitted, strict=True)]
    if wanted and columns and _is_data(header, columns):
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
        header = [f"{NUMBERED}{at}" * any(cells) for at, cells in enumerate(map(list, columns), 1)]
    lines = pl.Series([at for at, _ in records])
    rows = _named(header, columns, lines, "" if sheet else separator, layout)
    if titles := sum(bool(line.strip(f"{separator} \n")) for line in texts[sheet][:start]):
        rows.notes.append(f"Passed over {titles} line(s) of text above the header.")
    if others := [name for name in texts if name != sheet]:
        rows.notes.append(f"Passed over the sheet(s) {listed(others)}.")
    return rows


def misnamed(key: str, name: str, names: list[str]) -> InputError:
    """The error for a setting that names no column."""
    folded = {each.casefold(): each for each in names}
    near = difflib.get_close_matches(name.casefold(), folded, 1)
    hint = f"did you mean {folded[near[0]]!r}?" if near else f"found {listed(names)}"
    return InputError(f"{key} is {name!r}, but no column has that name; {hint}")


def listed(texts: Sequence[str], most: int = 8) -> str:
    """The first few of some texts, fit for a terminal."""
    return ", ".join([repr(text[:40]) for text in texts[:most]] + ["..."] * (len(texts) > most))


def tidy(text: str) -> str:
    """Text without the differences that cannot be seen."""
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
    error = misnamed(
        "task.target" if len(wanted) == 1 and not alone else "an input", wanted[0], widest
    )
    raise InputError(f"{error} (for a file without a header, task.target is a position, as in -1)")


def _records(lines: list[str], start: int, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Yields the rows that are not blank, each with the number of its first line."""
    # Polars' reader would fill up a short row without a word, and knows no line numbers.
    reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True, strict=True)
    line = start + 1
    try:
        for row in reader:
            # A lone "" is how a missing cell is written in a table of one column.
            if any(cells := list(map(tidy, row))) or lines[line - 1].strip() == '""':
                yield line, cells
            line = start + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"line {line}: {error}; check its quotation marks") from None


def _has_row_names(header: list[str], rows: list[list[str]], separator: str) -> bool:
    """Whether each row begins with a name for which the header has no cell, as R writes it."""
    names = [row[0] for row in rows if len(row) == len(header) + 1]
    if len(set(names)) < len(rows) or not any(row[-1] for row in rows):
        return False
    # Unquoted decimal commas also make every row one cell longer.
    split = separator == "," and all(map(_NUMBER.fullmatch, names))
    return not split or names in ([str(n + first) for n in range(len(rows))] for first in (0, 1))


def _fitted(cells: list[str], header: list[str], line: int, named: bool) -> list[str]:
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


def _resemble(row: list[str], columns: list[pl.Series]) -> list[bool]:
    """For each filled cell, whether it is a number above numbers or recurs in its column."""
    pairs = ((cell, column) for cell, column in zip(row, columns, strict=True) if cell)
    return [cell in it or bool(_NUMBER.fullmatch(cell) and _numeric(it)) for cell, it in pairs]


def _counts(row: list[str]) -> bool:
    """Whether a row counts upwards, as years do, and the names that pandas gives by default."""
    numbers = [int(cell) for cell in row if cell.isdecimal() and len(cell) < 10]
    steps = {after - before for before, after in itertools.pairwise(numbers)}
    return len(numbers) == sum(map(bool, row)) and len(steps) == 1 and min(steps) > 0


def _is_data(row: list[str], below: list[pl.Series]) -> bool:
    pairs = zip(row, below, strict=True)
    # The first cell nearly always settles it.
    return all(all(_resemble([cell], [column])) for cell, column in pairs) and not _counts(row)


def _is_header(row: list[str], below: list[pl.Series]) -> bool:
    named = (_numeric(it) and cell[:1].isalpha() for cell, it in zip(row, below, strict=True))
    pandas = len(row) > 2 and [cell for cell in row if cell][:3] == ["0", "1", "2"] and _counts(row)
    return pandas or not any(_resemble(row, below)) or 2 * sum(named) > sum(map(_numeric, below))


def _named(
    header: list[str], columns: list[pl.Series], lines: pl.Series, separator: str, layout: str
) -> Rows:
    """Names the columns, and drops the margins, which have neither name nor content."""
    if not len(lines):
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
    return Rows({name: column.alias(name) for name, column in kept}, lines, separator, [read])
