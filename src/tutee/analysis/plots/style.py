"""The look that all figures share. Nothing here touches pyplot or its global settings.

Margins are worked out in inches beforehand, because a layout engine draws each figure once more.

The mean of runs, and how far they spread about it.
"""

import io
import itertools
import math
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeAlias, get_args

import polars as pl
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from tutee.errors import unknown

BLUE, VERMILION, GREEN, PURPLE = "#0072b2", "#d55e00", "#009e73", "#cc79a7"
ORANGE, SKY, BLACK = "#e69f00", "#56b4e9", "#000000"
PALETTE = BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY, BLACK
"""Okabe and Ito's colours, which readers with any common colour blindness can tell apart."""
MARKERS = "os^Dv<>P"
INK, GREY, FAINT = "#222222", "#6b6b6b", "#e6e6e6"

WIDTH = 7.0
"""Inches: the text width of a two-column page."""
TEXT, SMALL = 9, 8
LETTER, LINE = 0.068, 0.17
"""Inches that an average letter and a line of small text take."""


class Sheet(Figure):
    """A figure that shows in a notebook whether or not pyplot has been imported."""

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png", dpi=120)
        return image.getvalue()


def plain(text: object, width: int = 100) -> str:
    """Users' text, wrapped. Matplotlib would read a pair of dollar signs as a formula."""
    lines = (textwrap.fill(line, width) for line in str(text).splitlines())
    return "\n".join(lines).replace("$", r"\$")


def arm_style(place: int) -> dict[str, Any]:
    """How the arm at this place in a study is drawn: a colour, and a marker as a second cue."""
    colour, marker = PALETTE[place % len(PALETTE)], MARKERS[place % len(MARKERS)]
    return {"color": colour, "marker": marker, "markersize": 4.5, "linewidth": 1.2}


def key(name: str, look: Mapping[str, Any]) -> Line2D:
    """An entry of a legend."""
    return Line2D([], [], label=name, **look)


def sheet(height: float, legend: Sequence[Artist] = (), note: str = "") -> tuple[Figure, float]:
    """A figure with a legend above and a note below, and the inches that the note takes.

    `height` inches are left free between them.
    """
    labels = [plain(entry.get_label()) for entry in legend]
    columns = _legend_columns(labels)
    note = plain(note, 128)
    above = math.ceil(len(labels) / columns) * LINE * 1.1 + 0.1
    below = len(note.splitlines()) * LINE * 0.8 + 0.08
    total = height + above + below
    figure = Sheet((WIDTH, total), facecolor="white")
    figure.set_layout_engine("none")
    if legend:
        spacing = {"handlelength": 2.4, "columnspacing": 1.4, "handletextpad": 0.5}
        figure.legend(
            legend,
            labels,
            loc="upper center",
            ncols=columns,
            frameon=False,
            fontsize=SMALL,
            **spacing,
        )
    figure.text(0.5, 0.06 / total, note, ha="center", va="bottom", size=SMALL - 1, color=GREY)
    return figure, below


def _legend_columns(labels: list[str]) -> int:
    """The most columns that fit across the page."""
    for columns in range(min(len(labels), 6), 1, -1):
        rows, longer = divmod(len(labels), columns)
        starts = [column * rows + min(column, longer) for column in range(columns + 1)]
        widest = (max(map(len, labels[a:b])) for a, b in itertools.pairwise(starts))
        if sum(letters * LETTER * 0.92 + 0.48 for letters in widest) <= WIDTH:
            return math.ceil(len(labels) / math.ceil(len(labels) / columns))
    return 1


def place(figure: Figure, left: float, bottom: float, width: float, height: float) -> Axes:
    """Axes at a position given in inches."""
    across, up = figure.get_size_inches()
    return figure.add_axes((left / across, bottom / up, width / across, height / up))


def canvas(height: float, legend: Sequence[Artist], note: str = "") -> tuple[Figure, Axes]:
    """A figure for a drawing, whose axes do not show and measure in inches from the top left."""
    figure, below = sheet(height, legend, note)
    axes = place(figure, 0, below, WIDTH, height)
    axes.set(xlim=(0, WIDTH), ylim=(height, 0))
    axes.set_axis_off()
    return figure, axes


def across(count: int) -> int:
    """How many of so many panels stand side by side."""
    return 2 if count == 4 else min(count, 3)


def panels(
    titles: Sequence[str],
    columns: int,
    legend: Sequence[Artist],
    note: str,
    *,
    height: float | None = None,
    left: float = 0.8,
    gap: float = 0.68,
    right: float = 0.3,
    foot: float = 0.5,
) -> tuple[Figure, list[Axes]]:
    """A grid of equal panels. `foot` is the room under each, in inches like the other lengths."""
    width = (WIDTH - left - right - gap * (columns - 1)) / columns
    titles = [plain(title, int((width + 0.3) / LETTER)) for title in titles]
    head = 0.08 + 0.14 * max(len(title.splitlines()) for title in titles)
    height = height or {1: 2.9, 2: 1.8}.get(columns, 1.6)
    rows, pitch = math.ceil(len(titles) / columns), head + height + foot
    figure, below = sheet(rows * pitch, legend, note)
    grid = []
    for number, title in enumerate(titles):
        row, column = divmod(number, columns)
        bottom = below + (rows - 1 - row) * pitch + foot
        axes = place(figure, left + column * (width + gap), bottom, width, height)
        # With a given height, Matplotlib does not measure every tick label to place the title.
        axes.set_title(title, size=SMALL, y=1, pad=4)
        axes.spines[["top", "right"]].set_visible(False)
        axes.tick_params(labelsize=SMALL, length=3)
        axes.locator_params(nbins=6, steps=[1, 2, 5, 10])
        grid.append(axes)
    return figure, grid


def shade(axes: Axes, x: ArrayLike, low: ArrayLike, high: ArrayLike, colour: Any) -> None:
    """A band about a curve."""
    axes.fill_between(x, low, high, color=colour, alpha=0.18, linewidth=0)


def same_scale(grid: Sequence[Axes]) -> None:
    """Give panels the vertical range that holds the data of them all."""
    limits = [axes.get_ylim() for axes in grid if math.isfinite(axes.dataLim.y0)] or [(0, 1)]
    for axes in grid:
        axes.set_ylim(min(low for low, _ in limits), max(high for _, high in limits))


Band: TypeAlias = Literal["interval", "range"]

FEW_RUNS = 5
"""With fewer runs than this a confidence interval is far wider than the runs themselves."""


def band_for(asked: Band | None, runs: Sequence[int]) -> Band:
    """The band that was asked for, or the one that suits these numbers of runs."""
    if asked is None:
        return "interval" if min(runs, default=0) >= FEW_RUNS else "range"
    if asked not in get_args(Band):
        raise unknown("band", str(asked), get_args(Band))
    return asked


def spread(rows: pl.DataFrame, by: str, values: pl.Expr, band: Band) -> pl.DataFrame:
    """For each value of `by`, in order: n, mean, low and high of the finite values."""
    value = pl.col("value")
    groups = (
        rows.select(by, value=values)
        .filter(value.is_finite())
        .group_by(by)
        .agg(n=pl.len(), mean=value.mean(), sd=value.std(), low=value.min(), high=value.max())
        .sort(by)
    )
    if band == "range":
        return groups
    t = pl.Series(stdtrit(groups["n"].to_numpy() - 1.0, 0.975))
    half = (pl.col("sd") / pl.col("n").sqrt() * t).fill_null(0)
    return groups.with_columns(low=pl.col("mean") - half, high=pl.col("mean") + half)


def statement(band: Band, runs: Sequence[int]) -> str:
    """What the means and bands of a figure are."""
    mean = mean_of(runs)
    if max(runs, default=0) <= 1:
        return mean
    bands = {"interval": "95% confidence interval (Student's t)", "range": "lowest to highest run"}
    return f"{mean} Bands: {bands[band]}."


def mean_of(runs: Sequence[int]) -> str:
    """How many runs lie behind a figure's means."""
    fewest, most = min(runs, default=0), max(runs, default=0)
    if most <= 1:
        return "A single run of each (n = 1)." if most else "No run has finished."
    return (
        f"Means of n = {most} runs." if fewest == most else f"Means of n = {fewest} to {most} runs."
    )
