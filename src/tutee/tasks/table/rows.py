"""From the bytes of a CSV file to rows of text.

The header is the first row that names the target beside another column. That one rule finds the
separator too, and tells a title from data without guessing.
"""

import contextlib
import csv
import difflib
import io
import itertools
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from tutee.errors import InputError

MAX_BYTES = 100_000_000
MAX_ROWS = 200_000
MAX_CELLS = 5_000_000
SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
UNNAMED = "Unnamed: "
"""With its number, the name of a column that the header leaves blank, as in pandas."""
_LINES_SEARCHED = 50
_TOTAL = re.compile(r"(grand |sub)?totals?:?", re.IGNORECASE)


class Rows(NamedTuple):
    """A table's text, with every row as long as the header."""

    names: list[str]
    cells: list[list[str]]
    """[row][column]"""
    lines: list[int]
    """[row]: where it begins in the file."""
    separator: str
    notes: list[str]
    """What was passed over."""


def read_rows(content: bytes, target: str) -> Rows:
    """Read a table that has a column named `target`."""
    lines = _lines(content)
    start, separator = _find_header(lines[:_LINES_SEARCHED], target)
    records = _records(lines, start, separator)
    _, header = next(records)
    rows = Rows([], [], [], separator, [])
    if titles := sum(bool(line.strip(f"{separator} \n")) for line in lines[:start]):
        rows.notes.append(f"Passed over {titles} line(s) of text above the header.")
    most = min(MAX_ROWS, MAX_CELLS // len(header))
    for line, cells in records:
        if len(rows.cells) == most:
            raise InputError(
                f"the limits are {MAX_ROWS:,} rows and {MAX_CELLS:,} cells; use part of the table"
            )
        rows.cells.append(_fitted(cells, header, line))
        rows.lines.append(line)
    if not rows.cells:
        raise InputError("there are no rows below the header")
    _refuse_total(rows)
    return _named(rows, header)


def misnamed(key: str, name: str, names: list[str]) -> InputError:
    """The error for a setting that names no column."""
    folded = {each.casefold(): each for each in names}
    near = difflib.get_close_matches(name.casefold(), folded, 1)
    hint = f"did you mean {folded[near[0]]!r}?" if near else f"found {listed(names)}"
    return InputError(f"{key} is {name!r}, but no column has that name; {hint}")


def listed(texts: list[str], most: int = 8) -> str:
    """The first few of some texts, fit for a terminal."""
    return ", ".join([repr(text[:40]) for text in texts[:most]] + ["..."] * (len(texts) > most))


def tidy(text: str) -> str:
    """Text without the differences that cannot be seen."""
    return text.strip() if text.isascii() else " ".join(unicodedata.normalize("NFC", text).split())


def _lines(content: bytes) -> list[str]:
    if len(content) > MAX_BYTES:
        raise InputError(f"the limit is {MAX_BYTES // 10**6} MB; use part of the table")
    try:
        return io.StringIO(content.decode("utf-8-sig"), newline=None).readlines()
    except UnicodeDecodeError:
        raise InputError("this is not UTF-8 text; save it as 'CSV UTF-8'") from None


def _find_header(lines: list[str], target: str) -> tuple[int, str]:
    """How many lines lie above the header, and the separator."""
    widest: list[str] = []
    for start, separator in itertools.product(range(len(lines)), SEPARATORS):
        with contextlib.suppress(csv.Error):
            row = next(csv.reader(lines[start:], delimiter=separator, skipinitialspace=True))
            names = [name for name in map(tidy, row) if name]
            if len(names) > 1 and target in names:
                return start, separator
            widest = max(widest, names, key=len)
    if len(widest) < 2:
        raise InputError(
            "found no header of two or more columns, separated by commas, semicolons, tabs or bars"
        )
    raise misnamed("task.target", target, widest)


def _records(lines: list[str], start: int, separator: str) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not blank, each with the number of its first line."""
    reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True, strict=True)
    line = start + 1
    try:
        for row in reader:
            if any(cells := list(map(tidy, row))):
                yield line, cells
            line = start + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"line {line}: {error}; check its quotation marks") from None


def _fitted(cells: list[str], header: list[str], line: int) -> list[str]:
    if cells == header:
        raise InputError(f"line {line} repeats the header; remove it")
    if any(cells[len(header) :]) or any(header[len(cells) :]):
        raise InputError(
            f"line {line} has {len(cells)} cell(s), but the header has {len(header)}; mend or "
            "remove it, and quote any cell that holds the separator"
        )
    return cells[: len(header)] + [""] * (len(header) - len(cells))


def _refuse_total(rows: Rows) -> None:
    for place, cell in enumerate(rows.cells[-1]):
        if _TOTAL.fullmatch(cell) and sum(row[place] == cell for row in rows.cells) == 1:
            raise InputError(f"line {rows.lines[-1]} is a row of totals; remove it")


def _named(rows: Rows, header: list[str]) -> Rows:
    """Drop the margins, which are columns with neither name nor content."""
    kept = [at for at, name in enumerate(header) if name or any(row[at] for row in rows.cells)]
    names = [header[at] or f"{UNNAMED}{at + 1}" for at in kept]
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise InputError(f"{count} columns are named {name!r}; give each its own name")
    cells = rows.cells if len(kept) == len(header) else [[r[at] for at in kept] for r in rows.cells]
    return rows._replace(names=names, cells=cells)
