"""Drawings of one agent, from its portrait: its network, its genome and its games."""

import functools
import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.colors import to_rgba, to_rgba_array
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.path import Path
from matplotlib.textpath import TextPath
from matplotlib.transforms import Affine2D
from numpy.typing import NDArray

from tutee.analysis.plots.style import (
    BLUE,
    FAINT,
    GREY,
    INK,
    ORANGE,
    SKY,
    SMALL,
    VERMILION,
    WIDTH,
    canvas,
)

Portrait = Mapping[str, Any]
Point = tuple[float, float]
Link = tuple[float, int, int]
"""Weight, source and target."""

MOST_LINKS = 250
"""More links than this make a blot, so only each node's strongest are drawn."""
_NODES = {"input": "#c8c8c8", "hidden": "white", "verbal": ORANGE, "output": INK}
_SIGNS: dict[bool, tuple[str, Any]] = {True: (BLUE, "solid"), False: (VERMILION, (0, (4, 1.5)))}
_GENES = {
    "start": INK,
    "link": SKY,
    "verbal node's link": ORANGE,
    "end": BLUE,
    "dormant": FAINT,
    "marker off": "#a8a8a8",
}


def network_figure(
    portrait: Portrait, stage: Literal["innate", "taught"] = "taught", note: str = ""
) -> Figure:
    """The network from inputs on the left to outputs on the right, its verbal nodes marked."""
    nodes, layers = portrait[stage], _layers(portrait, stage)
    height = min(max(0.26 * max(map(len, layers)), 2.2), 4.2)
    points = {
        label: (x, 0.3 + height * (row + 0.5) / len(layer))
        for x, layer in zip(np.linspace(0.6, WIDTH - 0.6, len(layers)), layers, strict=True)
        for row, label in enumerate(layer)
    }
    drawn, count = _strongest(nodes), sum(len(node["sources"]) for node in nodes)
    which = f"Each node's strongest: {len(drawn)} of" if len(drawn) < count else "All"
    top = max((abs(weight) for weight, _, _ in drawn), default=0)
    note = f"{note}\n{which} {count:,} links. The widest has a weight of magnitude {top:.3g}."
    roles = _roles(portrait, stage)
    figure, axes = canvas(height + 0.35, _network_legend(set(roles.values())), note.strip())
    step = (WIDTH - 1.2) / (len(layers) - 1)
    _draw_links(axes, drawn, points, step)
    for layer in layers:
        _draw_layer(axes, layer, points, roles, pitch=min(height / len(layer), step))
        if step >= 0.7:
            _head_layer(axes, points[layer[0]][0], [roles[label] for label in layer])
    return figure


def _strongest(nodes: list[dict[str, Any]]) -> list[Link]:
    """The links to be drawn. Every node keeps some, so that none seems cut off."""
    counts = [len(node["sources"]) for node in nodes]
    each = max(counts)
    while each > 1 and sum(min(count, each) for count in counts) > MOST_LINKS:
        each -= 1
    return [
        (weight, source, node["label"])
        for node in nodes
        for weight, source in heapq.nlargest(
            each, zip(node["weights"], node["sources"], strict=True), key=lambda link: abs(link[0])
        )
    ]


def _layers(portrait: Portrait, stage: str) -> list[list[int]]:
    """Labels by the longest path from the inputs, with the outputs last."""
    depths = dict.fromkeys(range(portrait["inputs"]), 0)
    for node in portrait[stage]:
        if node["label"] not in portrait["outputs"]:
            depths[node["label"]] = 1 + max((depths[each] for each in node["sources"]), default=0)
    layers = defaultdict(list)
    for label, depth in depths.items():
        layers[depth].append(label)
    return [*(layers[depth] for depth in sorted(layers)), portrait["outputs"]]


def _roles(portrait: Portrait, stage: str) -> dict[int, str]:
    return {
        **dict.fromkeys(range(portrait["inputs"]), "input"),
        **{node["label"]: "verbal" if node["verbal"] else "hidden" for node in portrait[stage]},
        **dict.fromkeys(portrait["outputs"], "output"),
    }


def _dot(label: str, colour: str, edge: str = INK) -> Line2D:
    return Line2D([], [], ls="", marker="o", ms=7, mfc=colour, mec=edge, mew=0.7, label=label)


def _network_legend(roles: set[str]) -> list[Line2D]:
    return [
        *(_dot(role, colour) for role, colour in _NODES.items() if role in roles),
        *(
            Line2D([], [], color=colour, ls=dashes, label="excites" if sign else "inhibits")
            for sign, (colour, dashes) in _SIGNS.items()
        ),
    ]


def _draw_links(axes: Axes, links: list[Link], points: dict[int, Point], step: float) -> None:
    top = max((abs(weight) for weight, _, _ in links), default=0) or 1
    for sign, (colour, dashes) in _SIGNS.items():
        chosen = [link for link in links if (link[0] >= 0) == sign]
        strengths = [abs(weight) / top for weight, _, _ in chosen]
        lines = LineCollection(
            [_route(points[source], points[target], step) for _, source, target in chosen],
            colors=[to_rgba(colour, 0.3 + 0.6 * strength) for strength in strengths],
            linewidths=[0.4 + 1.8 * strength for strength in strengths] or 1,
            linestyles=[dashes],
            zorder=1,
        )
        axes.add_collection(lines, autolim=False)


def _route(start: Point, end: Point, step: float) -> NDArray[np.float64]:
    """A link that skips a layer is bowed, so that it does not seem to end at a node on the way."""
    if end[0] - start[0] < 1.5 * step:
        return np.array([start, end])
    route = np.linspace(start, end, 16)
    route[:, 1] -= 0.13 * np.sin(np.linspace(0, np.pi, 16))
    return route


def _draw_layer(
    axes: Axes, layer: list[int], points: dict[int, Point], roles: dict[int, str], pitch: float
) -> None:
    size = min(0.8 * pitch * 72, 15)
    xs, ys = zip(*(points[label] for label in layer), strict=True)
    colours = [_NODES[roles[label]] for label in layer]
    rings = [size / (9 if roles[label] == "verbal" else 22) for label in layer]
    axes.scatter(xs, ys, size**2, colours, edgecolors=INK, linewidths=rings, zorder=2)
    if size >= 11:
        inks = ["white" if roles[label] == "output" else INK for label in layer]
        _number(axes, layer, np.column_stack([xs, ys]), inks)


def _head_layer(axes: Axes, x: float, roles: list[str]) -> None:
    names = "\n".join(f"{role} ({count})" for role, count in Counter(roles).items())
    axes.text(x, 0.17, names, ha="center", va="center", size=SMALL - 1)


def _number(axes: Axes, numbers: Iterable[int], at: NDArray[np.float64], inks: list[str]) -> None:
    """Numbers centred on points. As one collection, hundreds cost what a few texts would."""
    shapes = [_numeral(number) for number in numbers]
    numerals = PathCollection(shapes, [1], offsets=at, offset_transform=axes.transData, zorder=3)
    numerals.set(transform=Affine2D(), facecolor=inks, linewidth=0)
    axes.add_collection(numerals, autolim=False)


@functools.cache
def _numeral(number: int) -> Path:
    shape = TextPath((0, 0), str(number), size=6.5)
    corners = np.asarray(shape.vertices)[shape.codes != Path.CLOSEPOLY]
    return shape.transformed(Affine2D().translate(*-(corners.min(0) + corners.max(0)) / 2))


def genome_figure(portrait: Portrait, note: str = "") -> Figure:
    """The circular genome, cut open and laid out in rows, with its dormant genes in grey."""
    sorts, dormant = _gene_sorts(portrait), sum(portrait["genome"]["dormant"])
    rows = min(math.ceil(len(sorts) / 120), 10)
    across = math.ceil(len(sorts) / rows)
    legend = [Patch(color=colour, label=sort) for sort, colour in _GENES.items() if sort in sorts]
    note = f"{note}\n{len(sorts):,} genes, {dormant:,} of them dormant. The ends join in a circle."
    figure, axes = canvas(0.36 * rows + 0.05, legend, note.strip())
    colours = to_rgba_array(list(_GENES.values()))[[list(_GENES).index(sort) for sort in sorts]]
    left, gene = 0.55, (WIDTH - 0.8) / across
    for row, first in enumerate(range(0, len(sorts), across)):
        strip, top = colours[None, first : first + across], 0.36 * row + 0.05
        edges = left + gene * np.arange(strip.shape[1] + 1)
        extent = left, edges[-1], top + 0.26, top
        axes.imshow(strip, extent=extent, aspect="auto", interpolation="none")
        if across <= 120:
            axes.vlines(edges, top, top + 0.26, colors="white", linewidths=0.4)
        axes.text(left - 0.06, top + 0.13, str(first), ha="right", va="center", size=7, c=GREY)
    return figure


def _gene_sorts(portrait: Portrait) -> list[str]:
    genome = portrait["genome"]
    genes = list(zip(genome["kinds"], genome["labels"], genome["dormant"], strict=True))
    verbal = {node["label"] for node in portrait["innate"] if node["verbal"]}
    # The block in which the strip begins is the last to start, since the genome is a circle.
    node = next((label for kind, label, _ in reversed(genes) if kind == "start"), None)
    sorts = []
    for kind, label, dormant in genes:
        node = label if kind == "start" else node
        if kind.endswith("off"):
            sorts.append("marker off")
        elif dormant:
            sorts.append("dormant")
        elif kind == "link":
            sorts.append("verbal node's link" if node in verbal else "link")
        else:
            sorts.append(kind)
    return sorts


def boards_figure(portrait: Portrait, note: str = "") -> Figure:
    """The last position of each of a champion's games, with the moves numbered."""
    games = portrait["games"]
    rows, columns = np.shape(games[0]["board"])
    across = min(len(games), 9 if columns <= 3 else 4)
    cell = min((WIDTH - 0.3) / across / (columns + 0.5), 0.24)
    wide, tall = (columns + 0.5) * cell, rows * cell + 0.36
    legend = [_dot("opponent, who opens", INK), _dot("agent", ORANGE, ORANGE)]
    note = f"{note}\nUnder each board: who completed a line."
    figure, axes = canvas(tall * math.ceil(len(games) / across), legend, note.strip())
    for number, game in enumerate(games):
        left = (WIDTH - wide * across) / 2 + wide * (number % across) + cell / 4
        _draw_board(axes, game, (left, tall * (number // across) + 0.02), cell)
    return figure


def _draw_board(axes: Axes, game: Mapping[str, Any], corner: Point, cell: float) -> None:
    board = np.array(game["board"])
    xs = corner[0] + cell * np.arange(board.shape[1] + 1)
    ys = corner[1] + cell * np.arange(board.shape[0] + 1)
    grid = [*([(x, ys[0]), (x, ys[-1])] for x in xs), *([(xs[0], y), (xs[-1], y)] for y in ys)]
    axes.add_collection(LineCollection(grid, colors="#bbbbbb", linewidths=0.5), autolim=False)
    rows, columns = board.nonzero()
    moves, at = board[rows, columns], (xs[columns] + cell / 2, ys[rows] + cell / 2)
    axes.scatter(*at, (cell * 60) ** 2, [INK if move % 2 else ORANGE for move in moves], lw=0)
    _number(axes, moves, np.column_stack(at), ["white" if move % 2 else INK for move in moves])
    ending = game["winner"].replace("none", "neither") + "\n(reversed)" * game["reversed"]
    axes.text(xs.mean(), ys[-1] + 0.04, ending, ha="center", va="top", size=SMALL - 1)
