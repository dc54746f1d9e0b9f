"""Measures against generations: the mean of each arm's runs, with a band."""

import math
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from tutee.analysis.measures import CHANCE, label
from tutee.analysis.plots import style
from tutee.analysis.plots.style import Band, band_for, spread, statement
from tutee.analysis.selection import Point, Selection, Window, describe

Numbers: TypeAlias = NDArray[np.float64]

MOST_PANELS = 12
MOST_POINTS = 500
"""In a longer curve the noise of one arm would hide the other, so generations are averaged."""
MOST_RULES = 30
"""More changes than this would hide the curves, and become ticks along the top."""


class Quantity(NamedTuple):
    """What one panel shows."""

    column: str
    before: str | None = None
    """The same measure at birth, drawn too for the arms in which it differs."""
    is_error: bool = False
    """Whether to show 1 minus the column."""
    is_share: bool = False
    """Whether the axis runs from 0 to 1, whatever the data."""

    @property
    def label(self) -> str:
        """The name of the axis."""
        return "Error (1 \N{MINUS SIGN} mean fitness)" if self.is_error else label(self.column)

    def of(self, column: str) -> pl.Expr:
        """A column on this panel's scale."""
        values = pl.col(column).cast(pl.Float64)
        return 1 - values if self.is_error else values


class _Curve(NamedTuple):
    arm: str
    stage: Literal["", ", before teaching", ", after teaching"]
    rows: pl.DataFrame
    """By generation: n, mean, low and high."""


class _Panel(NamedTuple):
    title: str
    quantity: Quantity
    curves: list[_Curve]
    chances: dict[str, pl.DataFrame]
    """Each distinct chance level, under the first arm that has it."""
    changes: pl.DataFrame
    """By generation with a change: whether every run has it."""


def curves_figure(
    generations: pl.DataFrame,
    selection: Selection,
    quantities: Sequence[Quantity],
    window: Window,
    band: Band | None,
) -> Figure:
    """A panel for each quantity at each point of the sweep, or at some points if they are many."""
    points = _evenly(selection.points, MOST_PANELS // len(quantities))
    runs = _runs(generations, selection, points, window)
    band = band_for(band, [rows["replicate"].n_unique() for rows in runs.values()])
    block = math.ceil((window[1] - window[0]) / MOST_POINTS)
    panels = [
        _panel(runs, selection, point, quantity, band, block)
        for point in points
        for quantity in quantities
    ]
    counts = [count for panel in panels for curve in panel.curves for count in curve.rows["n"]]
    note = statement(band, counts)
    if block > 1:
        note += f" Each run is averaged over blocks of {block} generations."
    if len(points) < len(selection.points):
        note += f" {len(points)} of the sweep's {len(selection.points):,} points are shown."
    several = len(quantities) > 1
    across = len(quantities) if several and len(points) > 1 else style.across(len(panels))
    titles, legend = [panel.title for panel in panels], _legend(panels, selection)
    figure, grid = style.panels(titles, across, legend, note, gap=0.68 if several else 0.3)
    for number, (axes, panel) in enumerate(zip(grid, panels, strict=True)):
        _draw(axes, panel, selection, window)
        if several or number % across == 0:
            axes.set_ylabel(style.plain(panel.quantity.label, 40), size=style.TEXT)
        else:
            axes.tick_params(labelleft=False)
        if number + across >= len(panels):
            axes.set_xlabel("Generation", size=style.TEXT)
    for first in range(len(quantities)):
        style.same_scale(grid[first :: len(quantities)])
    return figure


def _evenly(points: list[Point], most: int) -> list[Point]:
    places = np.linspace(0, len(points) - 1, min(most, len(points))).round()
    return [points[int(place)] for place in places]


def _runs(
    generations: pl.DataFrame, selection: Selection, points: list[Point], window: Window
) -> dict[int, pl.DataFrame]:
    """The rows to be drawn, by condition."""
    wanted = [number for (_, point), number in selection.conditions.items() if point in points]
    rows = generations.filter(
        pl.col("condition").is_in(wanted), pl.col("generation").is_between(*window, closed="left")
    )
    return {key[0]: part for key, part in rows.partition_by("condition", as_dict=True).items()}


def _panel(
    runs: dict[int, pl.DataFrame],
    selection: Selection,
    point: Point,
    quantity: Quantity,
    band: Band,
    block: int,
) -> _Panel:
    numbers = {arm: selection.conditions.get((arm, point)) for arm in selection.arms}
    arms = {arm: runs[number] for arm, number in numbers.items() if number in runs}
    changes = _changes(list(arms.values()))
    arms = {arm: _averaged(rows, quantity, block) for arm, rows in arms.items()}
    curves = [each for arm, rows in arms.items() for each in _curves(arm, rows, quantity, band)]
    chances = _chances(arms, quantity)
    title = describe(selection.at(point), "\n")
    return _Panel(title, quantity, curves, chances, changes)


def _chances(arms: dict[str, pl.DataFrame], quantity: Quantity) -> dict[str, pl.DataFrame]:
    chances: dict[str, pl.DataFrame] = {}
    if level := CHANCE.get(quantity.column):
        for arm, rows in arms.items():
            chance = spread(rows, "generation", quantity.of(level), "range")
            chance = chance.select("generation", pl.col("mean").round(9))
            if chance.height and not any(map(chance.equals, chances.values())):
                chances[arm] = chance
    return chances


def _averaged(rows: pl.DataFrame, quantity: Quantity, block: int) -> pl.DataFrame:
    """Each run's means over blocks of generations."""
    if block == 1:
        return rows
    columns = {"generation", quantity.column, quantity.before, CHANCE.get(quantity.column)}
    blocks = rows.group_by("replicate", _block=pl.col("generation") // block, maintain_order=True)
    return blocks.agg(pl.col(name).mean() for name in columns if name)


def _curves(arm: str, rows: pl.DataFrame, quantity: Quantity, band: Band) -> Iterator[_Curve]:
    column, before = quantity.column, quantity.before
    taught = before is not None and (rows[before] != rows[column]).any()
    curve = spread(rows, "generation", quantity.of(column), band)
    if curve.height:
        yield _Curve(arm, ", after teaching" if taught else "", curve)
    if before and taught:
        yield _Curve(
            arm, ", before teaching", spread(rows, "generation", quantity.of(before), band)
        )


def _changes(arms: list[pl.DataFrame]) -> pl.DataFrame:
    empty = pl.DataFrame(schema={"generation": pl.Int64, "change": pl.Boolean})
    rows = pl.concat([rows.select(empty.columns) for rows in arms] or [empty])
    changes = rows.group_by("generation").agg(
        some=pl.col("change").any(), shared=pl.col("change").all()
    )
    return changes.filter("some").sort("generation")


def _marks(changes: pl.DataFrame) -> tuple[Numbers, Numbers]:
    """The changes to be drawn as rules, and those to be drawn as ticks."""
    at, shared = changes["generation"].to_numpy(), changes["shared"].to_numpy()
    ruled = shared & (shared.sum() <= MOST_RULES)
    return at[ruled], at[~ruled]


def _pen(curve: _Curve, selection: Selection) -> dict[str, object]:
    pen = style.arm_style(selection.place(curve.arm))
    at_birth = {"linestyle": (0, (2, 1)), "markerfacecolor": "white", "linewidth": 1.0}
    return pen | at_birth if curve.stage == ", before teaching" else pen


_RULE = {"color": "#8c8c8c", "linewidth": 0.7, "linestyle": (0, (5, 3))}
_CHANCE = {"color": style.INK, "linewidth": 0.9, "linestyle": (0, (1, 2))}
_TICK = {"color": style.GREY, "linestyle": "", "marker": "|", "markersize": 5, "mew": 0.7}


def _legend(panels: list[_Panel], selection: Selection) -> list[Line2D]:
    entries: dict[str, dict[str, object]] = {}
    for curve in (curve for panel in panels for curve in panel.curves):
        entries[curve.arm + curve.stage] = _pen(curve, selection)
    keys = [style.key(name, pen) for name, pen in entries.items()]
    if any(panel.chances for panel in panels):
        keys.append(style.key("chance level", _CHANCE))
    rules, ticks = zip(*(_marks(panel.changes) for panel in panels), strict=True)
    if any(map(len, rules)):
        keys.append(style.key("change", _RULE))
    if any(map(len, ticks)):
        everywhere = all(panel.changes["shared"].all() for panel in panels)
        keys.append(style.key("change" if everywhere else "change in some runs", _TICK))
    return keys


def _draw(axes: Axes, panel: _Panel, selection: Selection, window: Window) -> None:
    first, stop = window
    for number, curve in enumerate(panel.curves):
        x, y, low, high = curve.rows.select("generation", "mean", "low", "high").to_numpy().T
        every = max(len(x) // round(8 * axes.get_position().width), 1)
        offset = every * (2 * number + 1) // (2 * len(panel.curves))
        (line,) = axes.plot(x, y, markevery=(offset, every), zorder=3)
        line.set(**_pen(curve, selection))
        style.shade(axes, x, low, high, line.get_color())
    for arm, chance in panel.chances.items():
        (line,) = axes.plot(*chance.to_numpy().T, drawstyle="steps-post", zorder=4)
        line.set(**_CHANCE, marker="_" if chance.height == 1 else "", markersize=30)
        if len(panel.chances) > 1:
            line.set_color(style.arm_style(selection.place(arm))["color"])
    _draw_changes(axes, panel.changes, window)
    axes.set_xlim((first, stop) if stop - first > 20 else (first - 0.5, stop - 0.5))
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    if panel.quantity.is_share:
        axes.set_ylim(-0.03, 1.03)
    if not panel.curves:
        axes.text(0.5, 0.5, "no data", ha="center", color=style.GREY, transform=axes.transAxes)


def _draw_changes(axes: Axes, changes: pl.DataFrame, window: Window) -> None:
    (first, stop), (rules, ticks) = window, _marks(changes)
    upright, alpha = axes.get_xaxis_transform(), 1 if len(rules) < 6 else 0.45
    axes.vlines(rules, 0, 1, transform=upright, zorder=1, alpha=alpha).set(**_RULE)
    _, apart = np.unique((ticks - first) * MOST_POINTS // (stop - first), return_index=True)
    axes.plot(ticks[apart], np.full(len(apart), 0.985), transform=upright)[0].set(**_TICK)
