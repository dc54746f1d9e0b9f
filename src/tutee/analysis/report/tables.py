"""The tables of a report, as text."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import polars as pl

from tutee.analysis.measures import label
from tutee.analysis.selection import describe, shown
from tutee.simulation.dotted_keys import dotted, flatten
from tutee.study.spec.definition import Study

MOST_ROWS = 48
LONGEST_TEXT = 600


class Table(NamedTuple):
    """Cells ready to be shown."""

    heads: list[str]
    numeric: list[bool]
    rows: list[list[str]]
    omitted: int


def tabulate(frame: pl.DataFrame, most: int | None = None) -> Table:
    """The first `most` rows of a frame, with its numbers rounded for reading."""
    rows = [[_cell(value) for value in row] for row in frame[:most].iter_rows()]
    numeric = [kind.is_numeric() for kind in frame.dtypes]
    return Table(frame.columns, numeric, rows, frame.height - len(rows))


def _cell(value: Any) -> str:
    if value is None or (isinstance(value, float) and not math.isfinite(value)):
        return "\N{EN DASH}"
    if isinstance(value, float):
        size = abs(value)
        form = ",.0f" if size >= 100 or not size else ".1f" if size >= 10 else ".3f"
        return format(value, ".1e" if 0 < size < 0.001 else form).replace("-", "\N{MINUS SIGN}")
    return str(value)


def _cut(text: str) -> str:
    return text if len(text) <= LONGEST_TEXT else f"{text[:LONGEST_TEXT]}…"


def _texts(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> Table:
    return Table(list(heads), [False] * len(heads), [list(map(_cut, row)) for row in rows], 0)


def of_conditions(study: Study, frame: pl.DataFrame) -> Table:
    """A table whose swept values are given in full, and whose measures are named in words."""
    frame = frame.with_columns(pl.col(key).cast(pl.String).fill_null("any") for key in study.sweep)
    table = tabulate(frame, MOST_ROWS)
    heads = [head if label(head) == head else label(head).lower() for head in table.heads]
    return table._replace(heads=heads)


def _at_least(table: Table, column: int, censored: pl.Series) -> Table:
    """Marks the means that include censored times, and so are lower bounds."""
    for row, count in zip(table.rows, censored, strict=False):
        if count:
            row[column] = f"\N{GREATER-THAN OR EQUAL TO}\N{NO-BREAK SPACE}{row[column]}"
    return table


def of_summary(study: Study, means: pl.DataFrame) -> Table:
    """The means of each condition's runs."""
    table = of_conditions(study, means.rename({"censored": "censored runs"}, strict=False))
    if "censored" not in means:
        return table
    return _at_least(table, means.get_column_index("recovery_time"), means["censored"])


def of_comparison(study: Study, found: pl.DataFrame) -> Table:
    """The columns of `Results.compare` that fit on a page."""
    ends = found.select("low", "high").iter_rows()
    intervals = [f"{_cell(a)} to {_cell(b)}" if math.isfinite(a) else None for a, b in ends]
    table = of_conditions(
        study,
        found.select(
            "arm",
            *study.sweep,
            pl.Series("measure", [label(name) for name in found["measure"]], pl.String),
            "finding",
            "n",
            "mean",
            pl.col("baseline_mean").alias("baseline"),
            "difference",
            pl.Series("95% interval", intervals, pl.String),
            pl.col("effect_size").alias("effect size"),
            pl.col("p_holm").alias("p (Holm)"),
        ),
    )
    table = _at_least(table, table.heads.index("mean"), found["censored"])
    return _at_least(table, table.heads.index("baseline"), found["baseline_censored"])


def of_unfinished(study: Study, runs: pl.DataFrame) -> Table:
    """Failed runs first. Replicates of one condition that share a fate share a row."""
    fates = (
        runs.filter(pl.col("status") != "done")
        .group_by("condition", "arm", "status", "error", maintain_order=True)
        .agg("replicate", pl.col("generations").max())
        .sort("status", maintain_order=True)
    )
    rows = []
    for condition, arm, status, error, replicates, lived in fates[:MOST_ROWS].iter_rows():
        name = ", ".join(filter(None, (arm, describe(study.conditions[condition].point))))
        progress = f"stopped within {lived} generations" if lived else "not started"
        rows.append((name, _ranges(replicates), status, error or progress))
    table = _texts(("condition", "replicates", "status", "reason"), rows)
    return table._replace(omitted=fates.height - len(rows))


def _ranges(numbers: list[int]) -> str:
    """Such as 0, 2-5."""
    present = set(numbers)
    firsts = sorted(number for number in present if number - 1 not in present)
    lasts = sorted(number for number in present if number + 1 not in present)
    spans = zip(firsts, lasts, strict=True)
    return ", ".join(str(a) if a == b else f"{a}\N{EN DASH}{b}" for a, b in spans)


def of_settings(study: Study) -> tuple[Table, Table]:
    """The resolved settings that vary among the conditions, by arm, and those that do not."""
    seen: dict[str, dict[str, dict[str, Any]]] = defaultdict(lambda: defaultdict(dict))
    for condition in study.conditions:
        for key, value in dotted(condition.settings).items():
            idle = key in study.sweep and condition.point[key] is None
            seen[key][condition.arm][repr(value)] = "no effect" if idle else value
    varying, shared = [], [["replicates", str(study.replicates)]]
    shared.append(["generations", str(study.generations)])
    for key, arms in seen.items():
        cells = ["; ".join(dict.fromkeys(map(shown, arms[arm].values()))) for arm in study.arms]
        if key in study.sweep or len(set(cells)) > 1:
            varying.append([key, *cells])
        else:
            shared.append([key, cells[0]])
    return _texts(("setting", *study.arms), varying), _texts(("setting", "value"), shared)


def of_provenance(provenance: Mapping[str, Any]) -> Table:
    """Versions, platform and hashes. How tasks were read has its own place in the report."""
    items = flatten({key: value for key, value in provenance.items() if key != "tasks"})
    return _texts(("item", "value"), [(key, shown(value)) for key, value in items.items()])
