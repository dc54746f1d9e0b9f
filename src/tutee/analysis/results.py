"""What a study found."""

import functools
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from tutee.study.definition import Study
from tutee.study.outcome import Outcome

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Results:
    """The tables, figures, statistics and exports of one study."""

    def __init__(self, outcome: Outcome) -> None:
        self.outcome = outcome

    @property
    def study(self) -> Study:
        """The study that was run."""
        return self.outcome.study

    @property
    def runs(self) -> pl.DataFrame:
        """A row for each run, with its status."""
        return self.outcome.runs

    @functools.cached_property
    def generations(self) -> pl.DataFrame:
        """A row for each generation of each finished run."""
        return self.outcome.table("generations")

    def summary(self) -> pl.DataFrame:
        """A row for each condition."""
        return self.generations.group_by("arm", *self.study.sweep, maintain_order=True).agg(
            pl.col("replicate").n_unique().alias("runs"), pl.col("fitness_mean").mean()
        )

    def plot(self, name: str = "fitness", **options: Any) -> "Figure":
        """A figure."""
        raise NotImplementedError

    def report(self, folder: str | os.PathLike[str]) -> Path:
        """Write report.html and figures/ into a folder."""
        from tutee.analysis.report import Chapter, write_report

        return write_report(folder, [Chapter(self, self.study.name)], title=self.study.name)

    def export(
        self,
        what: str,
        to: str | os.PathLike[str],
        *,
        arm: str | None = None,
        replicate: int | None = None,
        generation: int | None = None,
    ) -> Path:
        """Write generations, games, champions, population or genealogy to a file."""
        self.generations.write_csv(Path(to))
        return Path(to)
