"""The live curves, as SVG that stretches to any size. Matplotlib is too slow for every frame."""

import numpy as np
import polars as pl
from htmltools import Tag, TagChild, TagList, tags
from matplotlib.ticker import MaxNLocator

from tutee.analysis.columns import label, measured
from tutee.analysis.style import pen
from tutee.lab.bench import View


def legend(arms: list[str]) -> TagList:
    """What the lines stand for."""
    keys = (_key(arm, f"--pen: {pen(place)['color']}") for place, arm in enumerate(arms))
    return TagList(*keys, _key("change", class_="change"), _key("chance", class_="chance"))


def _key(name: str, style: str | None = None, class_: str | None = None) -> Tag:
    return tags.span(name, {"class": "key"}, style=style, class_=class_)


def chart(view: View, column: str) -> Tag:
    """One column of every arm's rows against the generation."""
    first = next(iter(view.rows.values()))
    if column not in measured(first):
        return tags.p("Not recorded: see measures.record.", class_="empty")
    curves = [
        (rows[column], {"class": "arm", "stroke": pen(place)["color"], "data-arm": arm})
        for place, (arm, rows) in enumerate(view.rows.items())
    ]
    if is_fitness := "fitness" in column:
        curves.insert(0, (first["chance"], {"class": "chance"}))
    values = np.concatenate([series.to_numpy() for series, _ in curves])
    levels, end = _levels(values.min() if is_fitness else 0, values.max()), view.study.generations
    lines = (_line(series, levels, style) for series, style in curves)
    return tags.svg(
        {"class": "chart", "role": "img", "aria-label": f"{label(column)} by generation"},
        _grid(levels, end),
        [_upright(at / end) for at in view.changes],
        tags.svg(*lines, viewBox=f"0 0 {end} 100", preserveAspectRatio="none"),
    )


def _levels(low: float, high: float) -> list[float]:
    """Round values that enclose a range, however narrow it is."""
    ticks = MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(low, max(high, low + 0.05))
    return [round(float(tick), 9) for tick in ticks]


def _line(series: pl.Series, levels: list[float], style: dict[str, str]) -> Tag:
    heights = 100 * (levels[-1] - series.to_numpy()) / (levels[-1] - levels[0])
    points = " ".join(f"{at},{height:.2f}" for at, height in enumerate(heights.tolist()))
    # The closing stroke of no length lets the founders, who are one point, show as a dot.
    return Tag("path", {"d": f"M{points} h0", **style})


def _grid(levels: list[float], end: int) -> list[TagChild]:
    marks: list[TagChild] = []
    for level, depth in zip(levels, np.linspace(100, 0, len(levels)), strict=True):
        y = f"{depth:.2f}%"
        marks.append(Tag("line", x1="0", x2="100%", y1=y, y2=y, class_="level"))
        marks.append(Tag("text", f"{level:g}", x="-6", y=y, class_="level"))
    for at in MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]).tick_values(0, end):
        if 0 <= at <= end:
            marks.append(Tag("text", f"{at:.0f}", x=f"{at / end:.2%}", y="100%", dy="1.3em"))
    return marks


def _upright(share: float) -> Tag:
    return Tag("line", x1=f"{share:.2%}", x2=f"{share:.2%}", y1="0", y2="100%", class_="change")
