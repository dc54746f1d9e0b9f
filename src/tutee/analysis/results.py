"""What a study found. Matplotlib, SciPy and Numba are imported only where they are needed."""

import functools
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from tutee.analysis import measures as outcomes
from tutee.analysis.agents import arrays_of, fittest
from tutee.analysis.exports import EXPORTS, NO_POPULATION
from tutee.analysis.measures import COSTS, require
from tutee.analysis.selection import Selection, Window, narrow, window_of
from tutee.errors import InputError, unknown
from tutee.study.spec.definition import Study
from tutee.study.storage.outcome import Outcome
from tutee.study.storage.runs import TableName

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from tutee.analysis.agents import SavedAgent, SavedAgents


class Results:
    """The tables, figures, statistics and exports of one study.

    Several methods take the same options. `arms` picks some arms, `where` holds swept keys at
    given values, and ``generations=(200, 400)`` means generations 200 to 399.
    """

    def __init__(self, outcome: Outcome) -> None:
        self.outcome = outcome

    def __repr__(self) -> str:
        done = (self.runs["status"] == "done").sum()
        return f"<Results of {self.study.name!r}: {done:,} of {self.runs.height:,} runs done>"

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

    @functools.cached_property
    def champions(self) -> pl.DataFrame:
        """A row for each run's fittest agent before each change and at the end."""
        return self.outcome.table("champions")

    def champion(
        self,
        *,
        arm: str | None = None,
        where: Mapping[str, Any] | None = None,
        replicate: int | None = None,
        generation: int | None = None,
    ) -> "SavedAgent":
        """Give the fittest champion of some runs, to predict with, score or play against.

        Parameters
        ----------
        arm, where, replicate : optional
            Choose among the runs of this arm, these swept values and this replicate only.
        generation : int, optional
            One of those in `champions`. By default each run's first champion competes, which is
            from before the first change, or from the end of a run that has none.

        Returns
        -------
        SavedAgent

        Raises
        ------
        InputError
            If no finished run has such a champion.

        Examples
        --------
        >>> results.champion(arm="culture").predict([[1, 0, 1, 1, 0]])
        """
        from tutee.analysis.agents import SavedAgent

        row = fittest(self._rows("champions", arm, where, replicate, generation))
        (arrays,) = arrays_of(self.outcome, "champions", row)
        return SavedAgent(arrays, self.study.conditions[row["condition"][0]].settings.task)

    def population(
        self,
        *,
        arm: str | None = None,
        where: Mapping[str, Any] | None = None,
        replicate: int | None = None,
        generation: int | None = None,
    ) -> "SavedAgents":
        """Give every agent of one run's generation that ``measures.snapshots`` saved.

        Parameters
        ----------
        arm, where, replicate : optional
            Which run. Each may be left out if the study leaves no choice.
        generation : int, optional
            By default the last that was saved.

        Returns
        -------
        SavedAgents

        Raises
        ------
        InputError
            If no such generation was saved, or several runs match.

        Examples
        --------
        >>> results.population(arm="culture", replicate=0).score(tutee.load("parity"))
        """
        from tutee.analysis.agents import SavedAgents

        rows = self._rows("agents", arm, where, replicate, generation)
        if rows.is_empty():
            raise InputError(NO_POPULATION)
        if (runs := rows.n_unique(["condition", "replicate"])) > 1:
            raise InputError(f"{runs:,} runs match; name one with arm, replicate and where")
        last = rows.tail(1)
        task = self.study.conditions[last["condition"][0]].settings.task
        return SavedAgents(list(arrays_of(self.outcome, "agents", last)), task)

    def summary(self) -> pl.DataFrame:
        """A row for each condition: its finished runs, their fitness and what a run cost."""
        changes = outcomes.of_changes(self.generations, "level_before", "drop")
        return outcomes.means(self.outcome, self.generations, [*changes, "final_fitness", *COSTS])

    def recovery(self, *, generations: Window | None = None) -> pl.DataFrame:
        """A row for each run: how it fared at its changes, on average, and what it cost.

        ``censored`` marks a run that did not recover from some change, so that its
        ``recovery_time`` is only a lower bound.
        """
        require(self.generations, "fitness_mean")
        rows = outcomes.within(self.generations, window_of(self.study, generations))
        measures = *outcomes.AT_A_CHANGE, "mean_best", "final_fitness", *COSTS
        return outcomes.named(self.outcome, outcomes.per_run(rows, measures))

    def compare(
        self,
        measures: str | Sequence[str] | None = None,
        *,
        baseline: str | None = None,
        arms: str | Sequence[str] | None = None,
        where: Mapping[str, Any] | None = None,
        generations: Window | None = None,
        budget: Mapping[str, float] | None = None,
        margin: float | None = None,
    ) -> pl.DataFrame:
        """Paired differences between each arm and the baseline, by default the first arm.

        With a `budget`, such as ``{"evaluations": 20_000}``, both runs of a pair are read at the
        same costs, up to that one. It raises InputError if the budget does not pay for a
        generation, if an arm never spends it, or if the arms meet a change at different costs.
        With a `margin`, arms that do not differ are tested for equivalence within it.
        """
        from tutee.analysis.statistics.comparison import comparison

        baseline = next(iter(self.study.arms)) if baseline is None else baseline
        selection = Selection(self.study, arms, where).against(baseline)
        window = window_of(self.study, generations)
        return comparison(self.generations, selection, measures, baseline, window, budget, margin)

    def plot(self, name: str = "fitness", **options: Any) -> "Figure":
        """A Matplotlib figure. Every plot takes `arms` and `where`.

        - fitness, teaching, error, genotypic, phenotypic, structure, games, or any column of
          `generations`: also `generations`, and `band` ("interval" or "range").
        - network, genome or boards, of a champion: also `replicate` and `generation`.
        - sweep: also `outcome`, `generations`, `band`, the swept key `x`, and a `baseline` arm.
        """
        from tutee.analysis.plots.by_name import plot

        return plot(self, name, **options)

    def report(self, folder: str | os.PathLike[str]) -> Path:
        """Write report.html and figures/ into a folder, and give the report's path."""
        from tutee.analysis.report.page import Chapter, write_report

        return write_report(folder, [Chapter(self, self.study.name)], title=self.study.name)

    def export(
        self,
        what: str,
        to: str | os.PathLike[str],
        *,
        arm: str | None = None,
        where: Mapping[str, Any] | None = None,
        replicate: int | None = None,
        generation: int | None = None,
    ) -> Path:
        """Write generations, games, champions, population or genealogy to a file."""
        if what not in EXPORTS:
            raise unknown("export", str(what), EXPORTS)
        rows = self._rows(EXPORTS[what].table, arm, where, replicate, generation)
        EXPORTS[what].save(self.outcome, rows, path := Path(to).expanduser())
        return path

    def _rows(
        self,
        table: TableName,
        arm: str | None,
        where: Mapping[str, Any] | None,
        replicate: int | None,
        generation: int | None,
    ) -> pl.DataFrame:
        selection = Selection(self.study, arm, where)
        if "done" not in selection.rows(self.runs)["status"]:
            raise InputError("no run has finished yet; run the study again to finish it")
        rows = selection.rows(self.outcome.table(table))
        return narrow(rows, replicate=replicate, generation=generation)
