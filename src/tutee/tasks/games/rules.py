"""What a game must say about itself. Imports no Numba.

Two players take turns to add a stone to a board, and the game ends when one completes a line or no
move is left. A player's stones are the bits of one integer. Rules are plain functions of integers,
which the opponent and the matches compile.
"""

from collections.abc import Callable
from typing import ClassVar, Literal, NamedTuple, Self

from pydantic import model_validator

from tutee.declaration import setting
from tutee.errors import InputError
from tutee.tasks.settings import PUBLISHED_MODEL, Dimensions, TaskSettings


class Rules(NamedTuple):
    """One game."""

    name: str
    columns: int
    cells: tuple[int, ...]
    """The bit of each cell, by rows from the top left."""
    moves: tuple[int, ...]
    """The moves 0 .. n - 1 (at most 12), in the order in which the opponent prefers equal ones."""
    line: int
    """The stones in a line."""
    stone: Callable[[int, int], int]
    """(all stones, move) -> the stone that the move adds, or 0 if it is illegal."""
    has_line: Callable[[int], bool]
    """(one player's stones) -> whether they hold a line."""
    heuristic: Callable[[int, int], int]
    """(own stones, the other's) -> how good an unfinished game looks; below 100,000 in size."""
    code: Callable[[int, int], int]
    """(the first player's stones, the second's) -> a number below 2**51 unique to the position."""


class PlaySettings(NamedTuple):
    """How the two sides pick their moves."""

    depth: int
    """Plies that the opponent looks ahead."""
    scores_boards: bool
    """Whether a network scores the board after each move (L4.29) or has an output for each."""
    shows_all: bool = True
    """Whether a lesson holds every board weighed, or only those played."""
    random_games: int = 2000
    """Games for each opening from which the random player's score is taken."""


class GameSettings(TaskSettings):
    """A game in which the opponent opens and then plays minimax (L4.2)."""

    openings: int = setting(
        0, "Opening moves drawn at random for each generation; 0 plays each one once.", ge=0
    )
    reversal: Literal["inverted", "misere"] = setting(
        "inverted",
        "After a reversal the score is inverted while the opponent still plays to win, or both "
        "sides try not to complete a line.",
    )
    score: Literal["steps", "length"] = setting(
        "steps",
        "A lost game scores in equal steps from 0 for the quickest loss, or in proportion to its "
        "length. A game that is not lost scores 1.",
    )
    ties: Literal["fixed", "random"] = setting(
        "fixed", "How the opponent picks among equally good moves."
    )

    rules: ClassVar[Rules]
    defaults = PUBLISHED_MODEL | {"task.score": "length"}

    def play_settings(self) -> PlaySettings:
        """Returns the default: a perfect opponent, and networks with an output for each move."""
        return PlaySettings(len(self.rules.cells), scores_boards=False)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.openings > len(self.rules.moves):
            raise InputError(
                f"openings is {self.openings}, but {self.kind} has {len(self.rules.moves)}",
                "openings",
            )
        return self

    def dimensions(self) -> Dimensions:
        cells, moves = len(self.rules.cells), len(self.rules.moves)
        boards = moves if self.play_settings().scores_boards else 1
        return Dimensions(2 * cells, moves // boards, moves * (cells // 2) * boards)
