"""Tic-tac-toe (L4.17). A move is a square, 0-8 by rows, and so is a stone's bit."""

from typing import Literal

from tutee.tasks.games.rules import GameSettings, Rules


def stone(stones: int, move: int) -> int:
    return (1 << move) & ~stones


def has_line(own: int) -> bool:
    rows = own & own >> 1 & own >> 2 & 0b001_001_001
    columns = own & own >> 3 & own >> 6
    diagonals = (own & own >> 4 & own >> 8) | (own & own >> 2 & own >> 4 & 0b100)
    return (rows | columns | diagonals) != 0


def heuristic(own: int, other: int) -> int:
    """Never needed: the opponent sees every game to its end."""
    return 0


def code(first: int, second: int) -> int:
    return first << 9 | second


class TicTacToeSettings(GameSettings):
    """Tic-tac-toe against a perfect opponent."""

    kind: Literal["tic-tac-toe"] = "tic-tac-toe"

    defaults = GameSettings.defaults | {"network.initial_weight": 0.59, "culture.rate": 0.061}
    rules = Rules(
        name="tic-tac-toe",
        columns=3,
        cells=tuple(range(9)),
        moves=tuple(range(9)),
        line=3,
        stone=stone,
        has_line=has_line,
        heuristic=heuristic,
        code=code,
    )
