"""One number per run laid out over the points of a sweep, and the labels of swept values."""

import math
from typing import Any, NamedTuple

import polars as pl

from tutee.analysis import style
from tutee.analysis.selection import Selection, shown

LONGEST_LABEL = 36


class Series(NamedTuple):
    """One arm's runs, or the differences between two arms' runs."""

    name: str
    place: int
    """Which pen draws it."""
    rows: pl.DataFrame
    """``point``, a place in `Selection.points`, with ``replicate``, ``value`` and ``censored``."""
    is_difference: bool = False

    def counts(self) -> list[int]:
        """The numbers of runs at the points that have any."""
        return self.rows.group_by("point").len()["len"].to_list()

    def censored(self) -> list[int]:
        """The points at which some run's value is only a lower bound."""
        return self.rows.filter("censored")["point"].unique().sort().to_list()


def arm_series(numbers: pl.DataFrame, selection: Selection, arm: str) -> Series:
    """From ``condition``, ``replicate`` and ``value``. A run stands once at each of its points."""
    conditions = [selection.conditions.get((arm, point)) for point in selection.points]
    points = pl.DataFrame({"condition": conditions}, {"condition": pl.Int64}).with_row_index(
        "point"
    )
    rows = points.join(numbers, on="condition").filter(pl.col("value").is_finite())
    if "censored" not in rows:
        rows = rows.with_columns(censored=False)
    return Series(arm, selection.place(arm), rows)


def difference_series(one: Series, other: Series) -> Series:
    """Paired by replicate."""
    pairs = one.rows.join(other.rows, on=["point", "replicate"])
    rows = pairs.select(
        "point",
        "replicate",
        pl.col("value") - pl.col("value_right"),
        pl.col("censored") | pl.col("censored_right"),
    )
    return Series(f"{one.name} \N{MINUS SIGN} {other.name}", one.place, rows, True)


def brief(value: Any) -> str:
    """A swept value that fits beside an axis."""
    text = f"{value:.6g}" if isinstance(value, float) else shown(value)
    return text if len(text) <= LONGEST_LABEL else f"{text[: LONGEST_LABEL - 1]}…"


def categories(labels: list[str], inches: float) -> tuple[dict[str, Any], float]:
    """Ticks for values that stand side by side, and the room that they need below a panel."""
    longest = max(map(len, labels)) * style.LETTER
    upright = (longest + 0.06) * len(labels) > inches
    places = range(0, len(labels), math.ceil(len(labels) * 0.14 / inches))
    texts = [style.plain(labels[place]) for place in places]
    ticks = {"ticks": places, "labels": texts, "rotation": 90 * upright}
    return ticks, 0.5 + upright * max(longest - 0.1, 0)
