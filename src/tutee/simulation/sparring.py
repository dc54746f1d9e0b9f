"""A game between a person, who opens, and a saved agent."""

from collections.abc import Sequence
from numbers import Integral
from typing import Literal, NamedTuple

from tutee.errors import InputError
from tutee.model.network import Networks
from tutee.tasks.games.rules import GameSettings
from tutee.tasks.games.task import Game


class Position(NamedTuple):
    """A game so far."""

    moves: list[int]
    """Both sides', from the opening on."""
    board: list[list[int]]
    """[row, column] from the top left: the number of the move that took the cell, or 0."""
    winner: Literal["opponent", "agent", "none"]
    """Who has completed a line. The opponent is the one who opened."""
    legal: list[int]
    """The moves that may follow; none when the game is over."""


def spar(settings: GameSettings, network: Networks, own: Sequence[int]) -> Position:
    """Play the opponent's own moves in turn, each followed by the agent's answer."""
    game = Game(settings)
    position = _position(game, [])
    for move in own:
        if not isinstance(move, Integral) or move not in position.legal:
            cure = f"play one of {position.legal}" if position.legal else "the game is over"
            raise InputError(f"{move!r} cannot follow the moves {position.moves}; {cure}")
        position = _position(game, [*position.moves, int(move)])
        if position.legal:
            position = _position(game, [*position.moves, game.answer(network, position.moves)])
    return position


def _position(game: Game, moves: list[int]) -> Position:
    rules, stones = game.rules, [0, 0]
    for ply, move in enumerate(moves):
        stones[ply % 2] |= rules.stone(sum(stones), move)
    if rules.has_line(stones[0]):
        return Position(moves, game.board(moves), "opponent", [])
    if rules.has_line(stones[1]):
        return Position(moves, game.board(moves), "agent", [])
    legal = [move for move in sorted(rules.moves) if rules.stone(sum(stones), move)]
    return Position(moves, game.board(moves), "none", legal)
