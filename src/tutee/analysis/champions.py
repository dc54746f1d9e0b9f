"""Which champion stands for a study."""

import json
from typing import Any, NamedTuple

import polars as pl

from tutee.analysis.selection import describe
from tutee.errors import InputError
from tutee.study.definition import Study


class Champion(NamedTuple):
    """A generation's fittest agent."""

    portrait: dict[str, Any]
    condition: int
    replicate: int
    generation: int
    caption: str


def fittest(study: Study, champions: pl.DataFrame) -> Champion:
    """The fittest of the earliest champions, who lived before the world was first reversed."""
    if champions.is_empty():
        raise InputError("no run has finished yet; run the study again to finish it")
    generation = pl.col("generation")
    earliest = champions.filter(generation == generation.min().over("condition", "replicate"))
    row = earliest.filter(pl.col("fitness") == pl.col("fitness").max()).row(0, named=True)
    point = describe(study.conditions[row["condition"]].point)
    run = ", ".join(filter(None, (row["arm"], point, f"replicate {row['replicate']}")))
    caption = f"Champion of {run}, generation {row['generation']}; fitness {row['fitness']:.3f}."
    portrait = json.loads(row["portrait"])
    return Champion(portrait, row["condition"], row["replicate"], row["generation"], caption)
