"""The look that all figures share. Nothing here touches pyplot or its global settings.

Margins are worked out in inches beforehand, because a layout engine draws each figure once more.
"""

import io
import itertools
import math
import textwrap
from collections.abc import Sequence
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

BLUE, VERMILION, GREEN, PURPLE = "#0072b2", "#d55e00", "#009e73", "#cc79a7"
ORANGE, SKY, BLACK = "#e69f00", "#56b4e9", "#000000"
PALETTE = BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY, BLACK
"""Okabe and Ito's colours, which readers with any common colour blindness can tell apart."""
DASHES = "solid", (0, (4, 1.2)), (0, (5, 1.2, 1, 1.2)), (0, (1.2, 1)), (0, (8, 1.5))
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


def plain(text: object, width: int = 200) -> str:
    """Users' text, wrapped. Matplotlib would read a pair of dollar signs as a formula."""
    return textwrap.fill(str(text), width).replace("$", r"\$")


def pen(place: int) -> dict[str, Any]:
    """The colour and dashes of the arm at this place in a study."""
    return {"color": PALETTE[place % len(PALETTE)], "linestyle": DASHES[place % len(DASHES)]}


def sheet(
    height: float, legend: Sequence[Artist] = (), note: str = ""
) -> tuple[Figure, float, float]:
    """A figure with a legend above and a note below, and the inches that those two take.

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
    return figure, above, below


def _legend_columns(labels: list[str]) -> int:
    """The most columns that fit across the page."""
    for columns in range(min(len(labels), 6), 1, -1):
        rows, longer = divmod(len(labels), columns)
        starts = [column * rows + min(column, longer) for column in range(columns + 1)]
        widest = (max(map(len, labels[a:b])) for a, b in itertools.pairwise(starts))
        if sum(letters * LETTER * 0.92 + 0.48 for letters in widest) <= WIDTH:
            return columns
    return 1


def place(figure: Figure, left: float, bottom: float, width: float, height: float) -> Axes:
    """Axes at a position given in inches."""
    across, up = figure.get_size_inches()
    return figure.add_axes((left / across, bottom / up, width / across, height / up))


def canvas(height: float, legend: Sequence[Artist], note: str = "") -> tuple[Figure, Axes]:
    """A figure for a drawing, whose axes do not show and measure in inches from the top left."""
    figure, _, below = sheet(height, legend, note)
    axes = place(figure, 0, below, WIDTH, height)
    axes.set(xlim=(0, WIDTH), ylim=(height, 0))
    axes.set_axis_off()
    return figure, axes
