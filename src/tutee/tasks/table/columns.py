"""Chooses a table's columns and rows as the settings say, and gives each column its type."""

import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import polars as pl

from tutee.errors import InputError
from tutee.tasks.settings import TableSettings
from tutee.tasks.table.cells import Cells, Column, decimal_mark, position
from tutee.tasks.table.rows import UNNAMED, Rows, listed, misnamed, read_rows, tidy

MAX_WHOLE_CLASSES = 10
"""A target with at most so many different whole numbers is read as classes."""
Types = Mapping[str, list[str]]
"""Each column's categories by its name. A column of numbers has none."""

_ID = re.compile(r"(?i:(.*[\W_])?(id|uuid)|index|idx|row|no\.?|nr\.?|#)|.*[a-z](Id|ID)")
_SUMMARY = (
    r"((grand|sub|overall)[ -]?)?(totals?|totale|sum|summe|gesamt|mean|average|avg|median"
    r"|mittelwert|moyenne|std|st(d|andard)?\.? ?dev(iation)?)"
)


class Data(NamedTuple):
    """A table as it was understood."""

    features: list[Column]
    target: Column
    notes: list[str]


def read_data(content: bytes, settings: TableSettings, known: Types | None = None) -> Data:
    """Reads a file, and raises InputError for anything that is in doubt.

    `known` gives the columns to read and their types, with the target last. Without it they are
    inferred from the file.
    """
    by_name = isinstance(settings.target, str)
    rows = read_rows(content, [tidy(str(settings.target))] if by_name else None)
    target = _target(settings.target, list(rows.columns))
    declared, numeric, ignored = (
        _named(key, getattr(settings, key), rows, strict=not known)
        for key in ("categorical", "numeric", "ignore")
    )
    if both := declared & numeric:
        raise InputError(f"{min(both)!r} is in task.categorical and task.numeric; choose one")
    if ignored:
        rows.notes.append(f"Ignored {listed(sorted(ignored), len(ignored))}.")
    names = [name for name in rows.columns if name not in ignored]
    if known:
        if target != (expected := list(known)[-1]):
            raise InputError(f"the target is {target!r}, but the agents predict {expected!r}")
        if unused := [name for name in names if name not in known]:
            rows.notes.append(f"Left out {listed(unused, len(unused))}: not among the inputs.")
        cells = select(rows._replace(columns={name: rows.columns[name] for name in names}), known)
    else:
        every = (Cells(rows.columns[name], rows.lines) for name in names)
        kept = {target} | declared | numeric
        cells = [it for it in every if it.name in kept or not _identifies(it, rows.notes)]
        if target in ignored or len(cells) < 2:
            raise InputError(
                " ".join(
                    ["task.ignore must leave the target and one more column.", *rows.notes[1:]]
                )
            )
    _refuse_summary(rows)
    cells = complete(cells, rows, known or {}, declared, target, settings.missing == "drop")
    if known:
        *features, answers = typed(cells, rows, known, settings.decimal)
        return Data(features, answers, rows.notes)
    types = {
        it.name: []
        if it.name in numeric
        or (it.name not in declared and it.meant_as_numbers(it.name == target))
        else it.categories(it.name in declared).categories
        for it in cells
    }
    columns = {column.name: column for column in typed(cells, rows, types, settings.decimal)}
    answers = _as_target(columns.pop(target), target in numeric, rows.notes)
    return Data(list(columns.values()), answers, rows.notes)


def select(rows: Rows, known: Types) -> list[Cells]:
    """Returns the known columns in their order. Raises InputError if the table lacks one."""
    if lacking := [name for name in known if name not in rows.columns]:
        raise InputError(
            f"the table lacks the column(s) {listed(lacking)}, which the agents take as input; "
            f"it has {listed(list(rows.columns))}"
        )
    return [Cells(rows.columns[name], rows.lines) for name in known]


def complete(
    cells: list[Cells], rows: Rows, known: Types, declared: set[str], target: str, drop: bool
) -> list[Cells]:
    """Returns the columns without the rows that have a missing cell, or refuses such a row."""
    dropped, counts = pl.repeat(False, len(rows.lines), eager=True), []
    for it in cells:
        if it.name in declared:
            gaps = it.text == ""
        else:
            gaps = it.gaps(it.name == target, known.get(it.name))
        if not drop:
            cure = (
                "set task.missing = 'drop' to leave such rows out, or add the column to task.ignore"
            )
            it.refuse(
                gaps, f"is a missing value; fill it in, or {cure if target else 'remove the row'}"
            )
        if gaps.any():
            dropped |= gaps
            signs = listed(sorted(it.text.filter(gaps).unique()))
            counts.append(f"  {it.name!r} is missing in {gaps.sum():,} row(s), written as {signs}.")
    if not counts:
        return cells
    if dropped.all():
        raise InputError("every row has a missing cell; add the empty columns to task.ignore")
    lines = rows.lines.filter(dropped)
    first = ", ".join(map(str, lines[:10])) + ", ..." * (len(lines) > 10)
    rows.notes.extend(
        [f"Dropped {len(lines):,} row(s) with a missing cell, at line {first}.", *counts]
    )
    return [Cells(it.text.filter(~dropped), rows.lines.filter(~dropped)) for it in cells]


def typed(cells: list[Cells], rows: Rows, types: Types, mark: str) -> list[Column]:
    """Reads each column as its type. `mark` is the setting `task.decimal`."""
    if not rows.separator:
        mark = "point"
    else:
        if mark == "auto":
            mark = decimal_mark([it for it in cells if not types[it.name]], rows.separator)
        rows.notes[0] = f"{rows.notes[0].removesuffix('.')}, with a decimal {mark}."
    return [it.among(types[it.name]) if types[it.name] else it.numbers(mark) for it in cells]


def _target(target: str | int, names: list[str]) -> str:
    if isinstance(target, str):
        at = position(tidy(target), names)
        if at is None:
            raise misnamed("task.target", target, names)
        return names[at]
    if abs(target) > len(names):
        raise InputError(f"task.target is {target}, but there are only {len(names)} columns")
    return names[target - (target > 0)]


def _named(key: str, names: list[str], rows: Rows, strict: bool) -> set[str]:
    for name in names:
        if strict and tidy(name) not in rows.columns:
            raise misnamed(f"task.{key}", name, list(rows.columns))
    return set(map(tidy, names)) & rows.columns.keys()


def _identifies(cells: Cells, notes: list[str]) -> bool:
    """Whether a column only numbers or names the rows, which is then noted."""
    name, text = cells.name, cells.text.filter(cells.text != "")
    # Past 999 a row's number may have thousands marks.
    marked = (text == "999").any() and text.str.contains(r"^1\D000$").any()
    plain = text.str.replace_all(r"[.,' ](\d{3})\b", "$1") if marked else text
    whole = plain.str.replace(",", ".").cast(pl.Float64, strict=False).to_numpy()
    distinct, is_whole = text.n_unique(), len(text) > 0 and (whole == whole.round()).all()
    labels = is_whole or not cells.is_number.all()
    if name.startswith((UNNAMED, "__index_level_")):
        if not (is_whole or (labels and distinct == len(cells.text))):
            raise InputError(f"a column has no name; give it one, or add {name!r} to task.ignore")
    elif not (_ID.fullmatch(name) and labels and distinct > 0.9 * len(text) > 0):
        if not is_whole or distinct < max(len(text), 3):
            return False
        # Measurements hardly ever fill a range without a repeat, unless they are very few.
        dense = distinct >= 10 and np.ptp(whole) < 1.25 * distinct
        if not (dense or (np.diff(whole) == 1).all()):
            return False
    key = "numeric" if is_whole else "categorical"
    notes.append(f"Left out {name!r}, which identifies the rows; to keep it, add it to task.{key}.")
    return True


def _refuse_summary(rows: Rows) -> None:
    """Refuses a row near the end that has a label such as Total or Mean, unique in its column."""
    for text in rows.columns.values():
        # Among names or states, which seldom repeat, Max and SD are ordinary.
        labels = _SUMMARY + "|min|max|minimum|maximum|sd|count" * (2 * text.n_unique() <= len(text))
        for label, line in zip(text.tail(3), rows.lines.tail(3), strict=True):
            if (
                re.fullmatch(rf"(?i)({labels})\.?( \(.*\))?:?", label)
                and (text == label).sum() == 1
            ):
                raise InputError(
                    f"line {line} is a row of totals or other summaries ({label!r}); remove it, "
                    "or if it is data move it further up"
                )


def _as_target(column: Column, is_quantity: bool, notes: list[str]) -> Column:
    """Turns two numbers, or a few whole ones, into classes."""
    distinct, positions = np.unique(column.values, return_inverse=True)
    if len(distinct) == 1:
        raise InputError(f"the target {column.name!r} is the same in every row")
    few = len(distinct) <= MAX_WHOLE_CLASSES and not (distinct % 1).any()
    if column.categories or column.unit or is_quantity or not (few or len(distinct) == 2):
        return column
    notes.append(f"Read {column.name!r} as classes; if it is a quantity, add it to task.numeric.")
    return Column(column.name, positions.astype(float), [f"{value:.15g}" for value in distinct])
