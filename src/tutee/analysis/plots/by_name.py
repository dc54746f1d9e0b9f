"""Figures by name."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from matplotlib.figure import Figure

from tutee.analysis import measures as outcomes
from tutee.analysis.agents import arrays_of, caption, fittest
from tutee.analysis.measures import COSTS, ENDINGS, OF_A_RUN, label, require
from tutee.analysis.plots import drawings
from tutee.analysis.plots.curves import Quantity, curves_figure
from tutee.analysis.plots.style import Band
from tutee.analysis.plots.sweeps import arm_series, difference_series, sweep_figure
from tutee.analysis.results import Results
from tutee.analysis.selection import Selection, Window, narrow, window_of
from tutee.errors import InputError, unknown

CURVES = {
    "fitness": [Quantity("fitness_mean")],
    "teaching": [Quantity("fitness_mean", before="innate_fitness_mean")],
    "error": [Quantity("fitness_mean", is_error=True)],
    "genotypic": [Quantity("genotypic_diversity")],
    "phenotypic": [Quantity("phenotypic_diversity")],
    "structure": [
        Quantity(name)
        for name in ("hidden_nodes", "verbal_nodes", "dormant_share", "weight_magnitude")
    ],
    "games": [Quantity(name, is_share=True) for name in ENDINGS],
}
DRAWINGS: dict[str, Callable[..., Figure]] = {
    "network": drawings.network_figure,
    "genome": drawings.genome_figure,
    "boards": drawings.boards_figure,
}
NAMES = *CURVES, *DRAWINGS, "curve", "sweep"


def plot(
    results: Results,
    name: str,
    *,
    arms: str | Sequence[str] | None = None,
    where: Mapping[str, Any] | None = None,
    **options: Any,
) -> Figure:
    """One of `NAMES`, or any column of the generations table."""
    draw: Callable[..., Figure] = partial(_column, column=name)
    if name in CURVES:
        draw = partial(_curves, CURVES[name])
    elif name in DRAWINGS:
        draw = partial(_drawing, name)
    elif name in ("curve", "sweep"):
        draw = _column if name == "curve" else _sweep
    known = ["arms", "where", *list(inspect.signature(draw).parameters)[2:]]
    for option in options.keys() - known:
        raise unknown(f"option of the {name} plot", option, known)
    return draw(results, Selection(results.study, arms, where), **options)


def columns_of(quantities: Sequence[Quantity]) -> list[str]:
    """The columns that a plot against generations needs."""
    return [column for each in quantities for column in (each.column, each.before) if column]


def _curves(
    quantities: Sequence[Quantity],
    results: Results,
    selection: Selection,
    generations: Window | None = None,
    band: Band | None = None,
) -> Figure:
    for column in columns_of(quantities):
        require(results.generations, column, NAMES)
    window = window_of(results.study, generations)
    return curves_figure(results.generations, selection, quantities, window, band)


def _column(
    results: Results,
    selection: Selection,
    column: str = "fitness_mean",
    generations: Window | None = None,
    band: Band | None = None,
) -> Figure:
    if column in OF_A_RUN and column not in results.generations:
        raise InputError(f"{column} is one number per run; use plot('sweep', outcome={column!r})")
    return _curves([Quantity(column)], results, selection, generations, band)


def _drawing(
    name: str,
    results: Results,
    selection: Selection,
    replicate: int | None = None,
    generation: int | None = None,
) -> Figure:
    from tutee.analysis.agents import SavedAgent  # imports Numba

    rows = narrow(selection.rows(results.champions), replicate=replicate, generation=generation)
    row = fittest(rows)
    portrait = SavedAgent(next(arrays_of(results.outcome, "champions", row))).portrait
    if name == "boards" and not portrait["games"]:
        raise InputError("this champion's task is not a game; plot 'network' or 'genome' instead")
    return DRAWINGS[name](portrait, note=caption(results.study, row))


def _sweep(
    results: Results,
    selection: Selection,
    outcome: str = "fitness_mean",
    generations: Window | None = None,
    x: str | None = None,
    baseline: str | None = None,
    band: Band | None = None,
) -> Figure:
    outcomes.check(results.generations, [outcome])
    first, stop = window_of(results.study, generations)
    rows = outcomes.within(results.generations, (first, stop))
    if (
        outcome in outcomes.AT_A_CHANGE
        and not rows.filter(rows["generation"] > first)["change"].any()
    ):
        raise InputError(f"{outcome} needs a change after generation {first} and before {stop}")
    numbers = outcomes.per_run(rows, [outcome]).rename({outcome: "value"})
    series = [arm_series(numbers, selection, arm) for arm in selection.arms if arm != baseline]
    name = f"{label(outcome)} in all" if outcome in COSTS else label(outcome)
    if baseline is not None:
        other = arm_series(numbers, selection.against(baseline), baseline)
        series, name = [difference_series(each, other) for each in series], f"{name}, difference"
    note = f"Each run is measured over generations {first} to {stop - 1}."
    return sweep_figure(series, selection, x, name, note, band)
