"""The measures of the generations table, and what figures call them."""

from collections.abc import Iterable

import polars as pl

from tutee.errors import InputError
from tutee.simulation.resolution import unknown

LABELS = {
    "fitness_mean": "Mean fitness",
    "fitness_best": "Best fitness",
    "innate_fitness_mean": "Mean fitness before teaching",
    "genotypic_diversity": "Genotypic diversity",
    "phenotypic_diversity": "Phenotypic diversity",
    "innate_phenotypic_diversity": "Phenotypic diversity at birth",
    "situated_diversity": "Situated diversity",
    "scale_free_diversity": "Scale-free diversity",
    "lexicon_agreement": "Lexicon agreement",
    "hidden_nodes": "Hidden nodes",
    "verbal_nodes": "Verbal nodes",
    "links": "Links",
    "dormant_share": "Dormant share of genes",
    "weight_magnitude": "Mean weight magnitude",
    "wins": "Wins (agent's line)",
    "draws": "Draws (no line)",
    "losses": "Losses (opponent's line)",
    "held_out_fitness_mean": "Mean fitness on held-out rows",
    "held_out_accuracy_mean": "Mean accuracy on held-out rows",
    "reversed_share": "Share of the world reversed",
    "chance": "Chance level",
    "evaluations": "Evaluations",
    "learning_steps": "Learning steps",
    "diversity_sample": "Agents compared for diversity",
}
OF_A_RUN = {
    "final_fitness": "Final fitness",
    "level_before": "Fitness before a change",
    "drop": "Drop at a change",
    "recovery_time": "Generations to recover",
    "recovered": "Share of changes recovered from",
    "mean_best": "Mean best-of-generation",
}
"""Measures of a whole run, which the generations table does not hold."""
CHANCE = {
    **dict.fromkeys(("fitness_mean", "fitness_best", "innate_fitness_mean"), "chance"),
    **dict.fromkeys(("held_out_fitness_mean", "held_out_fitness_best"), "held_out_chance"),
}
"""The column that holds a measure's chance level."""
DIVERSITIES = "genotypic_diversity", "phenotypic_diversity"
ENDINGS = "wins", "draws", "losses"
COSTS = "evaluations", "learning_steps"
_NOT_MEASURES = "replicate", "condition", "generation", "change"


def label(column: str) -> str:
    """What an axis is called. Users' own measures go by their names."""
    return (LABELS | OF_A_RUN).get(column, column)


def measured(generations: pl.DataFrame) -> list[str]:
    """The columns that hold a measure for some run. Those before ``replicate`` name the run."""
    names = generations.columns
    return [
        name
        for name in names[names.index("replicate") :]
        if name not in _NOT_MEASURES and generations[name].null_count() < generations.height
    ]


def require(generations: pl.DataFrame, column: str, others: Iterable[str] = ()) -> None:
    """Refuse a column that has no numbers. `others` are further names to suggest."""
    if generations.is_empty():
        raise InputError("no run has finished yet; run the study again to finish it")
    known = measured(generations)
    if column in LABELS and column not in known:
        cause = "its task is not a game" if column in ENDINGS else "see its measures.record"
        raise InputError(f"{column} was not recorded in this study: {cause}")
    if column not in known:
        raise unknown("name", str(column), [*known, *others])
