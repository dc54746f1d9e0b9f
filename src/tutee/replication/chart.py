"""The map of verdicts by claim and reading."""

import itertools
from typing import Any

import polars as pl
from matplotlib.figure import Figure

from tutee.analysis import style

_LOOKS: dict[str, dict[str, Any]] = {
    "supported": {"marker": "o", "color": style.BLUE, "markersize": 7.0},
    "contradicted": {"marker": "X", "color": style.VERMILION, "markersize": 7.0},
    "inconclusive": {"marker": "o", "color": style.GREY, "markersize": 3.5, "fillstyle": "none"},
}
_LEFT, _TOP, _ROW = 1.62, 0.3, 0.16
"""Inches."""


def map_figure(verdicts: pl.DataFrame) -> Figure:
    """Draw the rows of `robustness.verdict_map`."""
    readings = verdicts["reading"].unique(maintain_order=True).to_list()
    claims = verdicts.select("id", "preset").unique(maintain_order=True).rows()
    looks: dict[str, dict[str, Any]] = {
        name: look | {"linestyle": "none", "markeredgewidth": 0.6} for name, look in _LOOKS.items()
    }
    note = "A blank: the reading is that preset's own, or does not apply to its task."
    legend = [style.key(name, look) for name, look in looks.items()]
    figure, axes = style.canvas(_TOP + _ROW * len(readings) + 0.05, legend, note)

    gaps = itertools.accumulate(a[1] != b[1] for a, b in itertools.pairwise([claims[0], *claims]))
    slots = [place + gap / 2 for place, gap in enumerate(gaps)]
    pitch = min((style.WIDTH - _LEFT - 0.15) / (slots[-1] + 0.5), 0.35)
    x = {
        claim: _LEFT + (slot + 0.5) * pitch for (claim, _), slot in zip(claims, slots, strict=True)
    }
    y = {reading: _TOP + (row + 0.5) * _ROW for row, reading in enumerate(readings)}
    for claim, at in x.items():
        axes.text(
            at, _TOP - 0.03, claim, size=style.SMALL - 1, ha="center", va="bottom", rotation=90
        )
    for row, (reading, at) in enumerate(y.items()):
        weight = "normal" if row else "bold"
        axes.text(
            _LEFT - 0.05, at, reading, size=style.SMALL, ha="right", va="center", weight=weight
        )
        if row % 2 == 0:
            axes.axhspan(at - _ROW / 2, at + _ROW / 2, color=style.FAINT, alpha=0.6, linewidth=0)
    for name, look in looks.items():
        cells = verdicts.filter(pl.col("verdict") == name)
        axes.plot(
            [x[claim] for claim in cells["id"]], [y[each] for each in cells["reading"]], **look
        )
    return figure
