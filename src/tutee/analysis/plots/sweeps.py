"""One number per run laid out over the points of a sweep, and the labels of swept values.

One number per run against the swept settings: curves for one setting, a heat map for more.

Heat maps of a sweep over two or more settings.
"""

import math
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from numpy.typing import NDArray

from tutee.analysis.plots import style
from tutee.analysis.plots.style import Band, band_for, mean_of, spread, statement
from tutee.analysis.selection import Selection, are_numbers, shown
from tutee.analysis.statistics.paired import LEVEL, holm, paired
from tutee.errors import InputError, unknown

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


def sweep_figure(
    series: list[Series],
    selection: Selection,
    x: str | None,
    name: str,
    note: str,
    band: Band | None,
) -> Figure:
    """`x` is the swept key along the bottom, and `name` what the values are."""
    keys = selection.free or list(selection.values)
    if not keys:
        raise InputError("this study has no [sweep]; plot 'fitness' or another measure instead")
    if x is not None and x not in keys:
        raise unknown("swept key for x", str(x), keys)
    x = x or max(keys, key=lambda key: min(len(selection.values[key]), 12))
    note = f"{note} {_unswept(selection, keys)}".strip()
    if any(each.censored() for each in series):
        note += " A ring: some runs never recovered, and count with all the time that they had."
    counts = [count for each in series for count in each.counts()]
    if len(keys) > 1 and selection.free:
        return heat_maps(series, selection, x, name, f"{mean_of(counts)} {note}")
    band = band_for(band, counts)
    return _curves(series, selection, x, name, f"{statement(band, counts)} {note}", band)


def _unswept(selection: Selection, keys: list[str]) -> str:
    """Which keys are held at one value, and which cannot affect an arm."""
    held = [f"{key} = {shown(at[0])}." for key, at in selection.values.items() if key not in keys]
    conditions = [selection.study.conditions[each] for each in set(selection.conditions.values())]
    for arm in selection.arms:
        points = [condition.point for condition in conditions if condition.arm == arm]
        if idle := [key for key in keys if all(point[key] is None for point in points)]:
            held.append(f"In {arm}, the same runs stand at every {' and '.join(idle)}.")
    return " ".join(held)


def _curves(
    series: list[Series], selection: Selection, x: str, name: str, note: str, band: Band
) -> Figure:
    values = selection.values[x]
    numeric = len(values) > 1 and are_numbers(values)
    ticks, foot = categories([brief(value) for value in values], 6)
    legend = [style.key(each.name, style.arm_style(each.place)) for each in series]
    figure, (axes,) = style.panels([""], 1, legend, note, foot=0.5 if numeric else foot)
    for number, each in enumerate(series):
        found = spread(each.rows, "point", pl.col("value"), band)
        if numeric:
            found = found.with_columns(x=np.array(values, float)[found["point"]])
            _curve(axes, found, each.place)
        else:
            found = found.with_columns(
                x=pl.col("point") + 0.4 * ((number + 0.5) / len(series) - 0.5)
            )
            _bars(axes, found, each.place)
        if censored := each.censored():
            ringed = found.filter(pl.col("point").is_in(censored))
            colour = style.arm_style(each.place)["color"]
            axes.scatter(ringed["x"], ringed["mean"], 130, facecolors="none", edgecolors=colour)
    if series[0].is_difference:
        axes.axhline(0, color=style.GREY, linewidth=0.7, zorder=1)
    if numeric:
        _number_line(axes, values)
    else:
        axes.set_xticks(**ticks)
        axes.set_xlim(-0.5, len(values) - 0.5)
    axes.set_xlabel(style.plain(x), size=style.TEXT)
    axes.set_ylabel(style.plain(name, 45), size=style.TEXT)
    return figure


def _curve(axes: Axes, found: pl.DataFrame, place: int) -> None:
    x, mean, low, high = found.select("x", "mean", "low", "high").to_numpy().T
    axes.plot(x, mean, markevery=1 + len(x) // 30, **style.arm_style(place))
    style.shade(axes, x, low, high, style.arm_style(place)["color"])


def _bars(axes: Axes, found: pl.DataFrame, place: int) -> None:
    """Values that have no order are not joined up."""
    x, mean, low, high = found.select("x", "mean", "low", "high").to_numpy().T
    axes.plot(x, mean, linestyle="", **style.arm_style(place))
    axes.vlines(x, low, high, color=style.arm_style(place)["color"], alpha=0.4, linewidth=3)


def _number_line(axes: Axes, values: list[float]) -> None:
    """A log scale if that spaces the values more evenly, and a tick at each if there is room."""
    places = np.array(values, float)
    if values[0] > 0 and _evenness(np.log(places)) > 1.5 * _evenness(places):
        axes.set_xscale("log")
        places = np.log(places)
    if np.diff(places).min() > 0.06 * np.ptp(places):
        axes.set_xticks(values, [brief(value) for value in values])
        axes.minorticks_off()


def _evenness(places: NDArray[np.float64]) -> float:
    return float(np.diff(places).min() / np.diff(places).max())


MOST_MAPS = 12


def heat_maps(series: list[Series], selection: Selection, x: str, name: str, note: str) -> Figure:
    """Every combination of the other keys has a row, so nothing is averaged away."""
    if len(series) > MOST_MAPS:
        note += f" The first {MOST_MAPS} of {len(series)} arms are shown."
    series, others = series[:MOST_MAPS], [key for key in selection.free if key != x]
    cells = _cells(selection, x)
    points = [selection.at(selection.points[point]) for point in cells[:, 0]]
    rows = [", ".join(brief(point[key]) for key in others) for point in points]
    left = min(0.55 + style.LETTER * max(map(len, rows)), 3.2)
    across, height = min(len(series), 2), min(max(0.16 * len(rows), 2.2), 7)
    width = (style.WIDTH - left - 1.15 - 0.15 * (across - 1)) / across
    ticks, foot = categories([brief(value) for value in selection.values[x]], width)
    roomy = width / cells.shape[1] >= 0.45 and height / len(rows) >= 0.16
    if series[0].is_difference:
        note += f" * differs from 0 (paired test, Holm-corrected p < {LEVEL})." * roomy
    titles = [each.name for each in series]
    figure, grid = style.panels(
        titles, across, [], note, height=height, left=left, gap=0.15, right=1.15, foot=foot
    )
    step = math.ceil(len(rows) * 0.125 / height)
    for number, (axes, image) in enumerate(zip(grid, _paint(grid, series, cells), strict=True)):
        axes.set_xticks(**ticks)
        axes.set_xlabel(style.plain(x), size=style.TEXT)
        axes.set_yticks([])
        if number % across == 0:
            axes.set_yticks(range(0, len(rows), step), [style.plain(row) for row in rows[::step]])
            axes.set_ylabel(style.plain(", ".join(others), int(height / 0.07)), size=style.TEXT)
        if roomy:
            _write(axes, image, _stars(series[number], cells.size)[cells])
        if censored := series[number].censored():
            cell = min(width / cells.shape[1], height / len(rows))
            _ring(axes, np.isin(cells, censored), min(0.35 * 72 * cell, 6))
    _colour_bar(figure, grid[across - 1], name)
    return figure


def _cells(selection: Selection, x: str) -> NDArray[np.int64]:
    """[row, column]: the place of a cell's point."""
    shape = [len(values) for values in selection.values.values()]
    along = list(selection.values).index(x)
    places = np.arange(len(selection.points)).reshape(shape)
    return np.moveaxis(places, along, -1).reshape(-1, shape[along])


def _paint(grid: list[Axes], series: list[Series], cells: NDArray[np.int64]) -> list[AxesImage]:
    """All maps share one scale. A cell with no finished run is left hatched."""
    means = np.full((len(series), cells.size), np.nan)
    for row, each in zip(means, series, strict=True):
        found = each.rows.group_by("point").agg(pl.col("value").mean())
        row[found["point"]] = found["value"]
    known = means[np.isfinite(means)].tolist() or [0.0]
    colours, scale = colormaps["cividis"], Normalize(min(known), max(known))
    if series[0].is_difference:
        reach = max(map(abs, known)) or 1
        colours, scale = colormaps["PuOr"], Normalize(-reach, reach)
    for axes in grid:
        axes.patch.set(hatch="///", hatchcolor="#bbbbbb")
    return [
        axes.imshow(row[cells], colours, scale, aspect="auto", interpolation="none", origin="lower")
        for axes, row in zip(grid, means, strict=True)
    ]


def _stars(series: Series, points: int) -> NDArray[np.bool_]:
    """[point]: whether the arms differ there."""
    stars = np.zeros(points, bool)
    if series.is_difference:
        found = series.rows.group_by("point").agg("value")
        p_values = holm([paired(values).p_different() for values in found["value"].to_list()])
        stars[found["point"]] = np.less(p_values, LEVEL)
    return stars


def _write(axes: Axes, image: AxesImage, stars: NDArray[np.bool_]) -> None:
    values: NDArray[np.float64] = np.ma.filled(np.ma.asarray(image.get_array()), np.nan)
    dark = image.to_rgba(values)[..., :3] @ (0.3, 0.59, 0.11) < 0.5
    reach = max(map(abs, image.get_clim())) or 1
    decimals = min(max(2 - math.floor(math.log10(reach)), 0), 4)
    for row, column in np.argwhere(np.isfinite(values)):
        text = format(values[row, column], f".{decimals}f" if 1e-3 < reach < 1e5 else ".2g")
        ink = "white" if dark[row, column] else "black"
        text = text.replace("-", "\N{MINUS SIGN}") + "*" * stars[row, column].item()
        axes.text(column, row, text, ha="center", va="center", size=7, color=ink)


def _ring(axes: Axes, marked: NDArray[np.bool_], points: float) -> None:
    """Draws a ring of this diameter in the corner of some cells. It shows on any colour."""
    rows, columns = marked.nonzero()
    axes.autoscale(False)
    axes.scatter(columns + 0.38, rows + 0.28, points**2, "white", edgecolors="black", lw=points / 8)


def _colour_bar(figure: Figure, beside: Axes, name: str) -> None:
    box, inch = beside.get_position(), 1 / style.WIDTH
    axes = figure.add_axes((box.x1 + 0.12 * inch, box.y0, 0.12 * inch, box.height))
    figure.colorbar(beside.images[0], cax=axes).set_label(style.plain(name, 36), size=style.TEXT)
    axes.tick_params(labelsize=style.SMALL)
