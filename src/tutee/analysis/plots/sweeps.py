"""One number per run against the swept settings: curves for one setting, heat maps for more."""

import math
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from numpy.typing import NDArray

from tutee.analysis.measures import COSTS, check, label, per_run, within
from tutee.analysis.plots import style
from tutee.analysis.plots.style import Band, Layout
from tutee.analysis.selection import Selection, Window, are_numbers, format_value, window_of
from tutee.analysis.statistics.paired import LEVEL, holm, paired
from tutee.errors import InputError, unknown
from tutee.study.spec.contrasts import AT_A_CHANGE

LONGEST_LABEL = 36
MOST_MAPS = 12
_LETTER = 0.068
"""The width of an average letter in inches, for deciding whether text has room."""


class Series(NamedTuple):
    """One arm's runs, or the paired differences between two arms' runs."""

    name: str
    look: dict[str, Any]
    rows: pl.DataFrame
    """``point``, an index of `Selection.points`, with ``replicate``, ``value`` and ``censored``."""
    is_difference: bool = False

    def censored(self) -> list[int]:
        """Returns the points at which some run's value is only a lower bound."""
        return self.rows.filter("censored")["point"].unique().to_list()

    def minus(self, other: "Series") -> "Series":
        """Returns the differences from another series, paired by replicate."""
        rows = self.rows.join(other.rows, on=["point", "replicate"]).with_columns(
            pl.col("value") - pl.col("value_right"), pl.col("censored") | pl.col("censored_right")
        )
        return Series(f"{self.name} \N{MINUS SIGN} {other.name}", self.look, rows, True)


def sweep_figure(
    table: pl.DataFrame,
    selection: Selection,
    layout: Layout,
    outcome: str = "fitness_mean",
    generations: Window | None = None,
    x: str | None = None,
    baseline: str | None = None,
    band: Band | None = None,
) -> Figure:
    """Draws a measure of each run in the generations table. `Results.plot` has the options."""
    check(table, [outcome])
    first, stop = window = window_of(selection.study, generations)
    if outcome in AT_A_CHANGE and not within(table, (first + 1, stop))["change"].any():
        raise InputError(f"{outcome} needs a change after generation {first} and before {stop}")
    numbers = per_run(within(table, window), [outcome]).rename({outcome: "value"})
    series = [_series(numbers, selection, arm) for arm in selection.arms if arm != baseline]
    name = f"{label(outcome)} in all" if outcome in COSTS else label(outcome)
    if baseline is not None:
        other = _series(numbers, selection.against(baseline), baseline)
        series, name = [each.minus(other) for each in series], f"{name}, difference"

    keys = selection.free or list(selection.values)
    if not keys:
        raise InputError("this study has no [sweep]; plot 'fitness' or another measure instead")
    if x is not None and x not in keys:
        raise unknown("swept key for x", str(x), keys)
    x = x or max(keys, key=lambda key: min(len(selection.values[key]), 12))
    notes = [f"Each run is measured over generations {first} to {stop - 1}."]
    notes += _notes_on_keys(selection, keys)
    if any(each.censored() for each in series):
        notes.append("A ring: some runs never recovered, and count with all the time they had.")
    counts = [count for each in series for count in each.rows["point"].unique_counts()]
    if len(selection.free) > 1:
        _heat_maps(layout, series, selection, x, name, notes)
        return layout.finish([], " ".join([style.describe_means(counts), *notes]))
    band = style.choose_band(band, counts)
    _curves(layout, series, selection.values[x], x, name, band)
    legend = [Line2D([], [], label=each.name, **each.look) for each in series]
    return layout.finish(legend, " ".join([style.describe_means(counts, band), *notes]))


def _series(numbers: pl.DataFrame, selection: Selection, arm: str) -> Series:
    """Returns an arm's finite values. A run appears once at each point that it applies to."""
    conditions = [selection.conditions.get((arm, point)) for point in selection.points]
    points = pl.Series("condition", conditions, pl.Int64).to_frame().with_row_index("point")
    rows = points.join(numbers, on="condition").filter(pl.col("value").is_finite())
    if "censored" not in rows:
        rows = rows.with_columns(censored=False)
    return Series(arm, style.arm_style(selection.index(arm)), rows)


def _notes_on_keys(selection: Selection, keys: list[str]) -> list[str]:
    """Says which swept keys are held at one value, and which of `keys` cannot affect an arm."""
    held = (key for key in selection.values if key not in keys)
    notes = [f"{key} = {format_value(selection.values[key][0])}." for key in held]
    conditions = [selection.study.conditions[each] for each in set(selection.conditions.values())]
    for arm in selection.arms:
        points = [condition.point for condition in conditions if condition.arm == arm]
        if idle := [key for key in keys if all(point[key] is None for point in points)]:
            notes.append(f"In {arm}, the same runs are shown at every {' and '.join(idle)}.")
    return notes


def _tick_label(value: Any, longest: int = LONGEST_LABEL) -> str:
    text = f"{value:.6g}" if isinstance(value, float) else format_value(value)
    return text if len(text) <= longest else f"{text[: longest - 1]}…"


def _category_ticks(axes: Axes, values: list[Any], inches: float) -> None:
    """Labels x = 0, 1, ... with values, turned and thinned to fit an axis of about this length."""
    labels = [_tick_label(value) for value in values]
    upright = (max(map(len, labels)) + 1) * _LETTER * len(labels) > inches
    ticks = range(0, len(labels), math.ceil(2 * _LETTER * len(labels) / inches))
    axes.set_xticks(ticks, [style.plain(labels[tick]) for tick in ticks], rotation=90 * upright)
    axes.set_xlim(-0.5, len(values) - 0.5)


def _number_ticks(axes: Axes, values: list[float]) -> None:
    """Uses a log scale if that spaces the values more evenly, and labels each if there is room."""
    at = np.array(values, float)
    if values[0] > 0 and _evenness(np.log(at)) > 1.5 * _evenness(at):
        axes.set_xscale("log")
        at = np.log(at)
    if np.diff(at).min() > 0.06 * np.ptp(at):
        axes.set_xticks(values, [_tick_label(value) for value in values])
        axes.minorticks_off()


def _evenness(at: NDArray[np.float64]) -> float:
    return float(np.diff(at).min() / np.diff(at).max())


def _curves(
    layout: Layout, series: list[Series], values: list[Any], x: str, name: str, band: Band
) -> None:
    """Draws each series against the values of one swept key."""
    numeric = len(values) > 1 and are_numbers(values)
    (axes,) = layout.panels([""], 1, 3.4)
    for number, each in enumerate(series):
        means = style.mean_and_band(each.rows, "point", pl.col("value"), band)
        colour = each.look["color"]
        if numeric:
            means = means.with_columns(x=np.array(values, float)[means["point"]])
            style.draw_curve(axes, "x", means, markevery=1 + means.height // 30, **each.look)
        else:  # values that have no order are not joined by a line
            shift = 0.4 * ((number + 0.5) / len(series) - 0.5)
            means = means.with_columns(x=pl.col("point") + shift)
            axes.plot(means["x"], means["mean"], linestyle="", **each.look)
            axes.vlines(means["x"], means["low"], means["high"], colour, alpha=0.4, linewidth=3)
        if censored := each.censored():
            ringed = means.filter(pl.col("point").is_in(censored))
            axes.scatter(ringed["x"], ringed["mean"], 130, facecolors="none", edgecolors=colour)
    if series[0].is_difference:
        axes.axhline(0, color=style.GREY, linewidth=0.7, zorder=1)
    if numeric:
        _number_ticks(axes, values)
    else:
        _category_ticks(axes, values, 0.85 * layout.width)
    axes.set(xlabel=style.plain(x), ylabel=style.plain(name, 45))
    layout.make_room(axes.get_xticklabels())


def _heat_maps(
    layout: Layout, series: list[Series], selection: Selection, x: str, name: str, notes: list[str]
) -> None:
    """Draws a map of each series, and appends to `notes` what a reader must be told.

    Every combination of the keys other than `x` has a row, so nothing is averaged away.
    """
    if len(series) > MOST_MAPS:
        notes.append(f"The first {MOST_MAPS} of {len(series)} arms are shown.")
    series, others = series[:MOST_MAPS], [key for key in selection.free if key != x]
    cells = _cells(selection, x)
    points = [selection.at(selection.points[point]) for point in cells[:, 0]]
    rows = [_tick_label(", ".join(_tick_label(at[key]) for key in others), 56) for at in points]
    columns, height = min(len(series), 2), min(max(0.16 * len(rows), 2.2), 7)
    width = max(layout.width - 1.8 - _LETTER * max(map(len, rows)), 1.5) / columns
    cell_width, cell_height = width / cells.shape[1], height / len(rows)
    has_numbers = cell_width >= 0.45 and cell_height >= 0.16
    if series[0].is_difference and has_numbers:
        notes.append(f"* differs from 0 (paired test, Holm-corrected p < {LEVEL}).")

    titles = [each.name for each in series]
    grid = layout.panels(titles, columns, height + 0.4, wrap=int(width / _LETTER) + 2)
    _draw_maps(grid, series, cells)
    labelled = range(0, len(rows), math.ceil(0.125 / cell_height))
    for axes, each in zip(grid, series, strict=True):
        _category_ticks(axes, selection.values[x], width)
        axes.set(xlabel=style.plain(x), yticks=[], autoscale_on=False)
        if has_numbers:
            _write_numbers(axes, _significant(each, cells.size)[cells])
        ring = min(25 * cell_width, 25 * cell_height, 6)
        row, column = np.isin(cells, each.censored()).nonzero()
        axes.scatter(column + 0.38, row + 0.28, ring**2, "white", edgecolors="black", lw=ring / 8)
    for axes in grid[::columns]:
        axes.set_yticks(labelled, [style.plain(rows[row]) for row in labelled])
        axes.set_ylabel(style.plain(", ".join(others), int(height / _LETTER)))
    bar = grid[0].figure.colorbar(grid[0].images[0], ax=grid[:columns], pad=0.02, aspect=8 * height)
    bar.set_label(style.plain(name, 36), size=style.TEXT)
    bar.ax.tick_params(labelsize=style.SMALL)
    layout.make_room(grid[0].get_xticklabels(), len(grid[::columns]))


def _cells(selection: Selection, x: str) -> NDArray[np.int64]:
    """Returns, by row and column of a map, the index of that cell's point."""
    shape = [len(values) for values in selection.values.values()]
    along = list(selection.values).index(x)
    indices = np.arange(len(selection.points)).reshape(shape)
    return np.moveaxis(indices, along, -1).reshape(-1, shape[along])


def _draw_maps(grid: list[Axes], series: list[Series], cells: NDArray[np.int64]) -> None:
    """Colours the cells, on one scale for all maps. A cell with no finished run is hatched."""
    means = np.full((len(series), cells.size), np.nan)
    for row, each in zip(means, series, strict=True):
        found = each.rows.group_by("point").agg(pl.col("value").mean())
        row[found["point"]] = found["value"]
    known = means[np.isfinite(means)].tolist() or [0.0]
    colours, scale = "cividis", Normalize(min(known), max(known))
    if series[0].is_difference:
        reach = max(map(abs, known)) or 1
        colours, scale = "PuOr", Normalize(-reach, reach)
    for axes, row in zip(grid, means, strict=True):
        axes.patch.set(hatch="///", edgecolor="#bbbbbb")
        axes.imshow(row[cells], colours, scale, aspect="auto", interpolation="none", origin="lower")


def _significant(series: Series, points: int) -> NDArray[np.bool_]:
    """Returns, for each point, whether a series of differences is shown to differ from 0 there."""
    significant = np.zeros(points, bool)
    if series.is_difference:
        found = series.rows.group_by("point").agg("value")
        p_values = holm([paired(values).p_different() for values in found["value"].to_list()])
        significant[found["point"]] = np.less(p_values, LEVEL)
    return significant


def _write_numbers(axes: Axes, starred: NDArray[np.bool_]) -> None:
    """Writes each cell's value on a map."""
    (image,) = axes.images
    values: NDArray[np.float64] = np.ma.filled(np.ma.asarray(image.get_array()), np.nan)
    dark = image.to_rgba(values)[..., :3] @ (0.3, 0.59, 0.11) < 0.5
    reach = max(map(abs, image.get_clim())) or 1
    decimals = min(max(2 - math.floor(math.log10(reach)), 0), 4)
    for row, column in np.argwhere(np.isfinite(values)):
        text = format(values[row, column], f".{decimals}f" if 1e-3 < reach < 1e5 else ".2g")
        ink = "white" if dark[row, column] else "black"
        text = text.replace("-", "\N{MINUS SIGN}") + "*" * starred[row, column].item()
        axes.text(column, row, text, ha="center", va="center", size=7, c=ink, in_layout=False)
