"""One number per run against the swept settings: curves for one setting, a heat map for more."""

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from tutee.analysis import style
from tutee.analysis.bands import Band, band_for, mean_of, spread, statement
from tutee.analysis.maps import heat_maps
from tutee.analysis.selection import Selection, are_numbers, shown
from tutee.analysis.series import Series, brief, categories
from tutee.errors import InputError
from tutee.simulation.resolution import unknown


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
    legend = [style.key(each.name, style.pen(each.place)) for each in series]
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
            colour = style.pen(each.place)["color"]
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
    axes.plot(x, mean, markevery=1 + len(x) // 30, **style.pen(place))
    style.shade(axes, x, low, high, style.pen(place)["color"])


def _bars(axes: Axes, found: pl.DataFrame, place: int) -> None:
    """Values that have no order are not joined up."""
    x, mean, low, high = found.select("x", "mean", "low", "high").to_numpy().T
    axes.plot(x, mean, linestyle="", **style.pen(place))
    axes.vlines(x, low, high, color=style.pen(place)["color"], alpha=0.4, linewidth=3)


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
