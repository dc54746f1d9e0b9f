"""What the lab draws: curves, pictures of agents and lessons, and a game's board.

The curves are written as SVG directly, since Matplotlib is too slow for every frame.
"""

import base64
import io
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
import polars as pl
from htmltools import Tag, TagChild, TagList, tags
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from tutee.analysis.agents import SavedAgent
from tutee.analysis.measures import label, measured
from tutee.analysis.plots.drawings import genome_figure, network_figure
from tutee.analysis.plots.style import SMALL, Layout, arm_style
from tutee.tasks.games.task import Position

MAX_STIMULI = 64
_PANELS = {"before": "Pupil at birth", "teacher": "Teacher", "after": "Pupil after the lesson"}
_ENDINGS = {
    "opponent": "You completed a line.",
    "agent": "The champion completed a line.",
    "none": "A draw.",
}


class Picture(NamedTuple):
    """A title, and an SVG image as a ``data:`` URL."""

    title: str
    address: str


def legend(arms: list[str]) -> TagList:
    """Returns the key to the charts' lines."""
    keys = (_key(arm, f"--color: {arm_style(place)['color']}") for place, arm in enumerate(arms))
    return TagList(*keys, _key("change", class_="change"), _key("chance", class_="chance"))


def _key(name: str, style: str | None = None, class_: str | None = None) -> Tag:
    return tags.span(name, {"class": "key"}, style=style, class_=class_)


def chart(column: str, arms: Mapping[str, pl.DataFrame], changes: Iterable[int], end: int) -> Tag:
    """Draws one column of each arm's rows against the generation, from 0 to `end`.

    `changes` are the generations to mark with a vertical line.
    """
    first = next(iter(arms.values()))
    if column not in measured(first):
        return tags.p("Not recorded: see measures.record.", class_="empty")
    curves = [
        (rows[column], {"class": "arm", "stroke": arm_style(place)["color"], "data-arm": arm})
        for place, (arm, rows) in enumerate(arms.items())
    ]
    if is_fitness := "fitness" in column:
        curves.insert(0, (first["chance"], {"class": "chance"}))
    values = np.concatenate([series.to_numpy() for series, _ in curves])
    levels = _levels(values.min() if is_fitness else 0, values.max())
    lines = (_line(series, levels, style) for series, style in curves)
    return tags.svg(
        {"class": "chart", "role": "img", "aria-label": f"{label(column)} by generation"},
        _grid(levels, end),
        [_change_marker(at / end) for at in changes],
        tags.svg(*lines, viewBox=f"0 0 {end} 100", preserveAspectRatio="none"),
    )


def _levels(low: float, high: float) -> list[float]:
    """Returns round values that enclose a range, however narrow it is."""
    ticks = MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(low, max(high, low + 0.05))
    return [round(float(tick), 9) for tick in ticks]


def _line(series: pl.Series, levels: list[float], style: dict[str, str]) -> Tag:
    heights = 100 * (levels[-1] - series.to_numpy()) / (levels[-1] - levels[0])
    points = " ".join(f"{at},{height:.2f}" for at, height in enumerate(heights.tolist()))
    # The closing stroke of no length lets generation 0, a single point, show as a dot.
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


def _change_marker(share: float) -> Tag:
    return Tag("line", x1=f"{share:.2%}", x2=f"{share:.2%}", y1="0", y2="100%", class_="change")


def champion_pictures(champion: SavedAgent) -> list[Picture]:
    """Draws a champion's network and genome."""
    portrait = champion.portrait
    whose = f"the champion of generation {champion.generation}, fitness {champion.fitness:.3f}"
    return [
        _picture(f"The network of {whose}", network_figure(portrait, Layout())),
        _picture("Its genome", genome_figure(portrait, Layout())),
    ]


def lesson_pictures(lesson: pl.DataFrame, pupil: int, generation: int) -> list[Picture]:
    """Draws a frame from `Run.lesson`. Returns no picture if the pupil imitates nobody."""
    title = f"The lesson that awaits pupil {pupil} of generation {generation}"
    return [_picture(title, _lesson_figure(lesson))] if lesson.height else []


def _lesson_figure(lesson: pl.DataFrame) -> Figure:
    """The teacher's signals between the pupil's earlier and later ones."""
    nodes, stimuli = lesson["node"].unique(maintain_order=True), lesson["stimulus"].n_unique()
    which = f"The first {MAX_STIMULI} of" if stimuli > MAX_STIMULI else "All"
    note = f"{which} {stimuli} stimuli. Pale is a signal of 0 and dark is 1."
    titles = [_title(lesson, column) for column in _PANELS]
    layout = Layout()
    grid = layout.panels(titles, 3, 2.3)
    for axes, column in zip(grid, _PANELS, strict=True):
        signals = lesson[column].to_numpy().reshape(stimuli, len(nodes))[:MAX_STIMULI].T
        axes.imshow(signals, cmap="Oranges", vmin=0, vmax=1, aspect="auto", interpolation="none")
        axes.set(xticks=[], yticks=[], frame_on=False)
        axes.set_xlabel("Stimulus", size=SMALL)
    labelled = range(0, len(nodes), 1 + len(nodes) // 16)
    grid[0].set_yticks(labelled, [str(nodes[row]) for row in labelled])
    grid[0].set_ylabel("Imitated node", size=SMALL)
    return layout.finish([], note)


def _title(lesson: pl.DataFrame, column: str) -> str:
    gap = (lesson[column] - lesson["teacher"]).abs().to_numpy().mean()
    return _PANELS[column] + f"\nmean gap to the teacher: {gap:.3f}" * (column != "teacher")


def _picture(title: str, figure: Figure) -> Picture:
    image = io.BytesIO()
    figure.savefig(image, format="svg", metadata={"Date": None})
    return Picture(
        title, f"data:image/svg+xml;base64,{base64.b64encode(image.getvalue()).decode()}"
    )


def introduction(champion: SavedAgent, share: float) -> Tag:
    """Describes the champion in a game. `share` is how much of its world was reversed."""
    aim = "to win" if share == 0 else "to lose" if share == 1 else "mixed"
    who = f"Champion of generation {champion.generation}, fitness {champion.fitness:.3f}"
    return tags.p(f"{who}. Its aim was {aim}.")


def board(position: Position, moves: int) -> TagList:
    """Draws a position, with a button for each cell. `moves` is how many moves the game has."""
    columns = len(position.board[0])
    numbers = [number for row in position.board for number in row]
    # Counted by rows, a cell's place modulo the number of moves is its square, or else its column.
    cells = (_cell(number, at % moves, position) for at, number in enumerate(numbers))
    return TagList(
        tags.div(*cells, class_="board", style=f"--columns: {columns}"),
        tags.p(
            "Your move. You play dark." if position.legal else _ENDINGS[position.winner],
            class_="turn",
        ),
    )


def _cell(number: int, move: int, position: Position) -> Tag:
    turn = f"[{move}, {len(position.moves)}]"
    side = "free" if not number else "yours" if number % 2 else "its"
    return tags.button(
        number or None,
        {"aria-label": f"move {move}, {side}", "data-move": move},
        class_=f"{side} last" if number == len(position.moves) > 0 else side,
        disabled=move not in position.legal,
        onclick=f"Shiny.setInputValue('move', {turn}, {{priority: 'event'}})",
    )
