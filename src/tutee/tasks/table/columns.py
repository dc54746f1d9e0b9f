"""From rows of text to columns of numbers or categories. What is in doubt is refused."""

import itertools
import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tutee.errors import InputError
from tutee.tasks.table.numbers import NOTATIONS, is_number, meant_as_numbers
from tutee.tasks.table.rows import SEPARATORS, UNNAMED, Rows, listed, misnamed, read_rows, tidy
from tutee.tasks.table.settings import Table

MAX_CATEGORIES = 64
MAX_MAGNITUDE = 1e100
MISSING = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "?", "-", "--", "\u2014"})


class Column(NamedTuple):
    """Numbers, or places in a list of categories."""

    name: str
    values: NDArray[np.float64]
    categories: list[str]

    def describe(self) -> str:
        """Its type and range."""
        if self.categories:
            return f"{len(self.categories)} categories: {listed(self.categories)}"
        counts_rows = bool((np.diff(self.values) == 1).all())
        hint = " (it counts the rows; if it is an identifier, add it to task.ignore)"
        return f"numbers from {self.values.min():g} to {self.values.max():g}{hint * counts_rows}"


class Data(NamedTuple):
    """A table as it was understood."""

    features: list[Column]
    target: Column
    notes: list[str]


class _Text(NamedTuple):
    """A column that has no type yet."""

    name: str
    cells: Sequence[str]
    lines: Sequence[int]

    def fault(self, cell: str, complaint: str) -> InputError:
        line = self.lines[self.cells.index(cell)]
        return InputError(f"line {line}, column {self.name!r}: {cell[:40]!r} {complaint}")


def read_data(content: bytes, settings: Table) -> Data:
    """Read a file as the settings say."""
    target = tidy(settings.target)
    rows = read_rows(content, target)
    declared = _named("task.categorical", settings.categorical, rows)
    texts = _chosen(rows, target, _named("task.ignore", settings.ignore, rows))
    texts = _complete(texts, declared, settings.missing == "drop", rows.notes)
    numeric = {t.name: t for t in texts if t.name not in declared and meant_as_numbers(t.cells)}
    mark = _decimal_mark(list(numeric.values()), settings.decimal, rows.separator)
    columns = {
        text.name: _numbers(text, mark)
        if text.name in numeric
        else _categories(text, text.name in declared)
        for text in texts
    }
    layout = f"separated by {SEPARATORS[rows.separator]}, with a decimal {mark}"
    notes = [f"Read {len(rows.cells):,} rows of {len(rows.names)} columns, {layout}.", *rows.notes]
    answers = _as_target(columns.pop(target))
    return Data(list(columns.values()), answers, notes)


def _named(key: str, names: list[str], rows: Rows) -> set[str]:
    for name in names:
        if tidy(name) not in rows.names:
            raise misnamed(key, name, rows.names)
    return set(map(tidy, names))


def _chosen(rows: Rows, target: str, ignored: set[str]) -> list[_Text]:
    if target in ignored or len(ignored) == len(rows.names) - 1:
        raise InputError("task.ignore must leave the target and one more column")
    if ignored:
        rows.notes.append(f"Ignored {listed(sorted(ignored), len(ignored))}.")
    columns = zip(rows.names, zip(*rows.cells, strict=True), strict=True)
    texts = [_Text(name, cells, rows.lines) for name, cells in columns if name not in ignored]
    for name in (text.name for text in texts if text.name.startswith(UNNAMED)):
        raise InputError(f"a column has no name; give it one, or add {name!r} to task.ignore")
    return texts


def _complete(texts: list[_Text], declared: set[str], drop: bool, notes: list[str]) -> list[_Text]:
    """The columns without the rows in which a cell is missing."""
    gaps: set[int] = set()
    for text in texts:
        for row in _gaps(text, {""} if text.name in declared else MISSING):
            if not drop:
                raise text.fault(
                    text.cells[row],
                    "is a missing value; fill it in, or set task.missing = 'drop' to leave such "
                    "rows out, or add the column to task.ignore",
                )
            gaps.add(row)
    if not gaps:
        return texts
    lines = texts[0].lines
    if len(gaps) == len(lines):
        raise InputError("every row has a missing cell; add the empty columns to task.ignore")
    first = ", ".join(str(lines[row]) for row in sorted(gaps)[:10]) + ", ..." * (len(gaps) > 10)
    notes.append(f"Dropped {len(gaps):,} row(s) with a missing cell, at line {first}.")
    kept = [row not in gaps for row in range(len(lines))]
    lines = list(itertools.compress(lines, kept))
    return [_Text(text.name, list(itertools.compress(text.cells, kept)), lines) for text in texts]


def _gaps(text: _Text, signs: frozenset[str] | set[str]) -> Iterator[int]:
    return (row for row, cell in enumerate(text.cells) if cell.lower() in signs)


def _decimal_mark(texts: list[_Text], given: str, separator: str) -> str:
    """The mark that the first telling cell has. Numbers such as 1,234 tell nothing."""
    if given != "auto":
        return given
    point, comma = NOTATIONS.values()
    doubt = None
    for text in texts:
        for cell in text.cells:
            if bool(pointed := point.reads(cell)) != bool(comma.reads(cell)):
                return "point" if pointed else "comma"
            if pointed and not doubt and ("," in cell or ("." in cell and separator == ";")):
                doubt = text.fault(
                    cell, "may have decimals or thousands; set task.decimal to 'point' or 'comma'"
                )
    if doubt:
        raise doubt
    return "point"


def _numbers(text: _Text, mark: str) -> Column:
    for cell in itertools.filterfalse(NOTATIONS[mark].reads, text.cells):
        if is_number(cell):
            raise text.fault(cell, f"does not fit the decimal {mark} that the file is read with")
        raise text.fault(
            cell,
            "is not a plain number, in a column that looks like numbers; correct it, or add the "
            "column to task.categorical or task.ignore",
        )
    values = np.array(NOTATIONS[mark].values(text.cells))
    if abs(values).max() > MAX_MAGNITUDE:
        raise text.fault(text.cells[int(abs(values).argmax())], f"is beyond {MAX_MAGNITUDE:g}")
    return Column(text.name, values, [])


def _categories(text: _Text, declared: bool) -> Column:
    categories = sorted(set(text.cells))
    if len(categories) > MAX_CATEGORIES:
        raise InputError(
            f"column {text.name!r} has {len(categories):,} different texts ({listed(categories, 3)}"
            f"), and the limit is {MAX_CATEGORIES}; merge some, or add it to task.ignore"
        )
    if not declared:
        _refuse_twins(text, categories)
    places = {category: place for place, category in enumerate(categories)}
    return Column(text.name, np.array([places[cell] for cell in text.cells], float), categories)


def _refuse_twins(text: _Text, categories: list[str]) -> None:
    spellings: dict[str, str] = {}
    for category in categories:
        visible = "".join(filter(str.isprintable, unicodedata.normalize("NFKC", category)))
        if (twin := spellings.setdefault(visible.casefold().rstrip("."), category)) != category:
            raise text.fault(
                category,
                f"is also spelt {twin!r}; use one spelling, or add the column to task.categorical",
            )


def _as_target(column: Column) -> Column:
    """Two distinct numbers, such as 0 and 1, are two classes."""
    distinct, places = np.unique(column.values, return_inverse=True)
    if len(distinct) == 1:
        raise InputError(f"the target {column.name!r} is the same in every row")
    if len(distinct) > 2 or column.categories:
        return column
    return Column(column.name, places.astype(float), [f"{value:.15g}" for value in distinct])
