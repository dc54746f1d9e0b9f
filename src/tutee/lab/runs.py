"""What one tab has on its bench: a run of each arm, the agent under the lens, and a game."""

from typing import NamedTuple

import polars as pl

import tutee
from tutee.analysis.agents import SavedAgent
from tutee.lab.figures import Picture, champion_pictures, lesson_pictures
from tutee.lab.form import MOST
from tutee.tasks.games.task import Position

LATEST, WINNER = "latest", "winner"


class Pick(NamedTuple):
    """A champion, as the page names it."""

    arm: str
    which: str
    """A generation's number, `LATEST`, or `WINNER` for the last whose aim was to win."""


class Pupil(NamedTuple):
    """An agent of the next generation."""

    arm: str
    number: int
    """Counted round and round the population."""


class Match(NamedTuple):
    """A game against a champion."""

    champion: SavedAgent
    reversed_share: float
    """Of the world in which the champion lived."""
    position: Position


class View(NamedTuple):
    """The bench at one moment. Nothing in it changes afterwards."""

    study: tutee.Study
    generation: int
    rows: dict[str, pl.DataFrame]
    """By arm."""
    changes: list[int]
    """Those so far, and those planned."""
    kept: list[int]
    """The generations before the latest whose champions are kept."""
    pictures: list[Picture] | None
    """Of the agent under the lens, if there is one."""
    match: Match | None


class Bench:
    """The arms of a study in step with each other, from their founders on."""

    def __init__(self, study: tutee.Study) -> None:
        self._runs = {arm: tutee.Run(study, arm).step() for arm in study.arms}
        self._first = next(iter(self._runs.values()))
        self._lens: Pick | Pupil | None = None
        self._rival: Pick | None = None
        self._match: Match | None = None

    @property
    def remaining(self) -> int:
        """The generations up to the study's end, or from there on, up to the lab's limit."""
        lived = self._first.generation
        return self._first.study.generations - lived or MOST["generations"] - lived

    def step(self, n: int = 1) -> None:
        """Let up to `n` generations live."""
        if n := min(n, self.remaining):
            for run in self._runs.values():
                run.step(n)

    def reverse(self) -> None:
        """Let the next generation meet a change."""
        for run in self._runs.values():
            run.reverse()

    def look(self, lens: Pick | Pupil | None) -> None:
        """Have views show a champion, a pupil or nobody."""
        self._lens = lens

    def challenge(self, rival: Pick | None) -> None:
        """Clear the board for a game against a champion, or put it away."""
        self._rival, self._match = rival, None

    def move(self, move: int) -> None:
        """Make a move, unless it is illegal, as the second of a double click may be."""
        if (match := self._current_match()) and move in match.position.legal:
            position = match.champion.play([*match.position.moves[::2], move])
            self._match = match._replace(position=position)

    def view(self) -> View:
        """Everything that the page shows."""
        study, lived = self._first.study, self._first.generation
        rows = {arm: run.generations for arm, run in self._runs.items()}
        past = next(iter(rows.values())).filter("change")["generation"]
        planned = study.conditions[0].settings.environment.planned(
            max(study.generations, lived + 1)
        )
        changes = sorted({*past, *planned})
        kept = [champion.generation for champion in self._first.champions[:-1]]
        return View(study, lived, rows, changes, kept, self._pictures(), self._current_match())

    def _pictures(self) -> list[Picture] | None:
        if isinstance(self._lens, Pupil):
            run = self._runs[self._lens.arm]
            pupil = self._lens.number % run.study.conditions[0].settings.population.size
            return lesson_pictures(run.lesson(pupil), pupil, run.generation)
        return champion_pictures(self._champion(self._lens)) if self._lens else None

    def _current_match(self) -> Match | None:
        """The rival follows the run until the first move, and then stays the same agent."""
        if self._match or self._rival is None:
            return self._match
        champion = self._champion(self._rival)
        shares = self._runs[self._rival.arm].generations["reversed_share"]
        return Match(champion, shares[champion.generation], champion.play([]))

    def _champion(self, pick: Pick) -> SavedAgent:
        run = self._runs[pick.arm]
        if pick.which == WINNER:
            shares = run.generations["reversed_share"]
            return [each for each in run.champions if shares[each.generation] == 0][-1]
        return {str(each.generation): each for each in run.champions}.get(pick.which, run.champion)
