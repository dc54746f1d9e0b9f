"""Which figures a study's chapter has, and what their captions say."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from tutee.analysis.champions import fittest
from tutee.analysis.columns import CHANCE, COSTS, DIVERSITIES, label, measured
from tutee.analysis.outcomes import of_changes
from tutee.analysis.plots import CURVES, columns_of
from tutee.analysis.results import Results
from tutee.tasks.games.rules import GameSettings

_CAPTIONS = {
    "fitness": "Mean fitness of the population.",
    "error": "Mean error of the population, which is 1 minus its fitness.",
    "teaching": "Mean fitness at birth, and after teaching or any other learning.",
    "genotypic": "Genotypic diversity: the mean distance between two genomes at birth.",
    "phenotypic": "Phenotypic diversity: the mean distance between two agents' outputs.",
    "games": "Shares of all games by who completed a line, whether or not that was their object.",
    "structure": "The size of the networks, and of the genes behind them, as population means.",
}
_ON_REQUEST = {
    *("fitness_best", "innate_phenotypic_diversity", "links", "reversed_share"),
    *("held_out_fitness_best", "held_out_accuracy_best", "diversity_sample"),
    *CHANCE.values(),
    *COSTS,
}
"""Columns that `Results.plot` draws, but that would crowd a report."""


class Exhibit(NamedTuple):
    """A figure still to be drawn."""

    name: str
    """For its files."""
    caption: str
    plot: str
    options: Mapping[str, Any]


def of_measures(results: Results, published: Mapping[str, str]) -> Iterator[Exhibit]:
    """The counterparts of the published figures, and all else that was recorded."""
    recorded = measured(results.generations)
    drawn = {column for quantities in CURVES.values() for column in columns_of(quantities)}
    own = [column for column in recorded if column not in drawn | _ON_REQUEST]
    plots = ["error" if "error" in published else "fitness"]
    if results.study.sweep:
        yield from _of_sweep(results, [name for name in recorded if name in (*DIVERSITIES, *own)])
    else:
        rows = results.generations
        taught = (rows["innate_fitness_mean"] != rows["fitness_mean"]).any()
        plots += ["teaching"] if taught else []
        plots += ["genotypic", "phenotypic", "games", "structure"]
    for plot in dict.fromkeys([*published, *plots]):
        if set(columns_of(CURVES[plot])) <= set(recorded):
            yield Exhibit(plot, _CAPTIONS[plot], plot, {})
    if not results.study.sweep:
        yield from (Exhibit(name, f"{label(name)}.", "curve", {"column": name}) for name in own)


def _of_sweep(results: Results, measures: list[str]) -> Iterator[Exhibit]:
    at_a_change = of_changes(results.generations, "drop", "recovery_time")
    for outcome in ("fitness_mean", *at_a_change, *measures):
        caption = f"{label(outcome)} across the sweep."
        yield Exhibit(f"sweep-{outcome}", caption, "sweep", {"outcome": outcome})
        if outcome == "fitness_mean" and len(results.study.arms) > 1:
            baseline = next(iter(results.study.arms))
            caption = f"Mean fitness less that of {baseline}, paired by replicate."
            yield Exhibit("sweep-difference", caption, "sweep", {"baseline": baseline})


def of_champion(results: Results) -> Iterator[Exhibit]:
    """The fittest champion before any change, and the games of its run's last champion too."""
    champion = fittest(results.champions).row(0, named=True)
    condition = results.study.conditions[champion["condition"]]
    where = {key: value for key, value in condition.point.items() if value is not None}
    run = {"arms": condition.arm, "where": where, "replicate": champion["replicate"]}
    network = (
        "The network after any teaching. Verbal nodes are the hidden ones that feed an output."
    )
    yield Exhibit("network", network, "network", run)
    yield Exhibit("genome", "The genome from which it was born.", "genome", run)
    if isinstance(condition.settings.task, GameSettings):
        yield Exhibit(
            "boards", "Its games against minimax, with the moves numbered.", "boards", run
        )
        if champion["generation"] < (last := results.study.generations - 1):
            caption = "The games of the same run's last champion."
            yield Exhibit("boards-last", caption, "boards", run | {"generation": last})
