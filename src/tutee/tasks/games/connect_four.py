"""Connect-four (L4.28-4.29). A move is a column, 0-6.

A column takes seven bits, from the bottom up. The seventh stays empty, so no line wraps around.
"""

from typing import Literal

from tutee.declaration import setting
from tutee.tasks.games.rules import GameSettings, PlaySettings, Rules

BOTTOM = sum(1 << 7 * column for column in range(7))
BOARD = BOTTOM * 0b111111
DIRECTIONS = 1, 6, 7, 8
"""From a cell's bit to its neighbour's: up, down to the right, right, up to the right."""


def stone(stones: int, move: int) -> int:
    return (stones + BOTTOM) & 0b111111 << 7 * move


def has_line(own: int) -> bool:
    lines = 0
    for step in DIRECTIONS:
        twos = own & own >> step
        lines |= twos & twos >> 2 * step
    return lines != 0


def heuristic(own: int, other: int) -> int:
    """Each line of four still open to one side counts 1, 4 or 16 for one, two or three stones."""

    def count(stones: int, room: int) -> int:
        points = 0
        for step in DIRECTIONS:
            # A bit now stands for the line that starts there, and the sums are made bit by bit.
            a, b, c, d = stones, stones >> step, stones >> 2 * step, stones >> 3 * step
            open_ = room & room >> step & room >> 2 * step & room >> 3 * step
            odd = (a ^ b ^ c ^ d) & open_
            several = ((a & b) | (c & d) | ((a | b) & (c | d))) & open_
            points += odd.bit_count() + 4 * several.bit_count() + 11 * (odd & several).bit_count()
        return points

    return count(own, BOARD & ~other) - count(other, BOARD & ~own)


def code(first: int, second: int) -> int:
    """The first player's stones, with a bit on top of each column's pile."""
    return first | ((first | second) + BOTTOM)


class ConnectFourSettings(GameSettings):
    """Connect-four against alpha-beta search."""

    kind: Literal["connect-four"] = "connect-four"
    depth: int = setting(4, "Plies that the opponent looks ahead.", ge=1, le=10)
    lesson: Literal["weighed", "played"] = setting(
        "weighed", "Pupils see every board that their teacher weighs, or only those it plays."
    )

    defaults = GameSettings.defaults | {"network.initial_weight": 0.33, "culture.rate": 0.28}
    rules = Rules(
        name="connect-four",
        columns=7,
        cells=tuple(7 * column + row for row in range(5, -1, -1) for column in range(7)),
        moves=(3, 2, 4, 1, 5, 0, 6),
        line=4,
        stone=stone,
        has_line=has_line,
        heuristic=heuristic,
        code=code,
    )

    def play_settings(self) -> PlaySettings:
        usual = PlaySettings(self.depth, scores_boards=True, shows_all=self.lesson == "weighed")
        # Each further ply makes a search several times as long.
        return usual._replace(random_games=usual.random_games >> max(0, self.depth - 5))
