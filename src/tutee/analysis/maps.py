"""Heat maps of a sweep over two or more settings."""

import math

import numpy as np
import polars as pl
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from numpy.typing import NDArray

from tutee.analysis import style
from tutee.analysis.selection import Selection
from tutee.analysis.series import Series, brief, categories
from tutee.analysis.statistics import LEVEL, holm, paired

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
