"""Reads a column of text as numbers or as categories. What is in doubt is refused."""

import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tutee.errors import InputError
from tutee.tasks.table.rows import listed

MAX_CATEGORIES = 64
MAX_MAGNITUDE = 1e100
OTHER = ""
"""Stands for the first of two categories, where an encoding names only the second."""

_DASHES = ["-", "--", "\u2013", "\u2014"]
_MISSING = ["", "na", "n/a", "#n/a", "<na>", "nan", "null", "?", *_DASHES]
_CURRENCY = (
    r"[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|(?:kr|Rs|Rp)\.?|zł|Kč"
)
_UNIT = rf" ?(?:%|{_CURRENCY}) ?"
_QUANTITY = rf"^(\W{{0,3}}|{_UNIT})\d|^[A-Z]{{3}} \d[\d.,]+$"
# Classes that begin like quantities: <=50K, 65+, 1st and 18-25.
_BAND = (
    r"^[<>=≤≥]|\+$|^\d+(st|nd|rd|th)\b|^\W?\d{1,3}([.,]\d+)?\D{0,2}(-|\u2013| to ) ?\W?[\d.,]+\D*$"
)


def _notation(mark: str, other: str) -> str:
    """The pattern of a number with this decimal mark, and the other or a space for thousands."""
    whole = rf"[0-9]+|[1-9][0-9]{{0,2}}(?:[{other} '\u2019][0-9]{{3}})+"
    return rf"^[-+]?(?:(?:{whole})(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?$"


_NOTATIONS = {"point": _notation(".", ","), "comma": _notation(",", ".")}


class Column(NamedTuple):
    """Numbers, or positions in a list of categories."""

    name: str
    values: NDArray[np.float64]
    categories: list[str]
    unit: str = ""

    def describe(self) -> str:
        """Its type and range."""
        if self.categories:
            return f"{len(self.categories)} categories: {listed(self.categories)}"
        unit = f", in {self.unit}" if self.unit else ""
        return f"numbers from {self.values.min():g} to {self.values.max():g}{unit}"


class Cells:
    """A column of text, with the line of each cell."""

    def __init__(self, text: pl.Series, lines: pl.Series) -> None:
        self.name, self.text, self.lines = text.name, text, lines
        # Accountants put a negative amount in brackets.
        signed = text.str.replace("\u2212", "-").str.replace(r"^\((.*[\p{Sc}.,].*)\)$", "-$1")
        self.bare = signed.str.replace(rf"^([-+]?){_UNIT}|{_UNIT}$", "$1")
        self.fits = {mark: self.bare.str.contains(it) for mark, it in _NOTATIONS.items()}
        self.is_number = self.fits["point"] | self.fits["comma"]

    def refuse(self, where: pl.Series, complaint: str) -> None:
        """Raises InputError for the first cell at which `where` is true, if there is one."""
        for row in where.arg_true()[:1]:
            place = f"line {self.lines[row]}, column {self.name!r}"
            raise InputError(f"{place}: {self.text[row][:40]!r} {complaint}")

    def gaps(self, is_target: bool, known: list[str] | None) -> pl.Series:
        """[row]: whether the cell is missing, as opposed to a category that is written alike."""
        gaps = self.text.str.to_lowercase().is_in(_MISSING)
        if known:
            return gaps & ~(self.text.is_in(known) & (self.text != OTHER))
        if known is not None or not gaps.any() or self.is_number.any():
            return gaps
        others, dashes = self.text.filter(~gaps).unique(), self.text.is_in(_DASHES)
        if others.str.contains(r"^[^\w]+$|[-+]$").any():
            return gaps & ~dashes
        codes = (self.text == "NA") & others.str.contains("^[A-Z]{2,5}$").any()
        self.refuse(
            codes | (self.text == "Na") | (dashes & (is_target or len(others) == 1)),
            "may be a category or a missing value; add the column to task.categorical, where "
            "only an empty cell is missing",
        )
        return gaps

    def meant_as_numbers(self, is_target: bool) -> bool:
        """Whether the column holds a number, or mostly such things as 5 kg and dates."""
        distinct = self.text.unique()
        if self.is_number.any():
            counts = distinct.str.contains(r"^\d+\+?$").all() and len(distinct) <= 10  # 1, 2, 3+
            return self.is_number.all() or not counts
        if is_target and len(distinct) <= min(10, len(self.text) / 2):
            return False
        quantities = distinct.str.contains(_QUANTITY) & ~distinct.str.contains(_BAND)
        return 2 * quantities.sum() > len(distinct)

    def numbers(self, mark: str) -> Column:
        """Reads numbers that have this decimal mark, and may share a currency or a percent sign."""
        self.refuse(
            ~self.is_number,
            "is not a plain number, in a column that looks like numbers; correct it, or add the "
            "column to task.categorical or task.ignore",
        )
        self.refuse(~self.fits[mark], f"does not fit the decimal {mark} that the file is read with")
        digits = self.bare.str.replace_all(f"[{',' if mark == 'point' else '.'} '\u2019]", "")
        values = digits.str.replace(",", ".").cast(pl.Float64)
        self.refuse(values.abs() > MAX_MAGNITUDE, f"is beyond {MAX_MAGNITUDE:g}")
        units = self.text.str.extract(f"({_UNIT})").str.strip_chars()
        unit = next(iter(units.drop_nulls()), "")
        # A bare 0.5 among percentages may be 0.5% or 50%.
        self.refuse(
            (units != unit).fill_null(unit == "%") & (values != 0),
            f"is not in {unit}, as others in its column are; use one unit",
        )
        return Column(self.name, values.to_numpy(), [], unit)

    def categories(self, declared: bool) -> Column:
        """Reads categories. Unless they are `declared`, two spellings of one are refused."""
        names = sorted(self.text.unique())
        if len(names) > MAX_CATEGORIES:
            raise InputError(
                f"column {self.name!r} has {len(names):,} different texts ({listed(names, 3)}), "
                f"and the limit is {MAX_CATEGORIES}; merge some, or add it to task.ignore"
            )
        spellings: dict[str, str] = {}
        for name in () if declared else names:
            if (twin := spellings.setdefault(_folded(name), name)) != name:
                cure = "use one spelling, or add the column to task.categorical"
                self.refuse(self.text == name, f"is also spelt {twin!r}; {cure}")
        return self.among(names)

    def among(self, categories: list[str]) -> Column:
        """Reads categories that are known already, and refuses any other."""
        found = {}
        for name in self.text.unique(maintain_order=True):
            at = position(name, categories)
            if at is None and categories[0] == OTHER:
                at, categories = 0, [name, *categories[1:]]
            if at is None:
                self.refuse(self.text == name, f"is not among the categories {listed(categories)}")
            found[name] = at
        values = self.text.replace_strict(found, return_dtype=pl.Float64)
        return Column(self.name, values.to_numpy(), categories)


def decimal_mark(columns: Iterable[Cells], separator: str) -> str:
    """The mark of the first cell that fits only one. Numbers such as 1,234 fit both."""
    columns = list(columns)
    for cells in columns:
        for row in (cells.fits["point"] != cells.fits["comma"]).arg_true()[:1]:
            return "point" if cells.fits["point"][row] else "comma"
    for cells in columns:
        cells.refuse(
            cells.is_number & cells.bare.str.contains("," if separator in ", " else "[.,]"),
            "may have decimals or thousands; set task.decimal to 'point' or 'comma'",
        )
    return "point"


def position(name: str, categories: list[str]) -> int | None:
    """Where a name is in a list, or else the one like it: True for TRUE, or 1 for 1.0."""
    if name in categories:
        return categories.index(name)
    alike = [at for at, each in enumerate(categories) if each and _folded(each) == _folded(name)]
    return alike[0] if len(alike) == 1 else None


def _folded(name: str) -> str:
    if re.fullmatch(r"-?\d+([.,]\d+)?(e[-+]?\d+)?", name):
        return f"{float(name.replace(',', '.')):.15g}"
    visible = "".join(filter(str.isprintable, unicodedata.normalize("NFKC", name)))
    return visible.casefold().rstrip(".")
